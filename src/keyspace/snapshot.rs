//! A snapshot without a fork: the data as it was at one moment, while writes go on.
//!
//! Each entry has a mark, and each partition an epoch, both one bit. Between snapshots they are
//! equal. The *cut* flips every epoch, which makes every entry unsaved at once. From then on an
//! entry is handed over exactly once, and marked: by the *walk* over the tables, or earlier by the
//! first writer that is about to change, move or delete it. Whatever a writer leaves is marked, so
//! later keys are never taken for unsaved ones.
//!
//! A huge collection is only [begun](crate::values::stepwise) then, and saves its items in steps.
//!
//! A walk must reach its end before the next cut, even if its output is no longer wanted.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::latch::Holder;
use super::shard::{Partition, SHARDS};
use super::unsaved::{Sink, Unsaved};
use super::{Database, Entry, KeyHash, Keyspace, Transaction, reclaim};
use crate::values::stepwise::Transfer;

/// Partitions that were flushed before the walk had passed them.
#[derive(Default)]
pub struct Orphans(pub(super) Mutex<Vec<Partition>>);

impl Transaction<'_> {
    /// Begins a snapshot. All locks must be held, and no other walk be under way.
    pub fn cut(&mut self, sink: &Arc<dyn Sink>) -> Walk {
        for shard in 0..SHARDS {
            for partition in &mut self.locks.get_mut(shard).partitions {
                assert!(partition.unsaved.is_none(), "one snapshot runs at a time");
                partition.epoch = !partition.epoch;
                let (database, sink) = (partition.database, sink.clone());
                partition.unsaved = Some(Box::new(Unsaved { database, cursor: 0, sink }));
            }
        }
        Walk { shard: 0, orphan: None }
    }
}

#[must_use = "the next cut needs this walk to have ended"]
pub struct Walk {
    shard: usize,
    orphan: Option<Partition>,
}

impl Walk {
    /// Visits unsaved entries under one lock, until `visit` says that it has had enough for now or
    /// a partition ends. Says whether there may be more. It blocks, so it needs a thread of its own.
    pub fn step(
        &mut self,
        keyspace: &Keyspace,
        visit: impl FnMut(Database, &mut Entry) -> bool,
    ) -> bool {
        if self.shard < SHARDS {
            let mut holder = Holder::new();
            let contents = holder.take(&keyspace.shards[self.shard]);
            match contents.partitions.iter_mut().find(|partition| partition.unsaved.is_some()) {
                Some(partition) => partition.walk(visit),
                None => self.shard += 1,
            }
            return true;
        }
        self.orphan = self.orphan.take().or_else(|| keyspace.orphans.0.lock().pop());
        let Some(orphan) = &mut self.orphan else { return false };
        orphan.walk(visit);
        if let Some(orphan) = self.orphan.take_if(|orphan| orphan.unsaved.is_none()) {
            let bytes = orphan.tally.bytes as usize;
            reclaim::value(orphan, bytes);
        }
        true
    }

    /// Has a transfer append its next items to `out`, and says whether it may have more. Its collection
    /// may have been renamed, moved to another database, flushed or deleted since it began.
    pub fn continue_transfer(
        &self,
        keyspace: &Keyspace,
        transfer: &dyn Transfer,
        out: &mut Vec<u8>,
    ) -> bool {
        loop {
            if let Some(has_more) = transfer.step(None, out) {
                return has_more;
            }
            let (key, mut holder) = (transfer.key(), Holder::new());
            let contents = holder.take(&keyspace.shards[KeyHash::of(&key).shard()]);
            let orphans = keyspace.orphans.0.lock();
            let partitions = contents.partitions.iter().chain(&*orphans).chain(&self.orphan);
            let mut forms =
                partitions.filter_map(|partition| partition.table.get(&key)?.large_form());
            if let Some(has_more) = forms.find_map(|form| transfer.step(Some(form), out)) {
                return has_more;
            }
            // It has just got another key, or is on its way to being freed.
            drop(orphans);
            holder.leave_all();
            std::thread::sleep(Duration::from_micros(100));
        }
    }
}

/// Even if writers have left nothing to visit, a step ends after this many buckets.
const MOST_BUCKETS_PER_STEP: usize = 32;

impl Partition {
    fn walk(&mut self, mut visit: impl FnMut(Database, &mut Entry) -> bool) {
        let Some(unsaved) = &mut self.unsaved else { return };
        for _ in 0..MOST_BUCKETS_PER_STEP {
            let mut has_had_enough = false;
            let next = self.table.sweep(unsaved.cursor, |entry| {
                if entry.mark() != self.epoch {
                    has_had_enough |= visit(unsaved.database, entry);
                    entry.set_mark(self.epoch);
                }
            });
            match next {
                None => return self.unsaved = None,
                Some(cursor) => unsaved.cursor = cursor,
            }
            if has_had_enough {
                return;
            }
        }
    }
}
