//! `cjson`: JSON whose strings are bytes, and whose numbers are those that C reads and prints.
//! `serde_json` has neither, so the two directions are written out here.

mod decode;
mod encode;
mod lexer;
mod number;
mod settings;

use std::sync::Arc;

use mlua::{Lua, Table, Value};
use parking_lot::Mutex;

use super::{Arguments, Result, define};
use crate::script::sandbox::Sandbox;
use settings::{ACCESSORS, Settings};

/// A table whose metatable has this field is an array, even when it is empty.
const ARRAY_FIELD: &str = "__is_cjson_array";

pub fn library(sandbox: &Sandbox) -> mlua::Result<Table> {
    let array_metatable = sandbox.seal(&sandbox.lua.create_table_from([(ARRAY_FIELD, true)])?)?;
    instance(&sandbox.lua, array_metatable)
}

/// A copy of the library with settings of its own, as `cjson.new` makes.
fn instance(lua: &Lua, array_metatable: Table) -> mlua::Result<Table> {
    let library = lua.create_table_from([("_NAME", "cjson"), ("_VERSION", "2.1.0")])?;
    library.raw_set("null", Value::NULL)?;
    let shared_settings = Arc::new(Mutex::new(Settings::default()));
    for &(name, access) in ACCESSORS {
        let settings = shared_settings.clone();
        define(lua, &library, name, move |arguments| access(&mut settings.lock(), arguments))?;
    }

    let (settings, metatable) = (shared_settings.clone(), array_metatable.clone());
    define(lua, &library, "encode", move |arguments| {
        expect_one(arguments)?;
        let value = arguments.given(1).unwrap_or(&Value::Nil);
        let json = encode::encode(value, *settings.lock(), &metatable)?;
        Ok(arguments.lua.create_string(json.bytes())?)
    })?;
    let (settings, metatable) = (shared_settings, array_metatable.clone());
    define(lua, &library, "decode", move |arguments| {
        expect_one(arguments)?;
        decode::decode(
            arguments.lua,
            &arguments.string(1)?.as_bytes(),
            *settings.lock(),
            &metatable,
        )
    })?;
    define(lua, &library, "new", move |arguments| {
        Ok(instance(arguments.lua, array_metatable.clone())?)
    })?;
    Ok(library)
}

fn expect_one(arguments: &Arguments) -> Result {
    if arguments.count() == 1 { Ok(()) } else { Err(arguments.bad(1, "expected 1 argument")) }
}
