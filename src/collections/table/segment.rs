//! A run of buckets for one range of positions. An item lives in its home bucket, or in the first
//! one after it that had room.

use std::ops::RangeInclusive;

use super::bucket::{Bucket, SLOTS};
use super::zone::Zone;
use super::{Item, Position};
use crate::collections::prefetch::Lines;
use crate::collections::{Compactor, size_class};
use crate::sys::cpu::CACHE_LINE;

/// The sizes that a segment can have, in buckets. Each fills one of the allocator's size classes.
/// Beyond 1 KB it aligns only the powers of two and the multiples of 4 KB by themselves, and in the
/// other classes it takes a bucket's room to do so.
/// Rebuilding the largest moves 1,536 items, which takes some tens of microseconds.
const SIZES: &[usize] = &[
    1,
    2,
    3,
    4,
    6,
    8,
    10,
    12,
    16,
    19,
    23,
    32,
    39,
    47,
    64,
    79,
    95,
    128,
    159,
    192,
    223,
    MOST_BUCKETS,
];
pub const MOST_BUCKETS: usize = 256;
pub const MOST_SLOTS: usize = MOST_BUCKETS * SLOTS;
/// With more items than this to the average bucket, searches would cross too many.
const ITEMS_PER_BUCKET: usize = 6;

pub const MOST_ITEMS: usize = MOST_BUCKETS * ITEMS_PER_BUCKET;

/// A slot of a segment.
#[derive(Clone, Copy)]
pub struct Spot {
    pub bucket: usize,
    pub slot: usize,
}

#[derive(Clone)]
pub struct Segment<T> {
    buckets: Box<[Bucket<T>]>,
    zone: Zone,
    /// Turns a position's place in the zone into a bucket: see [`Self::home`].
    scale: u32,
    len: u16,
    /// How many splits have made the zone.
    depth: u8,
}

const SCALE_BITS: u32 = 48;

impl<T: Item> Segment<T> {
    /// What stands in a directory cell whose range belongs to an earlier cell.
    pub fn vacant() -> Self {
        Self {
            buckets: Box::default(),
            zone: Zone { first: 0, last: 0 },
            scale: 0,
            len: 0,
            depth: 0,
        }
    }

    /// The smallest segment that holds so many items and has room for another.
    pub fn with_room(zone: Zone, depth: u32, count: usize) -> Self {
        let size = SIZES.iter().copied().find(|size| size * ITEMS_PER_BUCKET > count);
        let buckets = Box::from_iter((0..size.unwrap_or(MOST_BUCKETS)).map(|_| Bucket::empty()));
        let scale = ((buckets.len() as u64) << SCALE_BITS) / (zone.width() << depth);
        Self { buckets, zone, scale: scale as u32, len: 0, depth: depth as u8 }
    }

    pub fn into_positioned_items(self) -> Vec<(Position, T)> {
        const LOOKAHEAD: usize = 16;
        // Few sizes, since the allocator keeps half a megabyte ready for each large one.
        let mut items = Vec::with_capacity(usize::from(self.len).next_power_of_two());
        let slots = self.buckets.into_iter().flat_map(|bucket| bucket.slots);
        items.extend(slots.flatten().map(|item| (0, item)));
        for index in 0..items.len() {
            if let Some((_, upcoming)) = items.get(index + LOOKAHEAD) {
                upcoming.prefetch();
            }
            items[index].0 = items[index].1.position();
        }
        items
    }

    #[inline]
    pub fn is_vacant(&self) -> bool {
        self.buckets.is_empty()
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.len as usize >= self.buckets.len() * ITEMS_PER_BUCKET
    }

    pub fn is_largest(&self) -> bool {
        self.buckets.len() == MOST_BUCKETS
    }

    pub fn is_sparse(&self) -> bool {
        self.buckets.len() > 1 && (self.len as usize) < self.buckets.len() * ITEMS_PER_BUCKET / 3
    }

    pub fn can_merge_with(&self, sibling: &Self) -> bool {
        let together = (self.len + sibling.len) as usize;
        self.depth == sibling.depth && together < MOST_BUCKETS * ITEMS_PER_BUCKET / 2
    }

    pub fn depth(&self) -> u32 {
        self.depth.into()
    }

    pub fn heap_bytes(&self) -> usize {
        size_class(size_of_val(&*self.buckets))
    }

    pub fn slots(&self) -> usize {
        self.buckets.len() * SLOTS
    }

    pub fn nth_slot(&self, index: usize) -> Option<&Option<T>> {
        Some(&self.buckets.get(index / SLOTS)?.slots[index % SLOTS])
    }

    #[inline(always)]
    pub fn get(&self, spot: Spot) -> Option<&T> {
        self.buckets.get(spot.bucket)?.slots.get(spot.slot)?.as_ref()
    }

    #[inline]
    pub fn item(&self, spot: Spot) -> &T {
        self.buckets[spot.bucket].slots[spot.slot].as_ref().expect("a place holds an item")
    }

    #[inline]
    pub fn slot_mut(&mut self, spot: Spot) -> &mut Option<T> {
        &mut self.buckets[spot.bucket].slots[spot.slot]
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        const LOOKAHEAD: usize = 3;
        self.buckets.iter().enumerate().flat_map(|(index, bucket)| {
            if let Some(upcoming) = self.buckets.get(index + LOOKAHEAD) {
                upcoming.slots.iter().flatten().for_each(T::prefetch);
            }
            bucket.slots.iter().flatten()
        })
    }

    /// The first item that may be at `position` and passes `test`.
    #[inline(always)]
    pub fn find<'a>(&'a self, position: Position, test: impl FnMut(&'a T) -> bool) -> Option<Spot> {
        self.find_from(self.home(position), position, test)
    }

    /// [`Self::find`], for a caller that knows the position's [home](Self::home).
    #[inline(always)]
    pub fn find_from<'a>(
        &'a self,
        home: usize,
        position: Position,
        mut test: impl FnMut(&'a T) -> bool,
    ) -> Option<Spot> {
        self.search_from(home, |index, bucket| {
            bucket.find(position, &mut test).map(|slot| Spot { bucket: index, slot })
        })
    }

    /// The home bucket's line and the next, which is the rest of it or the next bucket.
    #[inline]
    pub fn bucket_lines(&self, home: usize) -> Lines {
        let home = self.buckets.as_ptr().wrapping_add(home).cast::<u8>();
        [home, home.wrapping_add(CACHE_LINE)]
    }

    #[inline]
    pub fn insert(&mut self, position: Position, item: T) {
        self.len += 1;
        let mut index = self.home(position);
        loop {
            if let Some(slot) = self.buckets[index].claim(position) {
                *slot = Some(item);
                return;
            }
            index = self.after(index);
        }
    }

    /// Frees the slot from which the item at `position` has been taken.
    pub fn vacate(&mut self, position: Position, spot: Spot) {
        self.len -= 1;
        self.buckets[spot.bucket].free(spot.slot);
        let mut index = self.home(position);
        while index != spot.bucket {
            self.buckets[index].forget_overflow();
            index = self.after(index);
        }
    }

    /// See [`Table::scan`](super::Table::scan).
    pub fn scan<'a>(&'a self, cursor: Position, mut visit: impl FnMut(&'a T)) -> Option<Position> {
        self.scan_until(cursor..=Position::MAX, |item| {
            visit(item);
            false
        })
    }

    /// Visits the items at those of the positions that share the first one's home, until `visit`
    /// returns true. Otherwise it returns the next position, if one is left.
    #[inline]
    pub fn scan_until<'a>(
        &'a self,
        positions: RangeInclusive<Position>,
        mut visit: impl FnMut(&'a T) -> bool,
    ) -> Option<Position> {
        let (first, last) = positions.into_inner();
        let next = self.end_of_home(first).try_into().ok().filter(|&next| next <= last);
        let wanted = first..=next.map_or(last, |next| next - 1);
        let stop = self.search_from(self.home(first), |_, bucket| {
            let mut items = bucket.slots.iter().flatten();
            items.clone().for_each(T::prefetch);
            items.find(|item| wanted.contains(&item.position()) && visit(item))
        });
        next.filter(|_| stop.is_none())
    }

    pub fn sweep(&mut self, cursor: Position, mut visit: impl FnMut(&mut T)) -> Option<Position> {
        let mut index = self.home(cursor);
        for _ in 0..self.buckets.len() {
            let next = self.after(index);
            self.buckets[next].slots.iter().flatten().for_each(T::prefetch);
            self.buckets[index].slots.iter_mut().flatten().for_each(&mut visit);
            if !self.buckets[index].has_overflowed() {
                break;
            }
            index = next;
        }
        self.end_of_home(cursor).try_into().ok()
    }

    /// See [`Table::defragment`](super::Table::defragment).
    pub fn defragment(
        &mut self,
        cursor: Position,
        compactor: &mut Compactor,
        mut visit: impl FnMut(&mut T, &mut Compactor),
    ) -> Option<Position> {
        const LOOKAHEAD: usize = 2;
        if cursor == self.zone.first {
            compactor.slice(&mut self.buckets);
        }
        let index = self.home(cursor);
        if let Some(upcoming) = self.buckets.get(index + LOOKAHEAD) {
            upcoming.slots.iter().flatten().for_each(T::prefetch);
        }
        compactor.effort += 1;
        self.buckets[index].slots.iter_mut().flatten().for_each(|item| visit(item, compactor));
        self.end_of_home(cursor).try_into().ok()
    }

    /// The first later position that has another home.
    fn end_of_home(&self, position: Position) -> u64 {
        let homes_passed = self.home(position) as u64 + 1;
        let offset = (homes_passed << SCALE_BITS).div_ceil(u64::from(self.scale) << self.depth);
        u64::from(self.zone.first) + offset.min(self.zone.width())
    }

    /// Tries each bucket that may hold an item whose home is `index`, until one gives a result.
    #[inline(always)]
    fn search_from<'a, R>(
        &'a self,
        mut index: usize,
        mut search: impl FnMut(usize, &'a Bucket<T>) -> Option<R>,
    ) -> Option<R> {
        for _ in 0..self.buckets.len() {
            let bucket = &self.buckets[index];
            let result = search(index, bucket);
            if result.is_some() || !bucket.has_overflowed() {
                return result;
            }
            index = self.after(index);
        }
        None
    }

    /// Scales the zone to the number of buckets, which keeps positions in order. The depth keeps
    /// the scale within its bits however narrow the zone is.
    #[inline]
    pub fn home(&self, position: Position) -> usize {
        let offset = ((position - self.zone.first) as usize) << self.depth;
        (offset * self.scale as usize) >> SCALE_BITS
    }

    #[inline]
    fn after(&self, index: usize) -> usize {
        if index + 1 == self.buckets.len() { 0 } else { index + 1 }
    }
}
