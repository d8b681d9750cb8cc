//! The ids of a stream's entries.

use std::fmt;
use std::ops::{Deref, RangeInclusive};

/// A time in milliseconds, and a sequence number among the entries of that millisecond.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    pub millis: u64,
    pub sequence: u64,
}

impl Id {
    /// No entry has this id, so it also stands for "none yet".
    pub const ZERO: Self = Self { millis: 0, sequence: 0 };
    pub const MAX: Self = Self { millis: u64::MAX, sequence: u64::MAX };
    pub const ALL: RangeInclusive<Self> = Self::ZERO..=Self::MAX;

    pub fn next(self) -> Option<Self> {
        self.to_bits().checked_add(1).map(Self::from_bits)
    }

    pub fn previous(self) -> Option<Self> {
        self.to_bits().checked_sub(1).map(Self::from_bits)
    }

    /// As clients see it: `1526919030474-55`.
    #[inline]
    pub fn text(self) -> IdText {
        let mut text = IdText { bytes: [0; IdText::LONGEST], len: 0 };
        text.push(itoa::Buffer::new().format(self.millis));
        text.push("-");
        text.push(itoa::Buffer::new().format(self.sequence));
        text
    }

    pub fn to_be_bytes(self) -> [u8; 16] {
        self.to_bits().to_be_bytes()
    }

    pub fn from_be_bytes(bytes: [u8; 16]) -> Self {
        Self::from_bits(u128::from_be_bytes(bytes))
    }

    fn to_bits(self) -> u128 {
        u128::from(self.millis) << 64 | u128::from(self.sequence)
    }

    fn from_bits(bits: u128) -> Self {
        Self { millis: (bits >> 64) as u64, sequence: bits as u64 }
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}-{}", self.millis, self.sequence)
    }
}

/// An id as text, on the stack.
pub struct IdText {
    bytes: [u8; Self::LONGEST],
    len: usize,
}

impl IdText {
    /// Two numbers of twenty digits, and the dash.
    const LONGEST: usize = 41;

    #[inline]
    fn push(&mut self, part: &str) {
        self.bytes[self.len..][..part.len()].copy_from_slice(part.as_bytes());
        self.len += part.len();
    }
}

impl Deref for IdText {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

impl AsRef<[u8]> for IdText {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}
