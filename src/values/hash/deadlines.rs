//! The deadlines of a large hash's fields, by name and in order of time.
//!
//! ```text
//! by_name   a table of   | deadline | name |
//! by_time   a B-tree of  (deadline, the name's position in that table)
//! ```
//!
//! A position stands in for a second copy of the name. The rare fields that agree in both deadline
//! and position share one item of the tree.

use std::collections::BTreeSet;

use crate::clock::UnixMillis;
use crate::collections::table::{self, Position};
use crate::collections::{Record, Table};

type Timer = (UnixMillis, Position);

/// The tree does not tell its size. Deadlines mostly come in order, which leaves nodes half full.
const BYTES_PER_TIMER: usize = 2 * size_of::<Timer>();

#[derive(Clone, Default)]
pub struct Deadlines {
    by_name: Table<Record<UnixMillis>>,
    /// The sum of the records' allocations.
    record_bytes: usize,
    by_time: BTreeSet<Timer>,
}

impl Deadlines {
    pub fn is_empty(&self) -> bool {
        self.by_time.is_empty()
    }

    pub fn heap_bytes(&self) -> usize {
        self.by_name.heap_bytes() + self.record_bytes + self.by_time.len() * BYTES_PER_TIMER
    }

    pub fn get(&self, name: &[u8]) -> Option<UnixMillis> {
        self.by_name.get(name).map(|record| *record.header())
    }

    pub fn earliest(&self) -> Option<UnixMillis> {
        self.by_time.first().map(|&(deadline, _)| deadline)
    }

    pub fn earliest_name(&self) -> Option<Vec<u8>> {
        self.name_of(*self.by_time.first()?)
    }

    pub fn set(&mut self, name: &[u8], deadline: UnixMillis) {
        let position = table::position(name);
        let old = self.by_name.update_at(position, name, |place| match place {
            Some(record) => Some(std::mem::replace(record.header_mut(), deadline)),
            None => {
                self.record_bytes += place.insert(Record::new(deadline, name, b"")).heap_bytes();
                None
            }
        });
        if let Some(old) = old {
            self.release((old, position));
        }
        self.by_time.insert((deadline, position));
    }

    pub fn remove(&mut self, name: &[u8]) {
        let position = table::position(name);
        if let Some(record) = self.by_name.update_at(position, name, Option::take) {
            self.record_bytes -= record.heap_bytes();
            self.release((*record.header(), position));
        }
    }

    /// Drops a timer, unless another field shares it.
    fn release(&mut self, timer: Timer) {
        if self.name_of(timer).is_none() {
            self.by_time.remove(&timer);
        }
    }

    fn name_of(&self, (deadline, position): Timer) -> Option<Vec<u8>> {
        let mut name = None;
        self.by_name.for_each_at(position, |record| {
            if *record.header() == deadline {
                name = Some(record.key().to_vec());
            }
        });
        name
    }
}
