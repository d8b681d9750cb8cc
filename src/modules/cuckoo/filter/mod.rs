//! Cuckoo filters that grow, slot for slot as RedisBloom has them.
//!
//! A filter is a list of [layers](Layer), and gets another when an item fits into none. See Fan and
//! others, "Cuckoo Filter: Practically Better Than Bloom" (2014). Nothing is left to chance.

mod chunks;
mod layer;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

pub use chunks::Header;
pub use layer::Layer;
use layer::Trace;

use crate::collections::{Compactor, allocated_bytes};

/// The limit on a filter's slots. It admits the largest capacity, whatever the size of a bucket.
const MOST_BYTES: u64 = 2 << 30;
/// Redis counts them in 16 bits.
const MOST_LAYERS: usize = u16::MAX as usize;

#[derive(Clone, Copy, Debug, Default)]
pub struct Parameters {
    pub bucket_size: u16,
    pub most_iterations: u16,
    /// Zero if the filter does not grow.
    pub expansion: u16,
}

impl Parameters {
    pub const BUCKET_SIZES: RangeInclusive<i64> = 1..=255;
    pub const ITERATIONS: RangeInclusive<i64> = 1..=65535;
    pub const EXPANSIONS: RangeInclusive<i64> = 0..=1 << 15;
}

/// Why an item could not be added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The filter does not grow.
    Full,
    /// It would pass [`MOST_BYTES`] or its limit on layers, or the allocator refused.
    TooLarge,
}

pub struct Cuckoo {
    parameters: Parameters,
    items: u64,
    /// Since the last compaction.
    deletions: u64,
    /// There is at least one, and none is smaller than the one before.
    layers: Vec<Layer>,
    slots: usize,
}

impl Cuckoo {
    /// The buckets and the expansion are rounded up to powers of two. `None` if it is too large.
    pub fn new(capacity: u64, mut parameters: Parameters) -> Option<Self> {
        if parameters.expansion > 0 {
            parameters.expansion = parameters.expansion.next_power_of_two();
        }
        let buckets = (capacity / u64::from(parameters.bucket_size)).next_power_of_two();
        Self::zeroed(Header { items: 0, buckets, deletions: 0, layers: 1, parameters })
    }

    /// `None` if no filter has such a header, or there is not enough memory.
    pub fn zeroed(header: Header) -> Option<Self> {
        let bucket_size = header.parameters.bucket_size.into();
        let layers = header.layer_buckets()?.into_iter().map(|it| Layer::zeroed(it, bucket_size));
        Self::from_layers(header, layers.collect::<Option<_>>()?)
    }

    /// `None` if they do not go together.
    pub fn from_layers(header: Header, layers: Vec<Layer>) -> Option<Self> {
        let Header { items, deletions, parameters, .. } = header;
        let sizes = layers.iter().map(|layer| layer.slots.len() as u64);
        let expected =
            header.layer_buckets()?.into_iter().map(|it| it * u64::from(parameters.bucket_size));
        let slots = sizes.clone().sum::<u64>() as usize;
        sizes.eq(expected).then_some(Self { parameters, items, deletions, layers, slots })
    }

    pub fn header(&self) -> Header {
        let Self { items, deletions, parameters, .. } = *self;
        let (buckets, layers) = (self.layers[0].buckets(), self.layers.len() as u64);
        Header { items, buckets, deletions, layers, parameters }
    }

    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// What it would take in RedisBloom, which is what CF.INFO reports.
    pub fn nominal_bytes(&self) -> usize {
        40 + 16 * self.layers.len() + self.slots
    }

    /// The allocator's rounding is counted for the first layer alone, so that this takes no loop.
    pub fn heap_bytes(&self) -> usize {
        let first = self.layers[0].slots.len();
        allocated_bytes(self.layers.capacity() * size_of::<Layer>())
            + allocated_bytes(first)
            + (self.slots - first)
    }

    pub fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        compactor.slice(&mut self.layers.get_mut(cursor as usize)?.slots);
        Some(cursor + 1)
    }

    pub fn contains(&self, item: &[u8]) -> bool {
        let trace = Trace::of(item);
        self.layers.iter().any(|layer| layer.count(trace) > 0)
    }

    /// It may be more than the times that the item was added.
    pub fn count(&self, item: &[u8]) -> usize {
        let trace = Trace::of(item);
        self.layers.iter().map(|layer| layer.count(trace)).sum()
    }

    /// It grows to no more than `most_layers`. If it fails, nothing has changed.
    pub fn add(&mut self, item: &[u8], most_layers: usize) -> Result<(), Refusal> {
        let (trace, last) = (Trace::of(item), self.layers.len() - 1);
        if !self.layers.iter_mut().rev().any(|layer| layer.insert(trace))
            && !self.layers[last].insert_by_force(trace, self.parameters.most_iterations.into())
        {
            self.grow(most_layers.min(MOST_LAYERS))?.insert(trace);
        }
        self.items = self.items.saturating_add(1);
        Ok(())
    }

    fn grow(&mut self, most_layers: usize) -> Result<&mut Layer, Refusal> {
        let Parameters { bucket_size, expansion, .. } = self.parameters;
        let buckets = self.layers[self.layers.len() - 1].buckets() * u64::from(expansion);
        let slots = self.slots as u64 + buckets * u64::from(bucket_size);
        if buckets == 0 {
            return Err(Refusal::Full);
        } else if slots > MOST_BYTES || self.layers.len() >= most_layers {
            return Err(Refusal::TooLarge);
        }
        let layer = Layer::zeroed(buckets, bucket_size.into()).ok_or(Refusal::TooLarge)?;
        self.slots = slots as usize;
        Ok(self.layers.push_mut(layer))
    }

    /// Removes an item once, and says whether it seemed to be there.
    pub fn remove(&mut self, item: &[u8]) -> bool {
        let trace = Trace::of(item);
        let is_found = self.layers.iter_mut().rev().any(|layer| layer.remove(trace));
        if is_found {
            self.items = self.items.saturating_sub(1);
            self.deletions = self.deletions.saturating_add(1);
            if self.layers.len() > 1 && self.deletions > self.items / 10 {
                self.compact(false);
            }
        }
        is_found
    }

    /// Moves items to free slots of older layers, and drops the last layers if that empties them.
    /// Unless it `is_thorough`, it stops at the first that stays.
    pub fn compact(&mut self, is_thorough: bool) {
        for index in (1..self.layers.len()).rev() {
            let (older, rest) = self.layers.split_at_mut(index);
            let is_empty = rest[0].offer_all(|trace| older.iter_mut().any(|it| it.insert(trace)));
            if let Some(layer) = (is_empty && rest.len() == 1).then(|| self.layers.remove(index)) {
                self.slots -= layer.slots.len();
            } else if !is_thorough {
                break;
            }
        }
        self.deletions = 0;
    }
}
