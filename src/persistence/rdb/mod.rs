//! The RDB format, of snapshots and of DUMP's payloads. `docs/rdb.md` lists its versions.
//!
//! ```text
//! file      | REDIS0009 | record | record | ... | EOF | CRC-64 |
//! record    | opcode | operands |      or      | type | key | value |
//! payload   | type | value | version: 2 | CRC-64 |
//! ```
//!
//! An [`Encoder`] spells records, a [`Writer`] makes a file of them, and a [`Reader`] gives them
//! back. What is read is never trusted: each value is taken apart and built anew, so that no file
//! or payload can make one that breaks its type's rules.

mod decode;
mod encode;
mod error;
mod format;
mod input;
mod lzf;
mod packs;
pub mod payload;
mod reader;
#[cfg(test)]
mod tests;
mod writer;

pub use encode::Encoder;
pub use reader::{RdbRecord, Reader};
pub use writer::Writer;
