//! Reads the format's numbers and strings, and sums what it has read.

use std::io::{BufRead, ErrorKind};

use crc_fast::Digest;

use super::error::{Problem, Result};
use super::format::{CHECKSUM, prefix};
use super::lzf;

pub struct Input<R> {
    source: R,
    /// How much of the source's buffer has been read. It is summed and consumed a buffer at a
    /// time, since the checksum is fast only on long runs.
    taken: usize,
    consumed: u64,
    digest: Digest,
    /// How many more bytes may come of compression, and of names that a stream's entries share.
    allowance: u64,
}

impl<R: BufRead> Input<R> {
    pub fn new(source: R, allowance: u64) -> Self {
        Self { source, taken: 0, consumed: 0, digest: Digest::new(CHECKSUM), allowance }
    }

    pub fn offset(&self) -> u64 {
        self.consumed + self.taken as u64
    }

    /// Consumes from the source just what has been read, and returns the checksum of it all.
    pub fn settle(&mut self) -> Result<u64> {
        if self.taken > 0 {
            self.digest.update(&self.source.fill_buf()?[..self.taken]);
            self.consumed += self.taken as u64;
            self.source.consume(std::mem::take(&mut self.taken));
        }
        Ok(self.digest.finalize())
    }

    /// Accounts for bytes that take more room in memory than they do here.
    pub fn spend(&mut self, bytes: u64) -> Result {
        let left = self.allowance.checked_sub(bytes);
        self.allowance = left.ok_or(Problem::Damaged("the value expands too far"))?;
        Ok(())
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        if self.taken > 0
            && let Some(&bytes) = self.source.fill_buf()?[self.taken..].first_chunk()
        {
            self.taken += N;
            return Ok(bytes);
        }
        self.array_in_pieces()
    }

    #[cold]
    fn array_in_pieces<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (mut bytes, mut filled) = ([0; N], 0);
        self.pieces(N as u64, |piece| {
            bytes[filled..][..piece.len()].copy_from_slice(piece);
            filled += piece.len();
        })?;
        Ok(bytes)
    }

    pub fn millis(&mut self) -> Result<i64> {
        self.array().map(i64::from_le_bytes)
    }

    pub fn double(&mut self) -> Result<f64> {
        self.array().map(f64::from_le_bytes)
    }

    /// A length, a count, or any other unsigned number.
    #[inline]
    pub fn length(&mut self) -> Result<u64> {
        let first = self.byte()?;
        self.length_from(first)
    }

    pub fn string(&mut self) -> Result<Vec<u8>> {
        let mut string = Vec::new();
        self.append_string(&mut string)?;
        Ok(string)
    }

    /// Reads a string in place of what `buffer` held.
    #[inline]
    pub fn string_in<'a>(&mut self, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        buffer.clear();
        self.append_string(buffer)?;
        Ok(buffer)
    }

    #[inline]
    pub fn append_string(&mut self, out: &mut Vec<u8>) -> Result {
        let integer: i32 = match self.byte()? {
            prefix::INTEGER_8 => i8::from_le_bytes(self.array()?).into(),
            prefix::INTEGER_16 => i16::from_le_bytes(self.array()?).into(),
            prefix::INTEGER_32 => i32::from_le_bytes(self.array()?),
            prefix::COMPRESSED => return self.append_expanded(out),
            first => {
                let len = self.length_from(first)?;
                return self.append_bytes(len, out);
            }
        };
        out.extend_from_slice(itoa::Buffer::new().format(integer).as_bytes());
        Ok(())
    }

    /// Reserves nothing ahead, so a length that lies costs no memory.
    #[inline]
    pub fn append_bytes(&mut self, len: u64, out: &mut Vec<u8>) -> Result {
        self.pieces(len, |piece| out.extend_from_slice(piece))
    }

    fn append_expanded(&mut self, out: &mut Vec<u8>) -> Result {
        let (compressed_len, len, mut compressed) = (self.length()?, self.length()?, Vec::new());
        self.append_bytes(compressed_len, &mut compressed)?;
        self.spend(len.saturating_sub(compressed_len))?;
        lzf::expand(&compressed, len.try_into().unwrap_or(usize::MAX), out)
    }

    #[inline]
    fn length_from(&mut self, first: u8) -> Result<u64> {
        Ok(match first {
            ..prefix::LENGTH_14 => first.into(),
            prefix::LENGTH_14..prefix::LENGTH_32 => {
                u16::from_be_bytes([first - prefix::LENGTH_14, self.byte()?]).into()
            }
            prefix::LENGTH_32 => u32::from_be_bytes(self.array()?).into(),
            prefix::LENGTH_64 => u64::from_be_bytes(self.array()?),
            _ => return Err(Problem::Damaged("a length is malformed")),
        })
    }

    /// Hands over the next `len` bytes, in as many pieces as the source has them.
    #[inline]
    fn pieces(&mut self, mut len: u64, mut take: impl FnMut(&[u8])) -> Result {
        while len > 0 {
            let unread = match self.source.fill_buf() {
                Ok([]) => return Err(Problem::Truncated),
                Ok(buffer) => &buffer[self.taken..],
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) => return Err(error.into()),
            };
            let piece = &unread[..len.min(unread.len() as u64) as usize];
            take(piece);
            self.taken += piece.len();
            len -= piece.len() as u64;
            if len > 0 {
                self.settle()?;
            }
        }
        Ok(())
    }
}
