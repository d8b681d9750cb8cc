//! `cmsgpack`: MessagePack, without its binary and extension types.

mod pack;
mod unpack;

use super::limits::{MOST_RESULTS, StringBuilder};
use crate::script::stack::{Functions, Result, Stack};
use unpack::{TOO_MANY_VALUES, Unpacker};

const FUNCTIONS: Functions = &[
    ("pack", pack),
    ("unpack", |stack| unpack(stack, 0, 0)),
    ("unpack_one", |stack| unpack(stack, 1, stack.integer_or(2, 0)?)),
    ("unpack_limit", |stack| unpack(stack, stack.integer(2)?, stack.integer_or(3, 0)?)),
];

pub fn push(stack: &mut Stack) -> Result {
    let mut library = stack.push_library(FUNCTIONS, ())?;
    library.set(stack, "_NAME", |stack| stack.push_string("cmsgpack"))?;
    library.set(stack, "_VERSION", |stack| stack.push_string("lua-cmsgpack 0.4.0"))
}

fn pack(stack: &mut Stack) -> Result {
    if stack.count() == 0 {
        return Err(stack.bad(0, "MessagePack pack needs input."));
    }
    let mut out = StringBuilder::default();
    stack.arguments().try_for_each(|value| pack::value(&mut out, value, 0))?;
    stack.push_string(out.bytes())
}

/// Returns the offset to go on from, or -1 at the end, and then up to `limit` values.
/// With neither a limit nor an offset, it returns just the values, all of them.
fn unpack(stack: &mut Stack, limit: i64, offset: i64) -> Result {
    let input = stack.string(1)?;
    let length = input.len();
    let (Ok(limit), Ok(start)) = (usize::try_from(limit), usize::try_from(offset)) else {
        // Redis gives the input's length where it speaks of the limit.
        return Err(format!(
            "Invalid request to unpack with offset of {offset} and limit of {length}."
        )
        .into());
    };
    let rest = input
        .get(start..)
        .ok_or_else(|| format!("Start offset {start} greater than input length {length}."))?;

    let wants_all = (limit, start) == (0, 0);
    let mut unpacker = Unpacker { rest };
    while !unpacker.rest.is_empty() && (wants_all || stack.pushed() < limit) {
        if stack.pushed() == MOST_RESULTS {
            return Err(TOO_MANY_VALUES.into());
        }
        unpacker.push_value(stack, 0)?;
    }
    if !wants_all {
        let unread = unpacker.rest.len();
        stack.push_number(if unread == 0 { -1.0 } else { (length - unread) as f64 })?;
        stack.move_to_front();
    }
    Ok(())
}
