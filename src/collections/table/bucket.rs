//! Seven items, and a byte of each one's hash. With items of one word, that is one cache line.

use super::Position;

pub const SLOTS: usize = 7;
const FREE: u8 = 0;

#[derive(Clone)]
#[repr(C, align(64))]
pub struct Bucket<T> {
    /// A tag for each slot, then the number of items that found this bucket full and went on.
    /// Once that count reaches 255 it stays there, until the segment is next rebuilt.
    control: [u8; SLOTS + 1],
    pub slots: [Option<T>; SLOTS],
}

#[inline]
fn tag(position: Position) -> u8 {
    (position as u8).max(FREE + 1)
}

impl<T> Bucket<T> {
    pub fn empty() -> Self {
        Self { control: [FREE; SLOTS + 1], slots: [const { None }; SLOTS] }
    }

    /// The first slot whose tag suits `position` and whose item passes `test`.
    #[inline(always)]
    pub fn find<'a>(
        &'a self,
        position: Position,
        test: &mut impl FnMut(&'a T) -> bool,
    ) -> Option<usize> {
        let mut candidates = self.tagged(tag(position));
        while candidates != 0 {
            let slot = candidates.trailing_zeros() as usize / 8;
            if self.slots[slot].as_ref().is_some_and(&mut *test) {
                return Some(slot);
            }
            candidates &= candidates - 1;
        }
        None
    }

    /// Tags a free slot for `position`. If there is none, notes that the item went on.
    #[inline]
    pub fn claim(&mut self, position: Position) -> Option<&mut Option<T>> {
        let free = self.tagged(FREE);
        if free == 0 {
            self.control[SLOTS] = self.control[SLOTS].saturating_add(1);
            return None;
        }
        let slot = free.trailing_zeros() as usize / 8;
        self.control[slot] = tag(position);
        Some(&mut self.slots[slot])
    }

    pub fn free(&mut self, slot: usize) {
        self.control[slot] = FREE;
    }

    /// Whether a search must go on to the next bucket.
    #[inline]
    pub fn has_overflowed(&self) -> bool {
        self.control[SLOTS] != 0
    }

    /// Notes that an item that went on from this bucket is gone.
    pub fn forget_overflow(&mut self) {
        if self.control[SLOTS] != u8::MAX {
            self.control[SLOTS] -= 1;
        }
    }

    /// A word with the top bit set in each byte whose slot has this tag.
    #[inline]
    fn tagged(&self, tag: u8) -> u64 {
        const LOW_BITS: u64 = u64::from_le_bytes([0x7f; 8]);
        const TOP_BIT_OF_SLOTS: u64 = !LOW_BITS >> 8;
        let difference = u64::from_le_bytes(self.control) ^ u64::from_le_bytes([tag; 8]);
        !(((difference & LOW_BITS) + LOW_BITS) | difference) & TOP_BIT_OF_SLOTS
    }
}
