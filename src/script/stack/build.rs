//! Making values. What a function has pushed and not put in a table, it returns.

use std::ffi::{CStr, c_int};

use mlua::ffi;

use super::{Result, Stack};
use crate::resp::Error;

/// Lua raises an error when a table's hash part would outgrow this.
const MOST_ITEMS: usize = 1 << 26;
const ITEM_BYTES: usize = 16;
const FIELD_BYTES: usize = 40;

/// A table that is being filled. Each method takes the values that were pushed after it.
pub struct NewTable {
    index: c_int,
    items: usize,
    /// Lua doubles it when it is used up.
    room: usize,
}

impl Stack<'_> {
    /// How many values have been pushed and not taken.
    pub fn pushed(&self) -> usize {
        (self.top.get() - self.arguments) as usize
    }

    #[inline]
    pub fn push_nil(&mut self) -> Result {
        // SAFETY: the slot is claimed.
        self.claim().map(|_| unsafe { ffi::lua_pushnil(self.state) })
    }

    /// `cjson.null`.
    pub fn push_null(&mut self) -> Result {
        let null = std::ptr::null_mut();
        // SAFETY: the slot is claimed.
        self.claim().map(|_| unsafe { ffi::lua_pushlightuserdata(self.state, null) })
    }

    #[inline]
    pub fn push_boolean(&mut self, truth: bool) -> Result {
        // SAFETY: the slot is claimed.
        self.claim().map(|_| unsafe { ffi::lua_pushboolean(self.state, truth.into()) })
    }

    #[inline]
    pub fn push_number(&mut self, number: impl Into<f64>) -> Result {
        let number = number.into();
        // SAFETY: the slot is claimed.
        self.claim().map(|_| unsafe { ffi::lua_pushnumber(self.state, number) })
    }

    #[inline]
    pub fn push_string(&mut self, text: impl AsRef<[u8]>) -> Result {
        let text = text.as_ref();
        self.allocate(text.len())?;
        self.claim()?;
        // SAFETY: the slot is claimed, the limit is lifted, and Lua copies the bytes.
        unsafe { ffi::lua_pushlstring_(self.state, text.as_ptr().cast(), text.len()) };
        Ok(())
    }

    /// Pushes a copy of an argument, or nil.
    pub fn push_argument(&mut self, place: usize) -> Result {
        let Some(index) = self.index_of(place) else { return self.push_nil() };
        // SAFETY: the argument is on the stack, and the slot is claimed.
        self.claim().map(|_| unsafe { ffi::lua_pushvalue(self.state, index) })
    }

    /// With room for so many items and fields. A script can tell how much room a table began with:
    /// by the order of its fields, and by `#` if it has holes.
    #[inline]
    pub fn push_table(&mut self, items: usize, fields: usize) -> Result<NewTable> {
        if items.max(fields) > MOST_ITEMS {
            return Err("table overflow".into());
        }
        self.allocate(items * ITEM_BYTES + fields * FIELD_BYTES)?;
        let index = self.claim()?;
        // SAFETY: the slot is claimed, the limit is lifted, and Lua allows these sizes.
        unsafe { ffi::lua_createtable(self.state, items as c_int, fields as c_int) };
        Ok(NewTable { index, items: 0, room: items + fields })
    }

    /// Pushes `{name = value}`, where `push` pushes the value.
    pub fn push_wrapped(&mut self, name: &str, push: impl FnOnce(&mut Self) -> Result) -> Result {
        self.push_table(0, 1)?.set(self, name, push)
    }

    /// Sets a field of an existing table to the value that `push` pushes. Not for use in a coroutine.
    pub fn set_in(
        &mut self,
        table: &mlua::Table,
        name: &str,
        push: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        self.push_handle(table)?;
        NewTable::at(self.top.get()).set(self, name, push)?;
        self.pop(1);
        Ok(())
    }

    /// Takes back the last value that was pushed, if it is a number or reads as one.
    pub fn take_number(&mut self) -> Option<f64> {
        let number = self.number_at((self.pushed() > 0).then(|| self.top.get())?)?;
        self.pop(1);
        Some(number)
    }

    /// Drops the last value that was pushed.
    pub fn discard(&mut self) {
        assert!(self.pushed() > 0);
        self.pop(1);
    }

    /// Makes the last value that was pushed the first.
    pub fn move_to_front(&mut self) {
        assert!(self.pushed() > 0);
        // SAFETY: only pushed values move.
        unsafe { ffi::lua_insert(self.state, self.arguments + 1) }
    }
}

impl NewTable {
    #[inline]
    pub(super) fn at(index: c_int) -> Self {
        Self { index, items: 0, room: 0 }
    }

    /// Takes a value as the next item.
    #[inline]
    pub fn append(&mut self, stack: &mut Stack) -> Result {
        self.prepare(stack, 1, ITEM_BYTES)?;
        stack.top.set(self.index);
        // SAFETY: see `prepare`.
        unsafe { ffi::lua_rawseti(stack.state, self.index, self.items as ffi::lua_Integer) };
        Ok(())
    }

    /// Takes a key and its value.
    #[inline]
    pub fn insert(&mut self, stack: &mut Stack) -> Result {
        // The old fields are still there while they move to twice the room.
        self.prepare(stack, 2, 2 * FIELD_BYTES)?;
        // SAFETY: see `prepare`. The two keys that Lua would refuse do not reach it.
        unsafe {
            match ffi::lua_type(stack.state, -2) {
                ffi::LUA_TNIL => return Err(Error::new("ERR table index is nil").into()),
                ffi::LUA_TNUMBER if ffi::lua_tonumber(stack.state, -2).is_nan() => {
                    return Err(Error::new("ERR table index is NaN").into());
                }
                _ => ffi::lua_rawset(stack.state, self.index),
            }
        }
        stack.top.set(self.index);
        Ok(())
    }

    /// Sets a field to the value that `push` pushes.
    pub fn set<'call>(
        &mut self,
        stack: &mut Stack<'call>,
        name: &str,
        push: impl FnOnce(&mut Stack<'call>) -> Result,
    ) -> Result {
        stack.push_string(name)?;
        push(stack)?;
        self.insert(stack)
    }

    /// Gives it the metatable that the registry has under this name.
    pub fn set_metatable(&self, stack: &mut Stack, name: &CStr) {
        self.assert_lies_under(stack, 0);
        stack.lift_limit();
        // SAFETY: the registry has no metatable, and its entry takes a spare slot until it is set.
        unsafe {
            let kind = ffi::lua_getfield(stack.state, ffi::LUA_REGISTRYINDEX, name.as_ptr());
            assert_eq!(kind, ffi::LUA_TTABLE);
            ffi::lua_setmetatable(stack.state, self.index);
        }
    }

    /// Makes sure that a table lies under so many values, and can grow without an error.
    #[inline]
    fn prepare(&mut self, stack: &Stack, values: c_int, growth_an_item: usize) -> Result {
        self.assert_lies_under(stack, values);
        self.items += 1;
        if self.items <= self.room {
            stack.lift_limit();
            return Ok(());
        }
        let growth = self.room.max(1);
        self.room += growth;
        if self.room > MOST_ITEMS {
            Err("table overflow".into())
        } else {
            stack.allocate(growth * growth_an_item)
        }
    }

    #[inline]
    fn assert_lies_under(&self, stack: &Stack, values: c_int) {
        assert!(self.index > stack.arguments && self.index + values == stack.top.get());
        // SAFETY: the index is on the stack.
        assert!(unsafe { ffi::lua_type(stack.state, self.index) } == ffi::LUA_TTABLE);
    }
}
