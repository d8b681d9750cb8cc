//! One plain bloom filter. Bit `p` is the bit of value `1 << p % 8` in byte `p / 8`.

use super::Refusal;
use crate::collections::try_zeroed;

// RedisBloom's roundings of ln 2 and of its square. The exact ones would change some sizes.
#[expect(clippy::approx_constant)]
const LN_2: f64 = 0.693147180559945;
const LN_2_SQUARED: f64 = 0.480453013918201;

/// Two hashes of an item, from which all its positions follow.
#[derive(Clone, Copy)]
pub struct Fingerprint {
    start: u64,
    stride: u64,
}

impl Fingerprint {
    pub fn of_64_bits(item: &[u8]) -> Self {
        let start = murmur2::murmur64a(item, 0xc6a4_a793_5bd1_e995);
        Self { start, stride: murmur2::murmur64a(item, start) }
    }

    pub fn of_32_bits(item: &[u8]) -> Self {
        let start = murmur2::murmur2(item, 0x9747_b28c);
        Self { start: start.into(), stride: murmur2::murmur2(item, start).into() }
    }
}

/// All that is fixed when a layer is made.
#[derive(Clone, Copy)]
pub struct LayerSpec {
    pub capacity: u64,
    pub error_rate: f64,
    pub bits_per_item: f64,
    pub hashes: u32,
    pub bytes: usize,
    /// Zero, or in very old data the logarithm of the number of bits that are in use.
    pub used_bits_log2: u8,
}

impl LayerSpec {
    pub(super) fn fitting(capacity: u64, error_rate: f64) -> Result<Self, Refusal> {
        if error_rate == 0.0 {
            return Err(Refusal::RateTooLow);
        }
        let bits_per_item = -error_rate.ln() / LN_2_SQUARED;
        let bits = ((capacity as f64 * bits_per_item) as usize).max(1);
        let (hashes, bytes) = (Self::hashes_for(bits_per_item) as u32, bits.div_ceil(64) * 8);
        Ok(Self { capacity, error_rate, bits_per_item, hashes, bytes, used_bits_log2: 0 })
    }

    pub(super) fn hashes_for(bits_per_item: f64) -> f64 {
        (LN_2 * bits_per_item).ceil()
    }

    pub fn bits(self) -> u64 {
        8 * self.bytes as u64
    }

    /// The byte and the mask of each of an item's bits.
    fn positions(
        self,
        Fingerprint { start, stride }: Fingerprint,
    ) -> impl Iterator<Item = (usize, u8)> {
        let modulus = if self.used_bits_log2 == 0 { self.bits() } else { 1 << self.used_bits_log2 };
        (0..self.hashes).map(move |round| {
            let position = start.wrapping_add(stride.wrapping_mul(round.into())) % modulus;
            ((position / 8) as usize, 1 << (position % 8))
        })
    }
}

#[derive(Clone)]
pub struct Layer {
    pub shape: LayerSpec,
    pub items: u64,
    pub(super) bits: Box<[u8]>,
}

impl Layer {
    pub fn new(shape: LayerSpec, items: u64, bits: Box<[u8]>) -> Self {
        assert_eq!(bits.len(), shape.bytes);
        Self { shape, items, bits }
    }

    pub fn bits(&self) -> &[u8] {
        &self.bits
    }

    /// `None` if there is not enough memory.
    pub(super) fn zeroed(shape: LayerSpec, items: u64) -> Option<Self> {
        Some(Self { shape, items, bits: try_zeroed(shape.bytes)? })
    }

    pub(super) fn holds(&self, fingerprint: Fingerprint) -> bool {
        self.shape.positions(fingerprint).all(|(byte, mask)| self.bits[byte] & mask != 0)
    }

    pub(super) fn insert(&mut self, fingerprint: Fingerprint) {
        self.shape.positions(fingerprint).for_each(|(byte, mask)| self.bits[byte] |= mask);
        self.items += 1;
    }
}
