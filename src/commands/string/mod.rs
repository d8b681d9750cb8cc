//! Strings.

mod counters;
mod edit;
mod get;
mod increx;
mod lcs;
mod options;
mod set;
mod throttle;

use crate::engine::prelude::*;

pub fn commands() -> Vec<Command> {
    [get::commands(), set::commands(), counters::commands(), edit::commands(), lcs::commands()]
        .into_iter()
        .flatten()
        .chain([increx::command(), throttle::command()])
        .collect()
}
