//! The dense encoding: six bits a register, so that three bytes hold four, the lowest bits first.
//!
//! ```text
//! | 11000000 | 22221111 | 33333322 |
//! ```

use std::sync::atomic::{AtomicBool, Ordering};

use super::{REGISTERS, Registers};
use crate::sys::cpu::{merge_dense_registers, vectorized};

pub const BYTES: usize = REGISTERS / 4 * 3;

static ALLOWS_VECTORS: AtomicBool = AtomicBool::new(true);

/// Chooses whether merging uses the CPU's vector instructions, so that tests can compare the two.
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
    if ALLOWS_VECTORS.load(Ordering::Relaxed) {
        let merged = merge_dense_registers(groups, ranks);
        (groups, ranks) = (&groups[merged / 4 * 3..], &mut ranks[merged..]);
    }
    for (ranks, group) in ranks.as_chunks_mut::<4>().0.iter_mut().zip(groups.as_chunks().0) {
        for (rank, other) in ranks.iter_mut().zip(spread(*group)) {
            *rank = other.max(*rank);
        }
    }
}

#[inline(always)]
fn spread([low, middle, high]: [u8; 3]) -> [u8; 4] {
    [low & 0x3f, (low >> 6 | middle << 2) & 0x3f, (middle >> 4 | high << 4) & 0x3f, high >> 2]
}

#[inline(always)]
fn gather([first, second, third, fourth]: [u8; 4]) -> [u8; 3] {
    [first | second << 6, second >> 2 | third << 4, third >> 4 | fourth << 2]
}
