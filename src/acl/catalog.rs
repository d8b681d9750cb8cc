//! The names that a rule can use: of commands, and of categories.

/// In the order of ACL CAT. Those of the modules follow them.
pub const CORE_CATEGORIES: &[&str] = &[
    "keyspace",
    "read",
    "write",
    "set",
    "sortedset",
    "list",
    "hash",
    "string",
    "array",
    "bitmap",
    "hyperloglog",
    "geo",
    "stream",
    "pubsub",
    "admin",
    "fast",
    "slow",
    "blocking",
    "dangerous",
    "connection",
    "transaction",
    "scripting",
];

// Real ACL files name commands that Ruddle lacks. A rule may do so, to no effect,
// and it is kept, so that the file still means the same to a server that has them.

/// Of Redis and Valkey, separated by spaces.
const ABSENT_COMMANDS: &str = "\
    client|capa client|import-source commandlog script|show \
    cluster|cancelslotmigrations cluster|flushslot cluster|getslotmigrations \
    cluster|migrateslots clusterscan \
    module|load module|loadex module|unload";

/// What comes before the dot in the commands of the modules that Redis ships.
const ABSENT_FAMILIES: &[&str] = &["ft", "_ft", "search", "timeseries"];

pub struct CatalogEntry {
    /// Such as `get` or `config|get`.
    pub name: &'static str,
    pub categories: Vec<&'static str>,
}

/// Every command and subcommand. Its place here is its id.
pub struct Catalog(pub Vec<CatalogEntry>);

impl Catalog {
    /// The ids of a command and of its subcommands, or `None` if nobody has heard of it.
    pub fn named(&self, name: &str) -> Option<Vec<usize>> {
        let ids = self.ids(|entry| is_within(entry.name, name));
        (!ids.is_empty() || is_absent(name)).then_some(ids)
    }

    pub fn categories(&self) -> Vec<&'static str> {
        let mut categories = CORE_CATEGORIES.to_vec();
        for &category in self.0.iter().flat_map(|entry| &entry.categories) {
            if !categories.contains(&category) {
                categories.push(category);
            }
        }
        categories
    }

    pub fn in_category(&self, category: &str) -> Option<Vec<usize>> {
        let ids = self.ids(|entry| entry.categories.contains(&category));
        (!ids.is_empty() || CORE_CATEGORIES.contains(&category)).then_some(ids)
    }

    /// The ids that follow the sign of a rule, as in `get` or `@read`.
    pub fn in_rule(&self, name: &str) -> Option<Vec<usize>> {
        match name.strip_prefix('@') {
            Some(category) => self.in_category(category),
            None => self.named(name),
        }
    }

    fn ids(&self, keep: impl Fn(&CatalogEntry) -> bool) -> Vec<usize> {
        (0..self.0.len()).filter(|&id| keep(&self.0[id])).collect()
    }
}

fn is_absent(name: &str) -> bool {
    let is_of_module =
        |(family, rest): (&str, &str)| ABSENT_FAMILIES.contains(&family) && !rest.is_empty();
    ABSENT_COMMANDS.split(' ').any(|absent| is_within(name, absent))
        || name.split_once('.').is_some_and(is_of_module)
}

/// Whether `name` is `outer`, or a subcommand of it.
pub fn is_within(name: &str, outer: &str) -> bool {
    name.split_at_checked(outer.len()).is_some_and(|(start, rest)| {
        start.eq_ignore_ascii_case(outer) && (rest.is_empty() || rest.starts_with('|'))
    })
}
