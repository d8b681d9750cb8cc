//! JSON, with the commands and the error texts of the RedisJSON module.

mod arrays;
mod get;
mod inspect;
mod places;
mod reading;
mod remove;
mod replies;
mod scalars;
mod set;
mod writing;

use super::Document;
use super::formats::parse;
use crate::engine::prelude::*;
use crate::keyspace::Entry;
use crate::number::parse_integer;

const WRONG_TYPE: Error = Error::new("Existing key has wrong Redis type");
const NO_KEY: Error =
    Error::new("ERR could not perform this operation on a key that doesn't exist");
const NO_PATH: Error = Error::new("ERR Path does not exist");
const NO_ARRAY: Error = Error::new("ERR Path does not exist or not an array");
const NOT_STRING: Error = Error::new("WRONGTYPE wrong type of path value - expected string");
const TOO_DEEP: Error = Error::new("ERR recursion limit exceeded");

/// What a missing path stands for.
const LEGACY_ROOT: &str = ".";

pub fn commands() -> Vec<Command> {
    let families = [
        set::commands(),
        get::commands(),
        remove::commands(),
        inspect::commands(),
        scalars::commands(),
        arrays::commands(),
    ];
    families.into_iter().flatten().collect()
}

#[inline]
fn document_in(entry: Option<&Entry>) -> Result<Option<&Document>> {
    entry.map(|entry| entry.downcast().ok_or(WRONG_TYPE)).transpose()
}

#[inline]
fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| Error::new("Couldn't parse as UTF-8 string"))
}

#[inline]
fn next_text<'a>(call: &mut Call<'a, '_>) -> Result<&'a str> {
    utf8(call.args.next().ok_or_else(|| call.wrong_arity())?)
}

fn optional_path<'a>(args: &mut Args<'a>) -> Result<&'a str> {
    args.next().map_or(Ok(LEGACY_ROOT), utf8)
}

fn integer(bytes: &[u8]) -> Result<i64> {
    parse_integer(bytes).ok_or(Error::new("Couldn't parse as integer"))
}

/// A value to be stored. The error has no code.
fn parse_value(text: &str) -> Result<Document> {
    parse(text, None).map_err(|error| error.to_string().into())
}

/// Any other value.
fn parse_operand(text: &str) -> Result<Document> {
    parse(text, None).map_err(|error| format!("ERR {error}").into())
}
