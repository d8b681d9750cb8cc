//! What an index's vectors look like, and how far apart two are.

use super::kernels::{Component, sum};
use super::split;
use crate::sys::cpu::vectorized;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// The square of the Euclidean distance.
    Squared,
    /// One less the dot product.
    Dot,
    /// The same, of vectors that have length one or none. That is their cosine distance.
    UnitDot,
    /// The cosine distance of vectors that each end with a float: the magnitude that a component of
    /// 127 would have if the vector had length one.
    ScaledDot,
    /// Twice the share of [bits](Component::Bit) that differ, so from 0 to 2 like a cosine distance.
    Hamming,
}

#[derive(Clone, Copy, Debug)]
pub struct Space {
    pub component: Component,
    pub metric: Metric,
    pub dimensions: usize,
}

impl Space {
    pub const MOST_DIMENSIONS: usize = 1 << 16;

    pub fn vector_bytes(self) -> usize {
        let scale = if self.metric == Metric::ScaledDot { size_of::<f32>() } else { 0 };
        self.component.bytes(self.dimensions) + scale
    }

    /// It is never NaN.
    #[inline]
    pub fn distance(&self, a: &[u8], b: &[u8]) -> f32 {
        self.precise_distance(a, b) as f32
    }

    /// Whether [`Self::estimate`] reads only the first half of a vector. Otherwise it is exact.
    pub fn has_estimates(&self) -> bool {
        self.component == Component::SplitFloat32
    }

    /// A distance that is good enough to steer a walk by.
    #[inline]
    pub fn estimate(&self, a: &[u8], b: &[u8]) -> f32 {
        let rough = || {
            vectorized(
                #[inline(always)]
                || match self.metric {
                    Metric::UnitDot => split::rough_cosine(a, b).map(|cosine| 1.0 - cosine),
                    Metric::Squared => split::rough_sums(a, b).map(|(_, squares)| squares),
                    _ => split::rough_sums(a, b).map(|(products, _)| 1.0 - products),
                },
            )
        };
        self.has_estimates().then(rough).flatten().unwrap_or_else(|| self.distance(a, b))
    }

    /// As [`Self::distance`], with the digits that doubles have.
    pub fn precise_distance(&self, a: &[u8], b: &[u8]) -> f64 {
        vectorized(
            #[inline(always)]
            || self.distance_inline(a, b),
        )
    }

    #[inline(always)]
    fn distance_inline(&self, a: &[u8], b: &[u8]) -> f64 {
        let distance = match self.metric {
            Metric::Squared => sum::<true>(self.component, a, b),
            Metric::Dot | Metric::UnitDot => 1.0 - sum::<false>(self.component, a, b),
            Metric::ScaledDot => {
                let ((a, a_range), (b, b_range)) = (split_range(a), split_range(b));
                let scale = (a_range / 127.0) * (b_range / 127.0);
                (1.0 - (sum::<false>(self.component, a, b) as f32 * scale).clamp(-1.0, 1.0)).into()
            }
            Metric::Hamming => sum::<false>(Component::Bit, a, b) * 2.0 / self.dimensions as f64,
        };
        if distance.is_nan() { f64::INFINITY } else { distance }
    }

    /// A vector's components, and the float that ends it under [`Metric::ScaledDot`].
    pub fn split<'v>(&self, vector: &'v [u8]) -> (&'v [u8], Option<f32>) {
        let (components, range) = vector.split_at(self.component.bytes(self.dimensions));
        (components, range.try_into().ok().map(f32::from_le_bytes))
    }
}

#[inline(always)]
fn split_range(vector: &[u8]) -> (&[u8], f32) {
    let (components, range) = vector.split_last_chunk().expect("it ends with its range");
    (components, f32::from_le_bytes(*range))
}
