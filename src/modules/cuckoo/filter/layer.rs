//! One table of a filter: a power of two of buckets, each a few slots of one byte.

use std::ops::Range;

use crate::collections::try_zeroed;

const EMPTY: u8 = 0;

/// What stands for an item: a fingerprint, and one of the two buckets where it may lie.
#[derive(Clone, Copy)]
pub struct Trace {
    pub fingerprint: u8,
    /// A layer uses as many of the low bits as it needs.
    pub bucket: u64,
}

impl Trace {
    pub fn of(item: &[u8]) -> Self {
        let hash = murmur2::murmur64a(item, 0);
        Self { fingerprint: (hash % 255) as u8 + 1, bucket: hash }
    }

    /// Each of the two leads to the other.
    fn in_other_bucket(self) -> Self {
        Self { bucket: self.bucket ^ (u64::from(self.fingerprint) * 0x5bd1_e995), ..self }
    }
}

pub struct Layer {
    pub slots: Box<[u8]>,
    bucket_size: usize,
    buckets: u64,
}

impl Layer {
    /// `None` if there is not enough memory.
    pub fn zeroed(buckets: u64, bucket_size: usize) -> Option<Self> {
        Some(Self::new(try_zeroed(buckets as usize * bucket_size)?, bucket_size))
    }

    pub fn new(slots: Box<[u8]>, bucket_size: usize) -> Self {
        Self { buckets: (slots.len() / bucket_size) as u64, slots, bucket_size }
    }

    pub fn buckets(&self) -> u64 {
        self.buckets
    }

    fn bucket(&self, trace: Trace) -> Range<usize> {
        let start = (trace.bucket & (self.buckets - 1)) as usize * self.bucket_size;
        start..start + self.bucket_size
    }

    /// The slots of an item's two buckets that hold a byte.
    fn holding(&self, byte: u8, trace: Trace) -> impl Iterator<Item = usize> {
        let slots = self.bucket(trace).chain(self.bucket(trace.in_other_bucket()));
        slots.filter(move |&slot| self.slots[slot] == byte)
    }

    pub fn count(&self, trace: Trace) -> usize {
        self.holding(trace.fingerprint, trace).count()
    }

    fn exchange(&mut self, old: u8, new: u8, trace: Trace) -> bool {
        let slot = self.holding(old, trace).next();
        slot.map(|slot| self.slots[slot] = new).is_some()
    }

    /// Says whether there was a free slot.
    pub fn insert(&mut self, trace: Trace) -> bool {
        self.exchange(EMPTY, trace.fingerprint, trace)
    }

    pub fn remove(&mut self, trace: Trace) -> bool {
        self.exchange(trace.fingerprint, EMPTY, trace)
    }

    /// Takes the slot of another item, which goes to its other bucket, and so on. If none of them
    /// finds a free slot, all go back.
    pub fn insert_by_force(&mut self, mut homeless: Trace, most_moves: usize) -> bool {
        for step in 0..most_moves {
            self.swap(&mut homeless, step);
            homeless = homeless.in_other_bucket();
            if let Some(free) = self.bucket(homeless).find(|&slot| self.slots[slot] == EMPTY) {
                self.slots[free] = homeless.fingerprint;
                return true;
            }
        }
        for step in (0..most_moves).rev() {
            homeless = homeless.in_other_bucket();
            self.swap(&mut homeless, step);
        }
        false
    }

    fn swap(&mut self, trace: &mut Trace, step: usize) {
        let slot = self.bucket(*trace).start + step % self.bucket_size;
        std::mem::swap(&mut self.slots[slot], &mut trace.fingerprint);
    }

    /// Gives up the items that `take` takes, and says whether that was all.
    pub fn offer_all(&mut self, mut take: impl FnMut(Trace) -> bool) -> bool {
        let mut is_empty = true;
        for (bucket, slots) in (0..).zip(self.slots.chunks_mut(self.bucket_size)) {
            for slot in slots.iter_mut().filter(|slot| **slot != EMPTY) {
                if take(Trace { fingerprint: *slot, bucket }) {
                    *slot = EMPTY;
                } else {
                    is_empty = false;
                }
            }
        }
        is_empty
    }
}
