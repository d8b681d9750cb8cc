//! Looking keys up. A lookup is also where an expired key expires.
//!
//! A command that reads a value calls [`Transaction::read`], or its form for strings, for entries of
//! any type or for several keys. Any other says why it looks: see [`Access`]. Redis counts hits and
//! misses by the same distinctions, and the differential tests compare the counts.

use bytes::Bytes;

use super::shard::Partition;
use super::{Entry, Event, Stored, Transaction};
use crate::resp::{Error, Result};
use crate::stats::Stat;
use crate::values::RawString;

/// Why a command looks at a key, which decides the traces that it leaves.
///
/// | | Counts as a hit or a miss | Announces `keymiss` | Is a use, for eviction |
/// |---|---|---|---|
/// | [`Self::Read`] | yes | yes | yes |
/// | [`Self::Metadata`] | yes | yes | no |
/// | [`Self::Introspection`] | yes | no | no |
/// | [`Self::Check`] | no | no | no |
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// For its value.
    Read,
    /// For a fact about it, as EXISTS, TTL and TYPE do.
    Metadata,
    /// For how it is stored, as OBJECT does.
    Introspection,
    /// To decide what to do, as a write command must before its first change.
    Check,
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
        self.look_up(key, Access::Read)
    }

    /// Another look at a key that this command has looked up. It leaves no trace, and it only borrows
    /// the transaction, so that the entry can be held beside others.
    pub fn peek(&self, key: &[u8]) -> Option<&Entry> {
        self.peek_even_if_expired(key).filter(|entry| !entry.has_expired(self.expiry_time()))
    }

    /// For DEBUG, which shows what is in memory.
    pub fn peek_even_if_expired(&self, key: &[u8]) -> Option<&Entry> {
        let hash = self.hash_of(key);
        let table = &self.locks.get(hash.shard()).partition(self.context.database)?.table;
        table.find(hash.position(), key).map(|place| table.at(place))
    }

    #[inline(always)]
    pub fn look_up(&mut self, key: &[u8], access: Access) -> Option<&Entry> {
        let (hash, now) = (self.hash_of(key), self.context.now);
        let contents = self.locks.get_mut(hash.shard());
        let found = match contents.existing_partition(self.context.database) {
            Some(Partition { table, .. }) => hash.find_in(table, key).map(|at| table.at_mut(at)),
            None => None,
        };
        let is_expired =
            found.as_ref().is_some_and(|entry| entry.has_expired(self.context.expiry_time()));
        if let Some(entry) = found.filter(|_| !is_expired) {
            self.context.counters.add(Stat::Hits, (access != Access::Check).into());
            if access == Access::Read && self.context.touches {
                entry.set_usage(entry.usage().renewed(now, &self.context.config.eviction, false));
            }
            // SAFETY: this only lends the entry for as long as `self` is borrowed. The compiler would
            // hold that borrow against the path below too, where it has not been made.
            return Some(unsafe { &*std::ptr::from_ref(entry) });
        }
        self.miss(key, access, is_expired);
        None
    }

    /// Deletes an expired key. During a pause, and on a replica, it stays, unseen.
    pub(super) fn expire(&mut self, key: &[u8]) {
        if !self.context.keyspace.leaves_expired_keys(self.now()) {
            self.write_without_use(key, |_| ());
        }
    }

    #[inline(never)]
    fn miss(&mut self, key: &[u8], access: Access, has_expired: bool) {
        if has_expired {
            self.expire(key);
        }
        if access != Access::Check {
            self.context.counters.add(Stat::Misses, 1);
        }
        if matches!(access, Access::Read | Access::Metadata) {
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
