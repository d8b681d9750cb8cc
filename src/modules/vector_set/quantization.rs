//! The three ways in which a set stores its vectors, byte for byte as Redis does.

use crate::vectors::{Component, Metric, Space};

/// Its number is the one in RDB files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quantization {
    None = 0,
    Int8 = 1,
    Binary = 2,
}

impl Quantization {
    pub const ALL: [Self; 3] = [Self::None, Self::Int8, Self::Binary];

    pub fn name(self) -> &'static str {
        match self {
            Self::None => "f32",
            Self::Int8 => "int8",
            Self::Binary => "bin",
        }
    }

    pub fn space(self, dimensions: usize) -> Space {
        let (component, metric) = match self {
            Self::None => (Component::Float32, Metric::Dot),
            Self::Int8 => (Component::Int8, Metric::ScaledDot),
            Self::Binary => (Component::Bit, Metric::Hamming),
        };
        Space { component, metric, dimensions }
    }

    /// A vector's direction as the index keeps it, and its length.
    pub fn encode(self, mut vector: Vec<f32>) -> (Vec<u8>, f32) {
        // In fours, which rounds as Redis does.
        let (fours, rest) = vector.as_chunks::<4>();
        let fours = fours.iter().map(|four| four.iter().map(|part| part * part).sum::<f32>());
        let length = fours.chain(rest.iter().map(|part| part * part)).sum::<f32>().sqrt();
        let length = if length == 0.0 { 1.0 } else { length };
        vector.iter_mut().for_each(|part| *part /= length);
        let bytes = match self {
            Self::None => vector.into_iter().flat_map(f32::to_le_bytes).collect(),
            Self::Int8 => {
                let range = vector.iter().fold(0f32, |range, part| range.max(part.abs()));
                let scale = 127.0 / range;
                let parts = vector.iter().map(|part| (part * scale).round() as i8 as u8);
                parts.chain(range.to_le_bytes()).collect()
            }
            Self::Binary => {
                let signs = |parts: &[f32]| {
                    parts.iter().rfold(0, |word, &part| word << 1 | u64::from(part > 0.0))
                };
                vector.chunks(64).map(signs).flat_map(u64::to_le_bytes).collect()
            }
        };
        (bytes, length)
    }

    /// About the vector that was encoded. Of a binary one only the signs are left.
    pub fn decode(self, stored: &[u8], dimensions: usize, length: f32) -> Vec<f32> {
        let (parts, range) = self.space(dimensions).split(stored);
        match self {
            Self::None => floats(parts).map(|part| part * length).collect(),
            Self::Int8 => {
                let range = range.unwrap_or_default();
                parts.iter().map(|&part| f32::from(part as i8) * range / 127.0 * length).collect()
            }
            Self::Binary => {
                let sign =
                    |bit: usize| if parts[bit / 8] >> (bit % 8) & 1 == 1 { 1.0 } else { -1.0 };
                (0..dimensions).map(sign).collect()
            }
        }
    }
}

pub fn floats(bytes: &[u8]) -> impl Iterator<Item = f32> {
    bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes)
}
