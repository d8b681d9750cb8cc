//! HyperLogLogs: strings that estimate how many different elements they have been shown.
//!
//! ```text
//! | "HYLL" | encoding: 1 | unused: 3 | cached count: 8 | 16,384 registers, dense or sparse |
//! ```
//!
//! The bytes are Redis's, so a string can travel between the two with GET and SET. The count is
//! little-endian, and its top bit marks it as stale.
//!
//! The low 14 bits of an element's hash pick a register, which keeps the greatest *rank* that it
//! has seen: one more than the trailing zeros in the rest of the hash. See Flajolet and others,
//! "HyperLogLog: the analysis of a near-optimal cardinality estimation algorithm" (2007).

mod dense;
mod registers;
mod self_test;
mod sparse;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use dense::allow_vectors;
pub use registers::Registers;
pub use self_test::self_test;
pub use sparse::RegisterRun;

const INDEX_BITS: u32 = 14;
const REGISTERS: usize = 1 << INDEX_BITS;
const RANK_BITS: u32 = u64::BITS - INDEX_BITS;
const HASH_SEED: u64 = 0xadc8_3b19;

const MAGIC: &[u8] = b"HYLL";
const ENCODING: usize = 4;
const CACHED_COUNT: Range<usize> = 8..16;
const HEADER_BYTES: usize = 16;
const DENSE: u8 = 0;
const SPARSE: u8 = 1;
/// In the last byte of the header.
const STALE: u8 = 0x80;

/// A sparse string's runs do not add up to the number of registers.
#[derive(Debug, PartialEq, Eq)]
pub struct Corrupt;

/// A string with a valid header: a `&[u8]` to read it, or a `&mut Vec<u8>` to change it too.
pub struct HyperLogLog<Bytes>(Bytes);

/// The string of a HyperLogLog that has seen nothing.
pub fn empty() -> Vec<u8> {
    let mut bytes = vec![0; HEADER_BYTES];
    bytes[..MAGIC.len()].copy_from_slice(MAGIC);
    bytes[ENCODING] = SPARSE;
    bytes.extend(RegisterRun { rank: 0, len: REGISTERS }.encode());
    bytes
}

impl<Bytes: AsRef<[u8]>> HyperLogLog<Bytes> {
    /// `None` if the string is something else.
    #[inline]
    pub fn new(bytes: Bytes) -> Option<Self> {
        let (header, body) = bytes.as_ref().split_first_chunk::<HEADER_BYTES>()?;
        let is_known =
            header[ENCODING] == SPARSE || (header[ENCODING] == DENSE && body.len() == dense::BYTES);
        (header.starts_with(MAGIC) && is_known).then_some(Self(bytes))
    }

    #[inline]
    pub fn is_dense(&self) -> bool {
        self.0.as_ref()[ENCODING] == DENSE
    }

    /// `None` if it is stale.
    pub fn cached_count(&self) -> Option<i64> {
        let count = i64::from_le_bytes(*self.0.as_ref()[CACHED_COUNT].as_array()?);
        (count >= 0).then_some(count)
    }

    /// `None` if it is dense.
    pub fn runs(&self) -> Option<impl Iterator<Item = RegisterRun>> {
        (!self.is_dense()).then(|| sparse::runs(self.body()).map(|(_, run)| run))
    }

    pub fn registers(&self) -> Result<Registers, Corrupt> {
        let mut registers = Registers::default();
        self.merge_into(&mut registers)?;
        Ok(registers)
    }

    pub fn merge_into(&self, registers: &mut Registers) -> Result<(), Corrupt> {
        if self.is_dense() {
            dense::merge_into(self.body(), registers);
            return Ok(());
        }
        sparse::merge_into(self.body(), registers)
    }

    fn body(&self) -> &[u8] {
        &self.0.as_ref()[HEADER_BYTES..]
    }
}

impl HyperLogLog<&mut Vec<u8>> {
    /// Says whether a register changed. The string turns dense rather than pass `longest_sparse`.
    #[inline]
    pub fn add(&mut self, element: &[u8], longest_sparse: usize) -> Result<bool, Corrupt> {
        let hash = murmur2::murmur64a(element, HASH_SEED);
        let rank = (hash >> INDEX_BITS).trailing_zeros().min(RANK_BITS) as u8 + 1;
        self.raise(hash as usize % REGISTERS, rank, longest_sparse)
    }

    /// Takes the registers of a union that includes this HyperLogLog.
    pub fn assign(&mut self, union: &Registers, longest_sparse: usize) -> Result<(), Corrupt> {
        for (index, &rank) in union.iter().enumerate().filter(|(_, rank)| **rank > 0) {
            if self.is_dense() {
                dense::pack(union, &mut self.0[HEADER_BYTES..]);
                break;
            }
            self.raise(index, rank, longest_sparse)?;
        }
        self.mark_stale();
        Ok(())
    }

    /// Says whether it was sparse.
    #[cold]
    pub fn make_dense(&mut self) -> Result<bool, Corrupt> {
        if self.is_dense() {
            return Ok(false);
        }
        let (registers, mut bytes) = (self.registers()?, vec![0; HEADER_BYTES + dense::BYTES]);
        bytes[..HEADER_BYTES].copy_from_slice(&self.0[..HEADER_BYTES]);
        bytes[ENCODING] = DENSE;
        dense::pack(&registers, &mut bytes[HEADER_BYTES..]);
        *self.0 = bytes;
        Ok(true)
    }

    pub fn cache_count(&mut self, count: i64) {
        self.0[CACHED_COUNT].copy_from_slice(&count.to_le_bytes());
    }

    #[inline]
    pub fn mark_stale(&mut self) {
        self.0[HEADER_BYTES - 1] |= STALE;
    }

    /// Raises a register to a rank, and says whether it was lower.
    #[inline(always)]
    fn raise(&mut self, index: usize, rank: u8, longest_sparse: usize) -> Result<bool, Corrupt> {
        let is_raised = if self.is_dense() {
            dense::raise(&mut self.0[HEADER_BYTES..], index, rank)
        } else {
            self.raise_sparse(index, rank, longest_sparse)?
        };
        if is_raised {
            self.mark_stale();
        }
        Ok(is_raised)
    }

    #[inline(never)]
    fn raise_sparse(&mut self, index: usize, rank: u8, longest: usize) -> Result<bool, Corrupt> {
        if let Some(is_raised) = sparse::raise(self.0, index, rank, longest)? {
            return Ok(is_raised);
        }
        self.make_dense()?;
        Ok(dense::raise(&mut self.0[HEADER_BYTES..], index, rank))
    }
}
