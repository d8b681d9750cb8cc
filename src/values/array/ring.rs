//! An array as a ring, whose newest element lies just before the cursor.

use super::Array;
use crate::collections::Atom;

impl Array {
    /// Indexes from the newest element's downwards, and round again from the top, without end.
    pub fn indexes_back_from(&self, newest: u64) -> impl Iterator<Item = u64> + use<> {
        let top = self.len().saturating_sub(1);
        std::iter::successors(Some(newest), move |index| Some(index.checked_sub(1).unwrap_or(top)))
    }

    /// With the cursor at the start, the last element counts as the newest.
    pub fn newest_index(&self) -> u64 {
        self.cursor().checked_sub(1).unwrap_or_else(|| self.len().saturating_sub(1))
    }

    /// Makes it ready for a ring of this size. If that is too small for it, or it has wrapped at a
    /// smaller one, the newest elements move to the front, as far back as the first vacancy.
    pub fn fit_ring(&mut self, size: u64) {
        let len = self.len();
        let has_wrapped = (1..len).contains(&self.cursor());
        if size == len || (size > len && !has_wrapped) {
            return;
        }
        let indexes =
            self.indexes_back_from(self.newest_index() % len).take(size.min(len) as usize);
        let kept = Vec::from_iter(indexes.map_while(|index| self.get(index)));
        let mut ring = Self::default();
        kept.into_iter().rev().for_each(|atom| _ = ring.push_round(size, atom));
        *self = ring;
    }

    /// Appends an element, at the start if the ring is at its end. Returns its index.
    pub fn push_round(&mut self, size: u64, atom: Atom) -> u64 {
        let index = self.cursor() % size;
        self.set(index, atom);
        self.seek(index + 1);
        index
    }
}
