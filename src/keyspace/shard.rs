//! A shard: one slice of every database, behind one lock.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicUsize};

use smallvec::SmallVec;

use super::entry::Measures;
use super::labels::LabelIndex;
use super::latch::{Latch, Latched};
use super::registry::Registry;
use super::unsaved::Unsaved;
use super::wheel::Wheel;
use super::{Database, Entry, Waiter};
use crate::client::{Client, ClientId};
use crate::clock::UnixMillis;
use crate::collections::Table;
use crate::collections::table::{self, Hint, Place, Position};

/// Enough that threads seldom meet, and few enough that locking them all takes microseconds.
pub const SHARDS: usize = 256;
/// One more shard holds no keys. Its lock orders subscriptions and published messages.
pub const CHANNELS: usize = SHARDS;
pub const LOCKS: usize = SHARDS + 1;

/// A timer takes four bytes, in a vector that is on average two thirds full.
const TIMER_BYTES: usize = 6;

/// Where a key belongs. From the top: a hint at its entry, its shard, and its position in that
/// shard's table.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct KeyHash(u64);

impl KeyHash {
    const HINT_SHIFT: u32 = Position::BITS + SHARDS.ilog2();

    #[inline]
    pub fn of(key: &[u8]) -> Self {
        Self(table::hash(key)).with_hint(Hint::NONE)
    }

    #[inline]
    pub(super) fn with_hint(self, Hint(hint): Hint) -> Self {
        const { assert!(Self::HINT_SHIFT + Hint::BITS <= u64::BITS) };
        Self(u64::from(hint) << Self::HINT_SHIFT | self.0 & ((1 << Self::HINT_SHIFT) - 1))
    }

    #[inline]
    pub(super) fn shard(self) -> usize {
        (self.0 >> Position::BITS) as usize % SHARDS
    }

    #[inline]
    pub(super) fn position(self) -> Position {
        self.0 as Position
    }

    #[inline(always)]
    pub(super) fn find_in(self, table: &Table<Entry>, key: &[u8]) -> Option<Place> {
        table.find_by(Hint((self.0 >> Self::HINT_SHIFT) as u32), self.position(), key)
    }
}

/// Aligned so that no two shards share a cache line, or the pair that is fetched with it.
#[repr(C, align(128))]
pub struct Shard {
    contents: Latch<Contents>,
    pub watchers: Registry<Arc<Client>>,
    /// The clients that have a key in their caches.
    pub readers: Registry<ClientId>,
    pub waiters: Registry<Arc<Waiter>>,
    /// How many of the waiters here also name a key in another shard.
    pub multi_shard_waiters: AtomicUsize,
    /// No timer of this shard fires before this.
    pub next_timer: AtomicI64,
}

impl Latched for Shard {
    type Value = Contents;

    #[inline(always)]
    fn latch(&self) -> &Latch<Contents> {
        &self.contents
    }
}

impl Default for Shard {
    fn default() -> Self {
        Self {
            contents: Latch::default(),
            watchers: Registry::default(),
            readers: Registry::default(),
            waiters: Registry::default(),
            multi_shard_waiters: AtomicUsize::new(0),
            next_timer: AtomicI64::new(UnixMillis::MAX),
        }
    }
}

#[derive(Default)]
#[repr(C)]
pub struct Contents {
    /// The time that the last command here ran at.
    pub last_seen: UnixMillis,
    /// In order of database. Most servers use one, which then lies right beside the lock.
    pub partitions: SmallVec<[Partition; 1]>,
    /// Of the last effects that were [staged](crate::journal::Stage) under this lock.
    pub last_stamp: u64,
}

impl Contents {
    #[inline(always)]
    pub fn partition(&self, database: Database) -> Option<&Partition> {
        if self.uses_only(database) {
            return self.partitions.first();
        }
        self.search(database).ok().map(|index| &self.partitions[index])
    }

    #[inline(always)]
    pub fn existing_partition(&mut self, database: Database) -> Option<&mut Partition> {
        if self.uses_only(database) {
            return self.partitions.first_mut();
        }
        self.search(database).ok().map(|index| &mut self.partitions[index])
    }

    /// Makes the partition if there is none yet.
    #[inline(always)]
    pub fn partition_mut(&mut self, database: Database) -> &mut Partition {
        if self.uses_only(database) { &mut self.partitions[0] } else { self.find_or_add(database) }
    }

    pub fn take_partition(&mut self, database: Database) -> Option<Partition> {
        self.search(database).ok().map(|index| self.partitions.remove(index))
    }

    #[inline(always)]
    fn uses_only(&self, database: Database) -> bool {
        !self.partitions.spilled()
            && self.partitions.first().is_some_and(|only| only.database == database)
    }

    #[inline(never)]
    fn find_or_add(&mut self, database: Database) -> &mut Partition {
        let index = self.search(database).unwrap_or_else(|index| {
            self.partitions.insert(index, Partition { database, ..Partition::default() });
            index
        });
        &mut self.partitions[index]
    }

    #[inline(never)]
    fn search(&self, database: Database) -> Result<usize, usize> {
        self.partitions.binary_search_by_key(&database, |partition| partition.database)
    }
}

/// The keys of one database that fall in one shard.
#[derive(Default)]
#[repr(C)]
pub struct Partition {
    pub database: Database,
    /// The mark of an entry that no [snapshot](super::snapshot) is waiting for.
    pub epoch: bool,
    pub table: Table<Entry>,
    pub unsaved: Option<Box<Unsaved>>,
    pub tally: Tally,
    pub wheel: Wheel,
    pub labels: Option<Box<LabelIndex>>,
}

impl Partition {
    /// Follows a change to a key's labels, and returns by how many bytes their index has grown.
    #[cold]
    pub fn index_labels(&mut self, key: &[u8]) -> i64 {
        let index = self.labels.get_or_insert_default();
        let growth = index.set(key, self.table.get(key).and_then(Entry::labels));
        self.labels.take_if(|index| index.is_empty());
        growth
    }
}

/// Sums over a partition's entries, kept current by the write path.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// The memory of the entries and of their table.
    pub bytes: i64,
    pub with_deadline: i64,
    pub with_field_deadlines: i64,
    /// Deadlines can be near `i64::MAX`, so their sum needs more bits. As two words, it does not
    /// force 16-byte alignment on the whole partition.
    deadline_sum: [i64; 2],
}

impl Tally {
    pub fn deadline_sum(&self) -> i128 {
        let [high, low] = self.deadline_sum.map(i128::from);
        (high << 32) + low
    }

    /// Adds an entry's deadlines with a `sign` of 1, or takes them out with -1.
    pub fn count_deadlines(&mut self, footprint: Footprint, sign: i64) {
        if let Some(deadline) = footprint.deadline {
            self.with_deadline += sign;
            self.deadline_sum[0] += sign * (deadline >> 32);
            self.deadline_sum[1] += sign * (deadline & 0xffff_ffff);
        }
        self.with_field_deadlines += sign * i64::from(footprint.field_deadline.is_some());
    }
}

/// What one entry adds to the [`Tally`], to the wheel and to the index of labels.
#[derive(Clone, Copy, Default)]
pub struct Footprint {
    pub bytes: usize,
    pub deadline: Option<UnixMillis>,
    pub field_deadline: Option<UnixMillis>,
    /// The address of its labels, or 0.
    pub labels: usize,
}

impl Footprint {
    #[inline(always)]
    pub fn of(entry: Option<&Entry>) -> Self {
        let Some(entry) = entry else { return Self::default() };
        let (deadline, Measures { bytes, next_deadline: field_deadline, labels }) =
            (entry.deadline(), entry.measure());
        Self {
            bytes: bytes + deadline.map_or(0, |_| TIMER_BYTES),
            deadline,
            field_deadline,
            labels,
        }
    }

    #[inline]
    pub fn has_deadlines_of(self, other: Self) -> bool {
        (self.deadline, self.field_deadline) == (other.deadline, other.field_deadline)
    }

    /// The first moment at which the key or a field of it counts as expired.
    #[inline]
    pub fn due(self) -> Option<UnixMillis> {
        let earliest = self.deadline.into_iter().chain(self.field_deadline).min();
        earliest.map(|deadline| deadline.saturating_add(1))
    }
}
