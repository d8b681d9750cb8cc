//! From Lua to MessagePack.

use std::io;

use mlua::{Table, Value};
use rmp::encode::{self, ValueWriteError};

use crate::script::convert::truncate;
use crate::script::libraries::limits::Output;
use crate::script::libraries::shape::Shape;
use crate::script::libraries::{Failure, Result};

/// A table below this many others is packed as nil, which is also how a cycle ends.
const DEEPEST_TABLE: usize = 16;

pub fn value(out: &mut Output, value: &Value, depth: usize) -> Result {
    match value {
        Value::Boolean(truth) => Ok(encode::write_bool(out, *truth)?),
        Value::Integer(integer) => number(out, *integer as f64),
        Value::Number(float) => number(out, *float),
        Value::String(text) => {
            let text = text.as_bytes();
            encode::write_str_len(out, text.len() as u32)?;
            out.push(&text)
        }
        Value::Table(contents) if depth < DEEPEST_TABLE => table(out, contents, depth + 1),
        _ => Ok(encode::write_nil(out)?),
    }
}

/// In the shortest form that loses nothing.
fn number(out: &mut Output, number: f64) -> Result {
    if truncate(number) as f64 == number {
        encode::write_sint(out, truncate(number))?;
    } else if f64::from(number as f32) == number {
        encode::write_f32(out, number as f32)?;
    } else {
        encode::write_f64(out, number)?;
    }
    Ok(())
}

fn table(out: &mut Output, table: &Table, depth: usize) -> Result {
    let Shape { keys, last_index } = Shape::of(table)?;
    if last_index == Some(keys) {
        encode::write_array_len(out, keys as u32)?;
        return (1..=keys).try_for_each(|index| value(out, &table.raw_get(index)?, depth));
    }
    encode::write_map_len(out, keys as u32)?;
    table.pairs().try_for_each(|pair| {
        let (key, item) = pair?;
        value(out, &key, depth)?;
        value(out, &item, depth)
    })
}

impl From<ValueWriteError> for Failure {
    fn from(error: ValueWriteError) -> Self {
        io::Error::from(error).into()
    }
}
