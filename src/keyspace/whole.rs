//! Work on whole databases. All of it needs the token, and most of it every shard.

use std::collections::BTreeMap;
use std::iter;
use std::sync::atomic::Ordering;

use super::context::{Journaling, ReadyKey};
use super::shard::{Partition, SHARDS};
use super::{Access, Database, Entry, PastUse, Transaction, Usage, reclaim};
use crate::clock::UnixMillis;
use crate::collections::table::{self, Position, Table};
use crate::stats::Stat;

/// What INFO says of one database.
#[derive(Default)]
pub struct Census {
    pub keys: usize,
    pub with_deadline: i64,
    pub with_field_deadlines: i64,
    pub deadline_sum: i128,
}

impl Transaction<'_> {
    /// The keys of this database, those included that are expired but not yet deleted.
    pub fn key_count(&self) -> usize {
        self.partitions().map(|partition| partition.table.len()).sum()
    }

    /// The live entries of this database.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        let entries = self.partitions().flat_map(|partition| partition.table.iter());
        entries.filter(|entry| !entry.has_expired(self.now()))
    }

    /// Each database that has keys.
    pub fn census(&self) -> BTreeMap<Database, Census> {
        let mut databases = BTreeMap::<_, Census>::new();
        let partitions = (0..SHARDS).flat_map(|shard| &self.locks.get(shard).partitions);
        for Partition { database, table, tally, .. } in
            partitions.filter(|partition| partition.table.len() > 0)
        {
            let census = databases.entry(*database).or_default();
            census.keys += table.len();
            census.with_deadline += tally.with_deadline;
            census.with_field_deadlines += tally.with_field_deadlines;
            census.deadline_sum += tally.deadline_sum();
        }
        databases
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
                self.context.grow(bytes);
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
        self.context.has_written = true;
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
        self.context.grow(-bytes);
        self.context.invalidate_all();
        self.context.counters.add(Stat::Changes, keys as i64);
        let unsaved = flushed.extract_if(.., |partition| partition.unsaved.is_some());
        self.context.keyspace.orphans.0.lock().extend(unsaved);
        reclaim::value(flushed, bytes as usize);
    }

    pub fn swap(&mut self, first: Database, second: Database) {
        let other = |database| {
            (database == first).then_some(second).or((database == second).then_some(first))
        };
        self.context.has_written = true;
        for shard in (0..SHARDS).filter(|_| first != second) {
            self.break_watches(shard, other);
            let contents = self.locks.get_mut(shard);
            let moved = [
                (contents.take_partition(first), second),
                (contents.take_partition(second), first),
            ];
            for (partition, database) in moved {
                if let Some(partition) = partition {
                    *contents.partition_mut(database) = Partition { database, ..partition };
                }
            }
            self.ready_all(shard, |database| other(database).is_some());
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

    /// Visits about `count` live entries from `cursor` on, and returns the next cursor, or 0 at the
    /// end. A cursor is a shard and a position in it: 40 bits, which a double holds exactly.
    ///
    /// Unless `keeps_locks`, it holds one shard at a time.
    pub fn scan(
        &mut self,
        cursor: u64,
        count: usize,
        keeps_locks: bool,
        mut visit: impl FnMut(&Entry),
    ) -> u64 {
        let (now, database) = (self.now(), self.context.database);
        let (first_shard, mut next) =
            ((cursor >> Position::BITS) as usize, Some(cursor as Position));
        let mut seen = 0;
        for shard in first_shard..SHARDS {
            let table =
                self.locks.get_mut(shard).partition(database).map(|partition| &partition.table);
            let mut expired: Vec<Box<[u8]>> = Vec::new();
            while let Some(position) = next {
                let Some(table) = table.filter(|table| table.len() > 0) else {
                    next = None;
                    break;
                };
                if seen >= count {
                    break;
                }
                next = table.scan(position, |entry| {
                    seen += 1;
                    if entry.has_expired(now) {
                        expired.push(entry.key().into())
                    } else {
                        visit(entry)
                    }
                });
            }
            expired.iter().for_each(|key| self.expire(key));
            if !keeps_locks {
                self.commit();
            }
            if let Some(position) = next.replace(0) {
                return (shard as u64) << Position::BITS | u64::from(position);
            }
        }
        0
    }

    /// Any live key. Unless `keeps_locks`, it holds one shard at a time.
    pub fn random_key(&mut self, keeps_locks: bool) -> Option<Box<[u8]>> {
        let mut shards: [usize; SHARDS] = std::array::from_fn(|shard| shard);
        let (database, mut expired) = (self.context.database, Vec::new());
        for untried in (1..=SHARDS).rev() {
            // A shuffle that goes only as far as it is needed.
            shards.swap(fastrand::usize(..untried), untried - 1);
            let shard = shards[untried - 1];
            while let Some(entry) = self
                .locks
                .get_mut(shard)
                .partition(database)
                .and_then(|partition| partition.table.random())
            {
                let key: Box<[u8]> = entry.key().into();
                if self.look_up(&key, Access::Check).is_some() {
                    return Some(key);
                }
                // An expired key that stays could be drawn for ever. Like Redis, it is given only
                // when there seems to be no other.
                if self.context.keyspace.keeps_expired_keys(self.now()) {
                    expired.push(key);
                    break;
                }
            }
            if !keeps_locks {
                self.commit();
            }
        }
        expired.pop()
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
