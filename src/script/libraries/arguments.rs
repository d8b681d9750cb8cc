//! A library function's arguments, coerced and refused as by Lua's own functions.

use std::fmt::Display;

use mlua::{Lua, LuaString, MultiValue, Value};

use super::{Failure, Result};
use crate::script::convert::truncate;

/// Places count from 1, as they do in error messages.
pub struct Arguments<'l> {
    pub lua: &'l Lua,
    values: MultiValue,
}

impl<'l> Arguments<'l> {
    pub fn new(lua: &'l Lua, values: MultiValue) -> Self {
        Self { lua, values }
    }

    pub fn count(&self) -> usize {
        self.values.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Value> {
        self.values.iter()
    }

    /// The argument, unless it is nil or was left out.
    pub fn given(&self, place: usize) -> Option<&Value> {
        self.values.get(place - 1).filter(|value| !value.is_nil())
    }

    /// From here on, a missing argument is reported as nil and not as "no value".
    pub fn padded(&self) -> Self {
        Self::new(self.lua, self.iter().cloned().chain([Value::Nil]).collect())
    }

    pub fn number(&self, place: usize) -> Result<f64> {
        let number = match self.given(place) {
            Some(&Value::Integer(integer)) => Some(integer as f64),
            Some(value) => self.lua.coerce_number(value.clone())?,
            None => None,
        };
        number.ok_or_else(|| self.wrong_type(place, "number"))
    }

    pub fn integer(&self, place: usize) -> Result<i64> {
        self.number(place).map(truncate)
    }

    pub fn integer_or(&self, place: usize, default: i64) -> Result<i64> {
        self.given(place).map_or(Ok(default), |_| self.integer(place))
    }

    pub fn string(&self, place: usize) -> Result<LuaString> {
        let value = self.given(place).cloned().unwrap_or(Value::Nil);
        self.lua.coerce_string(value)?.ok_or_else(|| self.wrong_type(place, "string"))
    }

    /// Lua names a function as its caller did, and does not count a method's receiver.
    #[cold]
    pub fn bad(&self, place: usize, problem: impl Display) -> Failure {
        let called_as = self.lua.inspect_stack(1, |frame| {
            let names = frame.names();
            Some((names.name?.into_owned(), names.name_what == Some("method")))
        });
        let (name, is_method) = called_as.flatten().unwrap_or(("?".into(), false));
        match place as isize - isize::from(is_method) {
            0 if is_method => format!("calling '{name}' on bad self ({problem})").into(),
            place => format!("bad argument #{place} to '{name}' ({problem})").into(),
        }
    }

    fn wrong_type(&self, place: usize, expected: &str) -> Failure {
        let actual = self.values.get(place - 1).map_or("no value", type_name);
        self.bad(place, format_args!("{expected} expected, got {actual}"))
    }
}

/// What Lua's `type` returns.
pub fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Integer(_) => "number",
        Value::LightUserData(_) | Value::Error(_) => "userdata",
        other => other.type_name(),
    }
}
