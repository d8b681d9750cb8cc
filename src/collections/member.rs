//! A member of a collection that may hold it as text or as a number.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

/// The length of a UUID, which is more than that of any integer.
pub(super) const LONGEST_NUMBER: usize = 36;

/// The bytes of a member. A number has none to lend, so its digits come along.
#[derive(Clone, Copy)]
pub enum Member<'a> {
    Borrowed(&'a [u8]),
    Digits { digits: [u8; LONGEST_NUMBER], len: u8 },
}

impl Member<'_> {
    #[inline]
    pub fn from_integer(integer: i64) -> Self {
        let (mut buffer, mut digits) = (itoa::Buffer::new(), [0; LONGEST_NUMBER]);
        let text = buffer.format(integer).as_bytes();
        digits[..text.len()].copy_from_slice(text);
        Self::Digits { digits, len: text.len() as u8 }
    }
}

impl<'a> From<&'a [u8]> for Member<'a> {
    #[inline]
    fn from(bytes: &'a [u8]) -> Self {
        Self::Borrowed(bytes)
    }
}

impl Deref for Member<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Digits { digits, len } => &digits[..usize::from(*len)],
        }
    }
}

impl AsRef<[u8]> for Member<'_> {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Member<'_> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Member<'_> {}

impl PartialOrd for Member<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Member<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        (**self).cmp(other)
    }
}

impl fmt::Debug for Member<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "\"{}\"", self.escape_ascii())
    }
}

impl Hash for Member<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (**self).hash(hasher);
    }
}
