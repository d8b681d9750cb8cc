//! A large sorted set: a table that finds a member by name, and a skiplist that orders them.
//!
//! Each member is stored once, with its score, in a record that the table owns. The skiplist holds
//! [handles](Handle) to the same records. This file keeps the rule that makes that safe: a record
//! leaves the skiplist before it is changed or dropped.

use std::ops::Range;

use super::handle::{Handle, ScoredRecord};
use super::skiplist::{Skiplist, Walk};
use super::{Cut, Order, Scored};
use crate::collections::Table;

pub struct Indexed {
    table: Table<ScoredRecord>,
    skiplist: Skiplist,
    record_bytes: usize,
}

impl Indexed {
    /// From members that are [in order](super::sort), with room for `count`.
    pub fn from_sorted<'a>(count: usize, members: impl IntoIterator<Item = Scored<'a>>) -> Self {
        let mut table = Table::with_room(count);
        let (mut handles, mut record_bytes) = (Vec::with_capacity(count), 0);
        for (member, score) in members {
            table.update(member, |slot| {
                if slot.is_none() {
                    let record = slot.insert(ScoredRecord::new(score, member, &[]));
                    record_bytes += record.heap_bytes();
                    handles.push(handle(record));
                }
            });
        }
        Self { table, skiplist: Skiplist::from_sorted(&handles), record_bytes }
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
                unlist(&mut self.skiplist, record);
                *record.header_mut() = score;
                record
            } else {
                let record = slot.insert(ScoredRecord::new(score, member, &[]));
                self.record_bytes += record.heap_bytes();
                record
            };
            self.skiplist.insert(handle(record));
        });
    }

    /// Says whether the member was there.
    pub fn remove(&mut self, member: &[u8]) -> bool {
        let Some(record) = self.table.update(member, Option::take) else { return false };
        unlist(&mut self.skiplist, &record);
        self.record_bytes -= record.heap_bytes();
        true
    }

    pub fn remove_ranks(&mut self, ranks: Range<usize>) {
        self.skiplist.remove(ranks, |handle| {
            let record = self.table.update(handle.member(), Option::take);
            self.record_bytes -= record.map_or(0, |record| record.heap_bytes());
        });
    }
}

#[inline]
fn handle(record: &ScoredRecord) -> Handle {
    // SAFETY: only the skiplist keeps handles. It lends members out no longer than `Indexed` is
    // borrowed, and each method above takes a record out of it before changing or dropping that.
    unsafe { Handle::to(record) }
}

#[inline]
fn unlist(skiplist: &mut Skiplist, record: &ScoredRecord) {
    let rank = skiplist.rank_of(handle(record));
    skiplist.remove(rank..rank + 1, drop);
}

/// A copy needs handles to records of its own.
impl Clone for Indexed {
    fn clone(&self) -> Self {
        let len = self.table.len();
        Self::from_sorted(len, self.walk(0..len, Order::Ascending))
    }
}
