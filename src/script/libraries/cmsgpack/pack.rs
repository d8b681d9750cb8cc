//! From Lua to MessagePack.

use std::io;

use rmp::encode::{self, ValueWriteError};

use crate::script::libraries::limits::StringBuilder;
use crate::script::libraries::shape::TableKind;
use crate::script::stack::{Failure, LuaValue, Result, Table, truncate};

/// A table below this many others is packed as nil, which is also how a cycle ends.
const DEEPEST_TABLE: usize = 16;

pub fn value(out: &mut StringBuilder, value: LuaValue, depth: usize) -> Result {
    match value {
        LuaValue::Boolean(truth) => Ok(encode::write_bool(out, truth)?),
        LuaValue::Number(float) => number(out, float),
        LuaValue::String(text) => {
            encode::write_str_len(out, text.len() as u32)?;
            out.push(text)
        }
        LuaValue::Table(contents) if depth < DEEPEST_TABLE => table(out, contents, depth + 1),
        _ => Ok(encode::write_nil(out)?),
    }
}

/// In the shortest form that loses nothing.
fn number(out: &mut StringBuilder, number: f64) -> Result {
    if truncate(number) as f64 == number {
        encode::write_sint(out, truncate(number))?;
    } else if f64::from(number as f32) == number {
        encode::write_f32(out, number as f32)?;
    } else {
        encode::write_f64(out, number)?;
    }
    Ok(())
}

fn table(out: &mut StringBuilder, table: Table, depth: usize) -> Result {
    if let TableKind::Indexed { keys, last } = TableKind::of(table)?
        && keys == last
    {
        encode::write_array_len(out, keys as u32)?;
        return (1..=keys).try_for_each(|place| value(out, table.item(place)?.value(), depth));
    }
    encode::write_map_len(out, table.pairs()?.count() as u32)?;
    let mut pairs = table.pairs()?;
    while let Some((key, item)) = pairs.next() {
        value(out, key, depth)?;
        value(out, item, depth)?;
    }
    Ok(())
}

impl From<ValueWriteError> for Failure {
    fn from(error: ValueWriteError) -> Self {
        io::Error::from(error).into()
    }
}
