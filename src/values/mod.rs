//! Redis's own types of value. They know nothing of locks, clients or the protocol.
//!
//! A type's `stored.rs` has its forms in an RDB file and as commands.

pub mod array;
pub mod bitmap;
mod decoder;
pub mod geo;
pub mod hash;
pub mod hyperloglog;
mod labels;
pub mod list;
mod module;
pub mod raw_string;
pub mod set;
pub mod sorted_set;
pub mod stepwise;
pub mod stream;
mod value;

pub use array::Array;
pub use decoder::Decoder;
pub use hash::Hash;
pub use labels::{Label, Labels};
pub use list::List;
#[cfg(test)]
pub use module::testing;
pub use module::{ModuleBox, ModuleType, ModuleValue};
pub use raw_string::RawString;
pub use set::Set;
pub use sorted_set::SortedSet;
pub use stream::Stream;
pub use value::{StoredForm, Value};
