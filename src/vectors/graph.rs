//! The links of a hierarchical navigable small world (Malkov and Yashunin, 2016).
//!
//! Every vector is a node on level 0, and one in `M` of each level's nodes is on the next level too.
//! A node has up to `2 M` links on level 0, and `M` above.
//!
//! Unlike the paper's, **every link goes both ways**. A node then knows all who point at it, so it can
//! be removed or moved at once. It is also what Redis demands of a stored vector set.

use std::iter;

use xxhash_rust::xxh3::xxh3_64;

use super::Slot;
use crate::collections::{Compactor, Rows, size_class};
use crate::sys::cpu::prefetch;

/// A list of links is its length and then its room.
type List = [Slot];

pub struct Graph {
    /// `M`.
    upper_room: usize,
    ground: Rows<Slot>,
    /// Each node's lists from level 1 up, end to end.
    upper: Rows<Box<List>>,
    upper_bytes: usize,
    /// A node on the highest level, where each search starts.
    entry: Option<Slot>,
}

impl Graph {
    /// As in Redis, whose files can have no more.
    pub const HIGHEST_LEVEL: usize = 16;

    pub(super) fn new(links: usize) -> Self {
        let (ground, upper) = (Rows::new(1 + 2 * links), Rows::new(1));
        Self { upper_room: links, ground, upper, upper_bytes: 0, entry: None }
    }

    /// How many links a node may have on a level.
    pub fn room(&self, level: usize) -> usize {
        if level == 0 { 2 * self.upper_room } else { self.upper_room }
    }

    pub fn entry(&self) -> Option<Slot> {
        self.entry
    }

    pub fn top_level(&self, node: Slot) -> usize {
        self.upper[node][0].len() / (1 + self.upper_room)
    }

    #[inline]
    pub fn links(&self, node: Slot, level: usize) -> &[Slot] {
        let list = match level {
            0 => &self.ground[node],
            _ => &self.upper[node][0][(level - 1) * (1 + self.upper_room)..],
        };
        &list[1..][..list[0] as usize]
    }

    #[inline]
    pub(super) fn prefetch_links(&self, node: Slot) {
        self.ground[node].iter().step_by(16).take(3).for_each(|link| prefetch(link));
    }

    pub(super) fn has_room(&self, node: Slot, level: usize) -> bool {
        self.links(node, level).len() < self.room(level)
    }

    pub(super) fn level_for(&self, name: &[u8]) -> usize {
        let base = self.upper_room.max(2) as u64;
        ((u64::MAX / xxh3_64(name).max(1)).ilog(base) as usize).min(Self::HIGHEST_LEVEL)
    }

    /// Adds a node with no links.
    pub(super) fn push(&mut self, top_level: usize) {
        let upper = Box::<List>::from(vec![0; top_level * (1 + self.upper_room)]);
        self.upper_bytes += size_class(size_of_val(&*upper));
        self.upper.push([upper]);
        self.ground.push(iter::repeat_n(0, 1 + self.room(0)));
    }

    /// Adds a node with as many of these links as it has room for.
    pub(super) fn push_unchecked(&mut self, levels: &[Vec<Slot>]) {
        let node = self.ground.len() as Slot;
        self.push(levels.len() - 1);
        for (level, links) in levels.iter().enumerate() {
            links.iter().take(self.room(level)).for_each(|&to| self.add_half(node, to, level));
        }
    }

    /// Translates the links that were stored, and keeps those that go both ways between two nodes.
    pub(super) fn drop_unsound_links(&mut self, slot_of: impl Fn(Slot) -> Option<Slot>) {
        let (nodes, mut seen) = (0..self.ground.len() as Slot, ahash::HashSet::default());
        for node in nodes.clone() {
            self.retain_links(node, |graph, level, link| {
                slot_of(link).filter(|&other| {
                    other != node && graph.top_level(other) >= level && seen.insert((level, other))
                })
            });
            seen.clear();
        }
        for node in nodes {
            self.retain_links(node, |graph, level, other| {
                graph.links(other, level).contains(&node).then_some(other)
            });
            if !self.links(node, 0).is_empty() {
                self.offer_as_entry(node);
            }
        }
    }

    pub(super) fn offer_as_entry(&mut self, node: Slot) {
        if self.entry.is_none_or(|entry| self.top_level(node) > self.top_level(entry)) {
            self.entry = Some(node);
        }
    }

    /// Both must have room.
    pub(super) fn link(&mut self, a: Slot, b: Slot, level: usize) {
        self.add_half(a, b, level);
        self.add_half(b, a, level);
    }

    pub(super) fn unlink(&mut self, a: Slot, b: Slot, level: usize) {
        for (from, to) in [(a, b), (b, a)] {
            let (place, list) = (self.place_of(from, to, level), self.list_mut(from, level));
            list[place] = list[list[0] as usize];
            list[0] -= 1;
        }
    }

    /// Takes all of a node's links away, and returns them by level. If it was the entry, another
    /// becomes that, though not `leaving`.
    pub(super) fn isolate(&mut self, node: Slot, leaving: Option<Slot>) -> Vec<Vec<Slot>> {
        let levels = (0..=self.top_level(node)).map(|level| self.links(node, level).to_vec());
        let levels = Vec::from_iter(levels);
        for (level, links) in levels.iter().enumerate() {
            links.iter().for_each(|&other| self.unlink(node, other, level));
        }
        if self.entry == Some(node) {
            let any_other =
                (0..self.ground.len() as Slot).find(|&it| it != node && Some(it) != leaving);
            self.entry = levels.iter().flatten().next_back().copied().or(any_other);
        }
        levels
    }

    /// Removes a node that has no links, and gives its number to the last.
    pub(super) fn swap_remove(&mut self, node: Slot) {
        let last = self.ground.len() as Slot - 1;
        for level in 0..=self.top_level(last) {
            for index in 0..self.links(last, level).len() {
                let other = self.links(last, level)[index];
                let place = self.place_of(other, last, level);
                self.list_mut(other, level)[place] = node;
            }
        }
        if self.entry == Some(last) {
            self.entry = Some(node);
        }
        self.upper_bytes -= size_class(size_of_val(&*self.upper[node][0]));
        self.upper.swap_remove(node);
        self.ground.swap_remove(node);
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.ground.heap_bytes() + self.upper.heap_bytes() + self.upper_bytes
    }

    pub(super) fn defragment(&mut self, compactor: &mut Compactor) {
        self.ground.defragment(compactor);
        self.upper.defragment(compactor);
    }

    fn retain_links(
        &mut self,
        node: Slot,
        mut keep: impl FnMut(&Self, usize, Slot) -> Option<Slot>,
    ) {
        for level in 0..=self.top_level(node) {
            let links = self.links(node, level).iter();
            let kept = Vec::from_iter(links.filter_map(|&link| keep(self, level, link)));
            self.list_mut(node, level)[0] = 0;
            kept.into_iter().for_each(|to| self.add_half(node, to, level));
        }
    }

    fn add_half(&mut self, from: Slot, to: Slot, level: usize) {
        let list = self.list_mut(from, level);
        list[0] += 1;
        list[list[0] as usize] = to;
    }

    /// Where a link is in its list.
    fn place_of(&self, from: Slot, to: Slot, level: usize) -> usize {
        1 + self.links(from, level).iter().position(|&link| link == to).expect("links go both ways")
    }

    fn list_mut(&mut self, node: Slot, level: usize) -> &mut List {
        let width = 1 + self.upper_room;
        match level {
            0 => &mut self.ground[node],
            _ => &mut self.upper[node][0][(level - 1) * width..][..width],
        }
    }
}
