//! The indexes and aliases that there are. A catalog never changes: it is replaced, under all locks.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use ahash::HashMap;
use smallvec::SmallVec;

use super::index::Index;
use crate::modules::search::definition::Definition;

#[derive(Clone)]
pub struct Listing {
    pub definition: Arc<Definition>,
    pub(super) index: Arc<Index>,
}

#[derive(Default)]
pub struct Catalog {
    pub indexes: BTreeMap<Arc<[u8]>, Listing>,
    /// Each with the name of its index.
    pub aliases: BTreeMap<Arc<[u8]>, Arc<[u8]>>,
    coverage: OnceLock<Coverage>,
}

/// Finds the indexes of a key in time that does not depend on how many others there are.
#[derive(Default)]
pub struct Coverage {
    pub listings: Vec<Listing>,
    by_prefix: HashMap<Box<[u8]>, Vec<usize>>,
    prefix_lengths: Vec<usize>,
}

impl Catalog {
    pub(super) fn successor(&self) -> Self {
        Self {
            indexes: self.indexes.clone(),
            aliases: self.aliases.clone(),
            coverage: OnceLock::new(),
        }
    }

    /// By its name or an alias.
    pub fn find(&self, name: &[u8]) -> Option<&Listing> {
        self.indexes.get(name).or_else(|| self.indexes.get(self.aliases.get(name)?))
    }

    pub fn aliases_of(&self, name: &[u8]) -> Vec<&[u8]> {
        self.aliases
            .iter()
            .filter(|(_, index)| ***index == *name)
            .map(|(alias, _)| &**alias)
            .collect()
    }

    pub(super) fn coverage(&self) -> &Coverage {
        self.coverage.get_or_init(|| {
            let mut coverage = Coverage {
                listings: self.indexes.values().cloned().collect(),
                ..Coverage::default()
            };
            for (number, listing) in coverage.listings.iter().enumerate() {
                for prefix in &listing.definition.prefixes {
                    coverage.by_prefix.entry(prefix.clone()).or_default().push(number);
                    coverage.prefix_lengths.push(prefix.len());
                }
            }
            coverage.prefix_lengths.sort_unstable();
            coverage.prefix_lengths.dedup();
            coverage
        })
    }
}

impl Coverage {
    /// The places among the listings of those that have a prefix of this key.
    pub fn of(&self, key: &[u8]) -> SmallVec<[usize; 4]> {
        let prefixes = self.prefix_lengths.iter().map_while(|&length| key.get(..length));
        let mut numbers = SmallVec::from_iter(
            prefixes.filter_map(|it| self.by_prefix.get(it)).flatten().copied(),
        );
        numbers.sort_unstable();
        numbers.dedup();
        numbers
    }
}
