//! T-digests, as the RedisBloom module has them.

mod commands;
mod digest;
mod distribution;
mod stored;
#[cfg(test)]
mod tests;

use super::Module;
use crate::config::Library;

pub static MODULE: Module = Module {
    name: "bf",
    version: 80800,
    library: Library { name: "redisbloom", settings: &[] },
    acl_category: Some("tdigest"),
    commands: commands::commands,
    directives: Vec::new,
    types: &[&stored::TYPE],
};
