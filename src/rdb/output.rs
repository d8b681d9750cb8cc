//! Writes the format's numbers and strings.

use bytes::BufMut;

use super::format::{Version, prefix};
use super::lzf;
use crate::number::parse_integer;

/// A shorter string seldom compresses by more than its two lengths take.
const SHORTEST_COMPRESSED: usize = 21;
const LONGEST_INTEGER: usize = "-2147483648".len();

/// Appends to a buffer, and keeps track of the oldest version that can hold what it has written.
pub struct Output<'a> {
    bytes: &'a mut Vec<u8>,
    compresses: bool,
    version: Version,
    layout_at: Option<usize>,
    drain: Option<Drain<'a>>,
}

/// Empties the buffer into a file.
pub type Drain<'a> = &'a mut dyn FnMut(&mut Vec<u8>);

impl<'a> Output<'a> {
    #[inline]
    pub fn new(bytes: &'a mut Vec<u8>, compresses: bool) -> Self {
        Self { bytes, compresses, version: Version::REDIS_5_0, layout_at: None, drain: None }
    }

    /// Keeps the buffer short, however long a collection is.
    pub fn drain_into(&mut self, drain: Drain<'a>) {
        self.drain = Some(drain);
    }

    pub fn compresses(&self) -> bool {
        self.compresses
    }

    pub fn version(&self) -> Version {
        self.version
    }

    /// Says that older versions cannot hold what is being written.
    pub fn require(&mut self, version: Version) {
        self.version = self.version.max(version);
    }

    /// Bytes as they are, without a length.
    #[inline]
    pub fn array<const N: usize>(&mut self, bytes: [u8; N]) {
        self.bytes.extend(bytes);
    }

    /// What another `Output` has written.
    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.bytes.push(byte);
    }

    /// Leaves room for the layout of the next value, which comes before its key.
    #[inline]
    pub fn reserve_layout(&mut self) {
        self.layout_at = Some(self.bytes.len());
        self.bytes.push(0);
    }

    /// Says which [layout](super::layout) the value that follows has.
    #[inline]
    pub fn layout(&mut self, layout: u8) {
        self.layout_at.take().into_iter().for_each(|at| self.bytes[at] = layout);
    }

    #[inline]
    pub fn millis(&mut self, time: i64) {
        self.array(time.to_le_bytes());
    }

    #[inline]
    pub fn double(&mut self, number: f64) {
        self.array(number.to_le_bytes());
    }

    /// A length, or any other unsigned number.
    #[inline]
    pub fn length(&mut self, length: u64) {
        put_length(length, self.bytes);
    }

    #[inline]
    pub fn count(&mut self, count: usize) {
        self.length(count as u64);
    }

    /// As [`Self::string`] would write its digits.
    #[inline]
    pub fn integer(&mut self, integer: i64) {
        self.drain_if_long();
        if !put_if_narrow(integer, self.bytes) {
            self.string(itoa::Buffer::new().format(integer).as_bytes());
        }
    }

    #[inline]
    pub fn string(&mut self, text: &[u8]) {
        self.drain_if_long();
        let is_done = match text.len() {
            ..=LONGEST_INTEGER => {
                parse_integer(text).is_some_and(|integer| put_if_narrow(integer, self.bytes))
            }
            SHORTEST_COMPRESSED.. => self.compresses && put_if_compressible(text, self.bytes),
            _ => false,
        };
        if !is_done {
            self.count(text.len());
            self.bytes.extend_from_slice(text);
        }
    }

    #[inline]
    fn drain_if_long(&mut self) {
        const LONG_BYTES: usize = 1 << 20;
        if self.bytes.len() > LONG_BYTES
            && let (Some(drain), None) = (&mut self.drain, self.layout_at)
        {
            drain(self.bytes);
        }
    }
}

#[inline]
fn put_if_narrow(integer: i64, out: &mut Vec<u8>) -> bool {
    let Ok(integer) = i32::try_from(integer) else { return false };
    let [a, b, c, d] = integer.to_le_bytes();
    match integer {
        _ if i8::try_from(integer).is_ok() => out.extend([prefix::INTEGER_8, a]),
        _ if i16::try_from(integer).is_ok() => out.extend([prefix::INTEGER_16, a, b]),
        _ => out.extend([prefix::INTEGER_32, a, b, c, d]),
    }
    true
}

fn put_if_compressible(text: &[u8], out: &mut Vec<u8>) -> bool {
    /// The most that the prefix and one more length take.
    const OVERHEAD: usize = 6;
    let start = out.len();
    lzf::compress(text, out);
    let compressed_len = out.len() - start;
    if compressed_len + OVERHEAD > text.len() {
        out.truncate(start);
        return false;
    }
    out.push(prefix::COMPRESSED);
    put_length(compressed_len as u64, out);
    put_length(text.len() as u64, out);
    let head_len = out.len() - start - compressed_len;
    out[start..].rotate_right(head_len);
    true
}

#[inline]
fn put_length(length: u64, out: &mut Vec<u8>) {
    match length {
        ..0x40 => out.push(length as u8),
        0x40..0x4000 => out.extend([prefix::LENGTH_14 | (length >> 8) as u8, length as u8]),
        0x4000..=0xffff_ffff => {
            out.push(prefix::LENGTH_32);
            out.put_u32(length as u32);
        }
        _ => {
            out.push(prefix::LENGTH_64);
            out.put_u64(length);
        }
    }
}
