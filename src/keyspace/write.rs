//! The one write path. Every change to a key, expiry included, is made through a [`KeyHandle`].
//!
//! A handler changes the value and says what happened. The rest follows from that: the snapshot's
//! copy, the keyspace events, breaking watches, readying waiters, deleting an emptied collection,
//! the timer, the count of memory, and the journal.

use std::sync::atomic::Ordering;

use smallvec::SmallVec;

use super::context::{Context, Journaling};
use super::read::expect_type;
use super::shard::{Footprint, Shard};
use super::usage::Usage;
use super::{Database, Entry, Event, Stored, Transaction, reclaim};
use crate::client::ClientId;
use crate::clock::UnixMillis;
use crate::config::Deletion;
use crate::journal::Effect;
use crate::resp::{Error, Reply, Result};
use crate::stats::Stat;
use crate::values::{RawString, Stream};

impl Transaction<'_> {
    /// Lends `change` the handle of a key, which has expired already if it was due.
    #[inline]
    pub fn write<R>(&mut self, key: &[u8], change: impl FnOnce(&mut KeyHandle) -> R) -> R {
        debug_assert!(self.may_write(), "a command that writes was locked as a reader");
        self.maintain(key, |handle| {
            let old_usage = handle.entry().map(Entry::usage);
            let result = change(handle);
            if let Some(entry) = handle.entry {
                let (now, policy) = (handle.context.now, &handle.context.config.eviction);
                // A new entry has no usage yet, but one that has moved here keeps its own.
                let own_usage = || Some(entry.usage()).filter(|&own| own != Usage::default());
                entry.set_usage(match old_usage.or_else(own_usage) {
                    Some(usage) if handle.context.touches => {
                        usage.renewed(now, policy, handle.changes > 0)
                    }
                    Some(usage) => usage,
                    None => Usage::fresh(now, policy),
                });
            }
            result
        })
    }

    /// [`Self::write`], for the server's own changes, which are no access to the key.
    #[inline]
    pub(super) fn maintain<R>(
        &mut self,
        key: &[u8],
        change: impl FnOnce(&mut KeyHandle) -> R,
    ) -> R {
        let (hash, context) = (self.hash_of(key), &mut self.context);
        let shard = &context.keyspace.shards[hash.shard()];
        let partition = self.locks.get_mut(hash.shard()).partition_mut(context.database);
        let table_bytes = partition.table.heap_bytes();
        context.has_written = true;

        let (position, found) = (hash.position(), hash.find_in(&partition.table, key));
        let (result, before, after) = partition.table.update_found(position, found, |entry| {
            if let (Some(unsaved), Some(entry)) = (&partition.unsaved, &entry)
                && entry.mark() != partition.epoch
            {
                unsaved.keep(entry);
            }
            let before = Footprint::of(entry.as_ref());
            let held_stream = entry.as_ref().is_some_and(Entry::holds::<Stream>);
            let mut handle = KeyHandle {
                key,
                entry,
                context,
                shard,
                held_stream,
                is_tentative: false,
                changes: 0,
            };
            handle.expire_if_due();
            let result = change(&mut handle);
            handle.close();
            entry.iter_mut().for_each(|entry| entry.set_mark(partition.epoch));
            (result, before, Footprint::of(entry.as_ref()))
        });

        let growth = (after.bytes + partition.table.heap_bytes()) as i64
            - (before.bytes + table_bytes) as i64;
        if growth != 0 {
            partition.tally.bytes += growth;
            context.grow(growth);
        }
        if !after.has_deadlines_of(before) {
            context.retime(partition, hash, before, after);
        }
        result
    }

    /// Adds a key from a file, which is no change to tell anyone of. Says whether it is new.
    pub fn install(&mut self, database: Database, mut entry: Entry) -> bool {
        if entry.usage() == Usage::default() {
            entry.set_usage(Usage::fresh(self.now(), &self.config().eviction));
        }
        let key = SmallVec::<[u8; 64]>::from_slice(entry.key());
        self.within(database, |txn| {
            txn.maintain(&key, |handle| handle.entry.replace(entry).is_none())
        })
    }

    /// Puts a command's result under a key in place of whatever was there, as the STORE commands do.
    /// An empty result deletes the key.
    pub fn store<T: Stored>(&mut self, key: &[u8], value: T, event: Event) {
        self.write(key, |handle| {
            if value.is_exhausted() {
                handle.delete();
            } else {
                handle.put(Entry::holding(key, value, None));
                handle.changed(event);
            }
        });
    }
}

/// The place of one key, whether or not it exists.
///
/// After any change, call [`Self::changed`] or one of its relatives.
pub struct KeyHandle<'s, 'k> {
    key: &'s [u8],
    entry: &'s mut Option<Entry>,
    pub(super) context: &'s mut Context<'k>,
    shard: &'k Shard,
    held_stream: bool,
    /// Whether the entry was made for a change that has not been reported yet, and may never be.
    is_tentative: bool,
    changes: usize,
}

impl<'s> KeyHandle<'s, '_> {
    #[inline]
    pub fn key(&self) -> &'s [u8] {
        self.key
    }

    #[inline]
    pub fn now(&self) -> UnixMillis {
        self.context.now
    }

    /// As [`Transaction::expiry_time`].
    #[inline]
    pub fn expiry_time(&self) -> UnixMillis {
        self.context.expiry_time()
    }

    #[inline]
    pub fn entry(&self) -> Option<&Entry> {
        self.entry.as_ref()
    }

    #[inline]
    pub fn deadline(&self) -> Option<UnixMillis> {
        self.entry().and_then(Entry::deadline)
    }

    /// The value, or WRONGTYPE if it is no `T`.
    #[inline]
    pub fn get<T: Stored>(&mut self) -> Result<Option<&mut T>> {
        expect_type(self.entry.as_mut(), Entry::downcast_mut)
    }

    /// The value, or an empty one that is kept only if a change is reported.
    #[inline]
    pub fn get_or_create<T: Stored + Default>(&mut self) -> Result<&mut T> {
        self.get_or_create_with(T::default)
    }

    #[inline]
    pub fn get_or_create_with<T: Stored>(&mut self, create: impl FnOnce() -> T) -> Result<&mut T> {
        let entry = self.entry.get_or_insert_with(|| {
            self.is_tentative = true;
            Entry::holding(self.key, create(), None)
        });
        entry.downcast_mut().ok_or(Error::WRONG_TYPE)
    }

    #[inline(always)]
    pub fn string(&self) -> Result<Option<&[u8]>> {
        expect_type(self.entry(), Entry::as_string)
    }

    /// The string in a form that can be edited and can grow, as [`Self::get_or_create`] gives it.
    #[inline(always)]
    pub fn editable_string(&mut self) -> Result<&mut Vec<u8>> {
        self.editable_string_or(Vec::new)
    }

    #[inline(always)]
    pub fn editable_string_or(&mut self, create: impl FnOnce() -> Vec<u8>) -> Result<&mut Vec<u8>> {
        if let Some(entry) = self.entry
            && entry.value().is_none()
        {
            std::hint::cold_path();
            let text = RawString::from(entry.as_string().unwrap_or_default().to_vec());
            *entry = Entry::holding(self.key, text, entry.deadline());
        }
        self.get_or_create_with(|| RawString::from(create())).map(RawString::edit)
    }

    /// Replies with the string, or with null. A large one is shared, not copied.
    #[inline]
    pub fn reply_with_string(&mut self, reply: &mut Reply) -> Result {
        match self.string()? {
            Some(text) if text.len() >= Reply::SHORTEST_SHARED => {
                let abandoned = &self.context.keyspace.memory.abandoned;
                let string = self.get::<RawString>()?.expect("a large string is raw");
                reply.shared_bulk(string.lend(abandoned));
            }
            text => reply.bulk_or_null(text),
        }
        Ok(())
    }

    /// Overwrites the key, whatever it held.
    #[inline(always)]
    pub fn set_string(&mut self, text: &[u8], deadline: Option<UnixMillis>) {
        if self.entry.as_mut().is_some_and(|entry| entry.overwrite_string(text, deadline)) {
            self.context.notify(Event::OVERWRITTEN, self.key);
        } else {
            self.put(Entry::string(self.key, text, deadline));
        }
    }

    /// Gives a string its next value, as INCR does. The deadline stays, and it is no overwriting.
    #[inline(always)]
    pub fn update_string(&mut self, text: &[u8]) {
        let deadline = self.deadline();
        let Some(entry) = self.entry else { return self.put(Entry::string(self.key, text, None)) };
        if !entry.overwrite_string(text, deadline) {
            *entry = Entry::string(self.key, text, deadline);
        }
    }

    /// Overwrites the key with an entry that was made for it.
    pub fn put(&mut self, entry: Entry) {
        debug_assert_eq!(entry.key(), self.key);
        let kind = entry.kind();
        match self.entry.replace(entry) {
            None => self.context.notify(Event::NEW, self.key),
            Some(old) => {
                self.context.notify_overwritten(self.key, old.kind(), kind);
                reclaim::entry(old);
            }
        }
    }

    /// Removes the entry, to be put elsewhere.
    pub fn take(&mut self) -> Option<Entry> {
        self.entry.take()
    }

    /// Removes the entry, if there is one, and reports nothing.
    pub fn clear(&mut self) {
        self.take().into_iter().for_each(reclaim::entry);
    }

    /// Deletes the key and reports it, as DEL does. Says whether there was one.
    pub fn delete(&mut self) -> bool {
        let existed = self.entry.is_some();
        if existed {
            self.clear();
            self.changed(Event::DEL);
        }
        existed
    }

    /// Deletes a key that has been given a deadline in the past, and journals that.
    pub fn expire_early(&mut self) {
        self.expire_early_as(Deletion::Expiry);
    }

    pub fn expire_early_as(&mut self, deletion: Deletion) {
        if self.delete() {
            self.context.counters.add(Stat::ExpiredKeys, 1);
            self.journal_deletion(deletion);
        }
    }

    /// Journals that the key is gone, in place of the request.
    pub fn journal_deletion(&mut self, deletion: Deletion) {
        let (key, name) = (self.key, self.context.config.replication.command_for(deletion));
        self.journal(|effect| effect.word(name).word(key));
    }

    pub fn set_deadline(&mut self, deadline: Option<UnixMillis>) {
        let Some(entry) = self.entry else { return };
        if !deadline.is_some_and(|deadline| entry.move_deadline(deadline)) {
            *self.entry = self.take().map(|entry| entry.relabelled(self.key, deadline));
        }
    }

    /// Counts the key as a hit or a miss, for a write command that also returns the value.
    pub fn count_as_read(&mut self) {
        if self.entry.is_some() {
            self.context.counters.add(Stat::Hits, 1);
        } else {
            self.context.counters.add(Stat::Misses, 1);
            self.context.notify(Event::MISS, self.key);
        }
    }

    /// Reports a change.
    #[inline]
    pub fn changed(&mut self, event: Event) {
        self.changed_items(event, 1);
    }

    /// Reports a change to `count` items of a collection, unless that is none.
    #[inline]
    pub fn changed_items(&mut self, event: Event, count: usize) {
        if count > 0 {
            self.changed_quietly();
            self.changes = self.changes.max(count);
            self.context.notify(event, self.key);
        }
    }

    /// Reports a change to these fields of a hash, unless there are none.
    #[inline]
    pub fn changed_fields(
        &mut self,
        event: Event,
        fields: impl Iterator<Item: AsRef<[u8]>> + Clone,
    ) {
        let count = fields.clone().count();
        self.changed_items(event, count);
        if count > 0 {
            self.context.notify_fields(event, self.key, fields);
        }
    }

    /// Reports a change that has no keyspace event.
    #[inline]
    pub fn changed_quietly(&mut self) {
        self.changes = self.changes.max(1);
        self.context.owe_journal(Journaling::Verbatim);
        if std::mem::take(&mut self.is_tentative) {
            self.context.notify(Event::NEW, self.key);
        }
    }

    /// Reports a change that is journaled and may serve a waiter, but that leaves the value as a
    /// reader knows it, so that watches and caches hold: one to a stream's consumer groups.
    pub fn changed_bookkeeping(&mut self) {
        self.context.counters.add(Stat::Changes, 1);
        self.context.owe_journal(Journaling::Verbatim);
        self.context.ready(self.shard, self.key, false);
    }

    /// Announces an event, for a change that is reported apart from it.
    pub fn notify(&mut self, event: Event) {
        self.context.notify(event, self.key);
    }

    /// As [`Transaction::journal`].
    #[inline(always)]
    pub fn journal(&mut self, write: impl FnOnce(Effect) -> Effect) {
        self.context.owe_journal(Journaling::Rewritten);
        self.context.record(write);
    }

    #[inline]
    fn expire_if_due(&mut self) {
        if self.entry().is_some_and(|entry| entry.has_expired(self.expiry_time())) {
            self.expire();
        }
    }

    #[cold]
    fn expire(&mut self) {
        self.discard(Deletion::Expiry, Stat::ExpiredKeys, Event::EXPIRED);
    }

    /// Follows a stream's timer. Its waiters are readied if it has expired, or its alarm has rung.
    pub(super) fn catch_up_stream(&mut self) {
        let (now, stream) = (self.context.now, self.entry.as_mut().and_then(Entry::downcast_mut));
        if self.held_stream && stream.is_none_or(|stream| Stream::catch_up(stream, now)) {
            self.context.ready(self.shard, self.key, true);
        }
    }

    pub(super) fn evict_if(&mut self, is_evictable: impl FnOnce(&Entry) -> bool) {
        if self.entry().is_some_and(is_evictable) {
            self.discard(Deletion::Eviction, Stat::EvictedKeys, Event::EVICTED);
        }
    }

    /// Deletes the key on the server's own account.
    fn discard(&mut self, deletion: Deletion, stat: Stat, event: Event) {
        self.clear();
        self.context.counters.add(stat, 1);
        self.context.notify(event, self.key);
        let name = self.context.config.replication.command_for(deletion);
        self.context.record_own(|effect| effect.word(name).word(self.key));
        self.tell_observers(None);
    }

    /// Deletes a collection that has lost its last item, and says whether it did.
    #[inline(always)]
    pub(super) fn delete_if_exhausted(&mut self) -> bool {
        let is_exhausted =
            self.entry().and_then(Entry::value).is_some_and(|value| value.is_exhausted());
        if is_exhausted {
            *self.entry = None;
            self.context.notify(Event::DEL, self.key);
        }
        is_exhausted
    }

    /// Breaks watches and invalidates caches. `author` is the client that made the change, if one did.
    #[inline(always)]
    pub(super) fn tell_observers(&mut self, author: Option<ClientId>) {
        self.context.invalidate(self.shard, self.key, author);
        if !self.shard.watchers.is_empty() {
            self.shard.watchers.for_each(self.context.database, self.key, |client| {
                client.is_watch_broken.store(true, Ordering::Relaxed);
            });
        }
    }

    #[inline(always)]
    fn close(&mut self) {
        if self.is_tentative {
            *self.entry = None;
        }
        if self.changes > 0 {
            self.context.counters.add(Stat::Changes, self.changes as i64);
            self.delete_if_exhausted();
            self.tell_observers(Some(self.context.client));
            if (self.entry.is_some() || self.held_stream) && !self.shard.waiters.is_empty() {
                self.context.ready(self.shard, self.key, self.held_stream);
            }
        }
    }
}
