//! How far a group has read, as an id and as a number of entries.
//!
//! The number gives the group's lag without counting entries. It cannot always be known: a group
//! may be set to any id, and a deleted entry leaves no trace but the history's highest deleted id.

use super::{Id, Log};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct GroupPosition {
    pub last_delivered: Id,
    /// Of all the entries ever added, the number up to `last_delivered`.
    pub entries_read: Option<u64>,
}

impl GroupPosition {
    /// For a group whose count was never kept.
    pub fn estimated(last_delivered: Id, log: &Log) -> Self {
        let entries_read = match log.len() {
            0 => Some(log.metadata().entries_added),
            _ => entries_added_through(last_delivered, log),
        };
        Self { last_delivered, entries_read }
    }

    /// Moves on to the log's next entry, which has this id.
    #[inline]
    pub fn advance(&mut self, id: Id, log: &Log) {
        let was_trimmed_away = self.last_delivered < log.first_id();
        self.entries_read = match self.reliable_count(log) {
            Some(read) if !was_trimmed_away => Some(read.saturating_add(1)),
            _ => entries_added_through(id, log),
        };
        self.last_delivered = id;
    }

    /// The number of entries that are yet to be delivered, if it can be known.
    pub fn lag(&self, log: &Log) -> Option<i64> {
        let metadata = log.metadata();
        if log.len() == 0 || self.last_delivered.max(metadata.last_deleted_id) < log.first_id() {
            return Some(log.len() as i64);
        }
        let read =
            self.reliable_count(log).or_else(|| entries_added_through(self.last_delivered, log))?;
        metadata.entries_added.checked_signed_diff(read)
    }

    /// The count, unless an entry may have been deleted from what lies ahead.
    fn reliable_count(&self, log: &Log) -> Option<u64> {
        let deleted = log.metadata().last_deleted_id;
        self.entries_read.filter(|_| deleted == Id::ZERO || deleted < self.last_delivered)
    }
}

/// Known only at the two ends of a log, which must not be empty.
fn entries_added_through(id: Id, log: &Log) -> Option<u64> {
    let (metadata, first) = (log.metadata(), log.first_id());
    if id != Id::ZERO && id < metadata.last_deleted_id {
        None
    } else if id == metadata.last_id {
        Some(metadata.entries_added)
    } else if id <= first && metadata.last_deleted_id < first {
        Some(metadata.entries_added - log.len() as u64 + u64::from(id == first))
    } else {
        None
    }
}
