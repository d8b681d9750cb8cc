//! The sparse encoding: runs of registers with the same rank.
//!
//! ```text
//! 00llllll            up to 64 empty registers
//! 01llllll llllllll   up to 16,384 empty registers
//! 1rrrrrll            up to 4 registers with a rank of up to 32
//! ```
//!
//! Lengths and ranks are stored less one. The same registers have many encodings, and to keep to
//! Redis's, an edit joins runs only nearby and never encodes the whole string afresh.

use std::iter;
use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::{Corrupt, HEADER_BYTES, REGISTERS, Registers};

const RANKED: u8 = 0x80;
const LONG: u8 = 0x40;
const LONGEST_SHORT_RUN: usize = 64;
const LONGEST_RANKED_RUN: usize = 4;
const HIGHEST_RANK: u8 = 32;
/// How many runs an edit looks at for joining, from the one before it on.
const JOINING_STEPS: usize = 5;

/// Adjacent registers with the same rank.
#[derive(Clone, Copy)]
pub struct RegisterRun {
    pub rank: u8,
    pub len: usize,
}

impl RegisterRun {
    /// Whether it is encoded in two bytes.
    pub fn is_long(self) -> bool {
        self.len > LONGEST_SHORT_RUN
    }

    pub(super) fn encode(self) -> SmallVec<[u8; 2]> {
        let Some(len) = self.len.checked_sub(1) else { return SmallVec::new() };
        match self.rank {
            0 if self.is_long() => smallvec![LONG | (len >> 8) as u8, len as u8],
            0 => smallvec![len as u8],
            rank => smallvec![RANKED | (rank - 1) << 2 | len as u8],
        }
    }

    /// The run at an offset, and the offset of the next.
    #[inline]
    fn decode(bytes: &[u8], offset: usize) -> Option<(Self, usize)> {
        let first = *bytes.get(offset)?;
        let (rank, len, size) = match first {
            RANKED.. => ((first >> 2 & 0x1f) + 1, usize::from(first & 3), 1),
            LONG.. => match bytes.get(offset + 1) {
                Some(&second) => (0, usize::from(first & !LONG) << 8 | usize::from(second), 2),
                None => (0, usize::from(first & !LONG) << 8, 1),
            },
            _ => (0, usize::from(first), 1),
        };
        Some((Self { rank, len: len + 1 }, offset + size))
    }
}

/// Each run, with the offsets of its bytes.
#[inline]
pub fn runs(body: &[u8]) -> impl Iterator<Item = (Range<usize>, RegisterRun)> {
    let mut offset = 0;
    iter::from_fn(move || {
        let (run, next) = RegisterRun::decode(body, offset)?;
        Some((std::mem::replace(&mut offset, next)..next, run))
    })
}

pub fn merge_into(body: &[u8], registers: &mut Registers) -> Result<(), Corrupt> {
    let mut start = 0;
    for (_, run) in runs(body) {
        let ranks = registers.get_mut(start..start + run.len).ok_or(Corrupt)?;
        if run.rank > 0 {
            ranks.iter_mut().for_each(|rank| *rank = run.rank.max(*rank));
        }
        start += run.len;
    }
    if start == REGISTERS { Ok(()) } else { Err(Corrupt) }
}

/// Raises a register of a whole string to a rank, and says whether it was lower. `None` if the
/// rank is too high for this encoding, or the string would grow past `longest`.
pub fn raise(
    string: &mut Vec<u8>,
    index: usize,
    rank: u8,
    longest: usize,
) -> Result<Option<bool>, Corrupt> {
    if rank > HIGHEST_RANK {
        return Ok(None);
    }
    let FoundRun { run, before, bytes, previous } =
        find(&string[HEADER_BYTES..], index).ok_or(Corrupt)?;
    if run.rank >= rank {
        return Ok(Some(false));
    }
    let parts = [
        RegisterRun { len: before, ..run },
        RegisterRun { rank, len: 1 },
        RegisterRun { len: run.len - before - 1, ..run },
    ];
    let encoded: SmallVec<[u8; 8]> = parts.into_iter().flat_map(RegisterRun::encode).collect();
    if encoded.len() > bytes.len() && string.len() + encoded.len() - bytes.len() > longest {
        return Ok(None);
    }
    string.splice(HEADER_BYTES + bytes.start..HEADER_BYTES + bytes.end, encoded);
    join_from(string, HEADER_BYTES + previous);
    Ok(Some(true))
}

/// The run that holds a register.
struct FoundRun {
    run: RegisterRun,
    /// How many of its registers come before that one.
    before: usize,
    bytes: Range<usize>,
    /// The offset of the run before it, or 0.
    previous: usize,
}

fn find(body: &[u8], index: usize) -> Option<FoundRun> {
    let (mut before, mut previous) = (index, 0);
    for (bytes, run) in runs(body) {
        if before < run.len {
            return Some(FoundRun { run, before, bytes, previous });
        }
        (before, previous) = (before - run.len, bytes.start);
    }
    None
}

fn join_from(string: &mut Vec<u8>, mut offset: usize) {
    for _ in 0..JOINING_STEPS {
        let Some((run, middle)) = RegisterRun::decode(string, offset) else { return };
        let Some((next, end)) = RegisterRun::decode(string, middle) else { return };
        let joined = RegisterRun { len: run.len + next.len, ..run };
        if run.rank > 0 && run.rank == next.rank && joined.len <= LONGEST_RANKED_RUN {
            string.splice(offset..end, joined.encode());
        } else {
            offset = middle;
        }
    }
}
