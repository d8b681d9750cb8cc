//! The members of a large set that lie in a table's own buckets.
//!
//! Each has the position of its text, which is all that is known when a lookup is prefetched.

use std::num::{NonZeroU8, NonZeroU64};
use std::{ptr, slice};

use crate::collections::prefetch::{Lines, NO_LINES};
use crate::collections::table::{Item, Position, position};
use crate::collections::{Member, hex};
use crate::number::parse_integer;

/// An integer with its sign bit flipped. Zero stands for no member, so the lowest is kept as text.
#[derive(Clone, Copy)]
pub struct Number(NonZeroU64);

impl Number {
    #[inline]
    pub fn new(member: &[u8]) -> Option<Self> {
        NonZeroU64::new((parse_integer(member)? ^ i64::MIN) as u64).map(Self)
    }

    #[inline]
    pub fn text(&self) -> Member<'_> {
        Member::from_integer(self.0.get() as i64 ^ i64::MIN)
    }
}

impl Item for Number {
    #[inline]
    fn key(&self) -> &[u8] {
        // SAFETY: these are the bytes of an integer, all of which are initialized.
        unsafe { slice::from_raw_parts(ptr::from_ref(&self.0).cast(), size_of::<u64>()) }
    }

    #[inline]
    fn position(&self) -> Position {
        position(&self.text())
    }

    #[inline]
    fn lines(&self) -> Lines {
        NO_LINES
    }
}

/// The most with which a bucket still fits in two cache lines.
const SHORT_BYTES: usize = 16;

/// Text of up to 16 bytes, or an identifier whose [hexadecimal digits](hex) come to no more.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Short {
    bytes: [u8; SHORT_BYTES],
    /// One more than the length of the text. A longer text than `bytes` is an identifier.
    len_plus_one: NonZeroU8,
}

impl Short {
    #[inline]
    pub fn new(member: &[u8]) -> Option<Self> {
        let mut bytes = [0; SHORT_BYTES];
        match bytes.get_mut(..member.len()) {
            Some(text) => text.copy_from_slice(member),
            None => bytes = hex::pack(member)?,
        }
        Some(Self { bytes, len_plus_one: NonZeroU8::MIN.saturating_add(member.len() as u8) })
    }

    #[inline]
    pub fn text(&self) -> Member<'_> {
        let len = usize::from(self.len_plus_one.get() - 1);
        self.bytes.get(..len).map_or_else(|| hex::unpack(&self.bytes, len), Member::Borrowed)
    }
}

impl Item for Short {
    /// With the length, which tells an identifier from text that has the same bytes.
    #[inline]
    fn key(&self) -> &[u8] {
        // SAFETY: the struct is nothing but bytes, with no padding.
        unsafe { slice::from_raw_parts(ptr::from_ref(self).cast(), size_of::<Self>()) }
    }

    #[inline]
    fn position(&self) -> Position {
        position(&self.text())
    }

    #[inline]
    fn lines(&self) -> Lines {
        NO_LINES
    }
}
