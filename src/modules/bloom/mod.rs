//! Bloom filters, as the RedisBloom module has them.

mod commands;
mod filter;
mod settings;
mod stored;

use super::Module;
use crate::config;

pub static MODULE: Module = Module {
    name: "bf",
    version: 80800,
    acl_category: "bloom",
    commands: commands::commands,
    directives: || config::of_module(settings::directives()),
    types: &[&stored::TYPE],
};
