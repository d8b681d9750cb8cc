//! A walk that shows every allocation of the data to a [`Compactor`], a little at a time.
//!
//! Moving a value changes nothing that a client can see, so this does not take the write path.

use super::locks::Locks;
use super::shard::SHARDS;
use super::{Entry, Keyspace};
use crate::collections::table::{Position, position};
use crate::collections::{Compactor, Table};

/// In units of [`Compactor::effort`]: some tens of microseconds, for which a shard is held.
const EFFORT_PER_STEP: u64 = 1024;
/// A value that has taken this much is finished in steps of its own.
const EFFORT_PER_VALUE: u64 = 64;

#[derive(Default)]
pub struct DefragWalk {
    shard: usize,
    partition: usize,
    /// `None` once the partition's table has been passed.
    cursor: Option<Position>,
    has_begun_partition: bool,
    /// The keys of the partition's large values, each with its own cursor.
    unfinished: Vec<(Box<[u8]>, u64)>,
    /// The keys of which something has been moved, and the others.
    pub keys_moved: u64,
    pub keys_left: u64,
}

/// What came of a step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Made,
    /// Somebody else holds the shard.
    Blocked,
    Finished,
}

impl DefragWalk {
    pub fn step(&mut self, keyspace: &Keyspace, compactor: &mut Compactor) -> Progress {
        if self.shard == SHARDS {
            return Progress::Finished;
        }
        let mut locks = Locks::new(&keyspace.shards);
        let Ok(contents) = locks.acquire(self.shard) else { return Progress::Blocked };
        match contents.partitions.get_mut(self.partition) {
            Some(partition) => self.walk(&mut partition.table, compactor),
            None => {
                self.unfinished.clear();
                (self.shard, self.partition, self.has_begun_partition) = (self.shard + 1, 0, false);
            }
        }
        locks.release();
        Progress::Made
    }

    fn walk(&mut self, table: &mut Table<Entry>, compactor: &mut Compactor) {
        if !std::mem::replace(&mut self.has_begun_partition, true) {
            self.cursor = Some(0);
        }
        let enough = compactor.effort + EFFORT_PER_STEP;
        while compactor.effort < enough {
            if let Some((key, cursor)) = self.unfinished.pop() {
                let entry = table.find(position(&key), &key).map(|place| table.at_mut(place));
                let next = entry.and_then(|entry| continue_value(entry, cursor, compactor));
                self.unfinished.extend(next.map(|next| (key, next)));
            } else if let Some(cursor) = self.cursor {
                self.cursor = table
                    .defragment(cursor, compactor, |entry, compactor| self.visit(entry, compactor));
            } else {
                (self.partition, self.has_begun_partition) = (self.partition + 1, false);
                return;
            }
        }
    }

    #[inline]
    fn visit(&mut self, entry: &mut Entry, compactor: &mut Compactor) {
        let moved_before = compactor.moved;
        entry.defragment_record(compactor);
        if let Some(next) = continue_value(entry, 0, compactor) {
            self.unfinished.push((entry.key().into(), next));
        }
        *if compactor.moved > moved_before { &mut self.keys_moved } else { &mut self.keys_left } +=
            1;
    }
}

/// Goes on with an entry's value for a little while, and returns the cursor if there is more.
#[inline]
fn continue_value(entry: &mut Entry, mut cursor: u64, compactor: &mut Compactor) -> Option<u64> {
    let enough = compactor.effort + EFFORT_PER_VALUE;
    while compactor.effort < enough {
        cursor = entry.defragment_value(cursor, compactor)?;
        compactor.effort += 1;
    }
    Some(cursor)
}
