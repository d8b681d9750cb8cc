//! LZF compression.
//!
//! ```text
//! | 000lllll | l + 1 bytes |              as they are
//! | lllddddd | dddddddd |                 l + 2 bytes from d + 1 back
//! | 111ddddd | llllllll | dddddddd |      l + 9 bytes from d + 1 back
//! ```
//!
//! Expanding is `lzf-rust`'s. The crates' compressors clear a table of 256 KB or more for every
//! string, which takes far longer than compressing a typical value, so this one sizes its table.

use super::error::{Result, require};

const LONGEST_LITERAL: usize = 32;
const SHORTEST_MATCH: usize = 3;
const LONGEST_MATCH: usize = 264;
const FARTHEST_MATCH: usize = 1 << 13;

/// Appends the `len` bytes that `compressed` stands for.
pub fn expand(compressed: &[u8], len: usize, out: &mut Vec<u8>) -> Result {
    const DAMAGED: &str = "a compressed string is damaged";
    require(len <= compressed.len() * (LONGEST_MATCH / 3), DAMAGED)?;
    let start = out.len();
    out.resize(start + len, 0);
    require(lzf_rust::decompress(compressed, &mut out[start..]).ok() == Some(len), DAMAGED)
}

/// Appends the compressed form, which may be the longer one.
pub fn compress(text: &[u8], out: &mut Vec<u8>) {
    match text.len() {
        0..512 => compress_with::<256>(text, out),
        512..8192 => compress_with::<2048>(text, out),
        _ => compress_with::<16384>(text, out),
    }
}

fn compress_with<const SLOTS: usize>(text: &[u8], out: &mut Vec<u8>) {
    // The low bits of where each three bytes were last seen. They are a guess that is checked.
    let mut last_seen = [0u16; SLOTS];
    let (mut done, mut at, mut misses) = (0, 0, 0);
    while let Some(&[a, b, c]) = text.get(at..at + SHORTEST_MATCH) {
        let hash = u32::from_le_bytes([a, b, c, 0]).wrapping_mul(0x9e37_79b1);
        let slot = &mut last_seen[(hash >> (u32::BITS - SLOTS.ilog2())) as usize];
        let distance = usize::from((at as u16).wrapping_sub(std::mem::replace(slot, at as u16)));
        if !(1..=FARTHEST_MATCH).contains(&distance)
            || !text[at - distance..].starts_with(&[a, b, c])
        {
            // The strides grow, to get quickly through what does not compress.
            misses += 1;
            at += 1 + misses / 32;
            continue;
        }
        let pairs = text[at..].iter().zip(&text[at - distance..]).take(LONGEST_MATCH);
        let len = pairs.take_while(|(new, old)| new == old).count();
        put_literals(&text[done..at], out);
        put_match(len, distance, out);
        at += len;
        (done, misses) = (at, 0);
    }
    put_literals(&text[done..], out);
}

fn put_literals(literals: &[u8], out: &mut Vec<u8>) {
    for run in literals.chunks(LONGEST_LITERAL) {
        out.push(run.len() as u8 - 1);
        out.extend_from_slice(run);
    }
}

fn put_match(len: usize, distance: usize, out: &mut Vec<u8>) {
    let [high, low] = (distance as u16 - 1).to_be_bytes();
    match len {
        ..9 => out.extend([(len as u8 - 2) << 5 | high, low]),
        _ => out.extend([7 << 5 | high, (len - 9) as u8, low]),
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(100))]

        #[test]
        fn what_is_compressed_expands_again(
            runs in vec((vec(any::<u8>(), 1..50), prop_oneof![1..3usize, 1..400usize]), 1..40),
        ) {
            let text: Vec<u8> = runs.iter().flat_map(|(run, times)| run.repeat(*times)).collect();
            let (mut compressed, mut expanded) = (Vec::new(), Vec::new());
            compress(&text, &mut compressed);
            expand(&compressed, text.len(), &mut expanded).unwrap();
            assert!(expanded == text);
        }
    }
}
