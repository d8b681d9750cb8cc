//! A walk through the graph, towards a query.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::graph::Graph;
use super::space::Space;
use super::{Effort, Slot};
use crate::collections::Rows;
use crate::sys::cpu::{CACHE_LINE, prefetch};

/// A slot and its distance from something, in one word that sorts by distance. Of two that are
/// equally far, the later slot comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Neighbor(u64);

impl Neighbor {
    #[inline]
    pub fn new(slot: Slot, distance: f32) -> Self {
        let bits = distance.to_bits();
        let ordered = if distance.is_sign_negative() { !bits } else { bits | 1 << 31 };
        Self(u64::from(ordered) << 32 | u64::from(!slot))
    }

    #[inline]
    pub fn slot(self) -> Slot {
        !(self.0 as Slot)
    }

    #[inline]
    pub fn distance(self) -> f32 {
        let ordered = (self.0 >> 32) as u32;
        f32::from_bits(if ordered >> 31 == 1 { ordered & !(1 << 31) } else { !ordered })
    }
}

pub struct Vectors {
    pub space: Space,
    pub rows: Rows<u8>,
}

impl Vectors {
    #[inline]
    pub fn between(&self, a: Slot, b: Slot) -> f32 {
        self.space.estimate(&self.rows[a], &self.rows[b])
    }

    /// Gives the estimate of each slot's distance from a query.
    #[inline]
    pub fn measure(
        &self,
        query: &[u8],
        slots: impl Iterator<Item = Slot>,
        visit: impl FnMut(Neighbor),
    ) {
        let bytes = if self.space.has_estimates() { query.len() / 2 } else { query.len() };
        self.measure_by(|vector| self.space.estimate(query, vector), bytes, slots, visit)
    }

    pub fn measure_exactly(
        &self,
        query: &[u8],
        slots: impl Iterator<Item = Slot>,
        visit: impl FnMut(Neighbor),
    ) {
        self.measure_by(|vector| self.space.distance(query, vector), query.len(), slots, visit)
    }

    /// The time goes into waiting for memory, so the first `bytes` of the next vectors are on their way
    /// while one is measured.
    #[inline]
    fn measure_by(
        &self,
        distance: impl Fn(&[u8]) -> f32,
        bytes: usize,
        slots: impl Iterator<Item = Slot>,
        mut visit: impl FnMut(Neighbor),
    ) {
        const AHEAD: usize = 4;
        const MOST_LINES: usize = 32;
        let mut coming = [None; AHEAD];
        let slots = slots.map(Some).chain([None; AHEAD]);
        for (turn, slot) in slots.enumerate() {
            let next = slot.map(|slot| (slot, &self.rows[slot]));
            if let Some((_, vector)) = next {
                let vector = &vector[..bytes];
                let lines = vector.iter().step_by(CACHE_LINE).take(MOST_LINES);
                lines.chain(vector.last()).for_each(|byte| prefetch(byte));
            }
            if let Some((slot, vector)) = std::mem::replace(&mut coming[turn % AHEAD], next) {
                visit(Neighbor::new(slot, distance(vector)));
            }
        }
    }
}

/// The nearest so many of those offered.
pub struct Nearest {
    farthest_first: BinaryHeap<Neighbor>,
    room: usize,
}

impl Nearest {
    pub fn new(room: usize) -> Self {
        Self { farthest_first: BinaryHeap::with_capacity(room.min(1024)), room }
    }

    #[inline]
    fn would_take(&self, neighbor: Neighbor) -> bool {
        self.farthest_first.len() < self.room
            || self.farthest_first.peek().is_some_and(|&farthest| neighbor <= farthest)
    }

    #[inline]
    pub fn offer(&mut self, neighbor: Neighbor) {
        if self.farthest_first.len() < self.room {
            self.farthest_first.push(neighbor);
        } else if let Some(mut farthest) =
            self.farthest_first.peek_mut().filter(|it| neighbor < **it)
        {
            *farthest = neighbor;
        }
    }

    pub fn into_sorted(self) -> Vec<Neighbor> {
        let mut neighbors = self.farthest_first.into_vec();
        neighbors.sort_unstable();
        neighbors
    }
}

pub struct Walk<'a> {
    pub vectors: &'a Vectors,
    /// It must have an entry.
    pub graph: &'a Graph,
    pub query: &'a [u8],
}

impl Walk<'_> {
    /// Goes greedily from the entry through the levels above `level`.
    pub fn descend_to(&self, level: usize) -> Neighbor {
        let entry = self.graph.entry().expect("the graph is not empty");
        let distance = self.vectors.space.estimate(self.query, &self.vectors.rows[entry]);
        let mut best = Neighbor::new(entry, distance);
        for level in (level + 1..=self.graph.top_level(entry)).rev() {
            let mut visited = None;
            while visited.replace(best) != Some(best) {
                let links = self.graph.links(best.slot(), level).iter().copied();
                self.vectors.measure(self.query, links, |neighbor| best = best.min(neighbor));
            }
        }
        best
    }

    /// Searches one level, and returns the nearest that `accepts` takes, in order. The walk passes
    /// through the others too.
    pub fn explore(
        &self,
        starts: &[Neighbor],
        level: usize,
        effort: Effort,
        mut accepts: impl FnMut(Slot) -> bool,
    ) -> Vec<Neighbor> {
        let (mut nearest, mut frontier) = (Nearest::new(effort.breadth), BinaryHeap::new());
        let mut seen = Seen::among(self.vectors.rows.len());
        let mut meet = |neighbor: Neighbor, nearest: &mut Nearest, frontier: &mut BinaryHeap<_>| {
            if nearest.would_take(neighbor) {
                self.graph.prefetch_links(neighbor.slot());
                frontier.push(Reverse(neighbor));
                if accepts(neighbor.slot()) {
                    nearest.offer(neighbor);
                }
            }
        };
        for &start in starts {
            seen.add_new(&[start.slot()]);
            meet(start, &mut nearest, &mut frontier);
        }
        for _ in 0..effort.steps {
            let next = frontier.pop().filter(|&Reverse(next)| nearest.would_take(next));
            let Some(Reverse(next)) = next else { break };
            let new = seen.add_new(self.graph.links(next.slot(), level)).iter().copied();
            self.vectors.measure(self.query, new, |it| meet(it, &mut nearest, &mut frontier));
        }
        nearest.into_sorted()
    }
}

/// The slots that a walk has met. Its bits are kept for the thread's next walk, since clearing those
/// that were set takes time in proportion to the walk and not to the index.
struct Seen {
    bits: Vec<u64>,
    slots: Vec<Slot>,
}

thread_local!(static SPARE_BITS: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) });

impl Seen {
    fn among(slots: usize) -> Self {
        let mut bits = SPARE_BITS.take();
        bits.resize(bits.len().max(slots.div_ceil(64)), 0);
        Self { bits, slots: Vec::with_capacity(2048) }
    }

    /// Returns those that had not been met.
    #[inline]
    fn add_new(&mut self, slots: &[Slot]) -> &[Slot] {
        let (start, mut end) = (self.slots.len(), self.slots.len());
        self.slots.extend_from_slice(slots);
        // Whether a slot is new cannot be predicted, so there is no branch on it.
        for &slot in slots {
            let (word, bit) = (&mut self.bits[slot as usize / 64], 1 << (slot % 64));
            self.slots[end] = slot;
            end += usize::from(*word & bit == 0);
            *word |= bit;
        }
        self.slots.truncate(end);
        &self.slots[start..]
    }
}

impl Drop for Seen {
    fn drop(&mut self) {
        self.slots.iter().for_each(|&slot| self.bits[slot as usize / 64] = 0);
        SPARE_BITS.set(std::mem::take(&mut self.bits));
    }
}
