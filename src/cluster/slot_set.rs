//! A set of slots. Nodes own long runs of them, so it keeps only where runs begin and end.

use std::fmt;
use std::ops::RangeInclusive;

use crate::slots::{SLOTS, Slot};

pub const WORDS: usize = SLOTS as usize / 64;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SlotSet {
    /// In order: the first slot of a run, the first after it, the first of the next run, and so on.
    edges: Vec<Slot>,
}

impl SlotSet {
    pub fn all() -> Self {
        Self::from(0..=SLOTS - 1)
    }

    pub fn is_empty(&self) -> bool {
        self.edges.is_empty()
    }

    pub fn len(&self) -> usize {
        self.edges.chunks(2).map(|run| usize::from(run[1] - run[0])).sum()
    }

    pub fn contains(&self, slot: Slot) -> bool {
        self.edges.partition_point(|&edge| edge <= slot) % 2 == 1
    }

    pub fn ranges(&self) -> impl ExactSizeIterator<Item = RangeInclusive<Slot>> + Clone {
        self.edges.chunks(2).map(|run| run[0]..=run[1] - 1)
    }

    pub fn iter(&self) -> impl Iterator<Item = Slot> {
        self.ranges().flatten()
    }

    pub fn first(&self) -> Option<Slot> {
        self.edges.first().copied()
    }

    pub fn with(&self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| ours || theirs)
    }

    pub fn without(&self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| ours && !theirs)
    }

    pub fn shared_with(&self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| ours && theirs)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        !self.shared_with(other).is_empty()
    }

    /// A bit for each slot, from the lowest bit of the first word.
    pub fn words(&self) -> [u64; WORDS] {
        let mut words = [0; WORDS];
        for run in self.edges.chunks(2) {
            let (start, end) = (usize::from(run[0]), usize::from(run[1]));
            for (index, word) in
                words.iter_mut().enumerate().take(end.div_ceil(64)).skip(start / 64)
            {
                let from =
                    |slot: usize| u64::MAX.unbounded_shl(slot.saturating_sub(index * 64) as u32);
                *word |= from(start) & !from(end);
            }
        }
        words
    }

    /// The inverse of [`Self::words`].
    pub fn from_words(words: impl Iterator<Item = u64>) -> Self {
        let mut edges = Vec::new();
        for (word, first) in words.chain([0]).zip((0..=SLOTS).step_by(64)) {
            let mut changes = word ^ ((word << 1) | (edges.len() as u64 % 2));
            while changes != 0 {
                edges.push(first + changes.trailing_zeros() as Slot);
                changes &= changes - 1;
            }
        }
        Self { edges }
    }

    /// Reads `7` or `7-9`.
    pub fn parse_range(text: &str) -> Option<RangeInclusive<Slot>> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let (first, last) = (first.parse().ok()?, last.parse().ok()?);
        (first <= last && last < SLOTS).then_some(first..=last)
    }

    fn combine(&self, other: &Self, keeps: fn(bool, bool) -> bool) -> Self {
        let (mut edges, mut ours, mut theirs) = (Vec::new(), 0, 0);
        let edge_at = |set: &Self, index| set.edges.get(index).copied().unwrap_or(Slot::MAX);
        while let edge @ ..=SLOTS = edge_at(self, ours).min(edge_at(other, theirs)) {
            ours += usize::from(edge_at(self, ours) == edge);
            theirs += usize::from(edge_at(other, theirs) == edge);
            if keeps(ours % 2 == 1, theirs % 2 == 1) != (edges.len() % 2 == 1) {
                edges.push(edge);
            }
        }
        Self { edges }
    }
}

impl From<RangeInclusive<Slot>> for SlotSet {
    fn from(range: RangeInclusive<Slot>) -> Self {
        Self::from_iter([range])
    }
}

/// The ranges may come in any order, and may overlap.
impl FromIterator<RangeInclusive<Slot>> for SlotSet {
    fn from_iter<I: IntoIterator<Item = RangeInclusive<Slot>>>(ranges: I) -> Self {
        let mut runs = Vec::from_iter(ranges.into_iter().map(|it| [*it.start(), it.end() + 1]));
        runs.sort_unstable();
        let mut edges = Vec::new();
        for [start, end] in runs {
            match edges.last_mut() {
                Some(last) if start <= *last => *last = end.max(*last),
                _ => edges.extend([start, end]),
            }
        }
        Self { edges }
    }
}

impl FromIterator<Slot> for SlotSet {
    fn from_iter<I: IntoIterator<Item = Slot>>(slots: I) -> Self {
        slots.into_iter().map(|slot| slot..=slot).collect()
    }
}

/// As a migration shows its slots: `1-5 7-7`.
impl fmt::Display for SlotSet {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let ranges = self.ranges().map(|range| format!("{}-{}", range.start(), range.end()));
        formatter.write_str(&Vec::from_iter(ranges).join(" "))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_agrees_with_a_plain_set() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut draw = || BTreeSet::from_iter((0..12).map(|_| random.u16(SLOTS - 20..SLOTS)));
            let (a, b) = (draw(), draw());
            let set = |plain: &BTreeSet<Slot>| SlotSet::from_iter(plain.iter().copied());
            assert_eq!(set(&a).with(&set(&b)), set(&(&a | &b)));
            assert_eq!(set(&a).without(&set(&b)), set(&(&a - &b)));
            assert_eq!(set(&a).shared_with(&set(&b)), set(&(&a & &b)));
            assert_eq!((BTreeSet::from_iter(set(&a).iter()), set(&a).len()), (a.clone(), a.len()));
            for set in [set(&a), SlotSet::all().without(&set(&a))] {
                assert_eq!(SlotSet::from_words(set.words().into_iter()), set);
            }
            assert!(b.iter().all(|slot| set(&a).contains(*slot) == a.contains(slot)));
        }
    }
}
