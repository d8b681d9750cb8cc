//! A function's arguments, coerced and refused as by Lua's own functions.
//!
//! Places count from 1, as they do in error messages.

use std::borrow::Cow;
use std::ffi::c_int;
use std::fmt::Display;

use super::{Failure, LuaValue, Result, Stack, truncate};

impl<'call> Stack<'call> {
    #[inline]
    pub fn count(&self) -> usize {
        self.arguments as usize
    }

    /// Nil if it was left out.
    #[inline]
    pub fn argument(&self, place: usize) -> LuaValue<'_> {
        self.index_of(place).map_or(LuaValue::Nil, |index| self.value_at(index))
    }

    #[inline]
    pub fn arguments(&self) -> impl Iterator<Item = LuaValue<'_>> {
        (1..self.arguments + 1).map(|index| self.value_at(index))
    }

    /// From here on, a missing argument is reported as nil and not as "no value".
    pub fn pad_arguments(&mut self) -> Result {
        assert_eq!(self.pushed(), 0);
        self.push_nil()?;
        self.arguments += 1;
        Ok(())
    }

    #[inline]
    pub fn number_if_any(&self, place: usize) -> Option<f64> {
        self.number_at(self.index_of(place)?)
    }

    #[inline]
    pub fn number(&self, place: usize) -> Result<f64> {
        self.number_if_any(place).ok_or_else(|| self.wrong_type(place, "number"))
    }

    pub fn integer(&self, place: usize) -> Result<i64> {
        self.number(place).map(truncate)
    }

    pub fn integer_or(&self, place: usize, default: i64) -> Result<i64> {
        if self.argument(place).is_nil() { Ok(default) } else { self.integer(place) }
    }

    /// It may be read while results are pushed.
    pub fn string(&self, place: usize) -> Result<Cow<'call, [u8]>> {
        Ok(match self.argument(place).text().ok_or_else(|| self.wrong_type(place, "string"))? {
            // SAFETY: an argument stays on the stack for the whole call.
            Cow::Borrowed(text) => Cow::Borrowed(unsafe { &*std::ptr::from_ref(text) }),
            Cow::Owned(digits) => Cow::Owned(digits),
        })
    }

    /// Lua names a function as its caller did, and does not count a method's receiver.
    #[cold]
    pub fn bad(&self, place: usize, problem: impl Display) -> Failure {
        let (name, is_method) = self.called_as().unwrap_or(("?".into(), false));
        match place as isize - isize::from(is_method) {
            0 if is_method => format!("calling '{name}' on bad self ({problem})").into(),
            place => format!("bad argument #{place} to '{name}' ({problem})").into(),
        }
    }

    #[cold]
    fn wrong_type(&self, place: usize, expected: &str) -> Failure {
        let actual = self.index_of(place).map_or("no value", |_| self.argument(place).type_name());
        self.bad(place, format_args!("{expected} expected, got {actual}"))
    }

    #[inline]
    pub(super) fn index_of(&self, place: usize) -> Option<c_int> {
        (1..=self.count()).contains(&place).then_some(place as c_int)
    }
}
