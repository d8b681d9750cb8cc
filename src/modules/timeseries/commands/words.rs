//! A command's options. RedisTimeSeries looks for each keyword among all of them, in no order, and
//! passes over what it does not know. Clients rely on both.

use crate::engine::prelude::*;
use crate::modules::timeseries::samples::Timestamp;
use crate::number::parse_integer;

pub struct Words<'a> {
    args: Args<'a>,
    command: &'static Command,
}

impl<'a> Words<'a> {
    /// Takes the arguments that are left.
    pub fn rest_of(call: &mut Call<'a, '_>) -> Self {
        Self { args: call.args.rest(), command: call.command }
    }

    pub fn all(&self) -> Args<'a> {
        self.args.clone()
    }

    /// The arguments after the first that is this keyword.
    #[inline]
    pub fn after(&self, keyword: &str) -> Option<Args<'a>> {
        self.args.after(keyword)
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.after(keyword).is_some()
    }

    /// The argument after a keyword. If there is none, the arity is wrong.
    pub fn value_of(&self, keyword: &str) -> Result<Option<&'a [u8]>> {
        self.after(keyword)
            .map(|mut args| args.next().ok_or_else(|| self.wrong_arity()))
            .transpose()
    }

    /// What `parse` makes of the arguments after a keyword.
    #[inline]
    pub fn parse<T>(
        &self,
        keyword: &str,
        parse: impl FnOnce(&mut Args<'a>) -> Option<T>,
    ) -> Result<Option<T>> {
        let error = || format!("ERR TSDB: Couldn't parse {keyword}").into();
        self.after(keyword).map(|mut args| parse(&mut args).ok_or_else(error)).transpose()
    }

    pub fn wrong_arity(&self) -> Error {
        self.command.wrong_arity()
    }
}

pub fn is(word: &[u8], keyword: &str) -> bool {
    word.eq_ignore_ascii_case(keyword.as_bytes())
}

pub fn parse_time(text: &[u8]) -> Option<Timestamp> {
    parse_integer(text).filter(|&time| time >= 0)
}
