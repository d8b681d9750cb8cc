//! The forms in which a document comes and goes.

pub mod bson;
pub mod cbor;
mod parser;
mod writer;

pub use parser::parse;
pub use writer::{Style, Writer, to_text};
