//! Ziplists, which Redis wrote until 6.2.
//!
//! ```text
//! | bytes: 4 | offset of the last item: 4 | count: 2 | item | item | ... | END |
//! item   | size of the item before | form | contents |
//! ```

use bytes::Buf;

use super::{END, Item, is_count_of, take_old_length};

pub fn items(bytes: &[u8]) -> Option<Vec<Item<'_>>> {
    let mut rest = bytes;
    let (total, last_at) = (rest.try_get_u32_le().ok()?, rest.try_get_u32_le().ok()?);
    let (count, mut items, mut last_size) = (rest.try_get_u16_le().ok()?, Vec::new(), 0);
    while rest != [END] {
        let unread = rest.len();
        if take_old_length(&mut rest)? != last_size {
            return None;
        }
        items.push(take_item(&mut rest)?);
        last_size = unread - rest.len();
    }
    let is_sound = total as usize == bytes.len()
        && last_at as usize == bytes.len() - 1 - last_size
        && is_count_of(count, &items);
    is_sound.then_some(items)
}

fn take_item<'a>(rest: &mut &'a [u8]) -> Option<Item<'a>> {
    let form = rest.try_get_u8().ok()?;
    let len = match form {
        0x00..0x40 => form.into(),
        0x40..0x80 => u16::from_be_bytes([form & 0x3f, rest.try_get_u8().ok()?]).into(),
        0x80..0xc0 => rest.try_get_u32().ok()? as usize,
        0xc0 => return Item::take_integer(rest, 2),
        0xd0 => return Item::take_integer(rest, 4),
        0xe0 => return Item::take_integer(rest, 8),
        0xf0 => return Item::take_integer(rest, 3),
        0xfe => return Item::take_integer(rest, 1),
        0xf1..0xfe => return Some(Item::Integer((form - 0xf1).into())),
        _ => return None,
    };
    Item::take_bytes(rest, len)
}
