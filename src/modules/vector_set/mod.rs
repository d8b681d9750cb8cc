//! Vector sets: named vectors, searched by cosine similarity.

mod commands;
mod filter;
mod projection;
mod quantization;
mod set;
mod stored;

use super::Module;
use crate::config::{self, DirectiveOf, Library};

pub static MODULE: Module = Module {
    name: "vectorset",
    version: 1,
    library: Library { name: "vset", settings: &[] },
    acl_category: None,
    commands: commands::commands,
    directives: || config::of_module(directives()),
    types: &[&stored::TYPE],
};

#[derive(Clone, Default)]
struct Settings {
    keeps_locks: bool,
}

fn directives() -> Vec<DirectiveOf<Settings>> {
    vec![
        DirectiveOf::switch("vset-force-single-threaded-execution", "no")
            .sets(|settings: &mut Settings, value| settings.keeps_locks = value.number != 0)
            .help("Whether VSIM holds its key's lock while it searches, as with NOTHREAD."),
    ]
}
