//! The libraries that Redis adds to Lua. They are written afresh in Rust, within the
//! [`limits`], and give the results and the error texts of Redis's.

mod bit;
mod cjson;
mod cmsgpack;
mod limits;
mod random;
mod shape;
mod structs;

use mlua::{Function, Lua, Table, Value};

use super::stack::{self, Native};
use crate::resp::Result;

/// Each library's name, and the function that pushes it.
const LIBRARIES: [(&str, Native); 4] = [
    ("bit", bit::push),
    ("cjson", cjson::push),
    ("cmsgpack", cmsgpack::push),
    ("struct", structs::push),
];

/// Each library's name and contents.
/// `seal` makes a table read-only.
pub fn all(lua: &Lua, seal: &Function) -> Result<Vec<(&'static str, Table)>> {
    cjson::register_array_metatable(lua, seal)?;
    let make = |(name, push)| Ok((name, stack::library(lua, push)?));
    LIBRARIES.into_iter().map(make).collect()
}

pub fn replace_random(lua: &Lua, math: &Table) -> Result {
    let replacements = stack::library(lua, random::push)?;
    Ok(replacements.for_each(|name: Value, function: Value| math.raw_set(name, function))?)
}
