//! How many keys each database has, for DBSIZE and INFO to read without a lock.

use std::ops::{AddAssign, Neg};
use std::sync::atomic::{AtomicI64, Ordering};

use super::Database;
use super::shard::{Footprint, Partition};

/// Of a database, or the difference that a command has made to it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct KeyCount {
    /// With those that are expired but not yet deleted.
    pub keys: i64,
    pub with_deadline: i64,
    pub with_field_deadlines: i64,
}

impl KeyCount {
    #[inline]
    pub(super) fn of_entry(footprint: Footprint) -> Self {
        Self {
            keys: (footprint.bytes != 0).into(),
            with_deadline: footprint.deadline.is_some().into(),
            with_field_deadlines: footprint.field_deadline.is_some().into(),
        }
    }

    pub(super) fn of_partition(Partition { table, tally, .. }: &Partition) -> Self {
        let (with_deadline, with_field_deadlines) =
            (tally.with_deadline, tally.with_field_deadlines);
        Self { keys: table.len() as i64, with_deadline, with_field_deadlines }
    }

    fn figures(self) -> [i64; 3] {
        [self.keys, self.with_deadline, self.with_field_deadlines]
    }

    fn from_figures([keys, with_deadline, with_field_deadlines]: [i64; 3]) -> Self {
        Self { keys, with_deadline, with_field_deadlines }
    }
}

impl AddAssign for KeyCount {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self =
            Self::from_figures(std::array::from_fn(|at| self.figures()[at] + other.figures()[at]));
    }
}

impl Neg for KeyCount {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self::from_figures(self.figures().map(Neg::neg))
    }
}

/// A commit adds its whole difference at once, before it unlocks. So the number of keys is never
/// that of half a command.
pub struct KeyCounts(Box<[[AtomicI64; 3]]>);

impl KeyCounts {
    pub fn new(databases: usize) -> Self {
        Self((0..databases).map(|_| Default::default()).collect())
    }

    pub fn databases(&self) -> impl Iterator<Item = Database> + use<> {
        (0..self.0.len()).map(|database| database as Database)
    }

    pub fn get(&self, database: Database) -> KeyCount {
        let figures = self.0[usize::from(database)].each_ref();
        KeyCount::from_figures(figures.map(|figure| figure.load(Ordering::Acquire)))
    }

    pub fn add(&self, database: Database, difference: KeyCount) {
        let figures = self.0[usize::from(database)].iter().zip(difference.figures());
        for (figure, difference) in figures.filter(|&(_, difference)| difference != 0) {
            figure.fetch_add(difference, Ordering::AcqRel);
        }
    }
}
