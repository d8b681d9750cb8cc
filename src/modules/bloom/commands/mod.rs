//! Bloom filters, with the commands and the error texts of the RedisBloom module.

mod add;
mod chunks;
mod query;

use crate::engine::prelude::*;

const NOT_FOUND: Error = Error::new("ERR not found");
const NO_MEMORY: Error = Error::new("ERR Insufficient memory to create filter");

pub fn commands() -> Vec<Command> {
    [add::commands(), query::commands(), chunks::commands()].into_iter().flatten().collect()
}
