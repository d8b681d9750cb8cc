//! The data structures. They know nothing of locks, clients or the protocol.

pub mod bitmap;
pub mod bloom;
pub mod geo;
pub mod hash;
pub mod hyperloglog;
pub mod list;
pub mod raw_string;
pub mod set;
pub mod sorted_set;
pub mod stream;

pub use bloom::Bloom;
pub use hash::Hash;
pub use list::List;
pub use raw_string::RawString;
pub use set::Set;
pub use sorted_set::SortedSet;
pub use stream::Stream;

use crate::clock::UnixMillis;
use crate::collections::prefetch::{Lines, NO_LINES, Step};
use crate::collections::table;

/// What the keyspace needs to know of a value. Every method takes constant time, because the write
/// path asks before and after each change.
pub trait Value: Send {
    /// Whether the value has lost its last item, so that its key must go.
    fn is_exhausted(&self) -> bool;

    /// The memory that the value owns, not counting `size_of::<Self>()`.
    fn heap_bytes(&self) -> usize;

    /// What OBJECT ENCODING answers.
    fn encoding(&self) -> &'static str;

    /// When a part of the value, such as a hash's field, next expires.
    fn next_deadline(&self) -> Option<UnixMillis> {
        None
    }

    /// What a lookup of the member at this position will read.
    fn lines(&self, _member: table::Position, _step: Step) -> Lines {
        NO_LINES
    }
}
