//! The libraries that Redis adds to Lua. They are written afresh in safe Rust, within the
//! [`limits`], and give the results and the error texts of Redis's.

mod arguments;
mod bit;
mod cjson;
mod cmsgpack;
mod limits;
mod random;
mod shape;
mod structs;

use mlua::{IntoLuaMulti, Lua, Table};

use super::native::{self, Failure};
use super::sandbox::Sandbox;
use arguments::Arguments;
pub use random::replace_random;

type Result<T = ()> = std::result::Result<T, Failure>;

/// Each library's name and contents.
pub fn all(sandbox: &Sandbox) -> mlua::Result<Vec<(&'static str, Table)>> {
    let lua = &sandbox.lua;
    Ok(vec![
        ("bit", bit::library(lua)?),
        ("cjson", cjson::library(sandbox)?),
        ("cmsgpack", cmsgpack::library(lua)?),
        ("struct", structs::library(lua)?),
    ])
}

/// Puts a function in a library.
fn define<R: IntoLuaMulti>(
    lua: &Lua,
    library: &Table,
    name: &str,
    body: impl Fn(&Arguments) -> Result<R> + Send + 'static,
) -> mlua::Result<()> {
    library.raw_set(
        name,
        native::function(lua, move |lua, values| body(&Arguments::new(lua, values)))?,
    )
}
