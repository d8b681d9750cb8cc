//! From MessagePack to Lua. A length in the input is only a claim, so nothing is reserved for it.

use rmp::Marker;

use crate::script::libraries::limits::DEEPEST_NESTING;
use crate::script::stack::{Result, Stack};

pub const TOO_MANY_VALUES: &str =
    "stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)";
const TRUNCATED: &str = "Missing bytes in input.";

pub struct Unpacker<'a> {
    pub rest: &'a [u8],
}

/// A value's first few bytes: all of a scalar, or the length of what follows.
enum Head {
    Nil,
    Boolean(bool),
    Number(f64),
    String(u32),
    Array(u32),
    Map(u32),
}

impl Unpacker<'_> {
    pub fn push_value(&mut self, stack: &mut Stack, depth: usize) -> Result {
        match self.head()? {
            Head::Nil => stack.push_nil(),
            Head::Boolean(truth) => stack.push_boolean(truth),
            Head::Number(number) => stack.push_number(number),
            Head::String(length) => {
                stack.push_string(self.rest.split_off(..length as usize).ok_or(TRUNCATED)?)
            }
            _ if depth == DEEPEST_NESTING => Err("stack overflow (too many nested tables)".into()),
            Head::Array(length) => {
                let mut array = stack.push_table(0, 0)?;
                (0..length).try_for_each(|_| {
                    self.push_value(stack, depth + 1)?;
                    array.append(stack)
                })
            }
            Head::Map(length) => {
                let mut map = stack.push_table(0, 0)?;
                (0..length).try_for_each(|_| {
                    self.push_value(stack, depth + 1)?;
                    self.push_value(stack, depth + 1)?;
                    map.insert(stack)
                })
            }
        }
    }

    fn head(&mut self) -> Result<Head> {
        let number = Head::Number;
        Ok(match Marker::from_u8(u8::from_be_bytes(self.take()?)) {
            Marker::Null => Head::Nil,
            Marker::True => Head::Boolean(true),
            Marker::False => Head::Boolean(false),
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
