//! What a transaction has done that the keyspace's shared figures do not show yet.

use smallvec::SmallVec;

use super::key_counts::KeyCount;
use super::shard::Footprint;
use super::{Database, Keyspace};

/// Growth is reported in steps of about this size, so that writes do not all share a counter.
const REPORTING_STEP: u64 = 8 * 1024;

pub struct Unpublished<'k> {
    keyspace: &'k Keyspace,
    /// Whether the write path has been entered under the current locks.
    pub has_written: bool,
    /// Of the data's memory, in bytes.
    pub growth: i64,
    key_counts: SmallVec<[(Database, KeyCount); 1]>,
}

impl<'k> Unpublished<'k> {
    pub fn new(keyspace: &'k Keyspace) -> Self {
        Self { keyspace, has_written: false, growth: 0, key_counts: SmallVec::new() }
    }

    #[inline]
    pub fn grow(&mut self, bytes: i64) {
        self.growth += bytes;
        if self.growth.unsigned_abs() > REPORTING_STEP {
            self.report_growth();
        }
    }

    pub fn report_growth(&mut self) {
        self.keyspace.memory.grow_data(std::mem::take(&mut self.growth));
    }

    /// Of one key that has come or gone, or whose deadlines have changed.
    #[inline(never)]
    pub fn count_change(&mut self, database: Database, before: Footprint, after: Footprint) {
        let mut difference = KeyCount::of_entry(after);
        difference += -KeyCount::of_entry(before);
        if difference != KeyCount::default() {
            self.count_keys(database, difference);
        }
    }

    pub fn count_keys(&mut self, database: Database, difference: KeyCount) {
        match self.key_counts.iter_mut().rfind(|(counted, _)| *counted == database) {
            Some((_, sum)) => *sum += difference,
            None => self.key_counts.push((database, difference)),
        }
    }

    /// A database's keys, as this transaction sees them.
    pub fn key_count(&self, database: Database) -> KeyCount {
        let mut count = self.keyspace.key_counts.get(database);
        let own = self.key_counts.iter().filter(|(counted, _)| *counted == database);
        own.for_each(|&(_, difference)| count += difference);
        count
    }

    /// Call it before the locks go.
    #[inline]
    pub fn commit(&mut self) {
        if self.has_written {
            self.has_written = false;
            if !self.key_counts.is_empty() {
                self.report_key_counts();
            }
        }
    }

    pub fn report_key_counts(&mut self) {
        while let Some((database, difference)) = self.key_counts.pop() {
            self.keyspace.key_counts.add(database, difference);
        }
    }
}

impl Drop for Unpublished<'_> {
    /// A panic costs only its connection, unless it may have left half a write for others to see.
    fn drop(&mut self) {
        if std::thread::panicking() && self.has_written {
            tracing::error!("A command failed in the middle of a write. Aborting.");
            std::process::abort();
        }
        self.report_growth();
        self.report_key_counts();
    }
}
