//! Search: indexes over hashes and JSON documents, and the FT commands that query them.
//!
//! | Step | Where |
//! |---|---|
//! | FT.CREATE says which keys and fields | [`definition`] |
//! | A write copies those fields out, and queues them | [`extract`], [`indexing`] |
//! | The queue is applied to the postings, bitmaps and vectors | [`store`] |
//! | A query is parsed, and run against the store as it was at one moment | [`query`], [`matching`] |
//! | The documents are read as they were at that moment | [`indexing::View`], [`content`] |
//! | FT.AGGREGATE passes them through its steps | [`pipeline`], [`expression`] |

mod arguments;
mod commands;
mod content;
mod cursors;
mod definition;
mod expression;
mod extract;
mod indexing;
mod matching;
mod pipeline;
mod query;
mod settings;
mod store;
mod suggestions;
mod text;
mod timer;

#[cfg(fuzzing)]
pub use commands::parse_for_fuzzing;
pub use indexing::attach;

use super::Module;
use crate::config::{self, Library};

pub static MODULE: Module = Module {
    name: "search",
    version: 80800,
    library: Library { name: "redisearch", settings: settings::OPTIONS },
    acl_category: Some("search"),
    commands: commands::commands,
    directives: || config::of_module(settings::directives()),
    types: &[&suggestions::TYPE],
};
