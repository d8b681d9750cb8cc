//! From MessagePack to Lua. A length in the input is only a claim, so nothing is reserved for it.

use mlua::{Lua, Value};
use rmp::Marker;

use crate::resp::Error;
use crate::script::libraries::Result;
use crate::script::libraries::limits::{DEEPEST_NESTING, descend};

pub const TOO_MANY_VALUES: &str =
    "stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)";
const TRUNCATED: &str = "Missing bytes in input.";

pub struct Unpacker<'a> {
    pub lua: &'a Lua,
    pub rest: &'a [u8],
}

/// A value's first few bytes: all of a scalar, or the length of what follows.
enum Head {
    Scalar(Value),
    String(u32),
    Array(u32),
    Map(u32),
}

impl Unpacker<'_> {
    pub fn value(&mut self, depth: usize) -> Result<Value> {
        match self.head()? {
            Head::Scalar(value) => Ok(value),
            Head::String(length) => {
                let text = self.rest.split_off(..length as usize).ok_or(TRUNCATED)?;
                Ok(Value::String(self.lua.create_string(text)?))
            }
            _ if depth == DEEPEST_NESTING => Err("stack overflow (too many nested tables)".into()),
            Head::Array(length) => descend(|| self.array(length, depth + 1)),
            Head::Map(length) => descend(|| self.map(length, depth + 1)),
        }
    }

    fn array(&mut self, length: u32, depth: usize) -> Result<Value> {
        let table = self.lua.create_table()?;
        for index in 1..=length as usize {
            table.raw_seti(index, self.value(depth)?)?;
        }
        Ok(Value::Table(table))
    }

    fn map(&mut self, length: u32, depth: usize) -> Result<Value> {
        let table = self.lua.create_table()?;
        for _ in 0..length {
            match (self.value(depth)?, self.value(depth)?) {
                (Value::Nil, _) => return Err(Error::new("ERR table index is nil").into()),
                (Value::Number(key), _) if key.is_nan() => {
                    return Err(Error::new("ERR table index is NaN").into());
                }
                (key, value) => table.raw_set(key, value)?,
            }
        }
        Ok(Value::Table(table))
    }

    fn head(&mut self) -> Result<Head> {
        let number = |number| Head::Scalar(Value::Number(number));
        Ok(match Marker::from_u8(u8::from_be_bytes(self.take()?)) {
            Marker::Null => Head::Scalar(Value::Nil),
            Marker::True => Head::Scalar(Value::Boolean(true)),
            Marker::False => Head::Scalar(Value::Boolean(false)),
            Marker::FixPos(small) => number(small.into()),
            Marker::FixNeg(small) => number(small.into()),
            Marker::U8 => number(u8::from_be_bytes(self.take()?).into()),
            Marker::U16 => number(u16::from_be_bytes(self.take()?).into()),
            Marker::U32 => number(u32::from_be_bytes(self.take()?).into()),
            Marker::I8 => number(i8::from_be_bytes(self.take()?).into()),
            Marker::I16 => number(i16::from_be_bytes(self.take()?).into()),
            Marker::I32 => number(i32::from_be_bytes(self.take()?).into()),
            // Redis reads both as signed.
            Marker::U64 | Marker::I64 => number(i64::from_be_bytes(self.take()?) as f64),
            Marker::F32 => number(f32::from_be_bytes(self.take()?).into()),
            Marker::F64 => number(f64::from_be_bytes(self.take()?)),
            Marker::FixStr(length) => Head::String(length.into()),
            Marker::Str8 => Head::String(u8::from_be_bytes(self.take()?).into()),
            Marker::Str16 => Head::String(u16::from_be_bytes(self.take()?).into()),
            Marker::Str32 => Head::String(u32::from_be_bytes(self.take()?)),
            Marker::FixArray(length) => Head::Array(length.into()),
            Marker::Array16 => Head::Array(u16::from_be_bytes(self.take()?).into()),
            Marker::Array32 => Head::Array(u32::from_be_bytes(self.take()?)),
            Marker::FixMap(length) => Head::Map(length.into()),
            Marker::Map16 => Head::Map(u16::from_be_bytes(self.take()?).into()),
            Marker::Map32 => Head::Map(u32::from_be_bytes(self.take()?)),
            _ => return Err("Bad data format in input.".into()),
        })
    }

    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or(TRUNCATED)?;
        self.rest = rest;
        Ok(*bytes)
    }
}
