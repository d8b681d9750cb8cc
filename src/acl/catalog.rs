//! The names that a rule can use: of commands, and of categories.

/// In the order of ACL CAT.
pub const CATEGORIES: &[&str] = &[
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
    "bloom",
];

/// Commands of Redis that Ruddle lacks. Real ACL files name them, so a rule may, to no effect.
const ABSENT: &[&str] = &[
    "cluster|bumpepoch",
    "cluster|count-failure-reports",
    "cluster|migration",
    "cluster|saveconfig",
    "cluster|slot-stats",
    "cluster|syncslots",
    "module|load",
    "module|loadex",
    "module|unload",
];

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
        (!ids.is_empty() || ABSENT.iter().any(|absent| is_within(name, absent))).then_some(ids)
    }

    pub fn in_category(&self, category: &str) -> Option<Vec<usize>> {
        CATEGORIES
            .contains(&category)
            .then(|| self.ids(|entry| entry.categories.contains(&category)))
    }

    fn ids(&self, keep: impl Fn(&CatalogEntry) -> bool) -> Vec<usize> {
        (0..self.0.len()).filter(|&id| keep(&self.0[id])).collect()
    }
}

/// Whether `name` is `outer`, or a subcommand of it.
pub fn is_within(name: &str, outer: &str) -> bool {
    name.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('|'))
}
