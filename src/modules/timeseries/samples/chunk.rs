//! A run of samples, compressed.
//!
//! [Gorilla](super::gorilla) needs six bytes to get from 20.1 to 20.2, and most measurements are
//! such decimals. So in memory a time is as in Gorilla, but a value is one of:
//!
//! ```text
//! 0                        the same as the last
//! 1 0 step                 so many units of the last decimal place more
//! 1 1 0 places:3 step      the same, with more places from here on
//! 1 1 1 Gorilla's code     anything else
//! ```
//!
//! A chunk still ends where Redis's would, at its size in Redis's encoding. Retention drops whole
//! chunks, so their ends must survive a file for a replica to drop the same samples.

use super::bits::{Bits, Code, Reader, Widths};
use super::gorilla::Gorilla;
use super::{Encoding, Sample};
use crate::collections::Compactor;

const STEP_WIDTHS: Widths = [3, 6, 9, 13, 18, 24, 32];
const POWERS_OF_TEN: [f64; 8] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];
const PLACES_BITS: u32 = 3;

#[derive(Clone)]
pub struct Chunk {
    first: Sample,
    /// Of the samples after the first.
    bits: Bits,
    tail: Tail,
    /// In bytes of the encoding in a file.
    capacity: u32,
    encoding: Encoding,
}

#[derive(Clone, Copy)]
struct Tail {
    gorilla: Gorilla,
    places: u8,
    len: u32,
    /// What the samples take in a file.
    stored_bits: u32,
}

/// A chunk's end at one time, to [go back to](Chunk::rewind).
#[derive(Clone, Copy)]
pub struct Mark(Tail, usize);

impl Chunk {
    pub fn new(encoding: Encoding, capacity: u32) -> Self {
        let first = Sample::default();
        let tail = Tail { gorilla: Gorilla::after(first), places: 0, len: 0, stored_bits: 0 };
        Self { first, bits: Bits::default(), tail, capacity, encoding }
    }

    /// Its capacity is more than the one given if the samples need that.
    pub fn holding(encoding: Encoding, capacity: u32, samples: &[Sample]) -> Self {
        let mut chunk = Self::new(encoding, capacity);
        samples.iter().for_each(|&sample| chunk.push(sample));
        chunk.stretch();
        chunk
    }

    pub fn len(&self) -> usize {
        self.tail.len as usize
    }

    /// It means nothing if the chunk is empty, and neither does [`Self::last`].
    pub fn first(&self) -> Sample {
        self.first
    }

    pub fn last(&self) -> Sample {
        self.tail.gorilla.last
    }

    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    pub fn capacity(&self) -> u32 {
        self.capacity
    }

    /// In whole words, as Redis reads them.
    pub fn stored_bytes(&self) -> u32 {
        self.tail.stored_bits.div_ceil(64) * 8
    }

    pub fn heap_bytes(&self) -> usize {
        self.bits.heap_bytes()
    }

    /// Makes the capacity enough for the samples. Redis refuses a chunk of no bytes.
    pub fn stretch(&mut self) {
        self.capacity = self.capacity.max(self.stored_bytes()).max(8);
    }

    /// Adds a sample that is later than the last, even beyond the capacity.
    #[inline]
    pub fn push(&mut self, Sample { time, value }: Sample) {
        // Processors disagree on the bits of a NaN that they compute.
        let value = if value.is_nan() { f64::NAN } else { value };
        let tail = &mut self.tail;
        let mut gorilla_bits = 0;
        if tail.len == 0 {
            self.first = Sample { time, value };
            tail.gorilla = Gorilla::after(self.first);
        } else {
            let previous = tail.gorilla.last.value;
            let (time_code, xor) =
                (tail.gorilla.encode_time(time), tail.gorilla.encode_value(value));
            gorilla_bits = time_code.len + xor.len;
            self.bits.push(time_code);
            self.bits.push(if value.to_bits() == previous.to_bits() {
                Code::unary(0, 3)
            } else {
                tail.encode_step(previous, value).unwrap_or_else(|| Code::unary(3, 3).then(xor))
            });
        }
        tail.len += 1;
        tail.stored_bits += match self.encoding {
            Encoding::Compressed => gorilla_bits,
            Encoding::Uncompressed => 128,
        };
    }

    pub fn mark(&self) -> Mark {
        Mark(self.tail, self.bits.len())
    }

    pub fn rewind(&mut self, Mark(tail, bits): Mark) {
        self.tail = tail;
        self.bits.truncate(bits);
    }

    pub fn iter(&self) -> impl Iterator<Item = Sample> {
        let mut tail = Tail { gorilla: Gorilla::after(self.first), places: 0, ..self.tail };
        let mut bits = self.bits.reader();
        (0..self.len())
            .map(move |index| if index == 0 { self.first } else { tail.decode(&mut bits) })
    }

    pub fn shrink_to_fit(&mut self) {
        self.bits.shrink_to_fit();
    }

    pub fn defragment(&mut self, compactor: &mut Compactor) {
        self.bits.defragment(compactor);
    }
}

impl Tail {
    /// `None` unless the step is small, and leads to the very same bits.
    #[inline]
    fn encode_step(&mut self, previous: f64, value: f64) -> Option<Code> {
        let is_exact =
            |&places: &u8| decimal(units(value, places), places).to_bits() == value.to_bits();
        let places = (self.places..POWERS_OF_TEN.len() as u8).find(is_exact)?;
        let step =
            i32::try_from(units(value, places).checked_sub(units(previous, places))?).ok()?;
        let head = if std::mem::replace(&mut self.places, places) == places {
            Code::unary(1, 3)
        } else {
            Code::unary(2, 3).then(Code::new(places.into(), PLACES_BITS))
        };
        Some(head.then(Code::signed(step.into(), &STEP_WIDTHS)))
    }

    #[inline]
    fn decode(&mut self, bits: &mut Reader) -> Sample {
        self.gorilla.decode_time(bits);
        match bits.unary(3) {
            0 => {}
            3 => self.gorilla.decode_value(bits),
            form => {
                if form == 2 {
                    self.places = bits.take(PLACES_BITS) as u8;
                }
                let units = units(self.gorilla.last.value, self.places) + bits.signed(&STEP_WIDTHS);
                // Gorilla's window moves with every value, as it did in the encoder.
                self.gorilla.encode_value(decimal(units, self.places));
            }
        }
        self.gorilla.last
    }
}

/// The nearest number of units of the last decimal place.
fn units(value: f64, places: u8) -> i64 {
    (value * POWERS_OF_TEN[usize::from(places)] + 0.5f64.copysign(value)) as i64
}

fn decimal(units: i64, places: u8) -> f64 {
    units as f64 / POWERS_OF_TEN[usize::from(places)]
}
