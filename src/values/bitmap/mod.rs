//! Strings as arrays of bits. Bit 0 is the highest bit of the first byte, and past the end of a
//! string every bit is clear.

mod combine;
mod integer;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use combine::Operator;
pub use integer::{IntegerType, Overflow};

use crate::sys::cpu::vectorized;

#[inline]
pub fn get(bytes: &[u8], index: usize) -> bool {
    bytes.get(index / 8).is_some_and(|byte| byte & mask(index) != 0)
}

/// # Panics
/// If the bit is past the end.
#[inline]
pub fn flip(bytes: &mut [u8], index: usize) {
    bytes[index / 8] ^= mask(index);
}

/// Pads a string with zeros until it holds that many bits, and says whether it grew.
#[inline]
pub fn grow(bytes: &mut Vec<u8>, bits: usize) -> bool {
    let is_short = bytes.len() < bits.div_ceil(8);
    if is_short {
        bytes.resize(bits.div_ceil(8), 0);
    }
    is_short
}

/// How many bits are set in a range, which must lie within the string.
pub fn count(bytes: &[u8], bits: Range<usize>) -> usize {
    let (head, whole, tail) = split_at_words(bits);
    let words = bytes[whole.start / 8..whole.end / 8].as_chunks().0;
    count_in_words(words) + head.chain(tail).filter(|&index| get(bytes, index)).count()
}

/// Reads several stretches side by side: the processor fetches only so far ahead in each.
fn count_in_words(words: &[[u8; 8]]) -> usize {
    const STRETCHES: usize = 8;
    let length = words.len() / STRETCHES;
    let ones = |word: &[u8; 8]| u64::from_ne_bytes(*word).count_ones() as usize;
    vectorized(
        #[inline(always)]
        || {
            let stretches: [_; STRETCHES] =
                std::array::from_fn(|nth| &words[nth * length..][..length]);
            let mut count = words[STRETCHES * length..].iter().map(ones).sum();
            for index in 0..length {
                for stretch in stretches {
                    count += ones(&stretch[index]);
                }
            }
            count
        },
    )
}

/// The first bit with the wanted value in a range, which must lie within the string.
pub fn position(bytes: &[u8], bits: Range<usize>, wanted: bool) -> Option<usize> {
    const BLOCK_BYTES: usize = 128;
    let find = |mut bits: Range<usize>| bits.find(|&index| get(bytes, index) == wanted);
    let unwanted = if wanted { 0 } else { u8::MAX };
    let (head, whole, tail) = split_at_words(bits);
    let in_whole = || {
        let bytes = &bytes[whole.start / 8..whole.end / 8];
        // A block is tested with no early exit, which lets the compiler use vectors.
        let skipped = vectorized(
            #[inline(always)]
            || {
                let blocks = bytes.as_chunks::<BLOCK_BYTES>().0.iter();
                let is_barren = |block: &&[u8; _]| {
                    block.iter().fold(0, |any, byte| any | (byte ^ unwanted)) == 0
                };
                blocks.take_while(is_barren).count() * BLOCK_BYTES
            },
        );
        let byte = skipped + bytes[skipped..].iter().position(|&byte| byte != unwanted)?;
        find(whole.start + 8 * byte..whole.end)
    };
    find(head).or_else(in_whole).or_else(|| find(tail))
}

#[inline]
fn mask(index: usize) -> u8 {
    0x80 >> (index % 8)
}

/// Splits a range of bits so that the middle part is whole words that begin on a byte.
fn split_at_words(bits: Range<usize>) -> (Range<usize>, Range<usize>, Range<usize>) {
    let start = bits.start.next_multiple_of(8).min(bits.end);
    let end = bits.end - (bits.end - start) % u64::BITS as usize;
    (bits.start..start, start..end, end..bits.end)
}
