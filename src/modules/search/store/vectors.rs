//! One VECTOR field: an [`Index`], and which of its slots belong to which document.

use roaring::RoaringBitmap;
use smallvec::SmallVec;

use super::column::Column;
use super::documents::DocId;
use crate::collections::Rows;
use crate::modules::search::definition::VectorField;
use crate::vectors::{Component, Effort, Index, Neighbor, Slot};

pub struct Vectors {
    pub field: VectorField,
    index: Index,
    owners: Rows<DocId>,
    /// A JSON document may have several.
    slots_of: Column<SmallVec<[Slot; 2]>>,
}

impl Vectors {
    pub fn new(field: VectorField) -> Self {
        let index = Index::new(field.space(), field.graph.map(|graph| graph.links));
        Self { field, index, owners: Rows::new(1), slots_of: Column::default() }
    }

    pub fn len(&self) -> usize {
        self.index.len()
    }

    /// From a query to the nearest of a document's vectors.
    pub fn distance(&self, doc: DocId, query: &[u8]) -> Option<f64> {
        let distance = |&slot| match self.field.component {
            Component::Float64 => {
                self.index.space().precise_distance(query, self.index.vector(slot))
            }
            _ => self.index.space().distance(query, self.index.vector(slot)).into(),
        };
        self.slots(doc).iter().map(distance).min_by(f64::total_cmp)
    }

    /// The nearest `count` documents of some or of all, in order and with their distances. With no
    /// `breadth` the search is exact.
    pub fn nearest(
        &self,
        query: &[u8],
        count: usize,
        among: Option<&RoaringBitmap>,
        breadth: Option<usize>,
    ) -> Vec<(DocId, f32)> {
        // Where documents have several vectors, it may take more of those to find enough.
        let mut wanted = count;
        loop {
            let (found, mut seen) =
                (self.nearest_slots(query, wanted, among, breadth), RoaringBitmap::new());
            let docs = found.iter().map(|it| (self.owners[it.slot()][0], it.distance()));
            let docs = Vec::from_iter(docs.filter(|&(doc, _)| seen.insert(doc)).take(count));
            if docs.len() == count || found.len() < wanted {
                return docs;
            }
            wanted *= 2;
        }
    }

    pub(super) fn set<'a>(
        &mut self,
        doc: DocId,
        key: &[u8],
        vectors: impl Iterator<Item = &'a [u8]> + Clone,
    ) {
        if self.slots(doc).iter().map(|&slot| self.index.vector(slot)).eq(vectors.clone()) {
            return;
        }
        while let Some(slot) = self.slots_of.get_mut(doc).and_then(SmallVec::pop) {
            self.remove_slot(slot);
        }
        let (first, breadth) =
            (self.len() as Slot, self.field.graph.map_or(0, |it| it.build_breadth));
        for (number, vector) in vectors.enumerate() {
            self.index.push(vector, &[key, &number.to_le_bytes()].concat(), breadth);
            self.owners.push([doc]);
        }
        let slots = SmallVec::from_iter(first..self.len() as Slot);
        self.slots_of.set(doc, Some(slots).filter(|slots| !slots.is_empty()));
    }

    pub fn heap_bytes(&self) -> usize {
        self.index.heap_bytes() + self.owners.heap_bytes() + self.slots_of.heap_bytes()
    }

    fn slots(&self, doc: DocId) -> &[Slot] {
        self.slots_of.get(doc).map_or(&[], |slots| slots)
    }

    fn nearest_slots(
        &self,
        query: &[u8],
        count: usize,
        among: Option<&RoaringBitmap>,
        breadth: Option<usize>,
    ) -> Vec<Neighbor> {
        /// A filtered walk is at least this broad, since what it wants lies scattered.
        const FILTERED_BREADTH: usize = 64;
        /// About how many vectors a walk measures for each that it keeps.
        const MEASURED_A_KEPT: usize = 16;
        let effort = |breadth| Effort { breadth, steps: usize::MAX };
        let Some(docs) = among else {
            return self
                .index
                .nearest(query, count, effort(breadth.unwrap_or(usize::MAX)), |_| true);
        };
        // A walk must pass the vectors that the filter refuses, so the fewer it takes the longer it is.
        let (passing, breadth) =
            (docs.len() as usize, breadth.map(|it| it.max(count).max(FILTERED_BREADTH)));
        let walk_cost =
            |breadth: usize| breadth.saturating_mul(MEASURED_A_KEPT * self.len()) / passing.max(1);
        match breadth.filter(|&breadth| self.field.graph.is_some() && walk_cost(breadth) < passing)
        {
            Some(breadth) => self
                .index
                .nearest(query, count, effort(breadth), |slot| docs.contains(self.owners[slot][0])),
            None => {
                self.index.scan(query, count, docs.iter().flat_map(|doc| self.slots(doc)).copied())
            }
        }
    }

    fn remove_slot(&mut self, slot: Slot) {
        self.index.swap_remove(slot);
        self.owners.swap_remove(slot);
        let moved = self.len() as Slot;
        if slot != moved {
            let slots =
                self.slots_of.get_mut(self.owners[slot][0]).expect("each slot has an owner");
            slots.iter_mut().filter(|it| **it == moved).for_each(|it| *it = slot);
        }
    }
}
