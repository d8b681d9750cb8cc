//! Count-min sketches, as the RedisBloom module has them.

mod commands;
mod sketch;
mod stored;

use super::Module;
use crate::config::Library;

pub static MODULE: Module = Module {
    name: "bf",
    version: 80800,
    library: Library { name: "redisbloom", settings: &[] },
    acl_category: Some("cms"),
    commands: commands::commands,
    directives: Vec::new,
    types: &[&stored::TYPE],
};
