//! Finding the keys of one hash slot. Only a server in a cluster has this index.
//!
//! It holds no key and no pointer. For each key its slot has a three-byte *mark*: the key's shard,
//! and the top of its position there. Tables are ordered by position, so a mark leads to a bucket or
//! two, and the slot's keys are picked from those.
//!
//! A slot's marks lie unsorted in short piles, which split and join one at a time (linear hashing).
//! So no step grows with the slot, even if one hash tag holds every key.
//!
//! Letting the slot pick the shard would need no index. But then one hash tag would mean one lock,
//! and every server would have to ask, for each key, which way it hashes.

use std::ops::RangeInclusive;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::{Entry, KeyHash, Keyspace, Transaction};
use crate::collections::table::{Item, Position};
use crate::slots::{SLOTS, Slot, slot_of};

/// A mark, and its share of the room that piles keep.
const BYTES_PER_KEY: i64 = 4;
/// Piles split when they hold this many marks on average, and join at a quarter of it.
const FULL_PILE: usize = 256;

/// Each lock is taken last, and held for one change.
pub struct SlotIndex(Box<[Mutex<Marks>]>);

impl SlotIndex {
    pub fn new() -> Self {
        Self((0..SLOTS).map(|_| Mutex::default()).collect())
    }

    /// Notes a key that has come or gone, and returns by how many bytes the index has grown.
    #[inline(never)]
    pub(super) fn note(&self, key: &[u8], hash: KeyHash, has_come: bool) -> i64 {
        let (mut marks, mark) = (self.0[usize::from(slot_of(key))].lock(), Mark::of(hash));
        if has_come {
            marks.add(mark);
            BYTES_PER_KEY
        } else {
            marks.remove(mark);
            -BYTES_PER_KEY
        }
    }

    pub(super) fn clear(&self) {
        self.0.iter().for_each(|marks| *marks.lock() = Marks::default());
    }
}

impl Keyspace {
    /// In the one database that a cluster has.
    pub fn has_keys(&self) -> bool {
        self.key_counts.get(0).keys > 0
    }

    /// Keys count until they are deleted, even if they have expired.
    pub fn count_in_slot(&self, slot: Slot) -> usize {
        self.slot_index.as_ref().map_or(0, |index| index.0[usize::from(slot)].lock().count as usize)
    }
}

impl Transaction<'_> {
    /// Visits up to `most` entries of a slot, expired or not. It needs the token, and keeps the shards
    /// that it takes.
    pub fn visit_slot(&mut self, slot: Slot, most: usize, mut visit: impl FnMut(&Entry)) {
        let Some(index) = &self.context.keyspace.slot_index else { return };
        let (marks, mut left) = (&index.0[usize::from(slot)], most);
        let mut seen = ahash::AHashSet::new();
        // A mark's key may be gone by the time that its shard is held, so it looks until none is new.
        while left > 0 {
            let next = marks.lock().pick(left, |mark| seen.insert(mark));
            if next.is_empty() {
                return;
            }
            for mark in next {
                let Some(partition) = self.locks.get_mut(mark.shard()).partition(0) else {
                    continue;
                };
                let positions = mark.positions();
                let mut cursor = Some(*positions.start());
                while let Some(start) = cursor.filter(|start| positions.contains(start)) {
                    cursor = partition.table.scan(start, |entry| {
                        if left > 0
                            && positions.contains(&entry.position())
                            && slot_of(entry.key()) == slot
                        {
                            left -= 1;
                            visit(entry);
                        }
                    });
                }
            }
        }
    }

    /// As [`Self::visit_slot`].
    pub fn keys_in_slot(&mut self, slot: Slot, most: usize) -> Vec<Box<[u8]>> {
        let mut keys = Vec::new();
        self.visit_slot(slot, most, |entry| keys.push(entry.key().into()));
        keys
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Mark([u8; 3]);

impl Mark {
    fn of(hash: KeyHash) -> Self {
        let [high, low, ..] = hash.position().to_be_bytes();
        Self([hash.shard() as u8, low, high])
    }

    fn shard(self) -> usize {
        self.0[0].into()
    }

    fn positions(self) -> RangeInclusive<Position> {
        let [_, low, high] = self.0;
        Position::from_be_bytes([high, low, 0, 0])..=Position::from_be_bytes([high, low, 255, 255])
    }

    /// Which of so many piles it belongs in.
    fn pile(self, piles: usize) -> usize {
        let ([a, b, c], room) = (self.0, piles.next_power_of_two());
        let number = u32::from_le_bytes([a, b, c, 0]) as usize & (room - 1);
        if number < piles { number } else { number - room / 2 }
    }
}

/// One slot's. Keys that have the same mark each have their own copy of it.
#[derive(Default)]
struct Marks {
    piles: SmallVec<[Vec<Mark>; 1]>,
    count: u64,
}

impl Marks {
    fn add(&mut self, mark: Mark) {
        if self.count as usize >= self.piles.len() * FULL_PILE {
            self.split();
        }
        let number = mark.pile(self.piles.len());
        let pile = &mut self.piles[number];
        if pile.len() == pile.capacity() {
            pile.reserve_exact(pile.len() / 8 + 5);
        }
        pile.push(mark);
        self.count += 1;
    }

    fn remove(&mut self, mark: Mark) {
        let number = mark.pile(self.piles.len());
        let pile = &mut self.piles[number];
        pile.swap_remove(pile.iter().position(|&it| it == mark).expect("each key has its mark"));
        if pile.len() < pile.capacity() / 2 {
            pile.shrink_to_fit();
        }
        self.count -= 1;
        if self.piles.len() > 1 && (self.count as usize) < self.piles.len() * FULL_PILE / 4 {
            self.join();
        }
    }

    /// From a random pile on, so that callers who delete what they find leave no long empty stretch.
    fn pick(&self, most: usize, mut is_wanted: impl FnMut(Mark) -> bool) -> Vec<Mark> {
        let (before, after) = self.piles.split_at(fastrand::usize(..=self.piles.len()));
        let marks = after.iter().chain(before).flatten().copied();
        marks.filter(|&mark| is_wanted(mark)).take(most).collect()
    }

    fn split(&mut self) {
        let new = self.piles.len();
        let mut moved = Vec::new();
        if new > 0 {
            let old = &mut self.piles[new - (1 << new.ilog2())];
            moved.extend(old.extract_if(.., |mark| mark.pile(new + 1) == new));
            old.shrink_to_fit();
            moved.shrink_to_fit();
        }
        self.piles.push(moved);
    }

    fn join(&mut self) {
        let moved = self.piles.pop().unwrap_or_default();
        let last = self.piles.len();
        self.piles[last - (1 << last.ilog2())].extend(moved);
    }
}
