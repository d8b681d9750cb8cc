//! A filter in pieces: a header, and then the slots of all layers as if they were one string.

use bytes::{Buf, BufMut};

use super::{Cuckoo, MOST_BYTES, MOST_LAYERS, Parameters};

const LONGEST_CHUNK: usize = 16 << 20;

/// All of a filter but its slots.
#[derive(Clone, Copy)]
pub struct Header {
    pub items: u64,
    /// Of the first layer.
    pub buckets: u64,
    pub deletions: u64,
    pub layers: u64,
    pub parameters: Parameters,
}

impl Header {
    const BYTES: usize = 38;

    pub fn from_bytes(mut bytes: &[u8]) -> Option<Self> {
        (bytes.len() == Self::BYTES).then(|| {
            let [items, buckets, deletions, layers] = [(); 4].map(|()| bytes.get_u64_le());
            let [bucket_size, most_iterations, expansion] = [(); 3].map(|()| bytes.get_u16_le());
            let parameters = Parameters { bucket_size, most_iterations, expansion };
            Self { items, buckets, deletions, layers, parameters }
        })
    }

    pub fn to_bytes(self) -> Vec<u8> {
        let Parameters { bucket_size, most_iterations, expansion } = self.parameters;
        let mut bytes = Vec::with_capacity(Self::BYTES);
        [self.items, self.buckets, self.deletions, self.layers]
            .into_iter()
            .for_each(|it| bytes.put_u64_le(it));
        [bucket_size, most_iterations, expansion].into_iter().for_each(|it| bytes.put_u16_le(it));
        bytes
    }

    /// The buckets of each layer, or `None` if no filter is like this.
    pub(super) fn layer_buckets(self) -> Option<Vec<u64>> {
        let Parameters { bucket_size, most_iterations, expansion } = self.parameters;
        let is_sound = Parameters::BUCKET_SIZES.contains(&bucket_size.into())
            && most_iterations > 0
            && (expansion.is_power_of_two() || (expansion, self.layers) == (0, 1))
            && self.buckets.is_power_of_two()
            && (1..=MOST_LAYERS as u64).contains(&self.layers);
        let next = |buckets: &u64| Some(buckets.saturating_mul(expansion.into()));
        let layers = std::iter::successors(is_sound.then_some(self.buckets), next);
        let layers = Vec::from_iter(layers.take(self.layers as usize));
        let buckets = layers.iter().copied().reduce(u64::saturating_add)?;
        (buckets.saturating_mul(bucket_size.into()) <= MOST_BYTES).then_some(layers)
    }
}

impl Cuckoo {
    /// The slots from an offset on, as far as their layer goes. `None` past the last.
    pub fn chunk(&self, offset: usize) -> Option<&[u8]> {
        let (layer, start) = self.locate(offset)?;
        self.layers[layer].slots[start..].chunks(LONGEST_CHUNK).next()
    }

    /// `None` unless it lies within one layer.
    pub fn load_chunk(&mut self, offset: usize, chunk: &[u8]) -> Option<()> {
        let (layer, start) = self.locate(offset)?;
        self.layers[layer].slots[start..].get_mut(..chunk.len())?.copy_from_slice(chunk);
        Some(())
    }

    fn locate(&self, mut offset: usize) -> Option<(usize, usize)> {
        for (index, layer) in self.layers.iter().enumerate() {
            match offset.checked_sub(layer.slots.len()) {
                Some(beyond) => offset = beyond,
                None => return Some((index, offset)),
            }
        }
        None
    }
}
