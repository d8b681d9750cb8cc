//! One thread's writes, on their way to the indexes' queues.

use std::sync::Arc;

use smallvec::SmallVec;

use super::catalog::{Catalog, Listing};
use super::index::Change;
use crate::clock::UnixMillis;
use crate::keyspace::{Entry, Follower};
use crate::modules::search::content::{Content, KeyType};
use crate::modules::search::extract::Extract;

pub struct Writes {
    catalog: Arc<Catalog>,
    /// Of the write that is under way.
    before: Option<Before>,
    /// Each with the place of its index in the catalog's coverage, as are those below.
    uncommitted: Vec<(usize, Change)>,
    committed_to: SmallVec<[usize; 4]>,
}

struct Before {
    covering: SmallVec<[usize; 4]>,
    key_type: Option<KeyType>,
    copy: Option<Arc<Entry>>,
}

impl Writes {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        Self { catalog, before: None, uncommitted: Vec::new(), committed_to: SmallVec::new() }
    }

    fn listings_committed_to(&self) -> impl Iterator<Item = &Listing> {
        self.committed_to.iter().map(|&number| &self.catalog.coverage().listings[number])
    }
}

impl Follower for Writes {
    fn before(&mut self, entry: &Entry) {
        let (coverage, key) = (self.catalog.coverage(), entry.key());
        let (covering, key_type) = (coverage.of(key), key_type(entry));
        let wants_copy = covering
            .iter()
            .map(|&number| &coverage.listings[number])
            .any(|it| key_type == Some(it.definition.key_type) && it.index.wants_old_version(key));
        let copy = wants_copy.then(|| entry.copy_to(key)).flatten().map(Arc::new);
        self.before = Some(Before { covering, key_type, copy });
    }

    fn after(&mut self, key: &[u8], entry: Option<&Entry>, is_changed: bool) {
        let (coverage, before) = (self.catalog.coverage(), self.before.take());
        if !is_changed {
            return;
        }
        let before = before.unwrap_or_else(|| Before {
            covering: coverage.of(key),
            key_type: None,
            copy: None,
        });
        for number in before.covering {
            let definition = &coverage.listings[number].definition;
            if [before.key_type, entry.and_then(key_type)].contains(&Some(definition.key_type)) {
                let extract = Extract::of(definition, key, entry);
                self.uncommitted.push((number, Change { extract, old: before.copy.clone() }));
            }
        }
    }

    fn commit(&mut self) {
        // The sort is stable, so each index gets its writes in their order.
        self.uncommitted.sort_by_key(|&(number, _)| number);
        let mut changes = self.uncommitted.drain(..).peekable();
        while let Some(&(number, _)) = changes.peek() {
            let own = std::iter::from_fn(|| Some(changes.next_if(|it| it.0 == number)?.1));
            self.catalog.coverage().listings[number].index.commit(own);
            if !self.committed_to.contains(&number) {
                self.committed_to.push(number);
            }
        }
    }

    fn rest(&mut self, may_wait: bool) {
        self.listings_committed_to().for_each(|listing| listing.index.keep_up(may_wait));
    }
}

/// At the end of a batch of requests, the writer does the work that it has caused. A loader may end
/// without a commit, since it has nothing to journal.
impl Drop for Writes {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.commit();
            self.listings_committed_to().for_each(|listing| listing.index.try_catch_up());
        }
    }
}

fn key_type(entry: &Entry) -> Option<KeyType> {
    Content::of(entry, UnixMillis::MIN).map(Content::key_type)
}
