//! Whole entries in the [RDB format](crate::rdb): the records of a snapshot, and DUMP's payloads.
//!
//! An [`Encoder`] writes records, and a [`Reader`] gives them back.

mod decode;
mod encode;
pub mod payload;
mod reader;
#[cfg(test)]
mod tests;

pub use encode::{Encoder, recreate};
pub use reader::{RdbRecord, Reader};
