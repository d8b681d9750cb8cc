//! A run of a list's items in one allocation, with room to grow at either end.
//!
//! ```text
//! | front room | length | bytes | length | length | bytes | length | back room |
//! ```
//!
//! Each item has its length on both sides, so that a block reads from either end. A length is one
//! byte, or for 255 and more the byte 255 on the outside and eight more within.

use std::ops::Range;

use super::{BlockLimit, End};
use crate::collections::size_class;

const LONG: u8 = u8::MAX;
const LONG_LENGTH_BYTES: usize = 1 + size_of::<usize>();

/// An item larger than the limit has a block to itself, so the rooms and the count stay small.
#[derive(Clone, Default)]
pub struct Block {
    bytes: Box<[u8]>,
    front_room: u32,
    back_room: u32,
    len: u32,
}

impl Block {
    /// A block of one item, with room at `end` until it holds `expected_bytes`.
    pub fn starting_with(item: &[u8], end: End, expected_bytes: usize) -> Self {
        let size = encoded_len(item);
        let mut bytes = vec![0; size_class(expected_bytes.max(size))].into_boxed_slice();
        let free = bytes.len() - size;
        let start = if end == End::Left { free } else { 0 };
        encode(item, &mut bytes[start..][..size]);
        Self { bytes, front_room: start as u32, back_room: (free - start) as u32, len: 1 }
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
    pub fn items(&self, from: End) -> Items<'_> {
        Items { bytes: &self.bytes[self.used()], from }
    }

    /// The items from `index` on, left to right.
    pub fn items_from(&self, index: usize) -> Items<'_> {
        Items { bytes: &self.bytes[self.offset_of(index)..self.used().end], from: End::Left }
    }

    #[inline]
    pub fn has_room_for(&self, item: &[u8], limit: BlockLimit) -> bool {
        limit.admits(self.len() + 1, self.used_bytes() + encoded_len(item))
    }

    /// Adds an item for which the block [has room](Self::has_room_for).
    #[inline]
    pub fn push(&mut self, end: End, item: &[u8], limit: BlockLimit) {
        let size = encoded_len(item);
        if (*self.room(end) as usize) < size {
            let needed = self.used_bytes() + size;
            self.reallocate(size_class(needed + needed / 4).min(limit.bytes), end, size);
        }
        let start = match end {
            End::Left => self.used().start - size,
            End::Right => self.used().end,
        };
        encode(item, &mut self.bytes[start..][..size]);
        *self.room(end) -= size as u32;
        self.len += 1;
    }

    /// Drops `count` items, fewer than it has, from one end.
    #[inline]
    pub fn discard(&mut self, end: End, count: usize) {
        self.forget(end, count, self.bytes_of(end, count));
    }

    /// Removes up to `most` copies of an item, those nearest one end, and returns how many.
    pub fn remove_copies(&mut self, from: End, item: &[u8], most: usize) -> usize {
        let (size, mut unseen) = (encoded_len(item), self.used());
        for removed in 0..most {
            let mut items = Items { bytes: &self.bytes[unseen.clone()], from };
            if !items.any(|candidate| candidate == item) {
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
    pub fn overwrite(&mut self, index: usize, item: &[u8]) -> bool {
        let start = self.offset_of(index);
        let mut items = Items { bytes: &self.bytes[start..], from: End::Left };
        let is_as_long = items.next().is_some_and(|old| old.len() == item.len());
        if is_as_long {
            encode(item, &mut self.bytes[start..][..encoded_len(item)]);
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

    fn concatenating(left: &[u8], right: &[u8], len: usize) -> Self {
        let used = left.len() + right.len();
        let mut bytes = vec![0; size_class(used)].into_boxed_slice();
        bytes[..left.len()].copy_from_slice(left);
        bytes[left.len()..used].copy_from_slice(right);
        Self { front_room: 0, back_room: (bytes.len() - used) as u32, bytes, len: len as u32 }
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

    /// Where an item begins in the allocation, found from the nearer end.
    fn offset_of(&self, index: usize) -> usize {
        if index <= self.len() / 2 {
            self.used().start + self.bytes_of(End::Left, index)
        } else {
            self.used().end - self.bytes_of(End::Right, self.len() - index)
        }
    }

    /// The bytes that `count` items at one end take.
    #[inline]
    fn bytes_of(&self, end: End, count: usize) -> usize {
        self.items(end).take(count).map(encoded_len).sum()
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

#[inline]
fn encoded_len(item: &[u8]) -> usize {
    item.len() + 2 * if item.len() < LONG.into() { 1 } else { LONG_LENGTH_BYTES }
}

/// Fills `out`, which is as long as [`encoded_len`] says.
#[inline]
fn encode(item: &[u8], out: &mut [u8]) {
    let [first, inside @ .., last] = out else { unreachable!("an item has two lengths") };
    if inside.len() == item.len() {
        (*first, *last) = (item.len() as u8, item.len() as u8);
        inside.copy_from_slice(item);
    } else {
        (*first, *last) = (LONG, LONG);
        let length = item.len().to_le_bytes();
        let (before, rest) = inside.split_at_mut(length.len());
        let (body, after) = rest.split_at_mut(item.len());
        before.copy_from_slice(&length);
        body.copy_from_slice(item);
        after.copy_from_slice(&length);
    }
}

pub struct Items<'a> {
    bytes: &'a [u8],
    from: End,
}

impl<'a> Iterator for Items<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let (length, margin) = match (self.from, self.bytes) {
            (_, []) => return None,
            (End::Left, [LONG, rest @ ..]) => {
                (usize::from_le_bytes(*rest.first_chunk()?), LONG_LENGTH_BYTES)
            }
            (End::Right, [rest @ .., LONG]) => {
                (usize::from_le_bytes(*rest.last_chunk()?), LONG_LENGTH_BYTES)
            }
            (End::Left, &[short, ..]) | (End::Right, &[.., short]) => (short.into(), 1),
        };
        let size = length + 2 * margin;
        let encoded;
        match self.from {
            End::Left => (encoded, self.bytes) = self.bytes.split_at(size),
            End::Right => (self.bytes, encoded) = self.bytes.split_at(self.bytes.len() - size),
        }
        Some(&encoded[margin..][..length])
    }
}
