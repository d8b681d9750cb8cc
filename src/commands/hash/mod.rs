//! Hashes, and the deadlines of their fields.

mod deadlines;
mod field_edit;
mod get;
mod listing;
mod options;
mod set;

use crate::engine::prelude::*;

pub fn commands() -> Vec<Command> {
    [get::commands(), listing::commands(), set::commands(), deadlines::commands()]
        .into_iter()
        .flatten()
        .collect()
}
