//! Reading values where they lie. No metamethod runs.

use std::borrow::Cow;
use std::ffi::{CStr, c_int};

use mlua::FromLua;
use mlua::ffi;

use super::{Result, Stack, sealed};
use crate::number::with_digits;

#[derive(Clone, Copy)]
pub enum LuaValue<'s> {
    Nil,
    Boolean(bool),
    Number(f64),
    String(&'s [u8]),
    Table(Table<'s>),
    Function(StackIndex<'s>),
    /// `cjson.null`, the only userdata that a script can come by.
    Null,
    Thread,
}

impl<'s> LuaValue<'s> {
    /// What Lua's `type` returns.
    pub fn type_name(self) -> &'static str {
        match self {
            Self::Nil => "nil",
            Self::Boolean(_) => "boolean",
            Self::Number(_) => "number",
            Self::String(_) => "string",
            Self::Table(_) => "table",
            Self::Function(_) => "function",
            Self::Null => "userdata",
            Self::Thread => "thread",
        }
    }

    pub fn is_nil(self) -> bool {
        matches!(self, Self::Nil)
    }

    pub fn is_true(self) -> bool {
        !matches!(self, Self::Nil | Self::Boolean(false))
    }

    /// A string, or a number as Lua writes it.
    pub fn text(self) -> Option<Cow<'s, [u8]>> {
        let Self::Number(number) = self else {
            return if let Self::String(text) = self { Some(text.into()) } else { None };
        };
        let text = match number {
            _ if number.is_finite() => with_digits(number, 14),
            _ if number.is_nan() && number.is_sign_negative() => "-nan".into(),
            _ => number.to_string().to_lowercase(),
        };
        Some(text.into_bytes().into())
    }
}

/// As x86 converts, and so Redis: a number out of range becomes the least integer.
pub fn truncate(number: f64) -> i64 {
    if number.abs() < i64::MAX as f64 { number as i64 } else { i64::MIN }
}

impl Stack<'_> {
    /// See [`StackIndex::keep`].
    pub fn keep_last<Handle: FromLua + sealed::Handle>(&self) -> Result<Handle> {
        assert!(self.pushed() > 0);
        StackIndex { stack: self, index: self.top.get() }.keep()
    }

    /// The index must be on the stack.
    #[inline]
    pub(super) fn value_at(&self, index: c_int) -> LuaValue<'_> {
        let (state, slot) = (self.state, StackIndex { stack: self, index });
        // SAFETY: each value is read as its own type, which allocates nothing. A string's bytes stay
        // put while it is on the stack.
        unsafe {
            match ffi::lua_type(state, index) {
                ffi::LUA_TSTRING => {
                    let mut length = 0;
                    let start = ffi::lua_tolstring(state, index, &mut length);
                    LuaValue::String(std::slice::from_raw_parts(start.cast(), length))
                }
                ffi::LUA_TNUMBER => LuaValue::Number(ffi::lua_tonumber(state, index)),
                ffi::LUA_TTABLE => LuaValue::Table(Table(slot)),
                ffi::LUA_TBOOLEAN => LuaValue::Boolean(ffi::lua_toboolean(state, index) != 0),
                ffi::LUA_TFUNCTION => LuaValue::Function(slot),
                ffi::LUA_TLIGHTUSERDATA | ffi::LUA_TUSERDATA => LuaValue::Null,
                ffi::LUA_TTHREAD => LuaValue::Thread,
                _ => LuaValue::Nil,
            }
        }
    }

    /// A number, or a string that Lua reads as one. The index must be on the stack.
    #[inline]
    pub(super) fn number_at(&self, index: c_int) -> Option<f64> {
        let mut is_number = 0;
        // SAFETY: this converts a copy, and allocates nothing.
        let number = unsafe { ffi::lua_tonumberx(self.state, index, &mut is_number) };
        (is_number != 0).then_some(number)
    }
}

#[derive(Clone, Copy)]
pub struct StackIndex<'s> {
    stack: &'s Stack<'s>,
    index: c_int,
}

impl StackIndex<'_> {
    /// A handle of mlua's, which outlives the call. Not for use in a coroutine.
    pub fn keep<Handle: FromLua + sealed::Handle>(self) -> Result<Handle> {
        self.stack.lift_limit();
        self.stack.lua().exec_raw_lua(|locked| {
            assert_eq!(locked.state(), self.stack.state);
            // SAFETY: the copy takes a spare slot, until mlua pops it.
            let handle = unsafe {
                ffi::lua_pushvalue(self.stack.state, self.index);
                locked.pop()
            };
            handle.map_err(|error| error.to_string().into())
        })
    }
}

#[derive(Clone, Copy)]
pub struct Table<'s>(StackIndex<'s>);

impl<'s> Table<'s> {
    /// What `#` gives.
    pub fn len(self) -> usize {
        // SAFETY: the slot holds a table.
        unsafe { ffi::lua_rawlen(self.0.stack.state, self.0.index) }
    }

    /// How many items `ipairs` gives.
    pub fn items_before_nil(self) -> Result<usize> {
        let mut count = 0;
        while !self.item(count + 1)?.value().is_nil() {
            count += 1;
        }
        Ok(count)
    }

    #[inline]
    pub fn item(self, place: usize) -> Result<Held<'s>> {
        let StackIndex { stack, index } = self.0;
        let held = StackIndex { stack, index: stack.claim()? };
        // SAFETY: the slot holds a table, and the item gets the claimed one.
        unsafe { ffi::lua_rawgeti(stack.state, index, place as ffi::lua_Integer) };
        Ok(Held(held))
    }

    pub fn field(self, name: &str) -> Result<Held<'s>> {
        let StackIndex { stack, index } = self.0;
        let held = StackIndex { stack, index: stack.claim()? };
        stack.lift_limit();
        // SAFETY: the slot holds a table. The claimed one gets the name, and then the field.
        unsafe {
            ffi::lua_pushlstring_(stack.state, name.as_ptr().cast(), name.len());
            ffi::lua_rawget(stack.state, index);
        }
        Ok(Held(held))
    }

    /// Nil if it has none.
    pub fn metatable(self) -> Result<Held<'s>> {
        let StackIndex { stack, index } = self.0;
        let held = StackIndex { stack, index: stack.claim()? };
        // SAFETY: either way the claimed slot is filled.
        unsafe {
            if ffi::lua_getmetatable(stack.state, index) == 0 {
                ffi::lua_pushnil(stack.state);
            }
        }
        Ok(Held(held))
    }

    /// Whether the registry has this table under that name.
    pub fn is_registered_as(self, name: &CStr) -> bool {
        let StackIndex { stack, index } = self.0;
        stack.lift_limit();
        // SAFETY: the registry has no metatable, and its entry takes a spare slot for a moment.
        unsafe {
            ffi::lua_getfield(stack.state, ffi::LUA_REGISTRYINDEX, name.as_ptr());
            let is_same = ffi::lua_rawequal(stack.state, -1, index) != 0;
            ffi::lua_pop(stack.state, 1);
            is_same
        }
    }

    #[inline]
    pub fn pairs(self) -> Result<Pairs<'s>> {
        let stack = self.0.stack;
        let nil = || {
            let index = stack.claim()?;
            // SAFETY: the slot is claimed.
            unsafe { ffi::lua_pushnil(stack.state) };
            Result::Ok(Held(StackIndex { stack, index }))
        };
        let key = nil()?;
        Ok(Pairs { table: self.0.index, value: nil()?, key })
    }
}

/// A value that has been taken out of a table. They must be dropped in reverse order.
pub struct Held<'s>(StackIndex<'s>);

impl Held<'_> {
    #[inline]
    pub fn value(&self) -> LuaValue<'_> {
        self.0.stack.value_at(self.0.index)
    }

    #[inline]
    fn assert_is_last(&self) {
        assert!(self.0.stack.top.get() == self.0.index, "a later value is still held");
    }
}

impl Drop for Held<'_> {
    #[inline]
    fn drop(&mut self) {
        self.assert_is_last();
        self.0.stack.pop(1);
    }
}

/// A walk through a table, in the order of Lua's `next`.
pub struct Pairs<'s> {
    table: c_int,
    value: Held<'s>,
    key: Held<'s>,
}

impl Pairs<'_> {
    #[inline]
    pub fn next(&mut self) -> Option<(LuaValue<'_>, LuaValue<'_>)> {
        self.advance().then(|| (self.key.value(), self.value.value()))
    }

    #[inline]
    pub fn next_key(&mut self) -> Option<LuaValue<'_>> {
        self.advance().then(|| self.key.value())
    }

    #[inline]
    fn advance(&mut self) -> bool {
        self.value.assert_is_last();
        let StackIndex { stack, index } = self.key.0;
        // SAFETY: the table gains no key while the stack is borrowed, so `next` still finds the last
        // one. Both slots are filled again afterwards.
        unsafe {
            ffi::lua_settop(stack.state, index);
            if ffi::lua_next(stack.state, self.table) == 0 {
                ffi::lua_settop(stack.state, index + 1);
                return false;
            }
        }
        true
    }

    pub fn count(mut self) -> usize {
        std::iter::from_fn(|| self.advance().then_some(())).count()
    }
}
