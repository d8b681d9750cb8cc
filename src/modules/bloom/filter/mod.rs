//! Scalable bloom filters, bit for bit as RedisBloom has them.
//!
//! A filter is a list of [layers](Layer), each a plain bloom filter. New items go into the last.
//! When that is full, the next is larger by the filter's expansion and has half the error rate, so
//! that the rates add up to no more than the one asked for. See Almeida and others, "Scalable Bloom
//! Filters" (2007).

mod chunks;
mod layer;
#[cfg(test)]
mod tests;

use crate::collections::Compactor;
use std::ops::RangeInclusive;

pub use chunks::{BadChunk, Outline};
use layer::Fingerprint;
pub use layer::{Layer, LayerSpec};

/// The limit on a filter's bits. It admits the largest capacity at the default error rate.
const MOST_BYTES: usize = 2 << 30;
/// A double can be halved this often before it is zero, and each halving adds a layer and a hash.
/// No real filter has more of either, so a header cannot make a lookup take unbounded time.
const MOST_HALVINGS: usize = 1075;

/// What a new filter is made from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Parameters {
    pub error_rate: f64,
    pub capacity: u64,
    /// Zero implies `is_fixed`.
    pub expansion: u32,
    /// Whether the filter refuses items when it is full, and does not grow.
    pub is_fixed: bool,
}

impl Parameters {
    pub const CAPACITIES: RangeInclusive<i64> = 1..=1 << 30;
    pub const EXPANSIONS: RangeInclusive<i64> = 0..=1 << 15;

    /// The error rate to use when this one is asked for, or `None` if it is no probability.
    pub fn usable_rate(rate: f64) -> Option<f64> {
        (0.0 < rate && rate < 1.0).then(|| rate.min(0.25))
    }
}

/// Why a filter or a layer could not be made, or an item not added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The filter does not scale.
    Full,
    /// It would pass [`MOST_BYTES`], or the allocator refused.
    TooLarge,
    /// Halving the error rate left nothing.
    RateTooLow,
}

bitflags::bitflags! {
    /// These are part of the stored form.
    #[derive(Clone, Copy)]
    struct Options: u32 {
        const UNROUNDED_SIZES = 1;
        const SIZED_IN_BITS = 2;
        const HASHES_OF_64_BITS = 4;
        const FIXED = 8;
    }
}

#[cfg_attr(test, derive(Clone))]
pub struct Bloom {
    /// Never empty.
    layers: Vec<Layer>,
    /// The sum of the layers' bytes.
    bytes: usize,
    options: Options,
    expansion: u32,
}

impl Bloom {
    pub fn new(parameters: Parameters) -> Result<Self, Refusal> {
        let Parameters { error_rate, capacity, expansion, is_fixed } = parameters;
        let is_fixed = is_fixed || expansion == 0;
        let mut options = Options::UNROUNDED_SIZES | Options::HASHES_OF_64_BITS;
        options.set(Options::FIXED, is_fixed);
        let mut filter = Self { layers: Vec::new(), bytes: 0, options, expansion };
        let first_rate = if is_fixed { error_rate } else { error_rate / 2.0 };
        filter.push_layer(LayerSpec::fitting(capacity, first_rate)?, 0)?;
        Ok(filter)
    }

    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// How many items were new when they were added.
    pub fn items(&self) -> u64 {
        self.layers.iter().map(|layer| layer.items).fold(0, u64::saturating_add)
    }

    pub fn capacity(&self) -> u64 {
        self.layers.iter().map(|layer| layer.shape.capacity).fold(0, u64::saturating_add)
    }

    /// `None` if the filter does not scale.
    pub fn expansion(&self) -> Option<u32> {
        (!self.options.contains(Options::FIXED)).then_some(self.expansion)
    }

    /// The memory that RedisBloom takes for this filter, which is what BF.INFO reports.
    pub fn nominal_bytes(&self) -> usize {
        32 + 64 * self.layers.len() + self.bytes
    }

    pub fn heap_bytes(&self) -> usize {
        self.layers.capacity() * size_of::<Layer>() + self.bytes
    }

    /// Layers are few, and the allocator gives a large one pages of its own, so this takes one step.
    pub fn defragment(&mut self, compactor: &mut Compactor) {
        compactor.vec(&mut self.layers);
        self.layers.iter_mut().for_each(|layer| compactor.slice(&mut layer.bits));
    }

    /// 64, or 32 in a filter from a very old RedisBloom.
    pub fn hash_width(&self) -> u32 {
        if self.options.contains(Options::HASHES_OF_64_BITS) { 64 } else { 32 }
    }

    pub fn contains(&self, item: &[u8]) -> bool {
        self.holds(self.fingerprint(item))
    }

    /// Says whether the item is new.
    pub fn add(&mut self, item: &[u8]) -> Result<bool, Refusal> {
        let fingerprint = self.fingerprint(item);
        if self.holds(fingerprint) {
            return Ok(false);
        }
        let Layer { items, shape, .. } = *self.last_layer();
        if items >= shape.capacity {
            let expansion = self.expansion().ok_or(Refusal::Full)?;
            let capacity = shape.capacity.saturating_mul(expansion.into());
            self.push_layer(LayerSpec::fitting(capacity, shape.error_rate / 2.0)?, 0)?;
        }
        self.last_layer().insert(fingerprint);
        Ok(true)
    }

    /// The newest layer is the largest, and so the likeliest.
    fn holds(&self, fingerprint: Fingerprint) -> bool {
        self.layers.iter().rev().any(|layer| layer.holds(fingerprint))
    }

    fn fingerprint(&self, item: &[u8]) -> Fingerprint {
        if self.options.contains(Options::HASHES_OF_64_BITS) {
            Fingerprint::of_64_bits(item)
        } else {
            Fingerprint::of_32_bits(item)
        }
    }

    fn last_layer(&mut self) -> &mut Layer {
        self.layers.last_mut().expect("a filter has a layer")
    }

    fn push_layer(&mut self, shape: LayerSpec, items: u64) -> Result<(), Refusal> {
        if shape.bytes > MOST_BYTES - self.bytes || self.layers.len() == MOST_HALVINGS {
            return Err(Refusal::TooLarge);
        }
        self.layers.reserve_exact(1);
        self.layers.push(Layer::zeroed(shape, items).ok_or(Refusal::TooLarge)?);
        self.bytes += shape.bytes;
        Ok(())
    }
}
