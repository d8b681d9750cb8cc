//! What every type of value can do.

use crate::clock::UnixMillis;
use crate::collections::prefetch::{Lines, NO_LINES, Step};
use crate::collections::table;
use crate::config::Config;
use crate::journal::Recreation;
use crate::rdb::Output;

/// What the keyspace needs to know of a value. Every method takes constant time, because the write
/// path asks before and after each change.
pub trait Value: StoredForm + Send + Sync {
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

/// How a value is saved.
pub trait StoredForm {
    /// Writes it in the oldest [layout](crate::rdb::layout) that holds it, and returns that.
    ///
    /// Collections go item by item, never as ziplists or listpacks. Every server reads that, and
    /// packs what is small by its own limits.
    fn encode(&self, out: &mut Output, config: &Config) -> u8;

    /// Gives the commands that make it, under a key that does not exist.
    fn recreate(&self, commands: &mut Recreation);
}
