//! cjson's settings. Each has a function that takes a new value, or nil, and returns the current.

use std::ops::RangeInclusive;

use mlua::{IntoLuaMulti, MultiValue, Value};

use crate::script::libraries::limits::DEEPEST_NESTING;
use crate::script::libraries::{Arguments, Result};

#[derive(Clone, Copy)]
pub struct Settings {
    pub sparse: Sparse,
    pub encode_depth: usize,
    pub decode_depth: usize,
    /// Significant digits.
    pub precision: usize,
    pub non_finite: NonFinite,
    /// Whether to read what C does but JSON forbids: `+1`, `01`, `0x1`, `inf` and `nan`.
    pub reads_any_number: bool,
    pub marks_arrays: bool,
    /// Only remembered: no buffer outlives its call.
    keeps_buffer: bool,
}

/// When an array has too many holes to be written out, and what happens then.
#[derive(Clone, Copy)]
pub struct Sparse {
    pub becomes_object: bool,
    ratio: usize,
    safe_length: usize,
}

/// How to encode an infinity or a NaN.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NonFinite {
    Refuse,
    Spell,
    Null,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            sparse: Sparse { becomes_object: false, ratio: 2, safe_length: 10 },
            encode_depth: DEEPEST_NESTING,
            decode_depth: DEEPEST_NESTING,
            precision: 14,
            non_finite: NonFinite::Refuse,
            reads_any_number: true,
            marks_arrays: false,
            keeps_buffer: true,
        }
    }
}

impl Sparse {
    pub fn is_excessive(self, length: usize, items: usize) -> bool {
        self.ratio > 0 && length > self.safe_length && length > items.saturating_mul(self.ratio)
    }
}

type Accessor = fn(&mut Settings, &Arguments) -> Result<MultiValue>;

pub const ACCESSORS: &[(&str, Accessor)] = &[
    ("encode_sparse_array", sparse),
    ("encode_max_depth", |it, arguments| number(&mut it.encode_depth, 1..=i32::MAX, arguments)),
    ("decode_max_depth", |it, arguments| number(&mut it.decode_depth, 1..=i32::MAX, arguments)),
    ("encode_number_precision", |it, arguments| number(&mut it.precision, 1..=14, arguments)),
    ("encode_keep_buffer", |it, arguments| switch(&mut it.keeps_buffer, arguments)),
    ("encode_invalid_numbers", non_finite),
    ("decode_invalid_numbers", |it, arguments| switch(&mut it.reads_any_number, arguments)),
    ("decode_array_with_array_mt", |it, arguments| switch(&mut it.marks_arrays, arguments)),
];

fn sparse(Settings { sparse, .. }: &mut Settings, arguments: &Arguments) -> Result<MultiValue> {
    expect_at_most(3, arguments)?;
    sparse.becomes_object = read_switch(arguments)?.unwrap_or(sparse.becomes_object);
    sparse.ratio = read_number(arguments, 2, 0..=i32::MAX)?.unwrap_or(sparse.ratio);
    sparse.safe_length = read_number(arguments, 3, 0..=i32::MAX)?.unwrap_or(sparse.safe_length);
    Ok((sparse.becomes_object, sparse.ratio, sparse.safe_length).into_lua_multi(arguments.lua)?)
}

fn non_finite(
    Settings { non_finite, .. }: &mut Settings,
    arguments: &Arguments,
) -> Result<MultiValue> {
    expect_at_most(1, arguments)?;
    if arguments.given(1).and_then(Value::as_string).is_some_and(|word| word == "null") {
        *non_finite = NonFinite::Null;
    } else if let Some(is_on) = read_switch(arguments)? {
        *non_finite = if is_on { NonFinite::Spell } else { NonFinite::Refuse };
    }
    Ok(match non_finite {
        NonFinite::Null => "null".into_lua_multi(arguments.lua)?,
        other => (*other == NonFinite::Spell).into_lua_multi(arguments.lua)?,
    })
}

fn number(
    setting: &mut usize,
    range: RangeInclusive<i32>,
    arguments: &Arguments,
) -> Result<MultiValue> {
    expect_at_most(1, arguments)?;
    *setting = read_number(arguments, 1, range)?.unwrap_or(*setting);
    Ok(setting.into_lua_multi(arguments.lua)?)
}

fn switch(setting: &mut bool, arguments: &Arguments) -> Result<MultiValue> {
    expect_at_most(1, arguments)?;
    *setting = read_switch(arguments)?.unwrap_or(*setting);
    Ok(setting.into_lua_multi(arguments.lua)?)
}

fn expect_at_most(count: usize, arguments: &Arguments) -> Result {
    if arguments.count() > count {
        return Err(arguments.bad(count + 1, "found too many arguments"));
    }
    Ok(())
}

fn read_number(
    arguments: &Arguments,
    place: usize,
    range: RangeInclusive<i32>,
) -> Result<Option<usize>> {
    if arguments.given(place).is_none() {
        return Ok(None);
    }
    let number = arguments.integer(place)? as i32;
    if !range.contains(&number) {
        let (least, most) = range.into_inner();
        // Redis blames the first argument, whichever it was.
        return Err(arguments.bad(1, format_args!("expected integer between {least} and {most}")));
    }
    Ok(Some(number as usize))
}

fn read_switch(arguments: &Arguments) -> Result<Option<bool>> {
    match arguments.given(1) {
        None => Ok(None),
        Some(&Value::Boolean(is_on)) => Ok(Some(is_on)),
        Some(_) => match &*arguments.string(1)?.to_string_lossy() {
            "on" => Ok(Some(true)),
            "off" => Ok(Some(false)),
            word => Err(arguments.bad(1, format_args!("invalid option '{word}'"))),
        },
    }
}
