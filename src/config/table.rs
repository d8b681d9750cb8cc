//! All the directives of a server, and finding one by name.

use super::directive::DirectiveOf;
use super::libraries::Library;

type Named<S> = (&'static [u8], &'static DirectiveOf<S>);

/// A server makes one table, and keeps it for as long as the process runs.
pub struct TableOf<S: 'static> {
    all: &'static [DirectiveOf<S>],
    /// Sorted by name.
    by_name: &'static [Named<S>],
    pub(super) libraries: &'static [Library],
}

impl<S> TableOf<S> {
    pub(super) fn new(mut all: Vec<DirectiveOf<S>>, libraries: Vec<Library>) -> Self {
        all.iter_mut().enumerate().for_each(|(index, directive)| directive.index = index);
        let all = &*all.leak();
        let named = all.iter().flat_map(|it| it.names().map(move |name| (name.as_bytes(), it)));
        let by_name = Vec::from_iter(named).leak();
        by_name.sort_by_key(|&(name, _)| name);
        Self { all, by_name, libraries: libraries.leak() }
    }

    pub fn all(self) -> &'static [DirectiveOf<S>] {
        self.all
    }

    /// Each directive under each of its names, which are in lower case and in order.
    pub fn by_name(self) -> &'static [Named<S>] {
        self.by_name
    }

    /// The directive with this name, in any case.
    pub fn named(self, name: &[u8]) -> Option<&'static DirectiveOf<S>> {
        self.with_own_name(name).map(|(_, directive)| directive)
    }

    /// The same, along with that name in lower case.
    pub fn with_own_name(self, name: &[u8]) -> Option<Named<S>> {
        let name = name.to_ascii_lowercase();
        let place = self.by_name.binary_search_by_key(&&*name, |&(name, _)| name).ok()?;
        Some(self.by_name[place])
    }
}

// Deriving these would ask the same of `S`.
impl<S> Copy for TableOf<S> {}

impl<S> Clone for TableOf<S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S> Default for TableOf<S> {
    fn default() -> Self {
        Self { all: &[], by_name: &[], libraries: &[] }
    }
}
