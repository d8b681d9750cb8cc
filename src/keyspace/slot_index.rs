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

use memchr::memchr_iter;
use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;

use super::{Entry, KeyHash, Keyspace, Transaction};
use crate::collections::prefetch::prefetch_lines;
use crate::collections::size_class;
use crate::collections::table::{Item, Position, Probe};
use crate::slots::{SLOTS, Slot, slot_of};

/// A mark, and its share of the room that piles keep.
const BYTES_PER_KEY: i64 = 4;
/// Piles split when they hold this many marks on average, and join at a quarter of it.
const FULL_PILE: usize = 256;
/// Piles grow by this many bytes. They all grow in step, and each size that they pass through
/// leaves the allocator pages that are mostly holes.
const PILE_STEP: usize = 32;
/// How many marks are looked up together, so that their cache misses overlap.
const BURST: usize = 16;

/// Each lock is taken last, and held for one change.
pub struct SlotIndex(Box<[Mutex<Marks>]>);

impl SlotIndex {
    pub fn new() -> Self {
        Self((0..SLOTS).map(|_| Mutex::default()).collect())
    }

    /// Notes a key that has come or gone, and returns by how many bytes the index has grown.
    #[inline(never)]
    pub(super) fn note(&self, key: &[u8], hash: KeyHash, has_come: bool) -> i64 {
        let (mut marks, mark) = (self.of(slot_of(key)), Mark::of(hash));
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

    fn of(&self, slot: Slot) -> MutexGuard<'_, Marks> {
        self.0[usize::from(slot)].lock()
    }
}

impl Keyspace {
    /// In the one database that a cluster has.
    pub fn has_keys(&self) -> bool {
        self.key_counts.get(0).keys > 0
    }

    /// Keys count until they are deleted, even if they have expired.
    pub fn count_in_slot(&self, slot: Slot) -> usize {
        self.slot_index.as_ref().map_or(0, |index| index.of(slot).count as usize)
    }
}

impl Transaction<'_> {
    /// Visits up to `most` entries of a slot, expired or not. It needs the token, and keeps the shards
    /// that it takes.
    pub fn visit_slot(&mut self, slot: Slot, most: usize, mut visit: impl FnMut(&Entry)) {
        let mut marks = self.pick_and_lock(slot, most);
        marks.sort_unstable_by_key(Mark::number);
        let copies = Vec::from_iter(marks.chunk_by(Mark::eq).map(|same| (same[0], same.len())));
        let table = |mark: Mark| {
            &self.locks.get(mark.shard()).partition(0).expect("each mark has its key").table
        };
        for burst in copies.chunks(BURST) {
            let probes = || burst.iter().flat_map(|&(mark, _)| table(mark).probe(mark.middle()));
            probes().for_each(|probe| prefetch_lines(probe.bucket_lines()));
            probes().flat_map(Probe::neighbours).for_each(Entry::prefetch);
            for &(mark, mut left) in burst {
                table(mark).visit_until(mark.positions(), |entry| {
                    if slot_of(entry.key()) == slot {
                        visit(entry);
                        left -= 1;
                    }
                    left == 0
                });
            }
        }
    }

    /// Up to `most` of a slot's marks. Their shards are held, so each still has its key.
    fn pick_and_lock(&mut self, slot: Slot, most: usize) -> Vec<Mark> {
        let Some(index) = &self.context.keyspace.slot_index else { return Vec::new() };
        // From a random pile on, so that callers who delete what they find leave no long empty stretch.
        let start = fastrand::usize(..);
        loop {
            let (marks, held) = (index.of(slot).pick(start, most), self.locks.held().len());
            marks.iter().for_each(|mark| _ = self.locks.get_mut(mark.shard()));
            if self.locks.held().len() == held {
                return marks;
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

#[derive(Clone, Copy, PartialEq, Eq)]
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

    fn middle(self) -> Position {
        self.positions().start().midpoint(*self.positions().end())
    }

    fn number(&self) -> usize {
        let [a, b, c] = self.0;
        u32::from_le_bytes([a, b, c, 0]) as usize
    }

    /// Which of so many piles it belongs in.
    fn pile(self, piles: usize) -> usize {
        let room = piles.next_power_of_two();
        let number = self.number() & (room - 1);
        if number < piles { number } else { number - room / 2 }
    }
}

/// One slot's. Keys that have the same mark each have their own copy of it.
#[derive(Default)]
struct Marks {
    piles: SmallVec<[Vec<[u8; 3]>; 1]>,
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
            let bytes = size_class(size_of_val(&**pile) + size_of::<Mark>());
            pile.reserve_exact(bytes.next_multiple_of(PILE_STEP) / size_of::<Mark>() - pile.len());
        }
        pile.push(mark.0);
        self.count += 1;
    }

    fn remove(&mut self, mark: Mark) {
        let number = mark.pile(self.piles.len());
        let pile = &mut self.piles[number];
        // The marks of one pile share their first byte soonest, so the search goes by the last.
        let mut candidates = memchr_iter(mark.0[2], pile.as_flattened()).map(|at| at / 3);
        let place = candidates.find(|&place| pile[place] == mark.0);
        pile.swap_remove(place.expect("each key has its mark"));
        if pile.len() < pile.capacity() / 2 {
            pile.shrink_to_fit();
        }
        self.count -= 1;
        if self.piles.len() > 1 && (self.count as usize) < self.piles.len() * FULL_PILE / 4 {
            self.join();
        }
    }

    fn pick(&self, first_pile: usize, most: usize) -> Vec<Mark> {
        let (before, after) = self.piles.split_at(first_pile % self.piles.len().max(1));
        after.iter().chain(before).flatten().copied().map(Mark).take(most).collect()
    }

    fn split(&mut self) {
        let new = self.piles.len();
        let mut moved = Vec::new();
        if new > 0 {
            let old = &mut self.piles[new - (1 << new.ilog2())];
            moved.extend(old.extract_if(.., |&mut mark| Mark(mark).pile(new + 1) == new));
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
