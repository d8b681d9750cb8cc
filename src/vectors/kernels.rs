//! Sums over the components of two vectors, in a shape that the compiler turns into vector
//! instructions. The order of the additions is fixed, so every processor gives the same result.

use std::ops::Add;

use super::lanes::{LANES, term, total};
use super::split;

/// How a vector's components are stored, all of them little-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Component {
    Float32,
    /// The same, in [two planes](super::split).
    SplitFloat32,
    Float64,
    Float16,
    BFloat16,
    Int8,
    Uint8,
    /// Only its sign, in words of 64.
    Bit,
}

impl Component {
    /// The size of so many.
    pub fn bytes(self, count: usize) -> usize {
        match self {
            Self::Float64 => 8 * count,
            Self::Float32 | Self::SplitFloat32 => 4 * count,
            Self::Float16 | Self::BFloat16 => 2 * count,
            Self::Int8 | Self::Uint8 => count,
            Self::Bit => count.div_ceil(64) * 8,
        }
    }
}

/// The sum of the products, or with `SQUARES` of the squared differences. For bits it is the number
/// that differ. Bytes must be at most 2^16, or their sum could overflow.
#[inline(always)]
pub fn sum<const SQUARES: bool>(component: Component, a: &[u8], b: &[u8]) -> f64 {
    let bytes = || a.iter().zip(b);
    match component {
        Component::Float32 => in_lanes(a, b, f32::from_le_bytes, term::<SQUARES, _>).into(),
        Component::SplitFloat32 => split::sum::<SQUARES>(a, b).into(),
        Component::Float64 => in_lanes(a, b, f64::from_le_bytes, term::<SQUARES, _>),
        Component::Float16 => in_lanes(a, b, float16, term::<SQUARES, _>).into(),
        Component::BFloat16 => in_lanes(a, b, bfloat16, term::<SQUARES, _>).into(),
        Component::Int8 => {
            let terms =
                bytes().map(|(&a, &b)| term::<SQUARES, i32>((a as i8).into(), (b as i8).into()));
            let sum = terms.fold(0, i32::wrapping_add);
            if SQUARES { (sum as u32).into() } else { sum.into() }
        }
        Component::Uint8 => {
            let terms = bytes().map(|(&a, &b)| term::<SQUARES, i32>(a.into(), b.into()));
            (terms.fold(0, i32::wrapping_add) as u32).into()
        }
        Component::Bit => {
            let words = a.as_chunks().0.iter().zip(b.as_chunks().0);
            let differing = |(&a, &b)| (u64::from_le_bytes(a) ^ u64::from_le_bytes(b)).count_ones();
            words.map(differing).sum::<u32>().into()
        }
    }
}

#[inline(always)]
fn in_lanes<const SIZE: usize, T: Copy + Default + Add<Output = T>>(
    a: &[u8],
    b: &[u8],
    read: impl Fn([u8; SIZE]) -> T,
    term: impl Fn(T, T) -> T,
) -> T {
    let (a, a_rest) = a.as_chunks::<SIZE>().0.as_chunks::<LANES>();
    let (b, b_rest) = b.as_chunks::<SIZE>().0.as_chunks::<LANES>();
    let mut sums = [T::default(); LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] = sums[lane] + term(read(a[lane]), read(b[lane]));
        }
    }
    let rest = a_rest.iter().zip(b_rest);
    rest.fold(total(sums), |sum, (&a, &b)| sum + term(read(a), read(b)))
}

/// Without a branch, and so right only for finite numbers.
#[inline(always)]
fn float16(bytes: [u8; 2]) -> f32 {
    const EXPONENT_BIAS: f32 = (1u128 << (127 - 15)) as f32;
    let bits = u32::from(u16::from_le_bytes(bytes));
    f32::from_bits((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * EXPONENT_BIAS
}

#[inline(always)]
fn bfloat16(bytes: [u8; 2]) -> f32 {
    f32::from_bits(u32::from(u16::from_le_bytes(bytes)) << 16)
}
