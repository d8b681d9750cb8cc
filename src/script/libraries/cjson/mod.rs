//! `cjson`: JSON whose strings are bytes, and whose numbers are those that C reads and prints.
//! `serde_json` has neither, so the two directions are written out here.

mod decode;
mod encode;
mod lexer;
mod number;
mod settings;

use std::ffi::CStr;

use crate::script::stack::{Functions, Result, Stack};
use settings::{Settings, depth, switch};

/// A table whose metatable has this field is an array, even when it is empty.
const ARRAY_FIELD: &str = "__is_cjson_array";
/// In the registry: such a metatable, for decoded arrays.
const ARRAY_METATABLE: &CStr = c"cjson array";

const FUNCTIONS: Functions = &[
    ("encode", encode),
    ("decode", decode),
    ("new", push),
    ("encode_sparse_array", settings::sparse),
    ("encode_max_depth", |stack| depth(stack, |it| &mut it.encode_depth)),
    ("decode_max_depth", |stack| depth(stack, |it| &mut it.decode_depth)),
    ("encode_number_precision", settings::precision),
    ("encode_keep_buffer", |stack| switch(stack, |it| &mut it.keeps_buffer)),
    ("encode_invalid_numbers", settings::non_finite),
    ("decode_invalid_numbers", |stack| switch(stack, |it| &mut it.reads_any_number)),
    ("decode_array_with_array_mt", |stack| switch(stack, |it| &mut it.marks_arrays)),
];

pub fn register_array_metatable(lua: &mlua::Lua, seal: &mlua::Function) -> mlua::Result<()> {
    let metatable: mlua::Table = seal.call(lua.create_table_from([(ARRAY_FIELD, true)])?)?;
    lua.set_named_registry_value(&ARRAY_METATABLE.to_string_lossy(), metatable)
}

/// A copy of the library with settings of its own.
pub fn push(stack: &mut Stack) -> Result {
    let mut library = stack.push_library(FUNCTIONS, Settings::default())?;
    library.set(stack, "_NAME", |stack| stack.push_string("cjson"))?;
    library.set(stack, "_VERSION", |stack| stack.push_string("2.1.0"))?;
    library.set(stack, "null", Stack::push_null)
}

fn encode(stack: &mut Stack) -> Result {
    expect_one(stack)?;
    let json = encode::encode(stack.argument(1), stack.state().get())?;
    stack.push_string(json.bytes())
}

fn decode(stack: &mut Stack) -> Result {
    expect_one(stack)?;
    decode::push_decoded(stack, &stack.string(1)?, stack.state().get())
}

fn expect_one(stack: &Stack) -> Result {
    if stack.count() == 1 { Ok(()) } else { Err(stack.bad(1, "expected 1 argument")) }
}
