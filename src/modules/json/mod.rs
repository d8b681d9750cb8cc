//! JSON documents, as the RedisJSON module has them.
//!
//! To look into a [`Document`], parse a [`Path`], select [`Node`]s with it within a [`Budget`], and
//! take each as a [`Value`] or have [`to_text`] write it.

mod budget;
mod commands;
mod document;
mod formats;
mod number;
mod path;
mod stored;

pub use budget::Budget;
pub use document::{Document, Node, Value};
pub use formats::to_text;
#[cfg(fuzzing)]
pub use formats::{bson, cbor, parse};
pub use number::Number;
pub use path::Path;

use super::Module;
use crate::config::Library;

pub static MODULE: Module = Module {
    name: "ReJSON",
    version: 80800,
    library: Library { name: "rejson", settings: &[] },
    acl_category: Some("json"),
    commands: commands::commands,
    directives: Vec::new,
    types: &[&stored::TYPE],
};
