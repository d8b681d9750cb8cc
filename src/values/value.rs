//! What every type of value can do.

use std::sync::Arc;

use super::labels::Labels;
use super::stepwise::{LargeForm, Transfer};
use crate::clock::UnixMillis;
use crate::collections::prefetch::{Lines, NO_LINES, Step};
use crate::collections::{Blob, Compactor, table};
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

    /// By which [queries](crate::keyspace::Transaction::labelled) find its key.
    fn labels(&self) -> Option<&Labels> {
        None
    }

    /// What a lookup of the member at this position will read.
    fn lines(&self, _member: table::Position, _step: Step) -> Lines {
        NO_LINES
    }

    /// The bytes of a small collection, which an entry may embed. They must be the value's last field.
    fn blob(&self) -> Option<&Blob> {
        None
    }

    /// Shows a compactor a few of the value's allocations, from `cursor` on, and returns the cursor
    /// to go on from. A walk begins at 0 and ends with `None`. The value may change between steps.
    fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64>;
}

/// How a value is saved.
pub trait StoredForm {
    /// Names the oldest [layout](Output::layout) that holds it, and then writes it in that.
    ///
    /// Collections go item by item, never as ziplists or listpacks. Every server reads that, and
    /// packs what is small by its own limits.
    fn encode(&self, out: &mut Output, config: &Config);

    /// Writes only what comes before its items, and leaves those to a [transfer](super::stepwise).
    /// `None`, and nothing written, for a form that is saved in one piece.
    fn begin_transfer(&mut self, _: &mut Output, _: &Config) -> Option<Arc<dyn Transfer>> {
        None
    }

    /// What such a transfer takes its items from.
    fn large_form(&self) -> Option<&dyn LargeForm> {
        None
    }

    /// Gives the commands that make it, under a key that does not exist.
    fn recreate(&self, commands: &mut Recreation);
}

/// Moves each of a value's allocations.
#[cfg(test)]
pub fn move_everything(value: &mut impl Value) {
    let (mut compactor, mut next) = (Compactor::moving_everything(), Some(0));
    while let Some(cursor) = next {
        next = value.defragment(cursor, &mut compactor);
    }
}
