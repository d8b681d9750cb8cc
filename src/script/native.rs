//! Lua functions written in Rust, whose errors a script sees as Redis's would be.

use mlua::{FromLuaMulti, Function, IntoLuaMulti, Lua, MultiValue, Table, Value};

use super::raw;
use crate::resp::Error;

pub enum Failure {
    /// Raised as a string, after the caller's position: `user_script:1: text`.
    Message(String),
    /// Raised as a table, `{err = text}`, which becomes an error reply as it is.
    Reply(Error),
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::Message(message)
    }
}

impl From<&str> for Failure {
    fn from(message: &str) -> Self {
        Self::Message(message.into())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Reply(error)
    }
}

impl From<mlua::Error> for Failure {
    fn from(error: mlua::Error) -> Self {
        Self::Message(describe(&error))
    }
}

/// Lua's own words for an error, without mlua's heading or traceback.
pub fn describe(error: &mlua::Error) -> String {
    let text = match error {
        mlua::Error::SyntaxError { message, .. }
        | mlua::Error::RuntimeError(message)
        | mlua::Error::MemoryError(message) => message.clone(),
        mlua::Error::CallbackError { cause, .. } => describe(cause),
        other => other.to_string(),
    };
    text.split("\nstack traceback:").next().unwrap_or_default().into()
}

/// Take the arguments as `Value`s or a `MultiValue`, and check them in `body`: a failed conversion
/// would be an error in mlua's words.
pub fn function<A: FromLuaMulti, R: IntoLuaMulti>(
    lua: &Lua,
    body: impl Fn(&Lua, A) -> Result<R, Failure> + Send + 'static,
) -> mlua::Result<Function> {
    let inner = lua.create_function(move |lua, arguments: A| Ok(Verdict(body(lua, arguments))))?;
    raw::raising(lua, inner, false)
}

/// A function whose arguments are a command, which `body` finds in the current run.
pub fn function_of_request<R: IntoLuaMulti>(
    lua: &Lua,
    body: impl Fn(&Lua) -> Result<R, Failure> + Send + 'static,
) -> mlua::Result<Function> {
    raw::raising(lua, lua.create_function(move |lua, ()| Ok(Verdict(body(lua))))?, true)
}

pub fn error_table(lua: &Lua, error: &Error) -> mlua::Result<Table> {
    lua.create_table_from([("err", lua.create_string(error.text())?)])
}

/// A result, in the form that [`raw::raising`] takes apart.
struct Verdict<R>(Result<R, Failure>);

impl<R: IntoLuaMulti> IntoLuaMulti for Verdict<R> {
    fn into_lua_multi(self, lua: &Lua) -> mlua::Result<MultiValue> {
        match self.0 {
            Ok(values) => (true, values).into_lua_multi(lua),
            Err(Failure::Message(message)) => (false, message).into_lua_multi(lua),
            Err(Failure::Reply(error)) => {
                (false, Value::Table(error_table(lua, &error)?)).into_lua_multi(lua)
            }
        }
    }
}
