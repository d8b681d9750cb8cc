//! cjson's settings. Each has a function that takes a new value, or nil, and returns the current.

use std::ops::RangeInclusive;

use crate::script::libraries::limits::DEEPEST_NESTING;
use crate::script::stack::{LuaValue, Result, Stack};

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
    pub keeps_buffer: bool,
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
    Write,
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

pub fn sparse(stack: &mut Stack) -> Result {
    edit(stack, 3, |stack, Settings { sparse, .. }| {
        sparse.becomes_object = read_switch(stack)?.unwrap_or(sparse.becomes_object);
        sparse.ratio = read_number(stack, 2, 0..=i32::MAX)?.unwrap_or(sparse.ratio);
        sparse.safe_length = read_number(stack, 3, 0..=i32::MAX)?.unwrap_or(sparse.safe_length);
        stack.push_boolean(sparse.becomes_object)?;
        stack.push_number(sparse.ratio as f64)?;
        stack.push_number(sparse.safe_length as f64)
    })
}

pub fn non_finite(stack: &mut Stack) -> Result {
    edit(stack, 1, |stack, Settings { non_finite, .. }| {
        if let LuaValue::String(b"null") = stack.argument(1) {
            *non_finite = NonFinite::Null;
        } else if let Some(is_on) = read_switch(stack)? {
            *non_finite = if is_on { NonFinite::Write } else { NonFinite::Refuse };
        }
        match non_finite {
            NonFinite::Null => stack.push_string("null"),
            other => stack.push_boolean(*other == NonFinite::Write),
        }
    })
}

pub fn precision(stack: &mut Stack) -> Result {
    edit(stack, 1, |stack, settings| number(stack, &mut settings.precision, 1..=14))
}

pub fn depth(stack: &mut Stack, which: fn(&mut Settings) -> &mut usize) -> Result {
    edit(stack, 1, |stack, settings| number(stack, which(settings), 1..=i32::MAX))
}

pub fn switch(stack: &mut Stack, which: fn(&mut Settings) -> &mut bool) -> Result {
    edit(stack, 1, |stack, settings| {
        let setting = which(settings);
        *setting = read_switch(stack)?.unwrap_or(*setting);
        stack.push_boolean(*setting)
    })
}

fn number(stack: &mut Stack, setting: &mut usize, range: RangeInclusive<i32>) -> Result {
    *setting = read_number(stack, 1, range)?.unwrap_or(*setting);
    stack.push_number(*setting as f64)
}

/// As in Redis, what was changed before a bad argument stays changed.
fn edit(
    stack: &mut Stack,
    most_arguments: usize,
    change: impl FnOnce(&mut Stack, &mut Settings) -> Result,
) -> Result {
    if stack.count() > most_arguments {
        return Err(stack.bad(most_arguments + 1, "found too many arguments"));
    }
    let mut settings = stack.state().get();
    let result = change(stack, &mut settings);
    stack.state().set(settings);
    result
}

fn read_number(stack: &Stack, place: usize, range: RangeInclusive<i32>) -> Result<Option<usize>> {
    if stack.argument(place).is_nil() {
        return Ok(None);
    }
    let number = stack.integer(place)? as i32;
    if !range.contains(&number) {
        let (least, most) = range.into_inner();
        // Redis blames the first argument, whichever it was.
        return Err(stack.bad(1, format_args!("expected integer between {least} and {most}")));
    }
    Ok(Some(number as usize))
}

fn read_switch(stack: &Stack) -> Result<Option<bool>> {
    match stack.argument(1) {
        LuaValue::Nil => Ok(None),
        LuaValue::Boolean(is_on) => Ok(Some(is_on)),
        _ => match &*String::from_utf8_lossy(&stack.string(1)?) {
            "on" => Ok(Some(true)),
            "off" => Ok(Some(false)),
            word => Err(stack.bad(1, format_args!("invalid option '{word}'"))),
        },
    }
}
