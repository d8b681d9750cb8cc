//! The order of a large sorted set: a skiplist with spans, unrolled at every level.
//!
//! ```text
//! level 2   [ a:7                     h:5           ]     first member : span
//! level 1   [ a:3      d:4       ]  [ h:2    j:3    ]
//! level 0   [ a b c ][ d e f g ]    [ h i ][ j k l  ]
//! ```
//!
//! It is deterministic: a member rises a level when a full block splits in front of it, not by the
//! toss of a coin. So a search scans one block on each level and then goes down, no block needs a
//! pointer to the next, and the whole has the shape of a counted B+ tree. A million members take
//! five levels, and the cache lines of each block load together. A node for each member would cost
//! a cache miss for each of some twenty steps.
//!
//! The spans passed on the way down add up to a rank. Ranges are found and walked by rank.

mod block;
mod run;

use std::ops::Range;

use block::Block;
use run::Element;

use super::handle::Handle;
use super::{Cut, Order};
use crate::collections::{Compactor, Member, size_class};
use crate::sys::cpu::{CACHE_LINE, prefetch};

pub struct Skiplist {
    top: Block,
    bytes: usize,
}

impl Skiplist {
    /// The members must be in order, and their scores stay as they are until they are removed.
    pub fn from_sorted(handles: &[Handle]) -> Self {
        let mut bytes = 0;
        Self { top: Block::from_sorted(handles, &mut bytes), bytes }
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.bytes
    }

    /// The number of members before a cut.
    #[inline]
    pub fn rank_of_cut(&self, cut: Cut) -> usize {
        let (passed, run) = self.top.run_at_cut(cut);
        passed + run.rank_of_cut(cut)
    }

    /// The rank of a member that is listed.
    #[inline]
    pub fn rank_of(&self, handle: Handle) -> usize {
        let (passed, run) = self.top.run_at_cut(handle.cut());
        passed + run.rank_of(handle)
    }

    /// Lists a new member. Its score must stay as it is until it is removed.
    #[inline]
    pub fn insert(&mut self, handle: Handle) {
        self.top.insert(handle, &mut self.bytes);
        self.top.adjust_height(&mut self.bytes);
    }

    /// Removes the members with these ranks. `release` may drop the record of each.
    #[inline]
    pub fn remove(&mut self, ranks: Range<usize>, mut release: impl FnMut(Handle)) {
        if !ranks.is_empty() {
            self.top.remove(ranks, &mut self.bytes, &mut release);
            self.top.adjust_height(&mut self.bytes);
        }
    }

    /// Of the blocks that begin at a rank within the list. Returns the rank of the next run.
    pub fn defragment(&mut self, rank: usize, compactor: &mut Compactor) -> usize {
        rank + self.top.defragment(rank, compactor)
    }

    #[inline]
    pub fn walk(&self, ranks: Range<usize>, order: Order) -> Walk<'_> {
        Walk { top: &self.top, ranks, order, entries: [].iter() }
    }
}

pub struct Walk<'a> {
    top: &'a Block,
    /// Those still to come after `entries`.
    ranks: Range<usize>,
    order: Order,
    entries: std::slice::Iter<'a, Element>,
}

impl Walk<'_> {
    /// Moves on to the next run, and starts loading all the records that are wanted of it.
    fn advance(&mut self) {
        let entries;
        match self.order {
            Order::Ascending => {
                let (first, run) = self.top.run_at_rank(self.ranks.start);
                entries = &run[first..run.len().min(first + self.ranks.len())];
                self.ranks.start += entries.len();
            }
            Order::Descending => {
                let (last, run) = self.top.run_at_rank(self.ranks.end - 1);
                entries = &run[(last + 1).saturating_sub(self.ranks.len())..=last];
                self.ranks.end -= entries.len();
            }
        }
        entries.iter().for_each(|entry| entry.handle.prefetch());
        self.entries = entries.iter();
    }
}

impl<'a> Iterator for Walk<'a> {
    type Item = (Member<'a>, f64);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if self.entries.len() == 0 && !self.ranks.is_empty() {
            self.advance();
        }
        let entry = self.order.next_of(&mut self.entries)?;
        Some((entry.handle.member().into(), entry.handle.score()))
    }
}

/// Grows a vector to the allocator's next size class, where `insert` alone would double it.
#[inline]
fn insert_snugly<T>(items: &mut Vec<T>, index: usize, item: T) {
    if items.len() == items.capacity() {
        let capacity = size_class(size_of_val(&items[..]) + size_of::<T>()) / size_of::<T>();
        items.reserve_exact(capacity - items.len());
    }
    items.insert(index, item);
}

/// The number of items before a cut. `rough` orders them without reading a record, and `is_before`
/// is asked only where that ties with the cut's own place, or the cut has none.
#[inline(always)]
fn count_before<T, K: PartialOrd + Copy>(
    items: &[T],
    place: Option<K>,
    rough: impl Fn(&T) -> K,
    is_before: impl Fn(&T) -> bool,
) -> usize {
    let Some(place) = place else { return items.partition_point(is_before) };
    let lower = items.partition_point(|item| rough(item) < place);
    let ties = items[lower..].iter().take_while(|item| rough(item) == place).count();
    lower + items[lower..][..ties].partition_point(is_before)
}

#[inline]
fn prefetch_all<T>(items: &[T]) {
    let start = items.as_ptr().cast::<u8>();
    (0..size_of_val(items))
        .step_by(CACHE_LINE)
        .for_each(|offset| prefetch(start.wrapping_add(offset)));
}
