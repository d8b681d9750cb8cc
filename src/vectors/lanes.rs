//! What the sums over two vectors are made of.

use std::ops::{Add, Mul, Sub};

/// Enough separate sums to hide the latency of adding, even with 512-bit vectors.
pub const LANES: usize = 32;

#[inline(always)]
pub fn term<const SQUARES: bool, T: Copy + Sub<Output = T> + Mul<Output = T>>(a: T, b: T) -> T {
    if SQUARES { (a - b) * (a - b) } else { a * b }
}

/// Out of line, or the compiler shapes the loop before it after this tree, with narrow vectors.
#[inline(never)]
pub fn total<const COUNT: usize, T: Copy + Add<Output = T>>(mut sums: [T; COUNT]) -> T {
    const { assert!(COUNT == 16 || COUNT == 32) };
    for half in [16, 8, 4, 2, 1] {
        for lane in 0..half.min(COUNT - half) {
            sums[lane] = sums[lane] + sums[lane + half];
        }
    }
    sums[0]
}
