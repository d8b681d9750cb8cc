//! A member of a collection that may hold it as text or as an integer.

use std::hash::{Hash, Hasher};
use std::ops::Deref;

/// The length of `i64::MIN` in decimal.
const LONGEST_INTEGER: usize = 20;

/// The bytes of a member. An integer has none to lend, so its digits come along.
#[derive(Clone, Copy)]
pub enum Member<'a> {
    Borrowed(&'a [u8]),
    Digits { digits: [u8; LONGEST_INTEGER], len: u8 },
}

impl Member<'_> {
    pub fn from_integer(integer: i64) -> Self {
        let (mut buffer, mut digits) = (itoa::Buffer::new(), [0; LONGEST_INTEGER]);
        let text = buffer.format(integer).as_bytes();
        digits[..text.len()].copy_from_slice(text);
        Self::Digits { digits, len: text.len() as u8 }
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

impl Hash for Member<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (**self).hash(hasher);
    }
}
