//! Expires the fields of a hash: when their timer fires, or sooner if a command meets one.

use std::iter;

use super::{Event, KeyHandle, Transaction};
use crate::stats::Stat;
use crate::values::Hash;

const HEXPIRED: Event = Event::hash("hexpired");

impl Transaction<'_> {
    /// [`KeyHandle::expire_named_fields`], for a command that only reads.
    #[cold]
    pub fn expire_named_fields<'a>(&mut self, key: &[u8], names: impl Iterator<Item = &'a [u8]>) {
        if !self.context.keyspace.keeps_expired_keys(self.now()) {
            self.write_without_use(key, |handle| handle.expire_named_fields(names));
        }
    }

    /// Deletes all of a hash's expired fields, if the key holds one that has any.
    pub fn expire_all_fields(&mut self, key: &[u8]) {
        let hash = self.peek(key).and_then(|entry| entry.downcast::<Hash>());
        if hash.is_some_and(|hash| hash.has_expired_fields(self.now()))
            && !self.context.keyspace.keeps_expired_keys(self.now())
        {
            self.write_without_use(key, |handle| handle.expire_fields(usize::MAX));
        }
    }
}

impl KeyHandle<'_, '_> {
    /// Deletes up to `most` of a hash's expired fields, and the key with its last one.
    pub fn expire_fields(&mut self, most: usize) {
        let now = self.expiry_time();
        if let Some(hash) = self.hash_with_expired_fields() {
            let expired = Vec::from_iter(iter::from_fn(|| hash.pop_expired(now)).take(most));
            self.report_expired_fields(&expired);
        }
    }

    /// Deletes those of the named fields that are expired, and the key with its last one.
    #[inline]
    pub fn expire_named_fields<'a>(&mut self, names: impl Iterator<Item = &'a [u8]>) {
        let now = self.expiry_time();
        let Some(hash) = self.hash_with_expired_fields() else { return };
        let mut expired = Vec::new();
        for name in names {
            if hash.get(name).is_some_and(|field| !field.is_live(now)) {
                hash.remove(name);
                expired.push(name);
            }
        }
        self.report_expired_fields(&expired);
    }

    /// Counts fields that were deleted for being given a deadline in the past.
    pub fn count_fields_as_expired(&self, count: usize) {
        self.context.counters.add(Stat::ExpiredFields, count as i64);
    }

    #[inline]
    fn hash_with_expired_fields(&mut self) -> Option<&mut Hash> {
        let now = self.expiry_time();
        self.get::<Hash>().ok()?.filter(|hash| hash.has_expired_fields(now))
    }

    fn report_expired_fields(&mut self, names: &[impl AsRef<[u8]>]) {
        if names.is_empty() {
            return;
        }
        let key = self.key();
        self.count_fields_as_expired(names.len());
        self.context.notify(HEXPIRED, key);
        self.context.notify_fields(HEXPIRED, key, names.iter());
        for name in names {
            self.context.record_own(|effect| effect.word("HDEL").word(key).word(name));
        }
        self.delete_if_exhausted();
        self.tell_observers(None);
    }
}
