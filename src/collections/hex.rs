//! Identifiers in lower-case hexadecimal, at two digits to a byte: UUIDs, MD5 sums, MongoDB's ids.
//!
//! The length of the text says what it was: up to 32 digits, or a UUID with its four dashes.

use std::ops::Range;

use super::Member;
use super::member::LONGEST_NUMBER;

const MOST_DIGITS: usize = 32;
const UUID_LEN: usize = 36;
/// Which digits lie between a UUID's dashes.
const UUID_GROUPS: [Range<usize>; 5] = [0..8, 8..12, 12..16, 16..20, 20..32];

pub type Identifier = [u8; MOST_DIGITS / 2];

/// `None` for any other text. The loops have no branches, so that they become vector instructions.
#[inline]
pub fn pack(text: &[u8]) -> Option<Identifier> {
    let mut digits = [b'0'; MOST_DIGITS];
    if text.len() == UUID_LEN {
        for (dashes, group) in UUID_GROUPS.into_iter().enumerate() {
            if dashes > 0 && text[group.start + dashes - 1] != b'-' {
                return None;
            }
            digits[group.clone()].copy_from_slice(&text[dashes..][group]);
        }
    } else {
        digits.get_mut(..text.len())?.copy_from_slice(text);
    }
    let is_digit = |byte: u8| byte.is_ascii_digit() | (byte.wrapping_sub(b'a') < 6);
    let value = |digit: u8| (digit & 0xf) + 9 * (digit >> 6);
    (digits.into_iter().fold(true, |are_digits, byte| are_digits & is_digit(byte)))
        .then(|| std::array::from_fn(|at| value(digits[2 * at]) << 4 | value(digits[2 * at + 1])))
}

/// The text of this length that was packed.
#[inline]
pub fn unpack(identifier: &Identifier, len: usize) -> Member<'static> {
    let digit = |value: u8| value + if value < 10 { b'0' } else { b'a' - 10 };
    let digits = identifier.map(|byte| [digit(byte >> 4), digit(byte & 0xf)]);
    let (digits, mut text) = (digits.as_flattened(), [b'-'; LONGEST_NUMBER]);
    if len == UUID_LEN {
        for (dashes, group) in UUID_GROUPS.into_iter().enumerate() {
            text[dashes..][group.clone()].copy_from_slice(&digits[group]);
        }
    } else {
        text[..MOST_DIGITS].copy_from_slice(digits);
    }
    Member::Digits { digits: text, len: len as u8 }
}

#[cfg(test)]
mod tests {
    use super::{pack, unpack};

    #[test]
    fn exactly_the_identifiers_are_packed_and_they_read_back() {
        let uuid = b"0123abcd-ef45-6789-0a1b-2c3d4e5f6f70";
        for sample in [&uuid[..], b"0123456789abcdeff", b"ffffffffffffffffffffffffffffff00"] {
            for (index, byte) in (0..sample.len()).flat_map(|at| (0..=255).map(move |b| (at, b))) {
                let mut text = sample.to_vec();
                text[index] = byte;
                let allowed: &[u8] = if sample[index] == b'-' { b"-" } else { b"0123456789abcdef" };
                let read_back = pack(&text).map(|packed| unpack(&packed, text.len()).to_vec());
                assert_eq!(read_back, allowed.contains(&byte).then_some(text));
            }
        }
        assert!([33, 36, 37].into_iter().all(|len| pack(&vec![b'a'; len]).is_none()));
    }
}
