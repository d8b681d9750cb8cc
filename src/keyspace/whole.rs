//! Work on whole databases. Unless it says otherwise, it needs the token and every shard.

use std::collections::BTreeMap;
use std::iter;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::context::{Journaling, ReadyKey};
use super::key_counts::KeyCount;
use super::shard::{Partition, SHARDS};
use super::{Database, Entry, INDEXED_DATABASE, PastUse, Transaction, Usage, reclaim};
use crate::clock::UnixMillis;
use crate::collections::table::{self, Table};
use crate::stats::Stat;
use crate::values::{Label, Labels};

impl Transaction<'_> {
    /// The keys of this database, those included that are expired but not yet deleted. It needs no lock.
    pub fn key_count(&self) -> usize {
        self.context.unpublished.key_count(self.context.database).keys as usize
    }

    /// The live entries of this database.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        let entries = self.partitions().flat_map(|partition| partition.table.iter());
        entries.filter(|entry| !entry.has_expired(self.now()))
    }

    /// The keys of this database whose values have a label, in no order. They may have expired.
    pub fn labelled(&self, label: &Label) -> impl Iterator<Item = (&Arc<[u8]>, &Labels)> {
        let indexes = self.partitions().filter_map(|partition| partition.labels.as_deref());
        indexes.flat_map(|index| index.keys_with(label))
    }

    /// Each database that has keys. It needs no lock.
    pub fn key_counts(&self) -> impl Iterator<Item = (Database, KeyCount)> {
        let databases = self.context.keyspace.key_counts.databases();
        let counts =
            databases.map(|database| (database, self.context.unpublished.key_count(database)));
        counts.filter(|(_, count)| count.keys > 0)
    }

    /// The mean deadline in each database that has any. A shard that another command holds is left
    /// out, so that nothing is waited for.
    pub fn mean_deadlines(&self) -> BTreeMap<Database, UnixMillis> {
        /// The mean of this many in each database is near enough, and Redis's is an estimate too.
        const ENOUGH: i64 = 10_000;
        let wanted = self.key_counts().map(|(_, count)| count.with_deadline.min(ENOUGH));
        let (mut missing, mut sums) = (wanted.sum::<i64>(), BTreeMap::<_, (i128, i64)>::new());
        for shard in 0..SHARDS {
            if missing <= 0 {
                break;
            }
            self.locks.glance_at(shard, |contents| {
                let partitions = contents.partitions.iter().filter(|it| it.tally.with_deadline > 0);
                for Partition { database, tally, .. } in partitions {
                    let (sum, count) = sums.entry(*database).or_default();
                    missing -= tally.with_deadline.min(ENOUGH - *count).max(0);
                    (*sum, *count) = (*sum + tally.deadline_sum(), *count + tally.with_deadline);
                }
            });
        }
        let mean = |(database, (sum, count))| (database, (sum / i128::from(count)) as UnixMillis);
        sums.into_iter().map(mean).collect()
    }

    /// Every entry of every database, expired or not.
    pub fn all_entries(&self) -> impl Iterator<Item = (Database, &Entry)> {
        let partitions = (0..SHARDS).flat_map(|shard| &self.locks.get(shard).partitions);
        partitions
            .flat_map(|partition| iter::repeat(partition.database).zip(partition.table.iter()))
    }

    /// Prepares an empty database for this many keys, which saves growing its tables step by step.
    pub fn reserve(&mut self, database: Database, keys: usize) {
        for shard in (0..SHARDS).filter(|_| keys >= SHARDS) {
            let partition = self.locks.get_mut(shard).partition_mut(database);
            if partition.table.heap_bytes() == 0 {
                partition.table = Table::with_room(keys / SHARDS);
                let bytes = partition.table.heap_bytes() as i64;
                partition.tally.bytes += bytes;
                self.context.unpublished.grow(bytes);
            }
        }
    }

    /// Empties one database, or all.
    pub fn flush(&mut self, only: Option<Database>) {
        self.discard(only);
        self.context.owe_journal(Journaling::Verbatim);
    }

    /// [`Self::flush`], outside the journal: for data that a file's is about to replace.
    pub fn discard(&mut self, only: Option<Database>) {
        let is_flushed = |database| only.is_none_or(|only| only == database);
        let mut flushed = Vec::new();
        self.context.unpublished.has_written = true;
        for shard in 0..SHARDS {
            self.break_watches(shard, |database| is_flushed(database).then_some(database));
            self.ready_all(shard, is_flushed);
            let partitions = &mut self.locks.get_mut(shard).partitions;
            let (gone, kept): (Vec<_>, _) =
                partitions.drain(..).partition(|partition| is_flushed(partition.database));
            flushed.extend(gone);
            *partitions = kept.into();
        }
        let bytes: i64 = flushed.iter().map(|partition| partition.tally.bytes).sum();
        let keys: usize = flushed.iter().map(|partition| partition.table.len()).sum();
        self.context.unpublished.grow(-bytes);
        for partition in &flushed {
            self.context
                .unpublished
                .count_keys(partition.database, -KeyCount::of_partition(partition));
        }
        self.context.keyspace.slot_index.iter().for_each(|index| index.clear());
        self.context.invalidate_all();
        self.context.counters.add(Stat::Changes, keys as i64);
        let unsaved = flushed.extract_if(.., |partition| partition.unsaved.is_some());
        self.context.keyspace.orphans.0.lock().extend(unsaved);
        reclaim::value(flushed, bytes as usize);
        if let Some(indexer) = self.indexer().filter(|_| is_flushed(INDEXED_DATABASE)) {
            indexer.flushed(self);
        }
    }

    pub fn swap(&mut self, first: Database, second: Database) {
        let other = |database| {
            (database == first).then_some(second).or((database == second).then_some(first))
        };
        self.context.unpublished.has_written = true;
        for shard in (0..SHARDS).filter(|_| first != second) {
            self.break_watches(shard, other);
            let contents = self.locks.get_mut(shard);
            let moved = [
                (contents.take_partition(first), second),
                (contents.take_partition(second), first),
            ];
            for (partition, database) in moved {
                if let Some(partition) = partition {
                    let (count, unpublished) =
                        (KeyCount::of_partition(&partition), &mut self.context.unpublished);
                    unpublished.count_keys(partition.database, -count);
                    unpublished.count_keys(database, count);
                    *contents.partition_mut(database) = Partition { database, ..partition };
                }
            }
            self.ready_all(shard, |database| other(database).is_some());
        }
        let moves_documents = first != second && other(INDEXED_DATABASE).is_some();
        if let Some(indexer) = self.indexer().filter(|_| moves_documents) {
            indexer.swapped(self);
        }
        self.context.counters.add(Stat::Changes, 1);
        self.context.owe_journal(Journaling::Verbatim);
    }

    /// Follows a clock that has been set back from `before` to `after`.
    ///
    /// Deadlines are points in time, and stay. So do their timers, since a timer never fires after
    /// its deadline, whatever the time was when it was set.
    pub fn follow_clock_back(&mut self, before: UnixMillis, after: UnixMillis) {
        let policy = self.config().eviction;
        // A last use in the future would wrap around, and look like one of months ago.
        let keep_idle_time = |entry: &mut Entry| {
            let past = PastUse {
                idle_seconds: Some(entry.usage().idle_seconds(before).into()),
                frequency: Some(entry.usage().frequency(before, &policy)),
            };
            entry.set_usage(Usage::restored(past, after, &policy));
        };
        for shard in 0..SHARDS {
            let contents = self.locks.get_mut(shard);
            // The next command here may have read the clock before it moved. This makes it read
            // the clock again.
            contents.last_seen = UnixMillis::MAX;
            for Partition { table, .. } in &mut contents.partitions {
                // By key, since a sweep may visit an entry twice.
                for key in Vec::<Box<[u8]>>::from_iter(table.iter().map(|entry| entry.key().into()))
                {
                    let place = table.find(table::position(&key), &key).expect("it was just seen");
                    keep_idle_time(table.at_mut(place));
                }
            }
        }
        self.context.keyspace.memory.forget_candidates();
    }

    /// Offers every awaited key to its waiters.
    pub fn ready_everything(&mut self) {
        (0..SHARDS).for_each(|shard| self.ready_all(shard, |_| true));
    }

    pub(super) fn ready_all(&mut self, shard: usize, is_affected: impl Fn(Database) -> bool) {
        let awaited = self.context.keyspace.shards[shard]
            .waiters
            .keys()
            .into_iter()
            .filter(|&(database, _)| is_affected(database));
        self.context.ready_keys.extend(awaited.map(|(database, key)| ReadyKey {
            database,
            key,
            may_have_lost_stream: true,
        }));
    }

    fn partitions(&self) -> impl Iterator<Item = &Partition> {
        (0..SHARDS).filter_map(|shard| self.locks.get(shard).partition(self.context.database))
    }

    /// Breaks the watches on keys that are about to lose or gain a value. `successor` says, of each
    /// database that is affected, whose keys it will have afterwards.
    fn break_watches(&self, shard: usize, successor: impl Fn(Database) -> Option<Database>) {
        let watchers = &self.context.keyspace.shards[shard].watchers;
        for (database, key) in watchers.keys() {
            let Some(successor) = successor(database) else { continue };
            let entry = |database| self.locks.get(shard).partition(database)?.table.get(&key);
            if entry(database).is_some()
                || entry(successor).is_some_and(|entry| !entry.has_expired(self.now()))
            {
                watchers.for_each(database, &key, |client| {
                    client.is_watch_broken.store(true, Ordering::Relaxed)
                });
            }
        }
    }
}
