//! A chunk in a file: pairs of words, or Gorilla's bits. Zeros fill either up to its capacity.

use super::{DAMAGED, time};
use crate::modules::timeseries::samples::{Bits, Chunk, Encoding, Gorilla, Sample, Samples};
use crate::rdb::module::{FieldInput, FieldOutput};
use crate::rdb::{Result, require};

/// Far more than any CHUNK_SIZE, and few enough that their bits can be counted in a `u32`.
const MOST_BYTES: usize = 16 << 20;

pub fn encode(chunk: &Chunk, fields: &mut FieldOutput) {
    let (first, len) = (chunk.first(), chunk.len() as u64);
    let mut bytes = match chunk.encoding() {
        Encoding::Uncompressed => {
            fields.unsigned(first.time as u64);
            fields.unsigned(len);
            fields.unsigned(chunk.capacity());
            let words = chunk.iter().flat_map(|it| [it.time as u64, it.value.to_bits()]);
            words.flat_map(u64::to_le_bytes).collect()
        }
        Encoding::Compressed => {
            let (mut gorilla, mut bits) = (Gorilla::after(first), Bits::default());
            for sample in chunk.iter().skip(1) {
                bits.push(gorilla.encode_time(sample.time));
                bits.push(gorilla.encode_value(sample.value));
            }
            let Gorilla { last, interval, leading, trailing } = gorilla;
            let head = [chunk.capacity().into(), len, bits.len() as u64];
            let start = [first.value.to_bits(), first.time as u64];
            let end = [last.time as u64, interval as u64, last.value.to_bits()];
            let window = [leading.into(), trailing.into()];
            [&head[..], &start, &end, &window]
                .concat()
                .into_iter()
                .for_each(|it| fields.unsigned(it));
            bits.to_bytes()
        }
    };
    bytes.resize(chunk.capacity() as usize, 0);
    fields.string(&bytes);
}

/// Appends the chunk to the samples before it.
pub fn decode(fields: &mut dyn FieldInput, samples: &mut Samples) -> Result {
    let mut last = samples.last().map_or(-1, |last| last.time);
    let mut push = |chunk: &mut Chunk, sample: Sample| {
        require(std::mem::replace(&mut last, sample.time) < sample.time, DAMAGED)
            .map(|()| chunk.push(sample))
    };
    let mut chunk = match samples.encoding() {
        Encoding::Uncompressed => {
            let (_first, len, _size) = (fields.unsigned()?, fields.unsigned()?, fields.unsigned()?);
            let (bytes, mut chunk) = contents(fields, Encoding::Uncompressed)?;
            let pairs = bytes.as_chunks::<8>().0.as_chunks::<2>().0;
            require(len <= pairs.len() as u64, DAMAGED)?;
            for &[time, value] in &pairs[..len as usize] {
                let (time, value) = (i64::from_le_bytes(time), f64::from_le_bytes(value));
                push(&mut chunk, Sample { time, value })?;
            }
            chunk
        }
        Encoding::Compressed => {
            let (_size, len, used) = (fields.unsigned()?, fields.unsigned()?, fields.unsigned()?);
            let value = f64::from_bits(fields.unsigned()?);
            let mut gorilla = Gorilla::after(Sample { time: time(fields)?, value });
            // The encoder's state at the end, which decoding gives too.
            (0..5).try_for_each(|_| fields.unsigned().map(drop))?;
            let (bytes, mut chunk) = contents(fields, Encoding::Compressed)?;
            let bits = Bits::from_bytes(&bytes);
            let mut reader = bits.reader();
            for index in 0..len {
                if index > 0 {
                    gorilla.decode_time(&mut reader);
                    gorilla.decode_value(&mut reader);
                }
                require(reader.position as u64 <= used.min(bits.len() as u64), DAMAGED)?;
                push(&mut chunk, gorilla.last)?;
            }
            chunk
        }
    };
    chunk.stretch();
    require(chunk.capacity() as usize <= MOST_BYTES, DAMAGED)?;
    if chunk.len() > 0 || samples.len() == 0 {
        samples.push_chunk(chunk);
    }
    Ok(())
}

/// A chunk's bytes, and an empty one of that capacity.
fn contents(fields: &mut dyn FieldInput, encoding: Encoding) -> Result<(Vec<u8>, Chunk)> {
    let bytes = fields.string()?;
    require((1..=MOST_BYTES).contains(&bytes.len()), DAMAGED)?;
    let chunk = Chunk::new(encoding, bytes.len().next_multiple_of(8) as u32);
    Ok((bytes, chunk))
}
