//! The flat forms in which Redis keeps small collections, and stores each as one string.

pub mod listpack;
pub mod ziplist;

use bytes::Buf;

use super::error::{Problem, Result};
use crate::collections::Member;
use crate::number::parse_integer;

const END: u8 = 0xff;

#[derive(Clone, Copy)]
pub enum Pack {
    Listpack,
    Ziplist,
    Zipmap,
    Intset,
}

impl Pack {
    pub fn items(self, bytes: &[u8]) -> Result<Vec<Item<'_>>> {
        let (items, otherwise) = match self {
            Self::Listpack => (listpack::items(bytes), "a listpack is damaged"),
            Self::Ziplist => (ziplist::items(bytes), "a ziplist is damaged"),
            Self::Zipmap => (zipmap_items(bytes), "a zipmap is damaged"),
            Self::Intset => (intset_items(bytes), "an intset is damaged"),
        };
        items.ok_or(Problem::Damaged(otherwise))
    }
}

#[derive(Clone, Copy)]
pub enum Item<'a> {
    Bytes(&'a [u8]),
    Integer(i64),
}

impl<'a> Item<'a> {
    #[inline]
    pub fn text(self) -> Member<'a> {
        match self {
            Self::Bytes(bytes) => Member::Borrowed(bytes),
            Self::Integer(integer) => Member::from_integer(integer),
        }
    }

    #[inline]
    pub fn integer(self) -> Option<i64> {
        match self {
            Self::Bytes(bytes) => parse_integer(bytes),
            Self::Integer(integer) => Some(integer),
        }
    }

    #[inline]
    fn take_bytes(rest: &mut &'a [u8], len: usize) -> Option<Self> {
        rest.split_off(..len).map(Self::Bytes)
    }

    /// A signed, little-endian integer of `width` bytes.
    #[inline]
    fn take_integer(rest: &mut &[u8], width: usize) -> Option<Self> {
        let mut high_bytes = [0; 8];
        high_bytes[8 - width..].copy_from_slice(rest.split_off(..width)?);
        Some(Self::Integer(i64::from_le_bytes(high_bytes) >> (64 - 8 * width)))
    }
}

/// Listpacks and ziplists count their items in 16 bits, of which the highest value means "many".
fn is_count_of(stated: u16, items: &[Item]) -> bool {
    stated == u16::MAX || usize::from(stated) == items.len()
}

/// `| width: 4 | count: 4 | integer | integer | ...`
fn intset_items(mut rest: &[u8]) -> Option<Vec<Item<'_>>> {
    let (width, count) = (rest.try_get_u32_le().ok()? as usize, rest.try_get_u32_le().ok()?);
    if !matches!(width, 2 | 4 | 8) || rest.len() as u64 != width as u64 * u64::from(count) {
        return None;
    }
    (0..count).map(|_| Item::take_integer(&mut rest, width)).collect()
}

/// `| count: 1 | length | name | length | spare: 1 | value | spare bytes | ... | END |`
fn zipmap_items(mut rest: &[u8]) -> Option<Vec<Item<'_>>> {
    const MANY: u8 = 254;
    let (count, mut items) = (rest.try_get_u8().ok()?, Vec::new());
    while rest != [END] {
        let name_len = take_old_length(&mut rest)?;
        items.push(Item::take_bytes(&mut rest, name_len)?);
        let (value_len, spare) = (take_old_length(&mut rest)?, rest.try_get_u8().ok()?);
        items.push(Item::take_bytes(&mut rest, value_len)?);
        rest.split_off(..usize::from(spare))?;
    }
    (count == MANY || usize::from(count) * 2 == items.len()).then_some(items)
}

/// A length as zipmaps and ziplists have it: one byte, or 254 and four more.
fn take_old_length(rest: &mut &[u8]) -> Option<usize> {
    match rest.try_get_u8().ok()? {
        END => None,
        254 => Some(rest.try_get_u32_le().ok()? as usize),
        short => Some(short.into()),
    }
}
