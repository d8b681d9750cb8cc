//! Looking keys up. A lookup is also where an expired key expires.

use bytes::Bytes;

use super::{Entry, Event, Stored, Transaction};
use crate::resp::{Error, Result};
use crate::stats::Stat;
use crate::values::RawString;

/// The traces that a lookup leaves.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lookup {
    /// A hit or a miss, a `keymiss` event, and the time of access.
    Use,
    /// The same, without the time of access.
    Inspect,
    /// Only a hit or a miss.
    Introspect,
    Quiet,
}

impl Transaction<'_> {
    /// The value of a key, or WRONGTYPE if it is no `T`. For strings, see [`Self::read_string`].
    #[inline]
    pub fn read<T: Stored>(&mut self, key: &[u8]) -> Result<Option<&T>> {
        expect_type(self.read_entry(key), Entry::downcast)
    }

    #[inline]
    pub fn read_string(&mut self, key: &[u8]) -> Result<Option<&[u8]>> {
        expect_type(self.read_entry(key), Entry::as_string)
    }

    /// A string that this command has read, and that has at least [`Reply::SHORTEST_SHARED`] bytes,
    /// for [`Reply::shared_bulk`].
    ///
    /// [`Reply::SHORTEST_SHARED`]: crate::resp::Reply::SHORTEST_SHARED
    /// [`Reply::shared_bulk`]: crate::resp::Reply::shared_bulk
    #[inline(never)]
    pub fn lend_string(&mut self, key: &[u8]) -> Bytes {
        let hash = self.hash_of(key);
        let table =
            &mut self.locks.get_mut(hash.shard()).partition_mut(self.context.database).table;
        let string = hash.find_in(table, key).and_then(|place| table.at_mut(place).downcast_mut());
        let string: &mut RawString = string.expect("a large string is raw");
        string.lend(&self.context.keyspace.memory.abandoned)
    }

    /// The entries of several keys at once.
    pub fn read_entries<'a>(
        &mut self,
        keys: impl Iterator<Item = &'a [u8]> + Clone,
    ) -> Vec<Option<&Entry>> {
        for key in keys.clone() {
            self.read_entry(key);
        }
        keys.map(|key| self.peek(key)).collect()
    }

    /// The values of several keys at once, or WRONGTYPE if any is no `T`.
    pub fn read_all<'a, T: Stored>(
        &mut self,
        keys: impl Iterator<Item = &'a [u8]> + Clone,
    ) -> Result<Vec<Option<&T>>> {
        self.read_entries(keys)
            .into_iter()
            .map(|entry| expect_type(entry, Entry::downcast))
            .collect()
    }

    pub fn read_strings<'a>(
        &mut self,
        keys: impl Iterator<Item = &'a [u8]> + Clone,
    ) -> Result<Vec<Option<&[u8]>>> {
        self.read_entries(keys)
            .into_iter()
            .map(|entry| expect_type(entry, Entry::as_string))
            .collect()
    }

    #[inline]
    pub fn read_entry(&mut self, key: &[u8]) -> Option<&Entry> {
        self.look_up(key, Lookup::Use)
    }

    /// For commands such as TTL and TYPE, which ask about a key without using it.
    pub fn inspect(&mut self, key: &[u8]) -> Option<&Entry> {
        self.look_up(key, Lookup::Inspect)
    }

    /// For OBJECT, which does not announce a miss either.
    pub fn introspect(&mut self, key: &[u8]) -> Option<&Entry> {
        self.look_up(key, Lookup::Introspect)
    }

    /// For a write command that must look before it changes anything. It is no hit or miss.
    pub fn find(&mut self, key: &[u8]) -> Option<&Entry> {
        self.look_up(key, Lookup::Quiet)
    }

    /// An entry that this command has already looked up, without borrowing the `Transaction` exclusively.
    pub fn peek(&self, key: &[u8]) -> Option<&Entry> {
        self.peek_even_if_expired(key).filter(|entry| !entry.has_expired(self.expiry_time()))
    }

    pub fn peek_even_if_expired(&self, key: &[u8]) -> Option<&Entry> {
        let hash = self.hash_of(key);
        let table = &self.locks.get(hash.shard()).partition(self.context.database)?.table;
        table.find(hash.position(), key).map(|place| table.at(place))
    }

    #[inline(always)]
    fn look_up(&mut self, key: &[u8], lookup: Lookup) -> Option<&Entry> {
        let (hash, now) = (self.hash_of(key), self.context.now);
        let contents = self.locks.get_mut(hash.shard());
        let partition = contents.existing_partition(self.context.database);
        let found = partition.and_then(|partition| {
            hash.find_in(&partition.table, key).map(|place| partition.table.at_mut(place))
        });
        let is_expired =
            found.as_ref().is_some_and(|entry| entry.has_expired(self.context.expiry_time()));
        if let Some(entry) = found.filter(|_| !is_expired) {
            self.context.counters.add(Stat::Hits, (lookup != Lookup::Quiet).into());
            if lookup == Lookup::Use && self.context.touches {
                entry.set_usage(entry.usage().renewed(now, &self.context.config.eviction, false));
            }
            // SAFETY: this only lends the entry for as long as `self` is borrowed. The compiler would
            // hold that borrow against the path below too, where it has not been made.
            return Some(unsafe { &*std::ptr::from_ref(entry) });
        }
        self.miss(key, lookup, is_expired);
        None
    }

    /// Deletes an expired key. During a pause, and on a replica, it stays, unseen.
    pub(super) fn expire(&mut self, key: &[u8]) {
        if !self.context.keyspace.keeps_expired_keys(self.now()) {
            self.maintain(key, |_| ());
        }
    }

    #[inline(never)]
    fn miss(&mut self, key: &[u8], lookup: Lookup, has_expired: bool) {
        if has_expired {
            self.expire(key);
        }
        if lookup != Lookup::Quiet {
            self.context.counters.add(Stat::Misses, 1);
        }
        if matches!(lookup, Lookup::Use | Lookup::Inspect) {
            self.context.notify(Event::MISS, key);
        }
    }
}

/// A missing key is no error, but one of another type is.
#[inline]
pub(super) fn expect_type<E, T>(
    entry: Option<E>,
    view: impl FnOnce(E) -> Option<T>,
) -> Result<Option<T>> {
    entry.map(|entry| view(entry).ok_or(Error::WRONG_TYPE)).transpose()
}
