//! The primitives of the RDB format, which snapshots and DUMP's payloads are made of.
//! `docs/rdb.md` lists its versions.
//!
//! ```text
//! file      | REDIS0009 | record | record | ... | EOF | CRC-64 |
//! record    | opcode | operands |      or      | layout | key | value |
//! payload   | layout | value | version: 2 | CRC-64 |
//! ```
//!
//! Each type of value reads and writes its own layouts, in the `stored.rs` of its folder.

mod error;
pub mod format;
mod input;
mod lzf;
pub mod module;
mod output;
pub mod packs;
mod writer;

pub use error::{Error, Problem, Result, require};
pub use format::{Version, layout};
pub use input::Input;
pub use output::{Drain, Output};
pub use writer::Writer;
