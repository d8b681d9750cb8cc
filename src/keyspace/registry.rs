//! Who has an interest in which key: the watchers, the waiters or the caching clients of one shard.

use std::sync::atomic::{AtomicUsize, Ordering};

use indexmap::IndexMap;
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::Database;
use crate::collections::size_class;

/// Orders the parties to one key, and tells them apart.
pub type Ticket = u64;

/// In order of database and ticket. Most keys have one, which then needs no allocation.
type Parties<T> = SmallVec<[((Database, Ticket), T); 1]>;

type ByKey<T> = IndexMap<Box<[u8]>, Parties<T>, ahash::RandomState>;

/// About what a key takes in a registry, without its parties: its bytes, and its places in a map
/// that is on average two thirds full.
pub fn key_bytes(key: &[u8]) -> usize {
    size_class(key.len()) + 96
}

/// About what each party to a key takes.
pub const PARTY_BYTES: usize = 32;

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
        let (is_first, place) = (parties.is_empty(), place_of(parties, database, ticket));
        if let Err(place) = place {
            parties.insert(place, ((database, ticket), party));
        }
        self.key_count.store(by_key.len(), Ordering::Relaxed);
        Joined { is_first, is_new: place.is_err() }
    }

    /// Removes all the parties to a key.
    pub fn take(&self, key: &[u8]) -> Option<impl ExactSizeIterator<Item = T> + use<T>> {
        let mut by_key = self.by_key.lock();
        let parties = by_key.swap_remove(key)?;
        self.note_removal(&mut by_key);
        Some(parties.into_iter().map(|(_, party)| party))
    }

    /// Removes the parties that are not wanted any more. `removed` is told how many of them a key
    /// has lost, and whether they were its last.
    pub fn retain(
        &self,
        is_wanted: impl Fn(&T) -> bool,
        mut removed: impl FnMut(&[u8], usize, bool),
    ) {
        let mut by_key = self.by_key.lock();
        by_key.retain(|key, parties| {
            let old_len = parties.len();
            parties.retain(|(_, party)| is_wanted(party));
            if parties.len() < old_len {
                parties.shrink_to_fit();
                removed(key, old_len - parties.len(), parties.is_empty());
            }
            !parties.is_empty()
        });
        self.note_removal(&mut by_key);
    }

    pub fn any_key(&self) -> Option<Box<[u8]>> {
        let by_key = self.by_key.lock();
        by_key.get_index(fastrand::usize(..by_key.len().max(1))).map(|(key, _)| key.clone())
    }

    pub fn leave(&self, database: Database, key: &[u8], ticket: Ticket) {
        let mut by_key = self.by_key.lock();
        let Some(parties) = by_key.get_mut(key) else { return };
        if let Ok(place) = place_of(parties, database, ticket) {
            parties.remove(place);
        }
        if parties.is_empty() {
            by_key.swap_remove(key);
            self.note_removal(&mut by_key);
        }
    }

    /// The party to a key with the lowest ticket from `ticket` on.
    pub fn first_from(&self, database: Database, key: &[u8], ticket: Ticket) -> Option<T> {
        let by_key = self.by_key.lock();
        starting_at(by_key.get(key)?, database, ticket).next().cloned()
    }

    pub fn for_each(&self, database: Database, key: &[u8], visit: impl FnMut(&T)) {
        if let Some(parties) = self.by_key.lock().get(key) {
            starting_at(parties, database, 0).for_each(visit);
        }
    }

    /// Every key that has a party, once for each database in which it has one.
    pub fn keys(&self) -> Vec<(Database, Box<[u8]>)> {
        let mut keys = Vec::new();
        if !self.is_empty() {
            for (key, parties) in self.by_key.lock().iter() {
                let mut databases: Vec<_> =
                    parties.iter().map(|&((database, _), _)| database).collect();
                databases.dedup();
                keys.extend(databases.into_iter().map(|database| (database, key.clone())));
            }
        }
        keys
    }

    fn note_removal(&self, by_key: &mut ByKey<T>) {
        const SPARE_KEYS: usize = 16;
        self.key_count.store(by_key.len(), Ordering::Relaxed);
        if by_key.capacity() > 4 * by_key.len() + SPARE_KEYS {
            by_key.shrink_to(2 * by_key.len());
        }
    }
}

fn place_of<T>(parties: &Parties<T>, database: Database, ticket: Ticket) -> Result<usize, usize> {
    parties.binary_search_by_key(&(database, ticket), |&(rank, _)| rank)
}

/// The parties in one database, from a ticket on.
fn starting_at<T>(
    parties: &Parties<T>,
    database: Database,
    ticket: Ticket,
) -> impl Iterator<Item = &T> {
    let (Ok(first) | Err(first)) = place_of(parties, database, ticket);
    let rest = parties[first..].iter().take_while(move |((other, _), _)| *other == database);
    rest.map(|(_, party)| party)
}
