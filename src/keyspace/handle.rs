//! What a command can do with one key, once it is on the [write path](super::write).

use std::sync::atomic::Ordering;

use super::context::{Context, Journaling};
use super::read::expect_type;
use super::shard::Shard;
use super::{Change, Entry, Event, Stored, reclaim};
use crate::client::ClientId;
use crate::clock::UnixMillis;
use crate::config::Deletion;
use crate::journal::Effect;
use crate::rdb::Output;
use crate::resp::{Error, Reply, Result};
use crate::stats::Stat;
use crate::values::{RawString, Stream};

/// The bytes of a value's stored form, and its deadline.
type Contents = (Vec<u8>, Option<UnixMillis>);

/// The place of one key, whether or not it exists.
///
/// After any change, call [`Self::changed`]. Otherwise it reaches neither the journal nor anyone who
/// watches the key. A debug build panics if that is forgotten for a small value.
pub struct KeyHandle<'s, 'k> {
    key: &'s [u8],
    pub(super) entry: &'s mut Option<Entry>,
    pub(super) context: &'s mut Context<'k>,
    shard: &'k Shard,
    /// Whether the key held a stream when the handle was made. Only a stream's waiters must hear
    /// that their key is gone.
    held_stream: bool,
    /// Whether the entry was made for a change that has not been reported yet, and may never be.
    is_tentative: bool,
    pub(super) changes: usize,
    /// Whether any change has been reported, the server's own included.
    pub(super) has_reported: bool,
}

impl<'s, 'k> KeyHandle<'s, 'k> {
    #[inline(always)]
    pub(super) fn new(
        key: &'s [u8],
        entry: &'s mut Option<Entry>,
        context: &'s mut Context<'k>,
        shard: &'k Shard,
    ) -> Self {
        let held_stream = entry.as_ref().is_some_and(Entry::holds::<Stream>);
        Self {
            key,
            entry,
            context,
            shard,
            held_stream,
            is_tentative: false,
            changes: 0,
            has_reported: false,
        }
    }

    #[inline]
    pub fn key(&self) -> &'s [u8] {
        self.key
    }

    #[inline]
    pub fn now(&self) -> UnixMillis {
        self.context.now
    }

    /// As [`super::Transaction::expiry_time`].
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
        } else if let Some(request) = &self.context.large_request
            && let Some(share) = request.share(text)
        {
            let string =
                RawString::adopt(share, request.capacity, &self.context.keyspace.memory.abandoned);
            self.put(Entry::holding(self.key, string, deadline));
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

    /// Reports what the command has done to the key: an [`Event`], or another kind of [`Change`].
    #[inline(always)]
    pub fn changed(&mut self, change: impl Into<Change>) {
        match change.into() {
            Change::Items(_, 0) => {}
            Change::Items(event, count) => {
                self.count_changes(count);
                self.context.notify(event, self.key);
            }
            Change::Unannounced => self.count_changes(1),
            Change::Bookkeeping => {
                self.has_reported = true;
                self.context.counters.add(Stat::Changes, 1);
                self.context.owe_journal(Journaling::Verbatim);
                self.context.ready(self.shard, self.key, false);
            }
        }
    }

    #[inline]
    fn count_changes(&mut self, count: usize) {
        self.changes = self.changes.max(count);
        self.context.owe_journal(Journaling::Verbatim);
        if std::mem::take(&mut self.is_tentative) {
            self.context.notify(Event::NEW, self.key);
        }
    }

    /// Tells the subkey channels which fields of a hash an event was about.
    #[inline]
    pub fn notify_fields(&mut self, event: Event, fields: impl Iterator<Item: AsRef<[u8]>>) {
        self.context.notify_fields(event, self.key, fields);
    }

    /// Announces an event, for a change that is reported apart from it.
    pub fn notify(&mut self, event: Event) {
        self.context.notify(event, self.key);
    }

    /// As [`super::Transaction::journal`].
    #[inline(always)]
    pub fn journal(&mut self, write: impl FnOnce(Effect) -> Effect) {
        self.context.owe_journal(Journaling::Rewritten);
        self.context.record(write);
    }

    #[inline]
    pub(super) fn expire_if_due(&mut self) {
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
        self.has_reported = true;
        self.context.invalidate(self.shard, self.key, author);
        if !self.shard.watchers.is_empty() {
            self.shard.watchers.for_each(self.context.database, self.key, |client| {
                client.is_watch_broken.store(true, Ordering::Relaxed);
            });
        }
    }

    /// What a reader would find, to catch a change that is not reported. `None` for a large value,
    /// which would be slow to compare, and for a stream, whose consumers' times move unreported.
    pub(super) fn contents(&self) -> Option<Contents> {
        const LARGEST: usize = 1024;
        let Some(entry) = self.entry().filter(|_| !self.is_tentative) else {
            return Some(Contents::default());
        };
        (entry.heap_bytes() <= LARGEST && !entry.holds::<Stream>()).then(|| {
            let mut stored = Vec::new();
            entry.encode(&mut Output::new(&mut stored, false), &self.context.config);
            // A collection may have been reordered as it made room for a change that never came.
            stored.sort_unstable();
            (stored, entry.deadline())
        })
    }

    pub(super) fn has_reported_changes_since(&self, old: Contents) -> bool {
        self.changes > 0 || self.has_reported || self.contents().is_none_or(|new| new == old)
    }

    /// Does all that follows from the reported changes.
    #[inline(always)]
    pub(super) fn close(&mut self) {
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
