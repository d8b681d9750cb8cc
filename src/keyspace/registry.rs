//! Who has an interest in which key: the watchers, the waiters or the caching clients of one shard.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use indexmap::IndexMap;
use parking_lot::Mutex;

use super::Database;

/// Orders the parties to one key, and tells them apart.
pub type Ticket = u64;

type Parties<T> = BTreeMap<(Database, Ticket), T>;

type ByKey<T> = IndexMap<Box<[u8]>, Parties<T>, ahash::RandomState>;

pub struct Joined {
    /// Whether the key had no party before.
    pub is_first: bool,
    /// Whether it did not have this one.
    pub is_new: bool,
}

/// It has a lock of its own, under which no other is taken, so a departing client needs no shard's
/// lock. Joining does need it: the shard's holder can then trust that an empty registry stays so.
pub struct Registry<T> {
    key_count: AtomicUsize,
    /// Boxed, so that the counts of a shard's registries, which every write reads, share a cache line.
    by_key: Box<Mutex<ByKey<T>>>,
}

impl<T> Default for Registry<T> {
    fn default() -> Self {
        Self { key_count: AtomicUsize::new(0), by_key: Box::default() }
    }
}

impl<T: Clone> Registry<T> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.key_count.load(Ordering::Relaxed) == 0
    }

    pub fn join(&self, database: Database, key: &[u8], ticket: Ticket, party: T) -> Joined {
        let mut by_key = self.by_key.lock();
        let parties = by_key.entry(key.into()).or_default();
        let joined = Joined {
            is_first: parties.is_empty(),
            is_new: parties.insert((database, ticket), party).is_none(),
        };
        self.key_count.store(by_key.len(), Ordering::Relaxed);
        joined
    }

    /// Removes all the parties to a key.
    pub fn take(&self, key: &[u8]) -> Option<impl Iterator<Item = T> + use<T>> {
        let mut by_key = self.by_key.lock();
        let parties = by_key.swap_remove(key)?;
        self.key_count.store(by_key.len(), Ordering::Relaxed);
        Some(parties.into_values())
    }

    /// Returns how many keys there were.
    pub fn clear(&self) -> usize {
        let mut by_key = self.by_key.lock();
        *by_key = IndexMap::default();
        self.key_count.swap(0, Ordering::Relaxed)
    }

    pub fn any_key(&self) -> Option<Box<[u8]>> {
        let by_key = self.by_key.lock();
        by_key.get_index(fastrand::usize(..by_key.len().max(1))).map(|(key, _)| key.clone())
    }

    pub fn party_count(&self) -> usize {
        if self.is_empty() { 0 } else { self.by_key.lock().values().map(Parties::len).sum() }
    }

    pub fn leave(&self, database: Database, key: &[u8], ticket: Ticket) {
        let mut by_key = self.by_key.lock();
        let Some(parties) = by_key.get_mut(key) else { return };
        parties.remove(&(database, ticket));
        if parties.is_empty() {
            by_key.swap_remove(key);
            self.key_count.store(by_key.len(), Ordering::Relaxed);
        }
    }

    /// The party to a key with the lowest ticket from `ticket` on.
    pub fn first_from(&self, database: Database, key: &[u8], ticket: Ticket) -> Option<T> {
        let by_key = self.by_key.lock();
        let mut parties = by_key.get(key)?.range((database, ticket)..=(database, Ticket::MAX));
        parties.next().map(|(_, party)| party.clone())
    }

    pub fn for_each(&self, database: Database, key: &[u8], visit: impl FnMut(&T)) {
        if let Some(parties) = self.by_key.lock().get(key) {
            parties
                .range((database, 0)..=(database, Ticket::MAX))
                .map(|(_, party)| party)
                .for_each(visit);
        }
    }

    /// Every key that has a party, once for each database in which it has one.
    pub fn keys(&self) -> Vec<(Database, Box<[u8]>)> {
        let mut keys = Vec::new();
        if !self.is_empty() {
            for (key, parties) in self.by_key.lock().iter() {
                let mut databases: Vec<_> = parties.keys().map(|&(database, _)| database).collect();
                databases.dedup();
                keys.extend(databases.into_iter().map(|database| (database, key.clone())));
            }
        }
        keys
    }
}
