//! `struct`: values to and from the bytes of a C structure, as laid out on x86-64.

mod format;

use mlua::{Lua, LuaString, MultiValue, Table, Value};

use super::limits::{MOST_RESULTS, Output};
use super::{Arguments, Failure, Result, define};
use crate::script::convert::truncate;
use format::{Field, Format, Kind, WIDEST_INTEGER};

pub fn library(lua: &Lua) -> mlua::Result<Table> {
    let library = lua.create_table()?;
    define(lua, &library, "pack", pack)?;
    define(lua, &library, "unpack", unpack)?;
    define(lua, &library, "size", size)?;
    Ok(library)
}

/// `pack(format, values...)`.
fn pack(arguments: &Arguments) -> Result<LuaString> {
    let (format, arguments) = (arguments.string(1)?.as_bytes(), arguments.padded());
    let (mut format, mut out, mut place) = (Format::new(&format), Output::default(), 2);
    while let Some(field) = format.next_field()? {
        out.push(&[0; WIDEST_INTEGER][..field.gap_after(out.bytes().len())])?;
        match field.kind {
            Kind::Signed | Kind::Unsigned | Kind::Float => {
                out.push(&pack_number(&field, arguments.number(place)?)[..field.size])?;
            }
            Kind::Chars => {
                let text = arguments.string(place)?.as_bytes();
                // Redis blames the next argument.
                let too_short = || arguments.bad(place + 1, "string too short");
                out.push(text.get(..field.size).ok_or_else(too_short)?)?;
            }
            Kind::Counted => out.push(&arguments.string(place)?.as_bytes())?,
            Kind::Terminated => out.push(&arguments.string(place)?.as_bytes_with_nul())?,
            Kind::Padding => out.push(&[0][..field.size])?,
            Kind::Unknown(option) => return Err(unknown_option(&arguments, option)),
        }
        place += usize::from(field.kind != Kind::Padding);
    }
    Ok(arguments.lua.create_string(out.bytes())?)
}

/// `unpack(format, data [, position])` returns the values, and then the position after them.
fn unpack(arguments: &Arguments) -> Result<MultiValue> {
    let (format, data) = (arguments.string(1)?.as_bytes(), arguments.string(2)?.as_bytes());
    // A negative position wraps to one beyond any data.
    let position = arguments.integer_or(3, 1)? as usize;
    let mut offset =
        position.checked_sub(1).ok_or_else(|| arguments.bad(3, "offset must be 1 or greater"))?;
    let too_short = || arguments.bad(2, "data string too short");

    let (lua, mut format, mut values) = (arguments.lua, Format::new(&format), MultiValue::new());
    while let Some(field) = format.next_field()? {
        offset = offset.saturating_add(field.gap_after(offset));
        let rest = data.get(offset..).ok_or_else(too_short)?;
        let size = match field.kind {
            Kind::Counted => previous_size(lua, &mut values)?,
            Kind::Terminated => memchr::memchr(0, rest).ok_or("unfinished string in data")?,
            _ => field.size,
        };
        let bytes = rest.get(..size).ok_or_else(too_short)?;
        offset += size + usize::from(field.kind == Kind::Terminated);
        let value = match field.kind {
            Kind::Padding => continue,
            Kind::Unknown(option) => return Err(unknown_option(arguments, option)),
            _ if values.len() == MOST_RESULTS => {
                return Err("stack overflow (too many results)".into());
            }
            Kind::Signed | Kind::Unsigned | Kind::Float => {
                Value::Number(unpack_number(&field, bytes))
            }
            Kind::Chars | Kind::Counted | Kind::Terminated => {
                Value::String(lua.create_string(bytes)?)
            }
        };
        values.push_back(value);
    }
    values.push_back(Value::Integer((offset + 1) as i64));
    Ok(values)
}

/// `size(format)`. As in Redis, an unknown letter or digit counts for nothing.
fn size(arguments: &Arguments) -> Result<usize> {
    let format = arguments.string(1)?.as_bytes();
    let (mut format, mut size) = (Format::new(&format), 0usize);
    while let Some(field) = format.next_field()? {
        match field.kind {
            Kind::Counted => return Err(arguments.bad(1, "option 'c0' has no fixed size")),
            Kind::Terminated => return Err(arguments.bad(1, "option 's' has no fixed size")),
            Kind::Unknown(option) if !option.is_ascii_alphanumeric() => {
                return Err(unknown_option(arguments, option));
            }
            _ => size = size.saturating_add(field.gap_after(size) + field.size),
        }
    }
    Ok(size)
}

/// The field's bytes, followed by zeros. Only the low 64 bits of a wider integer are used.
fn pack_number(field: &Field, number: f64) -> [u8; WIDEST_INTEGER] {
    let bits = match (field.kind, field.size) {
        (Kind::Float, 4) => (number as f32).to_bits().into(),
        (Kind::Float, _) => number.to_bits(),
        _ if number >= u64::MAX as f64 => 0,
        _ if number >= 0.0 => number as u64,
        _ => truncate(number) as u64,
    };
    let mut bytes = [0; WIDEST_INTEGER];
    bytes[..8].copy_from_slice(&bits.to_le_bytes());
    field.reorder(&mut bytes[..field.size]);
    bytes
}

fn unpack_number(field: &Field, packed: &[u8]) -> f64 {
    let mut bytes = [0; WIDEST_INTEGER];
    bytes[..field.size].copy_from_slice(packed);
    field.reorder(&mut bytes[..field.size]);
    let bits = u64::from_le_bytes(std::array::from_fn(|place| bytes[place]));
    let spare_bits = u64::BITS.saturating_sub(8 * field.size as u32);
    match (field.kind, field.size) {
        (Kind::Float, 4) => f32::from_bits(bits as u32).into(),
        (Kind::Float, _) => f64::from_bits(bits),
        (Kind::Signed, 1..) => ((bits << spare_bits) as i64 >> spare_bits) as f64,
        _ => bits as f64,
    }
}

/// Takes back the last value that was unpacked, as the length of the next.
fn previous_size(lua: &Lua, values: &mut MultiValue) -> Result<usize> {
    let size = lua.coerce_number(values.pop_back().unwrap_or(Value::Nil))?;
    Ok(truncate(size.ok_or("format 'c0' needs a previous size")?) as usize)
}

fn unknown_option(arguments: &Arguments, option: char) -> Failure {
    arguments.bad(1, format_args!("invalid format option '{option}'"))
}
