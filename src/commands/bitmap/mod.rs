//! Strings as arrays of bits.

mod bitfield;
mod bits;

use crate::engine::prelude::*;

const SETBIT: Event = Event::string("setbit");
const BAD_OFFSET: Error = Error::new("ERR bit offset is not an integer or out of range");

pub fn commands() -> Vec<Command> {
    [bits::commands(), bitfield::commands()].into_iter().flatten().collect()
}

/// Checks that a number is the index of a bit in the longest string that is allowed.
fn checked_offset(offset: Option<i64>, longest_string: usize) -> Result<usize> {
    let offset = offset.and_then(|offset| usize::try_from(offset).ok());
    offset.filter(|offset| offset / 8 < longest_string).ok_or(BAD_OFFSET)
}
