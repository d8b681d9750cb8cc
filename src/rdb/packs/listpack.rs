//! Listpacks, which hold a stream's entries and, since Redis 7.0, its small collections.
//!
//! ```text
//! | bytes: 4 | count: 2 | item | item | ... | END |
//! item   | form | contents | the size of those two, to be read backwards |
//! ```

use bytes::{Buf, BufMut};

use super::{END, Item, is_count_of};

const HEADER_BYTES: usize = 6;

/// An item's first byte. Those below `STRING_32` carry the high bits of a length or an integer.
mod form {
    pub const STRING_6: u8 = 0x80;
    pub const INTEGER_13: u8 = 0xc0;
    pub const STRING_12: u8 = 0xe0;
    pub const STRING_32: u8 = 0xf0;
    /// Each with its width in bytes.
    pub const WIDE_INTEGERS: [(u8, usize); 4] = [(0xf1, 2), (0xf2, 3), (0xf3, 4), (0xf4, 8)];
}

pub fn items(bytes: &[u8]) -> Option<Vec<Item<'_>>> {
    let mut rest = bytes;
    let (total, count) = (rest.try_get_u32_le().ok()?, rest.try_get_u16_le().ok()?);
    let mut items = Vec::with_capacity(rest.len().min(count.into()));
    while rest != [END] {
        let unread = rest.len();
        items.push(take_item(&mut rest)?);
        let size = unread - rest.len();
        take_backward_size(&mut rest, size)?;
    }
    (total as usize == bytes.len() && is_count_of(count, &items)).then_some(items)
}

#[inline]
fn take_item<'a>(rest: &mut &'a [u8]) -> Option<Item<'a>> {
    let first = rest.try_get_u8().ok()?;
    let len = match first {
        ..form::STRING_6 => return Some(Item::Integer(first.into())),
        form::STRING_6..form::INTEGER_13 => (first - form::STRING_6).into(),
        form::INTEGER_13..form::STRING_12 => {
            let bits = i16::from_be_bytes([first, rest.try_get_u8().ok()?]);
            return Some(Item::Integer((bits << 3 >> 3).into()));
        }
        form::STRING_12..form::STRING_32 => {
            u16::from_be_bytes([first - form::STRING_12, rest.try_get_u8().ok()?]).into()
        }
        form::STRING_32 => rest.try_get_u32_le().ok()? as usize,
        _ => {
            let (_, width) = form::WIDE_INTEGERS.into_iter().find(|&(form, _)| form == first)?;
            return Item::take_integer(rest, width);
        }
    };
    Item::take_bytes(rest, len)
}

/// `None` unless it is the size that was expected.
#[inline]
fn take_backward_size(rest: &mut &[u8], expected: usize) -> Option<()> {
    // Older servers put a zero before the sizes 2^14 - 1, 2^21 - 1 and 2^28 - 1.
    let padding = usize::from(rest.first() == Some(&0));
    let bytes = rest.split_off(..padding + backward_size_bytes(expected))?;
    let size = bytes.iter().fold(0, |size, byte| size << 7 | usize::from(byte & 0x7f));
    (size == expected).then_some(())
}

/// It has seven bits to a byte.
#[inline]
fn backward_size_bytes(size: usize) -> usize {
    size.ilog2() as usize / 7 + 1
}

/// A listpack that is being written.
pub struct Listpack<'a> {
    bytes: &'a mut Vec<u8>,
    len: usize,
}

impl<'a> Listpack<'a> {
    /// Takes the place of what `bytes` held.
    pub fn new(bytes: &'a mut Vec<u8>) -> Self {
        bytes.clear();
        bytes.extend([0; HEADER_BYTES]);
        Self { bytes, len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn string(&mut self, text: &[u8]) {
        let (start, len) = (self.bytes.len(), text.len());
        match len {
            ..0x40 => self.bytes.push(form::STRING_6 | len as u8),
            0x40..0x1000 => self.bytes.extend([form::STRING_12 | (len >> 8) as u8, len as u8]),
            _ => {
                self.bytes.push(form::STRING_32);
                self.bytes.put_u32_le(len as u32);
            }
        }
        self.bytes.extend_from_slice(text);
        self.end_item(start);
    }

    pub fn integers<const N: usize>(&mut self, integers: [i64; N]) {
        integers.into_iter().for_each(|integer| self.integer(integer));
    }

    pub fn finish(self) {
        self.bytes.push(END);
        let (total, mut header) = (self.bytes.len(), &mut self.bytes[..]);
        header.put_u32_le(total as u32);
        header.put_u16_le(self.len.try_into().unwrap_or(u16::MAX));
    }

    fn integer(&mut self, integer: i64) {
        let start = self.bytes.len();
        let fits = |bits: usize| matches!(integer >> (bits - 1), 0 | -1);
        if (0..0x80).contains(&integer) {
            self.bytes.push(integer as u8);
        } else if fits(13) {
            self.bytes.extend([form::INTEGER_13 | (integer >> 8) as u8 & 0x1f, integer as u8]);
        } else {
            let narrowest = form::WIDE_INTEGERS.into_iter().find(|&(_, width)| fits(8 * width));
            let (form, width) = narrowest.expect("the widest holds any");
            self.bytes.push(form);
            self.bytes.put_int_le(integer, width);
        }
        self.end_item(start);
    }

    fn end_item(&mut self, start: usize) {
        let size = self.bytes.len() - start;
        let highest = backward_size_bytes(size) - 1;
        self.bytes.push((size >> (7 * highest)) as u8);
        self.bytes.extend((0..highest).rev().map(|place| (size >> (7 * place)) as u8 | 0x80));
        self.len += 1;
    }
}
