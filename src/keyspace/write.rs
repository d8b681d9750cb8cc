//! The one write path. Every change to a key, expiry included, is made through a [`KeyHandle`].
//!
//! A handler changes the value and says what happened. The rest follows from that: the snapshot's
//! copy, the keyspace events, breaking watches, readying waiters, deleting an emptied collection,
//! the timer, the count of memory, the indexes, and the journal.

use smallvec::SmallVec;

use super::shard::Footprint;
use super::usage::Usage;
use super::{Database, Entry, Event, KeyHandle, Stored, Transaction};
use crate::values::Value;

impl Transaction<'_> {
    /// Lends `change` the handle of a key, which has expired already if it was due.
    #[inline]
    pub fn write<R>(&mut self, key: &[u8], change: impl FnOnce(&mut KeyHandle) -> R) -> R {
        debug_assert!(self.may_write(), "a command that writes was locked as a reader");
        self.write_without_use(key, |handle| {
            let old_usage = handle.entry().map(Entry::usage);
            let old_contents = cfg!(debug_assertions).then(|| handle.contents()).flatten();
            let result = change(handle);
            debug_assert!(
                old_contents.is_none_or(|old| handle.has_reported_changes_since(old)),
                "a handler changed a key without saying so"
            );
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

    /// [`Self::write`], for a change that does not count as a use of the key: the server's own, or
    /// putting down an entry whose usage is already what it should be.
    #[inline]
    pub fn write_without_use<R>(
        &mut self,
        key: &[u8],
        change: impl FnOnce(&mut KeyHandle) -> R,
    ) -> R {
        let (hash, context) = (self.hash_of(key), &mut self.context);
        let shard = &context.keyspace.shards[hash.shard()];
        let partition = self.locks.get_mut(hash.shard()).partition_mut(context.database);
        let table_bytes = partition.table.heap_bytes();
        context.unpublished.has_written = true;

        let (position, found) = (hash.position(), hash.find_in(&partition.table, key));
        let (result, before, after) = partition.table.update_found(position, found, |entry| {
            if let (Some(unsaved), Some(entry)) = (&partition.unsaved, entry.as_mut())
                && entry.mark() != partition.epoch
            {
                unsaved.keep(entry);
            }
            let before = Footprint::of(entry.as_ref());
            let has_indexes = context.has_indexes();
            let was_document = has_indexes && context.before_indexed_write(entry.as_ref());
            let mut handle = KeyHandle::new(key, entry, context, shard);
            handle.expire_if_due();
            let result = change(&mut handle);
            handle.close();
            if has_indexes {
                let is_changed = handle.has_reported;
                context.after_indexed_write(key, entry.as_ref(), was_document, is_changed);
            }
            entry.iter_mut().for_each(Entry::settle);
            entry.iter_mut().for_each(|entry| entry.set_mark(partition.epoch));
            (result, before, Footprint::of(entry.as_ref()))
        });

        let mut growth = (after.bytes + partition.table.heap_bytes()) as i64
            - (before.bytes + table_bytes) as i64;
        if before.labels != after.labels {
            growth += partition.index_labels(key);
        }
        let has_come_or_gone = (before.bytes == 0) != (after.bytes == 0);
        if has_come_or_gone && let Some(index) = &context.keyspace.slot_index {
            growth += index.note(key, hash, after.bytes != 0);
        }
        if growth != 0 {
            partition.tally.bytes += growth;
            context.unpublished.grow(growth);
        }
        let has_new_deadlines = !after.has_deadlines_of(before);
        if has_new_deadlines || has_come_or_gone {
            context.unpublished.count_change(context.database, before, after);
        }
        if has_new_deadlines {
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
            txn.write_without_use(&key, |handle| {
                handle.has_reported = true;
                handle.entry.replace(entry).is_none()
            })
        })
    }

    /// Puts a command's result under a key in place of whatever was there, as the STORE commands do.
    /// An empty result deletes the key.
    pub fn store<T: Stored + Value>(&mut self, key: &[u8], value: T, event: Event) {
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
