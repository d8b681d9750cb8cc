//! The packed form of a value: a tag, and what that calls for. Numbers are little-endian.
//!
//! | Tag | What follows |
//! |---|---|
//! | `00` to `7f` | A string of that length, which JSON writes without escapes |
//! | `80` to `bf` | Nothing: an integer from 0 to 63 |
//! | `c0` to `df` | The digits of a [`Decimal`], in 2 or 4 bytes. The tag has its places |
//! | `e0` to `e7` | An integer of 1 to 8 bytes |
//! | Unsigned, float | 8 bytes |
//! | Null, false, true, large | Nothing |
//! | Plain string, escaped string | A length in 2 bytes, and the text |
//! | Array, object | A length in 2 bytes, and the elements, or the names and values in turn |
//! | Long name | A length in 8 bytes, and the text |

use std::sync::Arc;

use super::Large;
use crate::modules::json::number::{Decimal, Number};

/// The most bytes of a packed value.
pub const LARGEST: usize = 2048;
/// The tag and the length of an array, an object or a string.
pub const HEADER: usize = 3;

const SMALL_INTEGER: u8 = 0x80;
const SHORT_DECIMAL: u8 = 0xc0;
const LONG_DECIMAL: u8 = 0xd0;
const INTEGER: u8 = 0xe0;
const UNSIGNED: u8 = 0xe8;
const FLOAT: u8 = 0xe9;
pub const NULL: u8 = 0xea;
pub const FALSE: u8 = 0xeb;
pub const TRUE: u8 = 0xec;
pub const LARGE: u8 = 0xed;
pub const ARRAY: u8 = 0xee;
pub const OBJECT: u8 = 0xef;
pub const PLAIN_TEXT: u8 = 0xf0;
const ESCAPED_TEXT: u8 = 0xf1;
const LONG_NAME: u8 = 0xf2;
pub const LONGEST_SHORT_TEXT: u8 = SMALL_INTEGER - 1;

/// The length of a value by its tag, or 0 if the value states it.
const LENGTHS: [u8; 256] = {
    let (mut lengths, mut tag) = ([0; 256], 0);
    while tag < ARRAY {
        lengths[tag as usize] = match tag {
            ..SMALL_INTEGER => 1 + tag,
            SHORT_DECIMAL..LONG_DECIMAL => 3,
            LONG_DECIMAL..INTEGER => 5,
            INTEGER..UNSIGNED => 2 + tag - INTEGER,
            UNSIGNED | FLOAT => 9,
            _ => 1,
        };
        tag += 1;
    }
    lengths
};

/// The length of the value that the bytes begin with.
#[inline]
pub fn length(bytes: &[u8]) -> usize {
    match LENGTHS[usize::from(bytes[0])] {
        0 if bytes[0] == LONG_NAME => 9 + word(&bytes[1..9]) as usize,
        0 => HEADER + usize::from(u16::from_le_bytes([bytes[1], bytes[2]])),
        length => length.into(),
    }
}

/// Gives the array or object that the bytes begin with a new length, its header included.
#[inline]
pub fn set_length(bytes: &mut [u8], length: usize) {
    bytes[1..HEADER].copy_from_slice(&((length - HEADER) as u16).to_le_bytes());
}

#[inline]
fn word(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Array,
    Object,
}

impl Shape {
    /// Of the array or object with this tag.
    #[inline]
    pub(super) fn of(tag: u8) -> Self {
        if tag == OBJECT { Self::Object } else { Self::Array }
    }

    /// The offset that lies `count` entries after `start`.
    #[inline]
    pub(super) fn skip(self, bytes: &[u8], start: usize, count: usize) -> usize {
        let values = if self == Self::Object { 2 * count } else { count };
        (0..values).fold(start, |offset, _| offset + length(&bytes[offset..]))
    }

    /// The length of the name in the entry that the bytes begin with.
    #[inline]
    pub(super) fn name_length(self, bytes: &[u8]) -> usize {
        if self == Self::Object { length(bytes) } else { 0 }
    }
}

/// A value as it is stored, anywhere in a document.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub(super) bytes: &'a [u8],
    /// What the bytes stand in for, if they are just the tag for that.
    pub(super) large: Option<&'a Arc<Large>>,
}

impl<'a> Node<'a> {
    pub const NULL: Self = Self::packed(&[NULL]);
    pub const ZERO: Self = Self::packed(&[SMALL_INTEGER]);
    pub const EMPTY_ARRAY: Self = Self::packed(&[ARRAY, 0, 0]);
    pub const EMPTY_OBJECT: Self = Self::packed(&[OBJECT, 0, 0]);

    pub const fn boolean(truth: bool) -> Self {
        Self::packed(if truth { &[TRUE] } else { &[FALSE] })
    }

    pub(super) const fn packed(bytes: &'a [u8]) -> Self {
        Self { bytes, large: None }
    }

    /// The value that the bytes of a block begin with, given that block's large value.
    #[inline]
    pub(super) fn first_of(bytes: &'a [u8], large: Option<&'a Arc<Large>>) -> Self {
        Self { bytes: &bytes[..length(bytes)], large: large.filter(|_| bytes[0] == LARGE) }
    }

    /// Takes the first value or name off the inside of a packed array or object.
    #[inline(always)]
    pub fn take_packed(inside: &mut &'a [u8]) -> Self {
        let node = Self::first_of(inside, None);
        *inside = &inside[node.bytes.len()..];
        node
    }

    /// The same if that is a plain string of at most `N` bytes, and there are so many to read. It
    /// gives them and the string's length, since a copy of a fixed length needs no call.
    #[inline(always)]
    pub fn take_short_text<const N: usize>(inside: &mut &'a [u8]) -> Option<(&'a [u8; N], usize)> {
        const { assert!(N <= LONGEST_SHORT_TEXT as usize) };
        let (length, rest) = inside.split_first().map(|(&tag, rest)| (usize::from(tag), rest))?;
        let window = rest.first_chunk().filter(|_| length <= N)?;
        *inside = &rest[length..];
        Some((window, length))
    }

    /// The memory that it takes.
    #[inline]
    pub fn size(self) -> usize {
        self.bytes.len() + self.large.map_or(0, |large| large.heap_bytes())
    }
}

/// An element of an array, or a member of an object.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    /// A packed string. An element has none.
    pub(super) name: &'a [u8],
    pub node: Node<'a>,
}

impl<'a> Entry<'a> {
    pub fn element(node: Node<'a>) -> Self {
        Self { name: &[], node }
    }

    #[inline]
    pub(super) fn first_of(bytes: &'a [u8], large: Option<&'a Arc<Large>>, shape: Shape) -> Self {
        let (name, rest) = bytes.split_at(shape.name_length(bytes));
        Self { name, node: Node::first_of(rest, large) }
    }

    /// # Panics
    /// For an element.
    #[inline]
    pub fn name(self) -> Text<'a> {
        Text::unpack(self.name)
    }

    #[inline]
    pub(super) fn length(self) -> usize {
        self.name.len() + self.node.bytes.len()
    }

    #[inline]
    pub(super) fn pack(self, out: &mut Vec<u8>) {
        out.extend(self.name);
        out.extend(self.node.bytes);
    }
}

/// A string or a name.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    /// They are UTF-8.
    pub bytes: &'a [u8],
    /// It is known to need no escapes, so that it can be written without being read.
    pub is_plain: bool,
}

impl<'a> Text<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, is_plain: !bytes.iter().copied().any(Self::needs_escape) }
    }

    /// `None` unless they are UTF-8.
    pub fn checked(bytes: &'a [u8]) -> Option<Self> {
        str::from_utf8(bytes).is_ok().then(|| Self::new(bytes))
    }

    #[inline]
    pub fn needs_escape(byte: u8) -> bool {
        matches!(byte, ..b' ' | b'"' | b'\\')
    }

    pub fn as_str(self) -> &'a str {
        str::from_utf8(self.bytes).expect("only UTF-8 is stored")
    }

    #[inline(always)]
    pub(super) fn pack(self, out: &mut Vec<u8>) {
        if self.is_plain && self.bytes.len() <= LONGEST_SHORT_TEXT.into() {
            out.push(self.bytes.len() as u8);
        } else {
            self.pack_header(out);
        }
        out.extend(self.bytes);
    }

    #[inline(never)]
    fn pack_header(self, out: &mut Vec<u8>) {
        if let Ok(length) = u16::try_from(self.bytes.len()) {
            out.push(if self.is_plain { PLAIN_TEXT } else { ESCAPED_TEXT });
            out.extend(length.to_le_bytes());
        } else {
            out.push(LONG_NAME);
            out.extend((self.bytes.len() as u64).to_le_bytes());
        }
    }

    #[inline]
    pub(super) fn unpack(packed: &'a [u8]) -> Self {
        match packed[0] {
            ..=LONGEST_SHORT_TEXT => Self { bytes: &packed[1..], is_plain: true },
            LONG_NAME => Self { bytes: &packed[9..], is_plain: false },
            tag => Self { bytes: &packed[HEADER..], is_plain: tag == PLAIN_TEXT },
        }
    }
}

/// Room for any number.
pub struct PackedNumber(pub [u8; 9]);

impl PackedNumber {
    #[inline]
    pub fn new(number: Number) -> Self {
        let (tag, word) = match number {
            Number::Integer(small @ 0..64) => (SMALL_INTEGER + small as u8, 0),
            Number::Integer(integer) => {
                let bits_after_sign = 64 - (integer ^ integer >> 63).leading_zeros();
                (INTEGER + (bits_after_sign / 8) as u8, integer as u64)
            }
            Number::Unsigned(integer) => (UNSIGNED, integer),
            Number::Float(float) => match Decimal::of(float) {
                Some(Decimal { digits, places }) => {
                    let is_short = i16::try_from(digits).is_ok();
                    (if is_short { SHORT_DECIMAL } else { LONG_DECIMAL } + places, digits as u64)
                }
                None => (FLOAT, float.to_bits()),
            },
        };
        let mut bytes = [tag; 9];
        bytes[1..].copy_from_slice(&word.to_le_bytes());
        Self(bytes)
    }

    #[inline]
    pub fn node(&self) -> Node<'_> {
        Node::first_of(&self.0, None)
    }

    #[inline]
    pub fn unpack(packed: &[u8]) -> Number {
        let (tag, word) = (packed[0], word(&packed[1..]));
        let signed = || {
            let unused_bits = 8 * (9 - packed.len());
            (word << unused_bits) as i64 >> unused_bits
        };
        match tag {
            ..SHORT_DECIMAL => Number::Integer((tag - SMALL_INTEGER).into()),
            SHORT_DECIMAL..INTEGER => {
                Number::Float(Decimal { digits: signed() as i32, places: tag % 16 }.to_f64())
            }
            INTEGER..UNSIGNED => Number::Integer(signed()),
            UNSIGNED => Number::Unsigned(word),
            _ => Number::Float(f64::from_bits(word)),
        }
    }
}
