//! The libraries that Redis adds to Lua.

mod random;

use mlua::{Lua, Table};

pub use random::replace_random;

/// Each library's name and contents.
pub fn all(_lua: &Lua) -> mlua::Result<Vec<(&'static str, Table)>> {
    Ok(Vec::new())
}
