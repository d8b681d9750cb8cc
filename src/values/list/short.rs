//! A short list, whose items are so few that an edit may as well move them all.
//!
//! ```text
//! | count: u16 | the first byte of each item | the inside of each item |
//! ```
//!
//! The items are [atoms](Atom) stored apart, so that changing one touches no neighbour.

use std::ops::Range;

use super::run::Run;
use super::{BlockLimit, End};
use crate::collections::{Atom, Blob};

const COUNT_BYTES: usize = size_of::<u16>();
const MOST_BYTES: usize = 2048;
/// A search walks the items one at a time, so their number is bounded as well.
const MOST_ITEMS: usize = 512;

/// Empty, or the count and the items.
#[derive(Clone, Default)]
#[repr(transparent)]
pub struct Short(pub Blob);

impl Short {
    /// `None` above a quarter of the most, so that a list whose length swings keeps its form.
    #[inline]
    pub fn of(run: Run) -> Option<Self> {
        (run.bytes.len() <= MOST_BYTES / 4 && run.len <= MOST_ITEMS / 4).then(|| {
            let mut short = Self::default();
            for (index, item) in run.items(End::Left).enumerate() {
                short.splice(index..index, Some(item));
            }
            short
        })
    }

    #[inline]
    pub fn run(&self) -> Run<'_> {
        let (count, rest) = self.0.split_first_chunk().unwrap_or((&[0; COUNT_BYTES], &[]));
        let (firsts, bytes) = rest.split_at(u16::from_le_bytes(*count).into());
        Run { bytes, firsts: Some(firsts), last_link: 0, len: firsts.len() }
    }

    #[inline]
    pub fn has_room_for(&self, item: Atom, limit: BlockLimit) -> bool {
        let (len, size) = (self.run().len + 1, self.0.len() + 1 + item.inside_size());
        len <= MOST_ITEMS && size <= MOST_BYTES && limit.admits(len, size)
    }

    /// The indexes of `count` items at one end, or of all if there are fewer.
    #[inline]
    pub fn outer(&self, end: End, count: usize) -> Range<usize> {
        let len = self.run().len;
        if end == End::Left { 0..count.min(len) } else { len.saturating_sub(count)..len }
    }

    /// Puts an item for which the list [has room](Self::has_room_for), or nothing, in place of some.
    #[inline]
    pub fn splice(&mut self, replaced: Range<usize>, item: Option<Atom>) {
        let (run, added) = (self.run(), usize::from(item.is_some()));
        let (len, insides) = (run.len - replaced.len() + added, COUNT_BYTES + run.len);
        let [start, end] =
            [replaced.start, replaced.end].map(|index| insides + run.place_of(index).offset);
        if len == 0 {
            return *self = Self::default();
        }
        if self.0.is_empty() {
            self.0 = Blob::zeroed(COUNT_BYTES);
        }
        let inside = self.0.splice(start..end, item.map_or(0, Atom::inside_size));
        let first = item.map(|item| item.write_inside(inside));
        let firsts = COUNT_BYTES + replaced.start..COUNT_BYTES + replaced.end;
        self.0.splice(firsts, added).copy_from_slice(first.as_slice());
        self.0[..COUNT_BYTES].copy_from_slice(&(len as u16).to_le_bytes());
    }

    /// Removes up to `most` copies of an item, those nearest one end, and returns how many.
    pub fn remove_copies(&mut self, from: End, item: Atom, most: usize) -> usize {
        let run = self.run();
        let copies = run.items(from).enumerate().filter(|(_, other)| other.matches(item));
        let index = |(steps, _)| if from == End::Left { steps } else { run.len - 1 - steps };
        let mut indexes = Vec::from_iter(copies.take(most).map(index));
        // The highest first, so that the others keep their places.
        indexes.sort_unstable();
        indexes.iter().rev().for_each(|&index| self.splice(index..index + 1, None));
        indexes.len()
    }
}
