//! Finding the vectors nearest to another, for vector sets and for search.
//!
//! An [`Index`] keeps its vectors densely, in [slots](Slot), with or without a [graph](graph) over
//! them. Removing one moves the last into its slot, so there are no tombstones and memory comes back.

mod graph;
mod kernels;
mod lanes;
mod linking;
mod space;
pub mod split;
#[cfg(test)]
mod tests;
mod walk;

pub use graph::Graph;
pub use kernels::Component;
use linking::Linker;
pub use space::{Metric, Space};
pub use walk::Neighbor;
use walk::{Nearest, Vectors, Walk};

use crate::collections::{Compactor, Rows};

/// The place of a vector in an index.
pub type Slot = u32;

pub struct Index {
    vectors: Vectors,
    graph: Option<Graph>,
}

/// How hard a search of the graph tries.
#[derive(Clone, Copy)]
pub struct Effort {
    /// How many of the nearest so far it keeps and goes on from: HNSW's `ef`.
    pub breadth: usize,
    /// From how many vectors it goes on at the most. Only a filter makes it come near that.
    pub steps: usize,
}

impl Index {
    /// With `links`, which is HNSW's `M`, it has a graph. Without, each search is exact.
    pub fn new(space: Space, links: Option<usize>) -> Self {
        let vectors = Vectors { space, rows: Rows::new(space.vector_bytes()) };
        Self { vectors, graph: links.map(Graph::new) }
    }

    pub fn len(&self) -> usize {
        self.vectors.rows.len()
    }

    pub fn space(&self) -> Space {
        self.vectors.space
    }

    pub fn vector(&self, slot: Slot) -> &[u8] {
        &self.vectors.rows[slot]
    }

    pub fn graph(&self) -> Option<&Graph> {
        self.graph.as_ref()
    }

    /// Adds a vector in the next slot. Its name decides its level in the graph, so that the same
    /// writes always build the same graph.
    pub fn push(&mut self, vector: &[u8], name: &[u8], breadth: usize) {
        let slot = self.len() as Slot;
        self.vectors.rows.push(vector.iter().copied());
        if let Some(graph) = &mut self.graph {
            graph.push(graph.level_for(name));
            Linker { vectors: &self.vectors, graph }.link_anew(slot, breadth, None);
        }
    }

    /// Adds a stored vector with its links on each level, which [`Self::mend`] must then check.
    pub fn push_stored(&mut self, vector: &[u8], levels: &[Vec<Slot>]) {
        self.vectors.rows.push(vector.iter().copied());
        self.graph.iter_mut().for_each(|graph| graph.push_unchecked(levels));
    }

    /// Makes a sound graph of links that were stored. `slot_of` translates each.
    pub fn mend(&mut self, breadth: usize, slot_of: impl Fn(Slot) -> Option<Slot>) {
        let Some(graph) = &mut self.graph else { return };
        graph.drop_unsound_links(slot_of);
        for slot in 0..self.vectors.rows.len() as Slot {
            if graph.links(slot, 0).is_empty() {
                Linker { vectors: &self.vectors, graph }.link_anew(slot, breadth, None);
            }
        }
    }

    /// Removes a vector, and moves the last one into its slot.
    pub fn swap_remove(&mut self, slot: Slot) {
        if let Some(graph) = &mut self.graph {
            Linker { vectors: &self.vectors, graph }.bypass(slot);
            graph.swap_remove(slot);
        }
        self.vectors.rows.swap_remove(slot);
    }

    /// Probably the nearest `count` among those that `accepts` takes, the nearest first.
    pub fn nearest(
        &self,
        query: &[u8],
        count: usize,
        effort: Effort,
        mut accepts: impl FnMut(Slot) -> bool,
    ) -> Vec<Neighbor> {
        let effort = Effort { breadth: effort.breadth.max(count), ..effort };
        // A walk looks at several vectors for each that it keeps.
        let Some(graph) = self.graph.as_ref().filter(|_| self.len() / 4 > effort.breadth) else {
            return self.scan(query, count, (0..self.len() as Slot).filter(|&slot| accepts(slot)));
        };
        let walk = Walk { vectors: &self.vectors, graph, query };
        let mut found = walk.explore(&[walk.descend_to(0)], 0, effort, accepts);
        if self.space().has_estimates() {
            // Estimates may have put a few in the wrong order.
            let close = found.iter().take(count.saturating_add(count / 2 + 2));
            return self.scan(query, count, close.map(|it| it.slot()));
        }
        found.truncate(count);
        found
    }

    /// Exactly the nearest `count` in some slots, the nearest first.
    pub fn scan(
        &self,
        query: &[u8],
        count: usize,
        slots: impl Iterator<Item = Slot>,
    ) -> Vec<Neighbor> {
        let mut nearest = Nearest::new(count);
        self.vectors.measure_exactly(query, slots, |neighbor| nearest.offer(neighbor));
        nearest.into_sorted()
    }

    pub fn heap_bytes(&self) -> usize {
        self.vectors.rows.heap_bytes() + self.graph.as_ref().map_or(0, Graph::heap_bytes)
    }

    pub fn defragment(&mut self, compactor: &mut Compactor) {
        self.vectors.rows.defragment(compactor);
        self.graph.iter_mut().for_each(|graph| graph.defragment(compactor));
    }
}
