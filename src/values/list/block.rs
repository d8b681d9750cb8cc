//! A run of a list's items in one allocation, with room to grow at either end.
//!
//! ```text
//! | front room | item | item | ... | back room |
//! ```
//!
//! Items are mirrored [atoms](Atom), so that a block reads from either end.

use std::ops::Range;

use super::run::{Items, Run};
use super::{BlockLimit, End};
use crate::collections::{Atom, Compactor, size_class};
use crate::values::stepwise::{Ticket, Ticketed};

/// An item larger than the limit has a block to itself, so the rooms and the count stay small.
#[derive(Clone, Default)]
pub struct Block {
    bytes: Box<[u8]>,
    front_room: u32,
    back_room: u32,
    len: u32,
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
    /// A block of one item, with room at `end` until it holds `expected_bytes`.
    pub fn starting_with(item: Atom, end: End, expected_bytes: usize) -> Self {
        let size = item.mirrored_size();
        let mut bytes = vec![0; size_class(expected_bytes.max(size))].into_boxed_slice();
        let free = bytes.len() - size;
        let start = if end == End::Left { free } else { 0 };
        item.write_mirrored(&mut bytes[start..][..size]);
        Self {
            bytes,
            front_room: start as u32,
            back_room: (free - start) as u32,
            len: 1,
            ticket: 0,
        }
    }

    pub fn of(run: Run) -> Self {
        let mut bytes = vec![0; run.items(End::Left).map(Atom::mirrored_size).sum()];
        run.items(End::Left).fold(&mut bytes[..], |room, item| {
            let (place, rest) = room.split_at_mut(item.mirrored_size());
            item.write_mirrored(place);
            rest
        });
        Self::concatenating(&bytes, &[], run.len)
    }

    /// The number of items.
    #[inline]
    pub fn len(&self) -> usize {
        self.len as usize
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
        Run { bytes: &self.bytes[self.used()], firsts: None, len: self.len() }
    }

    #[inline(always)]
    pub fn has_room_for(&self, item: Atom, limit: BlockLimit) -> bool {
        limit.admits(self.len() + 1, self.used_bytes() + item.mirrored_size())
    }

    /// Adds an item for which the block [has room](Self::has_room_for).
    #[inline]
    pub fn push(&mut self, end: End, item: Atom, limit: BlockLimit) {
        let size = item.mirrored_size();
        if (*self.room(end) as usize) < size {
            let needed = self.used_bytes() + size;
            let capacity = self.capacity_for(needed, end).min(limit.bytes);
            self.reallocate(capacity, end, size);
        }
        let start = match end {
            End::Left => self.used().start - size,
            End::Right => self.used().end,
        };
        item.write_mirrored(&mut self.bytes[start..][..size]);
        *self.room(end) -= size as u32;
        self.len += 1;
    }

    /// Drops `count` items, fewer than it has, from one end.
    #[inline]
    pub fn discard(&mut self, end: End, count: usize) {
        self.forget(end, count, self.run().bytes_of(end, count));
    }

    /// Removes up to `most` copies of an item, those nearest one end, and returns how many.
    pub fn remove_copies(&mut self, from: End, item: Atom, most: usize) -> usize {
        let (size, mut unseen) = (item.mirrored_size(), self.used());
        for removed in 0..most {
            let mut items = Items::mirrored(&self.bytes[unseen.clone()], from);
            if !items.any(|candidate| candidate.matches(item)) {
                return removed;
            }
            let (unseen_bytes, used) = (items.bytes.len(), self.used());
            if self.len == 1 {
                *self = Self::default();
                return removed + 1;
            }
            // The items already seen close the gap.
            match from {
                End::Left => {
                    unseen.start = unseen.end - unseen_bytes;
                    self.bytes.copy_within(used.start..unseen.start - size, used.start + size);
                }
                End::Right => {
                    unseen.end = unseen.start + unseen_bytes;
                    self.bytes.copy_within(unseen.end + size..used.end, unseen.end);
                }
            }
            self.forget(from, 1, size);
        }
        most
    }

    /// Overwrites an item if the new one is as long, and says whether it did.
    pub fn overwrite(&mut self, index: usize, item: Atom) -> bool {
        let start = self.offset_of(index);
        let mut items = Items::mirrored(&self.bytes[start..], End::Left);
        let is_as_long =
            items.next().is_some_and(|old| old.mirrored_size() == item.mirrored_size());
        if is_as_long {
            item.write_mirrored(&mut self.bytes[start..][..item.mirrored_size()]);
        }
        is_as_long
    }

    /// A copy of some of the items.
    pub fn part(&self, indexes: Range<usize>) -> Self {
        let bytes = self.offset_of(indexes.start)..self.offset_of(indexes.end);
        Self::concatenating(&self.bytes[bytes], &[], indexes.len())
    }

    /// The items of this block and then those of the next, if the limit allows that.
    pub fn joined(&self, next: &Self, limit: BlockLimit) -> Option<Self> {
        let (left, right) = (&self.bytes[self.used()], &next.bytes[next.used()]);
        let len = self.len() + next.len();
        limit.admits(len, left.len() + right.len()).then(|| Self::concatenating(left, right, len))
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

    fn concatenating(left: &[u8], right: &[u8], len: usize) -> Self {
        let used = left.len() + right.len();
        let mut bytes = vec![0; size_class(used)].into_boxed_slice();
        bytes[..left.len()].copy_from_slice(left);
        bytes[left.len()..used].copy_from_slice(right);
        Self {
            front_room: 0,
            back_room: (bytes.len() - used) as u32,
            bytes,
            len: len as u32,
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

    /// Where an item begins in the allocation.
    fn offset_of(&self, index: usize) -> usize {
        self.used().start + self.run().offset_of(index)
    }

    /// The size class that holds `needed` bytes. A queue, which has made room at its other end, gets
    /// more: otherwise it could be moved by every push.
    fn capacity_for(&mut self, needed: usize, end: End) -> usize {
        let is_queue = *self.room(end.opposite()) > 0 && needed <= self.bytes.len();
        size_class(if is_queue { needed + needed / 4 } else { needed })
    }

    #[inline]
    fn forget(&mut self, end: End, count: usize, bytes: usize) {
        *self.room(end) += bytes as u32;
        self.len -= count as u32;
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
