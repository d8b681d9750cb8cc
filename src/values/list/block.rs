//! A run of a list's items in one allocation, with room to grow at either end.
//!
//! ```text
//! | front room | item | item | ... | back room |
//! ```
//!
//! Items are linked [atoms](Atom), so that a block reads from either end.

use std::ops::Range;

use super::run::{Place, Run};
use super::{BlockLimit, End};
use crate::collections::{Atom, Compactor, size_class};
use crate::values::stepwise::{Ticket, Ticketed};

/// An item larger than the limit has a block to itself, so the rooms and the count stay small.
#[derive(Clone, Default)]
pub struct Block {
    bytes: Box<[u8]>,
    front_room: u32,
    back_room: u32,
    len: u16,
    /// The link that an item after the last would have.
    last_link: u8,
    ticket: Ticket,
}

impl Ticketed for Block {
    fn ticket(&self) -> Ticket {
        self.ticket
    }

    fn set_ticket(&mut self, ticket: Ticket) {
        self.ticket = ticket;
    }
}

impl Block {
    pub const MOST_ITEMS: usize = u16::MAX as usize;

    /// A block of one item, with room at `end` until it holds `expected_bytes`.
    pub fn starting_with(item: Atom, end: End, expected_bytes: usize) -> Self {
        let size = item.linked_size();
        let mut bytes = vec![0; size_class(expected_bytes.max(size))].into_boxed_slice();
        let free = bytes.len() - size;
        let start = if end == End::Left { free } else { 0 };
        let last_link = item.write_linked(0, &mut bytes[start..][..size]);
        let (front_room, back_room) = (start as u32, (free - start) as u32);
        Self { bytes, front_room, back_room, len: 1, last_link, ticket: 0 }
    }

    pub fn of(run: Run) -> Self {
        let mut bytes = vec![0; run.items(End::Left).map(Atom::linked_size).sum()];
        let (_, link) = run.items(End::Left).fold((&mut bytes[..], 0), |(room, link), item| {
            let (place, rest) = room.split_at_mut(item.linked_size());
            (rest, item.write_linked(link, place))
        });
        Self::concatenating(&bytes, &[], run.len, link)
    }

    /// The number of items.
    #[inline]
    pub fn len(&self) -> usize {
        self.len.into()
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.bytes.len()
    }

    #[inline]
    pub fn used_bytes(&self) -> usize {
        self.used().len()
    }

    #[inline]
    pub fn run(&self) -> Run<'_> {
        Run {
            bytes: &self.bytes[self.used()],
            firsts: None,
            last_link: self.last_link,
            len: self.len(),
        }
    }

    #[inline(always)]
    pub fn has_room_for(&self, item: Atom, limit: BlockLimit) -> bool {
        limit.admits(self.len() + 1, self.used_bytes() + item.linked_size())
    }

    /// Adds an item for which the block [has room](Self::has_room_for).
    #[inline]
    pub fn push(&mut self, end: End, item: Atom, limit: BlockLimit) {
        let size = item.linked_size();
        if (*self.room(end) as usize) < size {
            let capacity = self.capacity_for(size, end).min(limit.bytes);
            self.reallocate(capacity, end, size);
        }
        let Range { start, end: stop } = self.used();
        match end {
            End::Left => {
                let link = item.write_linked(0, &mut self.bytes[start - size..start]);
                self.relink(0, link);
            }
            End::Right => {
                self.last_link = item.write_linked(self.last_link, &mut self.bytes[stop..][..size])
            }
        }
        *self.room(end) -= size as u32;
        self.len += 1;
    }

    /// Drops `count` items, fewer than it has, from one end.
    #[inline]
    pub fn discard(&mut self, end: End, count: usize) {
        let Place { offset, link } = self.run().place_from(end, count);
        match end {
            End::Left => self.relink(offset, link),
            End::Right => self.last_link = link,
        }
        self.forget(end, count, offset.abs_diff(self.run().end(end).offset));
    }

    /// Removes up to `most` copies of an item, those nearest one end, and returns how many.
    pub fn remove_copies(&mut self, from: End, item: Atom, most: usize) -> usize {
        let (size, mut place) = (item.linked_size(), self.run().end(from));
        for removed in 0..most {
            let (run, used) = (self.run(), self.used());
            let mut items = run.linked_items_beyond(place, from);
            if !items.any(|candidate| candidate.matches(item)) {
                return removed;
            }
            if self.len == 1 {
                *self = Self::default();
                return removed + 1;
            }
            place = run.place_reached_by(&items);
            if from == End::Left {
                // Back over the copy, so that the place is on its left whichever way the walk goes.
                place.offset -= size;
                place.link ^= run.bytes[place.offset];
            }
            self.relink(place.offset + size, run.bytes[place.offset]);
            // The items already seen close the gap.
            let start = used.start + place.offset;
            match from {
                End::Left => self.bytes.copy_within(used.start..start, used.start + size),
                End::Right => self.bytes.copy_within(start + size..used.end, start),
            }
            self.forget(from, 1, size);
        }
        most
    }

    /// Overwrites an item if the new one is as long, and says whether it did.
    pub fn overwrite(&mut self, index: usize, item: Atom) -> bool {
        let (run, size) = (self.run(), item.linked_size());
        let place = run.place_of(index);
        let mut items = run.linked_items_beyond(place, End::Left);
        let is_as_long = items.next().is_some_and(|old| old.linked_size() == size);
        if is_as_long {
            let (next, start) = (run.place_reached_by(&items), self.used().start + place.offset);
            let link = item.write_linked(place.link, &mut self.bytes[start..][..size]);
            self.relink(next.offset, next.link ^ link);
        }
        is_as_long
    }

    /// A copy of some of the items.
    pub fn part(&self, indexes: Range<usize>) -> Self {
        let run = self.run();
        let [start, end] = [indexes.start, indexes.end].map(|index| run.place_of(index));
        let bytes = &run.bytes[start.offset..end.offset];
        let mut part = Self::concatenating(bytes, &[], indexes.len(), end.link);
        part.relink(0, start.link);
        part
    }

    /// The items of this block and then those of the next, if the limit allows that.
    pub fn joined(&self, next: &Self, limit: BlockLimit) -> Option<Self> {
        let (left, right) = (&self.bytes[self.used()], &next.bytes[next.used()]);
        let len = self.len() + next.len();
        limit.admits(len, left.len() + right.len()).then(|| {
            let mut both = Self::concatenating(left, right, len, next.last_link);
            both.relink(left.len(), self.last_link);
            both
        })
    }

    /// Gives back memory if two thirds of it are unused.
    #[inline]
    pub fn shrink_if_sparse(&mut self) {
        if size_class(self.used_bytes()) < self.bytes.len() / 3 {
            *self = self.part(0..self.len());
        }
    }

    pub fn defragment(&mut self, compactor: &mut Compactor) {
        compactor.slice(&mut self.bytes);
    }

    fn concatenating(left: &[u8], right: &[u8], len: usize, last_link: u8) -> Self {
        let used = left.len() + right.len();
        let mut bytes = vec![0; size_class(used)].into_boxed_slice();
        bytes[..left.len()].copy_from_slice(left);
        bytes[left.len()..used].copy_from_slice(right);
        Self {
            front_room: 0,
            back_room: (bytes.len() - used) as u32,
            bytes,
            len: len as u16,
            last_link,
            ticket: 0,
        }
    }

    #[inline]
    fn used(&self) -> Range<usize> {
        self.front_room as usize..self.bytes.len() - self.back_room as usize
    }

    #[inline]
    fn room(&mut self, end: End) -> &mut u32 {
        match end {
            End::Left => &mut self.front_room,
            End::Right => &mut self.back_room,
        }
    }

    /// Tells the item at an offset in the run, or its end, that its link has changed in these bits.
    #[inline]
    fn relink(&mut self, offset: usize, change: u8) {
        let used = self.used();
        *self.bytes[used].get_mut(offset).unwrap_or(&mut self.last_link) ^= change;
    }

    /// The size class that holds `wanted` more bytes. A queue, which has made that room at its other
    /// end, gets more: otherwise it could be moved by every push.
    fn capacity_for(&mut self, wanted: usize, end: End) -> usize {
        let needed = self.used_bytes() + wanted;
        let is_queue = *self.room(end.opposite()) as usize >= wanted;
        size_class(if is_queue { needed + needed / 4 } else { needed })
    }

    #[inline]
    fn forget(&mut self, end: End, count: usize, bytes: usize) {
        *self.room(end) += bytes as u32;
        self.len -= count as u16;
    }

    /// Moves the items to leave `wanted` bytes or more at one end. The other end keeps its room, up
    /// to half of what is to spare, so that pushing at each end in turn does not move them again.
    #[cold]
    fn reallocate(&mut self, capacity: usize, end: End, wanted: usize) {
        let used = self.used();
        let free = capacity - used.len();
        let kept = (*self.room(end.opposite()) as usize).min((free - wanted) / 2);
        let start = if end == End::Left { free - kept } else { kept };
        let mut bytes = vec![0; capacity].into_boxed_slice();
        bytes[start..][..used.len()].copy_from_slice(&self.bytes[used]);
        (self.bytes, self.front_room, self.back_room) =
            (bytes, start as u32, (free - start) as u32);
    }
}
