//! What a running [snapshot](super::snapshot) leaves with each partition, for its writers.

use std::sync::Arc;

use super::{Database, Entry};
use crate::collections::table::Position;

/// Where writers leave the entries that they are about to change.
pub trait Sink: Send + Sync {
    fn keep(&self, database: Database, entry: &mut Entry);
}

/// A partition's part in the running snapshot, until the walk has passed it.
pub struct Unsaved {
    /// Its number at the cut, whatever SWAPDB has done since.
    pub database: Database,
    pub cursor: Position,
    pub sink: Arc<dyn Sink>,
}

impl Unsaved {
    #[cold]
    pub(super) fn keep(&self, entry: &mut Entry) {
        self.sink.keep(self.database, entry);
    }
}
