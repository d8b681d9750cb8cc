//! Bitwise operations over several strings.

use std::ops::{BitAnd, BitOr, BitXor};

use super::vectorized;

/// The result is made a block at a time, which stays in the nearest cache while each source passes.
const BLOCK_BYTES: usize = 4096;

/// When a bit of the result is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    And,
    Or,
    Xor,
    /// Clear in the first source.
    Not,
    /// Set in the first source, and in no other.
    Diff,
    /// Clear in the first source, and set in some other.
    Diff1,
    /// Set in the first source, and in some other.
    AndOr,
    /// Set in exactly one source.
    One,
}

impl Operator {
    /// The result is as long as the longest source.
    pub fn apply(self, sources: &[&[u8]]) -> Vec<u8> {
        let Some((first, others)) = sources.split_first() else { return Vec::new() };
        let len = others.iter().fold(first.len(), |len, source| len.max(source.len()));
        let mut result = Vec::with_capacity(len);
        vectorized(
            #[inline(always)]
            || {
                for start in (0..len).step_by(BLOCK_BYTES) {
                    let end = len.min(start + BLOCK_BYTES);
                    result.extend_from_slice(tail(&first[..end.min(first.len())], start));
                    result.resize(end, 0);
                    let others = others.iter().map(|source| tail(source, start));
                    self.fill(&mut result[start..], others);
                }
            },
        );
        result
    }

    /// Computes one block of the result, which comes in as a copy of the first source's.
    #[inline(always)]
    fn fill<'a>(self, block: &mut [u8], others: impl Iterator<Item = &'a [u8]>) {
        match self {
            Self::And => fold(block, others, u8::bitand),
            Self::Or => fold(block, others, u8::bitor),
            Self::Xor => fold(block, others, u8::bitxor),
            Self::Not => block.iter_mut().for_each(|byte| *byte = !*byte),
            Self::Diff => fold(block, others, |first, other| first & !other),
            Self::Diff1 => against_others(block, others, |first, others| !first & others),
            Self::AndOr => against_others(block, others, u8::bitand),
            Self::One => exactly_one(block, others),
        }
    }
}

fn tail(source: &[u8], start: usize) -> &[u8] {
    source.get(start..).unwrap_or_default()
}

/// A source that is too short counts as padded with zeros.
#[inline(always)]
fn fold<'a>(
    block: &mut [u8],
    sources: impl IntoIterator<Item = &'a [u8]>,
    operation: impl Fn(u8, u8) -> u8,
) {
    for source in sources {
        let (shared, beyond) = block.split_at_mut(source.len().min(block.len()));
        for (byte, &other) in shared.iter_mut().zip(source) {
            *byte = operation(*byte, other);
        }
        for byte in beyond {
            *byte = operation(*byte, 0);
        }
    }
}

/// Combines the union of the other sources with the first.
#[inline(always)]
fn against_others<'a>(
    block: &mut [u8],
    others: impl Iterator<Item = &'a [u8]>,
    operation: impl Fn(u8, u8) -> u8,
) {
    let mut union = [0; BLOCK_BYTES];
    fold(&mut union, others, u8::bitor);
    fold(block, [&union[..]], operation);
}

#[inline(always)]
fn exactly_one<'a>(block: &mut [u8], sources: impl Iterator<Item = &'a [u8]>) {
    let mut repeated = [0; BLOCK_BYTES];
    for source in sources {
        for ((seen, repeated), byte) in block.iter_mut().zip(&mut repeated).zip(source) {
            *repeated |= *seen & byte;
            *seen |= byte;
        }
    }
    fold(block, [&repeated[..]], |seen, repeated| seen & !repeated);
}
