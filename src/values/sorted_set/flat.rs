//! A small sorted set: members and scores in turn, [packed](Packed) in order.
//!
//! A whole score is an integer. Any other is its big-endian bytes without the zeros at their end,
//! which are read back with no parsing.

use std::ops::Range;

use super::Cut;
use crate::collections::atom::Needle;
use crate::collections::packed::{Items, Packed};
use crate::collections::{Atom, Member};

#[derive(Clone, Default)]
#[repr(transparent)]
pub struct Flat(pub(super) Packed);

/// Where [`Flat::find`] saw a member.
pub struct Found {
    pub rank: usize,
    pub score: f64,
    bytes: Range<usize>,
}

impl Flat {
    /// From members that are in order.
    pub fn new(members: impl Iterator<Item = (impl AsRef<[u8]>, f64)>) -> Self {
        let members = Vec::from_iter(members.map(|(member, score)| (member, score.to_be_bytes())));
        let packed = Packed::of(&Vec::from_iter(
            members.iter().flat_map(|(member, score)| [Atom::of(member.as_ref()), encode(score)]),
        ));
        Self(packed)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.len() / 2
    }

    #[inline]
    pub fn iter(&self) -> Pairs<'_> {
        Pairs(self.0.iter())
    }

    #[inline]
    pub fn find(&self, member: &[u8]) -> Option<Found> {
        let (mut items, mut rank, wanted) = (self.0.iter(), 0, Needle::of(member));
        loop {
            let start = items.offset();
            if wanted.is(items.next_stored()?) {
                let score = decode(items.next()?);
                return Some(Found { rank, score, bytes: start..items.offset() });
            }
            items.next_stored();
            rank += 1;
        }
    }

    /// The number of members before a cut.
    pub fn rank_of_cut(&self, cut: Cut) -> usize {
        self.seek(cut).0
    }

    /// Adds a member that is not there.
    pub fn insert(&mut self, member: &[u8], score: f64) {
        let (_, offset) = self.seek(Cut::After(score, member));
        self.0.splice(offset..offset, &[Atom::of(member), encode(&score.to_be_bytes())]);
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

    /// The number of members before a cut, and the bytes that they take.
    #[inline]
    fn seek(&self, cut: Cut) -> (usize, usize) {
        let (mut items, mut rank, mut offset) = (self.0.iter(), 0, 0);
        while let Some(mut member) = items.next_stored()
            && let Some(score) = items.next()
            && cut.is_past(decode(score), || Atom::take(&mut member).expect("it is whole").text())
        {
            (rank, offset) = (rank + 1, items.offset());
        }
        (rank, offset)
    }
}

pub struct Pairs<'a>(Items<'a>);

impl<'a> Iterator for Pairs<'a> {
    type Item = (Member<'a>, f64);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        Some((self.0.next()?.text(), decode(self.0.next()?)))
    }

    /// Members that are passed over are not turned into text.
    #[inline]
    fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
        (0..skipped.saturating_mul(2)).try_for_each(|_| self.0.next_stored().map(drop))?;
        self.next()
    }
}

fn encode(score: &[u8; 8]) -> Atom<'_> {
    let bits = u64::from_be_bytes(*score);
    let whole = f64::from_bits(bits) as i64;
    if (whole as f64).to_bits() == bits {
        return Atom::Integer(whole);
    }
    Atom::Text(&score[..score.len() - bits.trailing_zeros() as usize / 8])
}

#[inline(always)]
fn decode(score: Atom) -> f64 {
    let trimmed = match score {
        Atom::Integer(whole) => return whole as f64,
        Atom::Text(trimmed) => trimmed,
    };
    let shifts = (0..u64::BITS).step_by(8).rev();
    f64::from_bits(
        trimmed.iter().zip(shifts).fold(0, |bits, (&byte, shift)| bits | u64::from(byte) << shift),
    )
}
