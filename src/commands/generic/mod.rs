//! Commands for keys of any type.

mod deadlines;
mod delmatch;
mod dump;
mod keys;
mod migrate;
mod moving;
mod object;
mod sort;

pub use deadlines::{expire_at, persist_key};
pub use dump::BAD_PAYLOAD;
pub use migrate::IdleTargets;

use crate::engine::prelude::*;

pub fn commands() -> Vec<Command> {
    [
        keys::commands(),
        vec![delmatch::command()],
        deadlines::commands(),
        moving::commands(),
        dump::commands(),
        migrate::commands(),
        object::commands(),
        sort::commands(),
    ]
    .into_iter()
    .flatten()
    .collect()
}
