//! The error for a malformed path. Redis names the furthest place where some part of its grammar
//! could have begun, and all such parts.

use crate::resp::Error;

/// A set of the parts of a path.
pub type Parts = u32;

pub const END: Parts = 1;
pub const NAME: Parts = 1 << 1;
pub const QUOTED_NAMES: Parts = 1 << 2;
pub const STRIDE: Parts = 1 << 3;
pub const INDEX: Parts = 1 << 4;
pub const TERM: Parts = 1 << 5 | 0b11 << 7 | 1 << 10;
pub const SLICE: Parts = 1 << 6;
pub const OPERATOR: Parts = 1 << 9;
pub const COMPARISON: Parts = 1 << 11;
pub const CONNECTIVE: Parts = 1 << 12;
pub const WILDCARD: Parts = 1 << 13;
pub const DESCENT: Parts = 1 << 14;
pub const STEPS: Parts = 1 << 15;

/// What Redis calls each bit.
const WORDS: [&str; 16] = [
    "EOI",
    "<string>",
    "'<string>[,<string>,...]'",
    "pos_number",
    "'<number>'",
    "decimal",
    "['start:end:steps']",
    "from_current",
    "from_root",
    "ge, gt, le, lt, eq, ne, re",
    "boolean_true, boolean_false, null",
    "single_filter",
    "and, or",
    "'*'",
    "'..'",
    "root",
];

#[derive(Default)]
pub struct Expected {
    offset: usize,
    parts: Parts,
}

impl Expected {
    #[inline]
    pub fn note(&mut self, offset: usize, parts: Parts) {
        if offset > self.offset {
            *self = Self { offset, parts };
        } else if offset == self.offset {
            self.parts |= parts;
        }
    }

    /// `implied_bytes` came before the text.
    #[cold]
    pub fn into_error(self, implied_bytes: usize) -> Error {
        let words = (0..WORDS.len()).filter(|bit| self.parts >> bit & 1 == 1).map(|bit| WORDS[bit]);
        let (position, words) = (implied_bytes + self.offset, Vec::from_iter(words).join(", "));
        Error::from(format!(
            "Error occurred at position {position}, Error at position {position}: expected one of \
             the following: {words}"
        ))
    }
}
