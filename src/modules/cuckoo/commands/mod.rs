//! Cuckoo filters, with the commands and the error texts of the RedisBloom module.

mod change;
mod chunks;
mod query;

use crate::engine::prelude::*;

const NOT_FOUND: Error = Error::new("ERR not found");
const EXISTS: Error = Error::new("ERR item exists");

pub fn commands() -> Vec<Command> {
    [change::commands(), query::commands(), chunks::commands()].into_iter().flatten().collect()
}
