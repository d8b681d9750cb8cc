//! T-digests, with the commands and the error texts of the RedisBloom module.

mod change;
mod query;

use crate::engine::prelude::*;

const NO_KEY: Error = Error::new("ERR T-Digest: key does not exist");

pub fn commands() -> Vec<Command> {
    let commands = change::commands().into_iter().chain(query::commands());
    commands.map(|command| command.since("2.4.0")).collect()
}
