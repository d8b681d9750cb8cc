//! Cuckoo filters, as the RedisBloom module has them.

mod commands;
mod filter;
mod settings;
mod stored;

use super::Module;
use crate::config::{self, Library};

pub static MODULE: Module = Module {
    name: "bf",
    version: 80800,
    library: Library {
        name: "redisbloom",
        settings: &[
            ("CF_MAX_EXPANSIONS", "cf-max-expansions"),
            ("cf-max-expansions", "cf-max-expansions"),
        ],
    },
    acl_category: Some("cuckoo"),
    commands: commands::commands,
    directives: || config::of_module(settings::directives()),
    types: &[&stored::TYPE],
};
