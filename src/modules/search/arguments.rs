//! Reading the operands of an option, with RediSearch's errors.

use std::borrow::Cow;

use crate::engine::Args;
use crate::number::{parse_double, parse_integer};
use crate::resp::{Error, Result};

const MISSING: &str = "Expected an argument, but none provided";
const WRONG_TYPE: &str = "Could not convert argument to expected type";
pub const OUT_OF_BOUNDS: &str = "Value is outside acceptable bounds";
pub const UNKNOWN: &str = "Unknown argument";

/// Each method is told the option's name, for its error.
pub trait Operands<'a> {
    fn word_of(&mut self, option: &str) -> Result<&'a [u8]>;

    /// A count, and so many words.
    fn list_of(&mut self, option: &str) -> Result<Args<'a>>;

    fn count_of(&mut self, option: &str) -> Result<usize> {
        let number = parse_integer(self.word_of(option)?).ok_or_else(|| bad(option, WRONG_TYPE))?;
        number.try_into().map_err(|_| bad(option, OUT_OF_BOUNDS))
    }

    fn positive_of(&mut self, option: &str) -> Result<usize> {
        Some(self.count_of(option)?).filter(|&it| it > 0).ok_or_else(|| bad(option, OUT_OF_BOUNDS))
    }

    fn number_of(&mut self, option: &str) -> Result<f64> {
        parse_double(self.word_of(option)?).ok_or_else(|| bad(option, WRONG_TYPE))
    }

    /// The thing that a word names, in any case.
    fn choice_of<T: Copy>(&mut self, option: &str, choices: &[(&str, T)]) -> Result<T> {
        named(self.word_of(option)?, choices).ok_or_else(|| bad(option, UNKNOWN))
    }
}

impl<'a> Operands<'a> for Args<'a> {
    fn word_of(&mut self, option: &str) -> Result<&'a [u8]> {
        self.next().ok_or_else(|| bad(option, MISSING))
    }

    fn list_of(&mut self, option: &str) -> Result<Args<'a>> {
        let count = self.count_of(option)?;
        self.split_off(count).ok_or_else(|| bad(option, MISSING))
    }
}

pub fn named<T: Copy>(word: &[u8], choices: &[(&str, T)]) -> Option<T> {
    choices.iter().find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes())).map(|it| it.1)
}

pub fn name_of<T: PartialEq>(thing: T, choices: &[(&'static str, T)]) -> &'static str {
    choices.iter().find(|(_, other)| *other == thing).expect("each has a name").0
}

pub fn bad(option: &str, problem: &str) -> Error {
    format!("Bad arguments for {option}: {problem}").into()
}

pub fn unknown_argument(word: &[u8]) -> Error {
    Error::quoting("Unknown argument `", word, "`")
}

/// For what RediSearch has and Ruddle does not.
pub fn unsupported(what: &str) -> Error {
    format!("Ruddle does not support {what}").into()
}

/// A client's bytes, for a message.
pub fn shown(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}
