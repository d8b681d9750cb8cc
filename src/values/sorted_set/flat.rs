//! A small sorted set: members and scores in turn, [packed](Packed) in order.
//!
//! A score is its big-endian bytes without the zeros at their end, so a small whole number takes
//! two or three, and is read back with no parsing.

use std::ops::Range;

use super::Cut;
use crate::collections::packed::{Items, Packed};

#[derive(Clone, Default)]
pub struct Flat(pub(super) Packed);

/// Where [`Flat::find`] saw a member.
pub struct Found {
    pub rank: usize,
    pub score: f64,
    bytes: Range<usize>,
}

impl Flat {
    /// From members that are in order.
    pub fn new<'a>(members: impl Iterator<Item = (&'a [u8], f64)>) -> Self {
        let members = Vec::from_iter(members.map(|(member, score)| (member, score.to_be_bytes())));
        let packed = Packed::of(&Vec::from_iter(
            members.iter().flat_map(|(member, score)| [member, trimmed(score)]),
        ));
        Self(packed)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.len() / 2
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.0.heap_bytes()
    }

    #[inline]
    pub fn iter(&self) -> Pairs<'_> {
        Pairs(self.0.iter())
    }

    #[inline]
    pub fn find(&self, member: &[u8]) -> Option<Found> {
        let (mut items, mut rank) = (self.0.iter(), 0);
        loop {
            let (start, candidate, score) = (items.offset(), items.next()?, items.next()?);
            if candidate == member {
                return Some(Found { rank, score: decode(score), bytes: start..items.offset() });
            }
            rank += 1;
        }
    }

    /// The number of members before a cut.
    pub fn rank_of_cut(&self, cut: Cut) -> usize {
        self.iter().take_while(|&(member, score)| cut.is_past(score, || member)).count()
    }

    /// Adds a member that is not there.
    pub fn insert(&mut self, member: &[u8], score: f64) {
        let (cut, mut pairs, mut offset) = (Cut::After(score, member), self.iter(), 0);
        while pairs.next().is_some_and(|(member, score)| cut.is_past(score, || member)) {
            offset = pairs.0.offset();
        }
        self.0.splice(offset..offset, &[member, trimmed(&score.to_be_bytes())]);
    }

    pub fn remove(&mut self, found: Found) {
        self.0.splice(found.bytes, &[]);
    }

    pub fn remove_ranks(&mut self, ranks: Range<usize>) {
        let mut items = self.0.iter();
        let mut skip = |members: usize| {
            items.by_ref().take(2 * members).for_each(drop);
            items.offset()
        };
        let bytes = skip(ranks.start)..skip(ranks.len());
        self.0.splice(bytes, &[]);
    }
}

pub struct Pairs<'a>(Items<'a>);

impl<'a> Iterator for Pairs<'a> {
    type Item = (&'a [u8], f64);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        Some((self.0.next()?, decode(self.0.next()?)))
    }
}

fn trimmed(score: &[u8; 8]) -> &[u8] {
    &score[..score.len() - u64::from_be_bytes(*score).trailing_zeros() as usize / 8]
}

#[inline]
fn decode(trimmed: &[u8]) -> f64 {
    let shifts = (0..u64::BITS).step_by(8).rev();
    f64::from_bits(
        trimmed.iter().zip(shifts).fold(0, |bits, (&byte, shift)| bits | u64::from(byte) << shift),
    )
}
