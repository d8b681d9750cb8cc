//! `struct`: values to and from the bytes of a C structure, as laid out on x86-64.

mod format;

use super::limits::{MOST_RESULTS, StringBuilder};
use crate::script::stack::{Failure, Result, Stack, truncate};
use format::{Format, FormatItem, ItemKind, WIDEST_INTEGER};

pub fn push(stack: &mut Stack) -> Result {
    stack.push_library(&[("pack", pack), ("unpack", unpack), ("size", size)], ()).map(drop)
}

/// `pack(format, values...)`.
fn pack(stack: &mut Stack) -> Result {
    let format = stack.string(1)?;
    stack.pad_arguments()?;
    let (mut format, mut out, mut place) = (Format::new(&format), StringBuilder::default(), 2);
    while let Some(field) = format.next_field()? {
        out.push(&[0; WIDEST_INTEGER][..field.gap_after(out.bytes().len())])?;
        match field.kind {
            ItemKind::Signed | ItemKind::Unsigned | ItemKind::Float => {
                out.push(&pack_number(&field, stack.number(place)?)[..field.size])?;
            }
            ItemKind::Chars => {
                let text = stack.string(place)?;
                // Redis blames the next argument.
                let too_short = || stack.bad(place + 1, "string too short");
                out.push(text.get(..field.size).ok_or_else(too_short)?)?;
            }
            ItemKind::Counted => out.push(&stack.string(place)?)?,
            ItemKind::Terminated => {
                out.push(&stack.string(place)?).and_then(|()| out.push(&[0]))?
            }
            ItemKind::Padding => out.push(&[0][..field.size])?,
            ItemKind::Unknown(option) => return Err(unknown_option(stack, option)),
        }
        place += usize::from(field.kind != ItemKind::Padding);
    }
    stack.push_string(out.bytes())
}

/// `unpack(format, data [, position])` returns the values, and then the position after them.
fn unpack(stack: &mut Stack) -> Result {
    let (format, data) = (stack.string(1)?, stack.string(2)?);
    // A negative position wraps to one beyond any data.
    let position = stack.integer_or(3, 1)? as usize;
    let mut offset =
        position.checked_sub(1).ok_or_else(|| stack.bad(3, "offset must be 1 or greater"))?;
    let too_short = |stack: &Stack| stack.bad(2, "data string too short");

    let mut format = Format::new(&format);
    while let Some(field) = format.next_field()? {
        offset = offset.saturating_add(field.gap_after(offset));
        let rest = data.get(offset..).ok_or_else(|| too_short(stack))?;
        let size = match field.kind {
            ItemKind::Counted => previous_size(stack)?,
            ItemKind::Terminated => memchr::memchr(0, rest).ok_or("unfinished string in data")?,
            _ => field.size,
        };
        let bytes = rest.get(..size).ok_or_else(|| too_short(stack))?;
        offset += size + usize::from(field.kind == ItemKind::Terminated);
        match field.kind {
            ItemKind::Padding => {}
            ItemKind::Unknown(option) => return Err(unknown_option(stack, option)),
            _ if stack.pushed() == MOST_RESULTS => {
                return Err("stack overflow (too many results)".into());
            }
            ItemKind::Signed | ItemKind::Unsigned | ItemKind::Float => {
                stack.push_number(unpack_number(&field, bytes))?
            }
            ItemKind::Chars | ItemKind::Counted | ItemKind::Terminated => {
                stack.push_string(bytes)?
            }
        }
    }
    stack.push_number((offset + 1) as i64 as f64)
}

/// `size(format)`. As in Redis, an unknown letter or digit counts for nothing.
fn size(stack: &mut Stack) -> Result {
    let format = stack.string(1)?;
    let (mut format, mut size) = (Format::new(&format), 0usize);
    while let Some(field) = format.next_field()? {
        match field.kind {
            ItemKind::Counted => return Err(stack.bad(1, "option 'c0' has no fixed size")),
            ItemKind::Terminated => return Err(stack.bad(1, "option 's' has no fixed size")),
            ItemKind::Unknown(option) if !option.is_ascii_alphanumeric() => {
                return Err(unknown_option(stack, option));
            }
            _ => size = size.saturating_add(field.gap_after(size) + field.size),
        }
    }
    stack.push_number(size as f64)
}

/// The field's bytes, followed by zeros. Only the low 64 bits of a wider integer are used.
fn pack_number(field: &FormatItem, number: f64) -> [u8; WIDEST_INTEGER] {
    let bits = match (field.kind, field.size) {
        (ItemKind::Float, 4) => (number as f32).to_bits().into(),
        (ItemKind::Float, _) => number.to_bits(),
        _ if number >= u64::MAX as f64 => 0,
        _ if number >= 0.0 => number as u64,
        _ => truncate(number) as u64,
    };
    let mut bytes = [0; WIDEST_INTEGER];
    bytes[..8].copy_from_slice(&bits.to_le_bytes());
    field.reorder(&mut bytes[..field.size]);
    bytes
}

fn unpack_number(field: &FormatItem, packed: &[u8]) -> f64 {
    let mut bytes = [0; WIDEST_INTEGER];
    bytes[..field.size].copy_from_slice(packed);
    field.reorder(&mut bytes[..field.size]);
    let bits = u64::from_le_bytes(std::array::from_fn(|place| bytes[place]));
    let spare_bits = u64::BITS.saturating_sub(8 * field.size as u32);
    match (field.kind, field.size) {
        (ItemKind::Float, 4) => f32::from_bits(bits as u32).into(),
        (ItemKind::Float, _) => f64::from_bits(bits),
        (ItemKind::Signed, 1..) => ((bits << spare_bits) as i64 >> spare_bits) as f64,
        _ => bits as f64,
    }
}

/// Takes back the last value that was unpacked, as the length of the next.
fn previous_size(stack: &mut Stack) -> Result<usize> {
    Ok(truncate(stack.take_number().ok_or("format 'c0' needs a previous size")?) as usize)
}

fn unknown_option(stack: &Stack, option: char) -> Failure {
    stack.bad(1, format_args!("invalid format option '{option}'"))
}
