//! `cmsgpack`: MessagePack, without its binary and extension types.

mod pack;
mod unpack;

use mlua::{Lua, LuaString, MultiValue, Table, Value};

use super::limits::{MOST_RESULTS, Output};
use super::{Arguments, Result, define};
use unpack::{TOO_MANY_VALUES, Unpacker};

pub fn library(lua: &Lua) -> mlua::Result<Table> {
    let library =
        lua.create_table_from([("_NAME", "cmsgpack"), ("_VERSION", "lua-cmsgpack 0.4.0")])?;
    define(lua, &library, "pack", pack)?;
    define(lua, &library, "unpack", |arguments| unpack(arguments, 0, 0))?;
    define(lua, &library, "unpack_one", |arguments| {
        unpack(arguments, 1, arguments.integer_or(2, 0)?)
    })?;
    define(lua, &library, "unpack_limit", |arguments| {
        unpack(arguments, arguments.integer(2)?, arguments.integer_or(3, 0)?)
    })?;
    Ok(library)
}

fn pack(arguments: &Arguments) -> Result<LuaString> {
    if arguments.count() == 0 {
        return Err(arguments.bad(0, "MessagePack pack needs input."));
    }
    let mut out = Output::default();
    arguments.iter().try_for_each(|value| pack::value(&mut out, value, 0))?;
    Ok(arguments.lua.create_string(out.bytes())?)
}

/// Returns the offset to go on from, or -1 at the end, and then up to `limit` values.
/// With neither a limit nor an offset, it returns just the values, all of them.
fn unpack(arguments: &Arguments, limit: i64, offset: i64) -> Result<MultiValue> {
    let input = arguments.string(1)?.as_bytes();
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
    let (mut unpacker, mut values) = (Unpacker { lua: arguments.lua, rest }, MultiValue::new());
    while !unpacker.rest.is_empty() && (wants_all || values.len() < limit) {
        if values.len() == MOST_RESULTS {
            return Err(TOO_MANY_VALUES.into());
        }
        values.push_back(unpacker.value(0)?);
    }
    if !wants_all {
        let next =
            if unpacker.rest.is_empty() { -1 } else { (length - unpacker.rest.len()) as i64 };
        values.push_front(Value::Integer(next));
    }
    Ok(values)
}
