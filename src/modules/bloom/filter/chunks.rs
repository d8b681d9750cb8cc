//! A filter in pieces, as BF.SCANDUMP gives it: a header, then the layers' bytes end to end.
//!
//! ```text
//! header   | items: 8 | layers: 4 | options: 4 | expansion: 4 | layer | layer | ...
//! layer    | bytes: 8 | bits: 8 | items: 8 | error rate: 8 | bits per item: 8 | hashes: 4 |
//!          | capacity: 8 | log2 of the bits in use: 1 |
//! ```
//!
//! Numbers are little-endian, and nothing is padded.

use bytes::{Buf, BufMut};

use super::{Bloom, Layer, LayerSpec, MOST_BYTES, MOST_HALVINGS, Options};

const FIXED_HEADER_BYTES: usize = 20;
const LAYER_HEADER_BYTES: usize = 53;
const LONGEST_CHUNK: usize = 16 << 20;

#[derive(Debug, PartialEq, Eq)]
pub enum BadChunk {
    Malformed,
    /// The header is sound, but there is no room for its filter.
    TooLarge,
    OutsideLayers,
    OverrunsLayer,
}

/// What the stored forms say of a filter as a whole.
#[derive(Clone, Copy)]
pub struct Outline {
    pub items: u64,
    pub options: u32,
    pub expansion: u32,
}

impl Outline {
    /// A filter that has no layers yet, if these shapes and numbers of items would make a sound one.
    fn filter_for(self, layers: impl ExactSizeIterator<Item = (LayerSpec, u64)>) -> Option<Bloom> {
        let count = layers.len();
        let items = layers
            .map(|(shape, items)| is_sound(shape).then_some(items))
            .try_fold(0, |sum: u64, items| Some(sum.saturating_add(items?)))?;
        let (options, expansion) = (Options::from_bits(self.options)?, self.expansion);
        let filter = Bloom { layers: Vec::new(), bytes: 0, options, expansion };
        ((1..=MOST_HALVINGS).contains(&count) && items == self.items).then_some(filter)
    }
}

impl Bloom {
    pub fn outline(&self) -> Outline {
        Outline { items: self.items(), options: self.options.bits(), expansion: self.expansion }
    }

    /// `None` if the parts do not fit together, or are too large.
    pub fn from_layers(outline: Outline, layers: Vec<Layer>) -> Option<Self> {
        let filter = outline.filter_for(layers.iter().map(|layer| (layer.shape, layer.items)))?;
        let bytes = layers.iter().map(|layer| layer.shape.bytes).sum();
        (bytes <= MOST_BYTES).then_some(Self { layers, bytes, ..filter })
    }

    pub fn header(&self) -> Vec<u8> {
        let mut header = Vec::new();
        header.put_u64_le(self.items());
        header.put_u32_le(self.layers.len() as u32);
        header.put_u32_le(self.options.bits());
        header.put_u32_le(self.expansion);
        for Layer { shape, items, .. } in &self.layers {
            header.put_u64_le(shape.bytes as u64);
            header.put_u64_le(shape.bits());
            header.put_u64_le(*items);
            header.put_f64_le(shape.error_rate);
            header.put_f64_le(shape.bits_per_item);
            header.put_u32_le(shape.hashes);
            header.put_u64_le(shape.capacity);
            header.put_u8(shape.used_bits_log2);
        }
        header
    }

    /// The filter that a header describes, with every bit clear.
    pub fn from_header(header: &[u8]) -> Result<Self, BadChunk> {
        let (mut filter, layers) = read_header(header).ok_or(BadChunk::Malformed)?;
        if layers.iter().map(|(shape, _)| shape.bytes).fold(0, usize::saturating_add) > MOST_BYTES {
            return Err(BadChunk::TooLarge);
        }
        for (shape, items) in layers {
            filter.push_layer(shape, items).map_err(|_| BadChunk::TooLarge)?;
        }
        Ok(filter)
    }

    /// The bytes from an offset on, as far as one layer and one chunk go. `None` past the end.
    pub fn chunk(&self, offset: usize) -> Option<&[u8]> {
        let (layer, start) = self.locate(offset)?;
        self.layers[layer].bits[start..].chunks(LONGEST_CHUNK).next()
    }

    pub fn load_chunk(&mut self, offset: usize, chunk: &[u8]) -> Result<(), BadChunk> {
        let (layer, start) = self.locate(offset).ok_or(BadChunk::OutsideLayers)?;
        let place = self.layers[layer].bits.get_mut(start..start + chunk.len());
        place.ok_or(BadChunk::OverrunsLayer)?.copy_from_slice(chunk);
        Ok(())
    }

    /// The index of the layer that holds an offset, and the offset within it.
    fn locate(&self, mut offset: usize) -> Option<(usize, usize)> {
        for (index, layer) in self.layers.iter().enumerate() {
            match offset.checked_sub(layer.bits.len()) {
                Some(rest) => offset = rest,
                None => return Some((index, offset)),
            }
        }
        None
    }
}

/// A filter that has no layers yet, and the shape and number of items of each.
fn read_header(header: &[u8]) -> Option<(Bloom, Vec<(LayerSpec, u64)>)> {
    let (mut fixed, rest) = header.split_at_checked(FIXED_HEADER_BYTES)?;
    let (items, count) = (fixed.get_u64_le(), fixed.get_u32_le() as usize);
    let outline = Outline { items, options: fixed.get_u32_le(), expansion: fixed.get_u32_le() };
    if rest.len() != count.checked_mul(LAYER_HEADER_BYTES)? {
        return None;
    }
    let layers: Vec<_> = rest.chunks(LAYER_HEADER_BYTES).map(read_layer).collect::<Option<_>>()?;
    Some((outline.filter_for(layers.iter().copied())?, layers))
}

fn read_layer(mut fields: &[u8]) -> Option<(LayerSpec, u64)> {
    let (bytes, bits, items) = (fields.get_u64_le(), fields.get_u64_le(), fields.get_u64_le());
    let shape = LayerSpec {
        bytes: bytes as usize,
        error_rate: fields.get_f64_le(),
        bits_per_item: fields.get_f64_le(),
        hashes: fields.get_u32_le(),
        capacity: fields.get_u64_le(),
        used_bits_log2: fields.get_u8(),
    };
    (bytes.checked_mul(8) == Some(bits)).then_some((shape, items))
}

fn is_sound(shape: LayerSpec) -> bool {
    1u64.checked_shl(shape.used_bits_log2.into()).is_some_and(|used| used <= shape.bits())
        && (0.0 < shape.error_rate && shape.error_rate < 1.0)
        && f64::from(shape.hashes) == LayerSpec::hashes_for(shape.bits_per_item)
        && shape.hashes as usize <= MOST_HALVINGS
}
