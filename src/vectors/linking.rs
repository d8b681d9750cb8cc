//! Which links a node gets as it joins the graph, and which take their place as it leaves.
//!
//! A link is worth little if it is *shadowed*: a nearer neighbour lies closer to its far end, and a
//! walk could go through that. The links that are not shadowed point in all directions, to other
//! clusters too, which is what makes the graph navigable.

use super::graph::Graph;
use super::walk::{Neighbor, Vectors, Walk};
use super::{Effort, Slot};

/// Choices among a node's links look at no more than this many, so that a huge `M` is not squared.
const MOST_COMPARED: usize = 64;

pub struct Linker<'a> {
    pub vectors: &'a Vectors,
    pub graph: &'a mut Graph,
}

impl Linker<'_> {
    /// Links a node that is new, or that has been cut off. `leaving` is no way into the graph.
    pub fn link_anew(&mut self, node: Slot, breadth: usize, leaving: Option<Slot>) {
        self.graph.isolate(node, leaving);
        if let Some(entry) = self.graph.entry() {
            let top = self.graph.top_level(node).min(self.graph.top_level(entry));
            let effort = Effort { breadth: breadth.max(self.graph.room(1)), steps: usize::MAX };
            let mut candidates = vec![self.walk_to(node).descend_to(top)];
            for level in (0..=top).rev() {
                candidates = self.walk_to(node).explore(&candidates, level, effort, |_| true);
                self.link_on_level(node, level, &candidates);
            }
        }
        self.graph.offer_as_entry(node);
    }

    /// Unlinks a node, and links each of its neighbours to another, so that no way is lost.
    pub fn bypass(&mut self, node: Slot) {
        let levels = self.graph.isolate(node, None);
        for (level, orphans) in levels.iter().enumerate() {
            for (index, &orphan) in orphans.iter().enumerate() {
                let others = orphans[index + 1..].iter().chain(&orphans[..index]).copied();
                let others = self.by_distance(orphan, others.take(MOST_COMPARED));
                let links = self.graph.links(orphan, level);
                let is_free =
                    |other: &Slot| !links.contains(other) && self.graph.has_room(*other, level);
                if let Some(other) = others.iter().map(|other| other.slot()).find(is_free)
                    && self.graph.has_room(orphan, level)
                {
                    self.graph.link(orphan, other, level);
                }
            }
        }
        for &orphan in &levels[0] {
            if self.graph.links(orphan, 0).is_empty() {
                self.link_anew(orphan, MOST_COMPARED, Some(node));
            }
        }
    }

    fn link_on_level(&mut self, node: Slot, level: usize, candidates: &[Neighbor]) {
        let (wanted, mut chosen) = (self.graph.room(1), Vec::new());
        for &candidate in candidates {
            if chosen.len() == wanted {
                break;
            }
            if !self.is_shadowed(candidate, &chosen) && self.make_room(candidate.slot(), level) {
                self.graph.link(node, candidate.slot(), level);
                chosen.push(candidate);
            }
        }
        // Every candidate is full of links that it needs, so the node goes in the middle of one.
        if chosen.is_empty() && self.graph.room(level) >= 2 {
            let near = candidates[0].slot();
            let links = self.graph.links(near, level).iter().copied();
            let far = self.by_distance(node, links)[0].slot();
            self.graph.unlink(near, far, level);
            [near, far].into_iter().for_each(|end| self.graph.link(node, end, level));
        }
    }

    /// Says whether a node can take another link. If it is full it loses its farthest shadowed links,
    /// several at a time since finding them is dear, but none to a node that has few.
    fn make_room(&mut self, node: Slot, level: usize) -> bool {
        if self.graph.has_room(node, level) {
            return true;
        }
        let (room, mut kept, mut shadowed) = (self.graph.room(level), Vec::new(), Vec::new());
        for link in self.by_distance(node, self.graph.links(node, level).iter().copied()) {
            if self.is_shadowed(link, &kept) { shadowed.push(link.slot()) } else { kept.push(link) }
        }
        shadowed.retain(|&other| self.graph.links(other, level).len() > (room / 4).max(1));
        for &other in shadowed.iter().rev().take(room.div_ceil(8)) {
            self.graph.unlink(node, other, level);
        }
        !shadowed.is_empty()
    }

    fn is_shadowed(&self, link: Neighbor, nearer: &[Neighbor]) -> bool {
        nearer.iter().take(MOST_COMPARED).any(|other| {
            let across = self.vectors.between(other.slot(), link.slot());
            // Copies of one vector shadow each other, or they would use up all their links on each
            // other. They shadow nothing else, although they are as near to it.
            across < link.distance() || (across == link.distance() && across == other.distance())
        })
    }

    fn by_distance(&self, node: Slot, others: impl Iterator<Item = Slot>) -> Vec<Neighbor> {
        let mut neighbors = Vec::new();
        self.vectors.measure(&self.vectors.rows[node], others, |other| neighbors.push(other));
        neighbors.sort_unstable();
        neighbors
    }

    fn walk_to(&self, node: Slot) -> Walk<'_> {
        Walk { vectors: self.vectors, graph: self.graph, query: &self.vectors.rows[node] }
    }
}
