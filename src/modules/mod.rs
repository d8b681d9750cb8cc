//! What Redis has as modules, and Ruddle has built in. Each is one folder, with its values, their
//! stored form, its commands and its settings. Nothing outside that folder names it, but for its
//! line in the server's list. `docs/architecture.md` shows how to add one.

pub mod bloom;
pub mod count_min;
pub mod cuckoo;
pub mod json;
pub mod search;
pub mod t_digest;
pub mod timeseries;
pub mod top_k;
pub mod vector_set;

use crate::config::{Directive, Library};
use crate::engine::Command;
use crate::values::ModuleType;

/// All that the server needs to know of a module.
pub struct Module {
    /// As Redis calls it. One of Redis's with several types, such as `bf`, is a folder for each here.
    pub name: &'static str,
    /// The release that it behaves as: 80800 is 8.8.0.
    pub version: u32,
    /// What a `loadmodule` line calls it.
    pub library: Library,
    /// Of all its commands.
    pub acl_category: Option<&'static str>,
    pub commands: fn() -> Vec<Command>,
    pub directives: fn() -> Vec<Directive>,
    pub types: &'static [&'static ModuleType],
}
