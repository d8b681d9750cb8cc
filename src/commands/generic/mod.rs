//! Commands for keys of any type.

mod deadlines;
mod delmatch;
mod keys;
mod moving;
mod object;
mod sort;

pub use deadlines::{expire_at, persist_key};

use super::prelude::*;

pub fn commands() -> Vec<Command> {
    [
        keys::commands(),
        vec![delmatch::command()],
        deadlines::commands(),
        moving::commands(),
        object::commands(),
        sort::commands(),
    ]
    .into_iter()
    .flatten()
    .collect()
}
