//! The dense encoding: six bits a register, so that three bytes hold four, the lowest bits first.
//!
//! ```text
//! | 11000000 | 22221111 | 33333322 |
//! ```

use std::sync::atomic::{AtomicBool, Ordering};

use super::{REGISTERS, Registers};
use crate::types::bitmap::vector::vectorized;

pub const BYTES: usize = REGISTERS / 4 * 3;

static ALLOWS_VECTORS: AtomicBool = AtomicBool::new(true);

/// Chooses whether merging uses the CPU's widest instructions, so that tests can compare the two.
pub fn allow_vectors(are_allowed: bool) {
    ALLOWS_VECTORS.store(are_allowed, Ordering::Relaxed);
}

/// Raises a register to a rank, and says whether it was lower.
#[inline]
pub fn raise(body: &mut [u8], index: usize, rank: u8) -> bool {
    let group = &mut body.as_chunks_mut().0[index / 4];
    let (word, shift) = (u32::from_le_bytes(spread(*group)), index % 4 * 8);
    let is_lower = ((word >> shift) as u8) < rank;
    if is_lower {
        *group = gather((word & !(0xff << shift) | u32::from(rank) << shift).to_le_bytes());
    }
    is_lower
}

pub fn pack(registers: &Registers, body: &mut [u8]) {
    vectorized(
        #[inline(always)]
        || {
            for (group, ranks) in body.as_chunks_mut().0.iter_mut().zip(registers.as_chunks().0) {
                *group = gather(*ranks);
            }
        },
    );
}

pub fn merge_into(body: &[u8], registers: &mut Registers) {
    let (mut groups, mut ranks) = (body, &mut registers[..]);
    #[cfg(target_arch = "x86_64")]
    if ALLOWS_VECTORS.load(Ordering::Relaxed) && is_x86_feature_detected!("avx2") {
        // SAFETY: the CPU has this feature.
        let merged = unsafe { merge_with_avx2(groups, ranks) };
        (groups, ranks) = (&groups[merged / 4 * 3..], &mut ranks[merged..]);
    }
    for (ranks, group) in ranks.as_chunks_mut::<4>().0.iter_mut().zip(groups.as_chunks().0) {
        for (rank, other) in ranks.iter_mut().zip(spread(*group)) {
            *rank = other.max(*rank);
        }
    }
}

/// Merges all but the last few registers, and returns how many. By hand, because the compiler makes
/// three times the shuffles of the plain loop.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn merge_with_avx2(body: &[u8], registers: &mut [u8]) -> usize {
    use std::arch::x86_64::*;

    let group_to_word = _mm_setr_epi8(0, 1, 2, -1, 3, 4, 5, -1, 6, 7, 8, -1, 9, 10, 11, -1);
    let keep = |words, mask| _mm256_and_si256(words, _mm256_set1_epi32(mask));
    let mut merged = 0;
    // Each half of a vector takes 12 bytes, and loads 16.
    for (window, ranks) in body.windows(28).step_by(24).zip(registers.as_chunks_mut::<32>().0) {
        // SAFETY: both halves lie within `window`, and `ranks` is as long as a vector.
        let (halves, old) = unsafe {
            let halves = _mm256_loadu2_m128i(window[12..].as_ptr().cast(), window.as_ptr().cast());
            (halves, _mm256_loadu_si256(ranks.as_ptr().cast()))
        };
        let words = _mm256_shuffle_epi8(halves, _mm256_broadcastsi128_si256(group_to_word));
        let pairs =
            _mm256_or_si256(keep(words, 0xfff), keep(_mm256_slli_epi32::<4>(words), 0x0fff_0000));
        let new = _mm256_or_si256(
            keep(pairs, 0x003f_003f),
            keep(_mm256_slli_epi32::<2>(pairs), 0x3f00_3f00),
        );
        // SAFETY: as above.
        unsafe { _mm256_storeu_si256(ranks.as_mut_ptr().cast(), _mm256_max_epu8(old, new)) };
        merged += ranks.len();
    }
    merged
}

#[inline(always)]
fn spread([low, middle, high]: [u8; 3]) -> [u8; 4] {
    [low & 0x3f, (low >> 6 | middle << 2) & 0x3f, (middle >> 4 | high << 4) & 0x3f, high >> 2]
}

#[inline(always)]
fn gather([first, second, third, fourth]: [u8; 4]) -> [u8; 3] {
    [first | second << 6, second >> 2 | third << 4, third >> 4 | fourth << 2]
}
