//! A large sorted set: a table that finds a member by name, and a skiplist that orders them.
//!
//! Each member is stored once, with its score, in a record that the table owns. The skiplist holds
//! [handles](Handle) to the same records. This file keeps the rule that makes that safe: a record
//! leaves the skiplist before it is changed or dropped.
//!
//! The rule holds even for a caller that breaks the order, with unsorted members or a NaN score.
//! The skiplist may then fail to find a record, which causes a panic and leaks that record.

use std::mem::ManuallyDrop;
use std::ops::Range;

use super::handle::{Handle, ScoredRecord};
use super::progress::RankProgress;
use super::skiplist::{Skiplist, Walk};
use super::{Cut, Order, Scored};
use crate::collections::table::Position;
use crate::collections::{Compactor, Table};
use crate::rdb::Output;
use crate::values::stepwise::{MEMBERS_PER_STEP, Stepwise, Tap};

pub struct Indexed {
    table: Table<ScoredRecord>,
    skiplist: Skiplist,
    record_bytes: usize,
    pub tap: Tap<Self>,
}

impl Indexed {
    /// Builds a set from members that are [in order](super::sort), with room for `count` of them.
    pub fn from_sorted<'a>(count: usize, members: impl IntoIterator<Item = Scored<'a>>) -> Self {
        let mut table = Table::with_room(count);
        let (mut handles, mut record_bytes) = (Vec::with_capacity(count), 0);
        for (member, score) in members {
            table.update(&member, |slot| {
                if slot.is_none() {
                    let record = slot.insert(ScoredRecord::new(score, &member, &[]));
                    record_bytes += record.heap_bytes();
                    handles.push(handle(record));
                }
            });
        }
        Self { table, skiplist: Skiplist::from_sorted(&handles), record_bytes, tap: Tap::default() }
    }

    #[inline]
    pub fn table(&self) -> &Table<ScoredRecord> {
        &self.table
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        size_of::<Self>() + self.table.heap_bytes() + self.skiplist.heap_bytes() + self.record_bytes
    }

    #[inline]
    pub fn rank_and_score(&self, member: &[u8]) -> Option<(usize, f64)> {
        let record = self.table.get(member)?;
        Some((self.skiplist.rank_of(handle(record)), *record.header()))
    }

    #[inline]
    pub fn rank_of_cut(&self, cut: Cut) -> usize {
        self.skiplist.rank_of_cut(cut)
    }

    #[inline]
    pub fn walk(&self, ranks: Range<usize>, order: Order) -> Walk<'_> {
        self.skiplist.walk(ranks, order)
    }

    /// See [`SortedSet::update`](super::SortedSet::update).
    #[inline]
    pub fn update(&mut self, member: &[u8], decide: impl FnOnce(Option<f64>) -> Option<f64>) {
        self.table.update(member, |slot| {
            let Some(score) = decide(slot.as_ref().map(|record| *record.header())) else { return };
            let record = if let Some(record) = slot {
                let rank = unlist(&mut self.skiplist, record);
                self.tap.before_change(|progress, out| progress.leave(rank, scored(record), out));
                *record.header_mut() = score;
                record
            } else {
                let record = slot.insert(ScoredRecord::new(score, member, &[]));
                self.record_bytes += record.heap_bytes();
                record
            };
            self.skiplist.insert(handle(record));
            self.tap.before_change(|progress, _| {
                progress.arrive(self.skiplist.rank_of(handle(record)), member)
            });
        });
    }

    /// Says whether the member was there.
    pub fn remove(&mut self, member: &[u8]) -> bool {
        let Some(record) = self.table.update(member, Option::take) else { return false };
        // If `unlist` panics, the skiplist still points to the record, which must then stay.
        let record = ManuallyDrop::new(record);
        let rank = unlist(&mut self.skiplist, &record);
        self.tap.before_change(|progress, out| progress.leave(rank, scored(&record), out));
        self.record_bytes -= ManuallyDrop::into_inner(record).heap_bytes();
        true
    }

    /// As [`Value::defragment`](crate::values::Value::defragment). The cursors are the table's
    /// positions, and then the skiplist's ranks.
    pub fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        const FIRST_RANK: u64 = 1 << Position::BITS;
        if let Some(rank) = cursor.checked_sub(FIRST_RANK) {
            let rank = Some(rank as usize).filter(|&rank| rank < self.table.len())?;
            return Some(FIRST_RANK + self.skiplist.defragment(rank, compactor) as u64);
        }
        let next = self.table.defragment(cursor as Position, compactor, |record, compactor| {
            if compactor.should_move(record.address(), record.heap_bytes()) {
                unlist(&mut self.skiplist, record);
                *record = record.clone();
                self.skiplist.insert(handle(record));
                compactor.note_moved(record.address(), record.heap_bytes());
            }
        });
        Some(next.map_or(FIRST_RANK, u64::from))
    }

    pub fn remove_ranks(&mut self, ranks: Range<usize>) {
        // A panic halfway would leave the upper levels pointing to records that are gone.
        assert!(ranks.is_empty() || ranks.end <= self.table.len(), "a rank is out of range");
        self.tap.before_change(|progress, out| self.visit(ranks.clone(), progress, out));
        self.skiplist.remove(ranks, |handle| {
            let record = self.table.update(handle.member(), Option::take);
            self.record_bytes -= record.map_or(0, |record| record.heap_bytes());
        });
    }

    /// Saves the members at these ranks that a transfer has not visited yet.
    fn visit(&self, ranks: Range<usize>, progress: &mut RankProgress, out: &mut Output) {
        let ranks = ranks.start.min(progress.unvisited)..ranks.end.min(progress.unvisited);
        for (member, rank) in self.walk(ranks.clone(), Order::Descending).zip(ranks.rev()) {
            progress.leave(rank, member, out);
        }
    }
}

impl Stepwise for Indexed {
    type Progress = RankProgress;

    fn tap(&self) -> &Tap<Self> {
        &self.tap
    }

    fn save_step(&self, progress: &mut RankProgress, out: &mut Output) -> bool {
        let end = progress.unvisited;
        self.visit(end.saturating_sub(MEMBERS_PER_STEP)..end, progress, out);
        progress.unvisited > 0
    }
}

impl Default for Indexed {
    fn default() -> Self {
        Self::from_sorted(0, [])
    }
}

impl Drop for Indexed {
    fn drop(&mut self) {
        Tap::bequeath(self);
    }
}

fn scored(record: &ScoredRecord) -> Scored<'_> {
    (record.key().into(), *record.header())
}

#[inline]
fn handle(record: &ScoredRecord) -> Handle {
    // SAFETY: only the skiplist keeps handles. It lends members out no longer than `Indexed` is
    // borrowed, and each method above takes a record out of it before changing or dropping that.
    unsafe { Handle::to(record) }
}

/// Takes a record out of the skiplist, or panics. Returns the rank that it had.
#[inline]
fn unlist(skiplist: &mut Skiplist, record: &ScoredRecord) -> usize {
    let rank = skiplist.rank_of(handle(record));
    skiplist.remove(rank..rank + 1, drop);
    rank
}

/// A copy needs handles to records of its own.
impl Clone for Indexed {
    fn clone(&self) -> Self {
        let len = self.table.len();
        Self::from_sorted(len, self.walk(0..len, Order::Ascending))
    }
}

/// These are small enough for Miri, which reports any read of a record that has been dropped.
#[cfg(test)]
mod tests {
    use std::panic::{self, AssertUnwindSafe};

    use super::*;

    const COUNT: usize = 120;

    fn name(number: usize) -> [u8; 8] {
        number.to_be_bytes()
    }

    fn with_scores(score: impl Fn(usize) -> f64) -> Indexed {
        let names = Vec::from_iter((0..COUNT).map(name));
        let members =
            names.iter().enumerate().map(|(number, name)| (name[..].into(), score(number)));
        Indexed::from_sorted(COUNT, members)
    }

    fn members(set: &Indexed, count: usize) -> Vec<Vec<u8>> {
        set.walk(0..count, Order::Ascending).map(|(member, _)| member.to_vec()).collect()
    }

    #[test]
    fn handles_follow_their_records_through_every_kind_of_change() {
        let mut set = with_scores(|number| number as f64);
        (0..COUNT).step_by(2).for_each(|even| set.update(&name(even), |_| Some(-1.0)));
        set.remove_ranks(0..COUNT / 2);
        assert!(set.remove(&name(1)));
        set.update(&name(COUNT), |_| Some(f64::INFINITY));
        let copy = set.clone();
        drop(set);
        let expected = Vec::from_iter((3..COUNT).step_by(2).chain([COUNT]).map(name));
        assert_eq!(members(&copy, COUNT / 2), expected);
    }

    #[test]
    fn members_out_of_order_cause_a_panic_and_stay_readable() {
        let mut set = with_scores(|number| -(number as f64));
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| set.remove(&name(0))));
        assert!(outcome.is_err());
        assert_eq!(members(&set, 1), [name(0)]);
    }
}
