//! The progress of a transfer whose items may be saved in any order.

use crate::collections::{Record, Table};

/// The members that the saver must pass over: those that are new, and those that a writer has saved.
#[derive(Default)]
pub struct ChangedMembers(Table<Record>);

impl ChangedMembers {
    /// Says whether this is the member's first change.
    pub fn insert(&mut self, member: &[u8]) -> bool {
        self.0.update(member, |place| place.replace(Record::new((), member, &[])).is_none())
    }

    pub fn contains(&self, member: &[u8]) -> bool {
        self.0.len() > 0 && self.0.get(member).is_some()
    }
}

/// For a collection that is scanned by a cursor, which only goes up.
#[derive(Default)]
pub struct ScanProgress {
    cursor: u64,
    changed: ChangedMembers,
}

impl ScanProgress {
    /// Whether a member that is about to change must be saved now, if it exists. `place` is the cursor
    /// at which a scan finds it.
    pub fn needs(&mut self, member: &[u8], place: u64) -> bool {
        place >= self.cursor && self.changed.insert(member)
    }

    /// `scan_page` returns the next cursor, or 0 at the end. Says whether there may be more.
    pub fn step(&mut self, scan_page: impl FnOnce(u64, &ChangedMembers) -> u64) -> bool {
        let next = scan_page(self.cursor, &self.changed);
        self.cursor = if next == 0 { u64::MAX } else { next };
        next != 0
    }
}
