//! Registers unpacked to a byte each, and the count that they suggest.
//!
//! The estimator is the improved raw one of Otmar Ertl, "New cardinality estimation algorithms for
//! HyperLogLog sketches" (2017), whose names σ and τ these are.

use std::f64::consts::LN_2;
use std::ops::{Deref, DerefMut};

use super::{RANK_BITS, REGISTERS};
use crate::sys::cpu::vectorized;

/// A dense register has six bits.
const RANKS: usize = 1 << 6;

#[derive(Debug, PartialEq, Eq)]
#[repr(align(64))]
pub struct Registers([u8; REGISTERS]);

impl Default for Registers {
    fn default() -> Self {
        Self([0; REGISTERS])
    }
}

impl Deref for Registers {
    type Target = [u8; REGISTERS];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Registers {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl Registers {
    pub fn count(&self) -> i64 {
        let (histogram, all) = (self.histogram(), REGISTERS as f64);
        let (empty, saturated) = (histogram[0], histogram[RANK_BITS as usize + 1]);
        let between = histogram[1..=RANK_BITS as usize].iter();
        let sum = between.rfold(all * tau(1.0 - saturated / all), |sum, count| (sum + count) * 0.5);
        (0.5 / LN_2 * all * all / (sum + all * sigma(empty / all))).round() as i64
    }

    /// How many registers have each rank.
    fn histogram(&self) -> [f64; RANKS] {
        // Few ranks occur, so a pass of vector comparisons for each beats one of scattered increments.
        let (mut histogram, mut uncounted) = ([0.0; RANKS], REGISTERS as u16);
        for (rank, share) in (0..).zip(&mut histogram) {
            if uncounted == 0 {
                break;
            }
            let count = self.count_of(rank);
            (*share, uncounted) = (count.into(), uncounted - count);
        }
        histogram
    }

    /// Apart from its caller's loop, which would have the comparisons widened to its counter.
    #[inline(never)]
    fn count_of(&self, rank: u8) -> u16 {
        vectorized(
            #[inline(always)]
            || {
                // Counters of one byte, so that a vector has the most. Half the rows cannot fill one.
                let mut total = 0;
                for rows in self.as_chunks::<64>().0.chunks(REGISTERS / 64 / 2) {
                    let mut counts = [0u8; 64];
                    for row in rows {
                        for (count, &own) in counts.iter_mut().zip(row) {
                            *count += u8::from(own == rank);
                        }
                    }
                    total += counts.into_iter().map(u16::from).sum::<u16>();
                }
                total
            },
        )
    }
}

/// Corrects for the share `x` of registers that are empty: x + Σ x^(2^k) 2^(k-1).
fn sigma(x: f64) -> f64 {
    if x == 1.0 {
        return f64::INFINITY;
    }
    let (mut power, mut weight) = (x, 0.5);
    converge(x, || {
        (power, weight) = (power * power, weight * 2.0);
        power * weight
    })
}

/// Corrects for the share `1 - x` that are saturated: (1 - x - Σ (1 - x^(2^-k))² 2^-k) / 3.
fn tau(x: f64) -> f64 {
    if x == 0.0 || x == 1.0 {
        return 0.0;
    }
    let (mut root, mut weight) = (x, 1.0);
    let sum = converge(1.0 - x, || {
        (root, weight) = (root.sqrt(), weight * 0.5);
        -(1.0 - root).powi(2) * weight
    });
    sum / 3.0
}

/// Adds terms until one no longer changes the sum.
fn converge(mut sum: f64, mut next_term: impl FnMut() -> f64) -> f64 {
    loop {
        let next = sum + next_term();
        if next == sum {
            return sum;
        }
        sum = next;
    }
}
