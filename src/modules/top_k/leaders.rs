//! The items with the highest counts, in a binary heap whose root has the lowest.
//!
//! Which of two equal counts is expelled depends on their places, so those are as in RedisBloom.

use std::cmp::Reverse;

use crate::collections::{Compactor, allocated_bytes, size_class};

#[derive(Clone, Default)]
pub struct Leader {
    pub fingerprint: u32,
    pub count: u32,
    /// `None` for a place that nobody has taken yet.
    pub item: Option<Box<[u8]>>,
}

pub struct Leaders {
    /// It is not empty.
    heap: Box<[Leader]>,
    item_bytes: usize,
}

impl Leaders {
    pub fn new(heap: Box<[Leader]>) -> Self {
        Self { item_bytes: heap.iter().map(item_bytes).sum(), heap }
    }

    pub fn places(&self) -> &[Leader] {
        &self.heap
    }

    pub fn heap_bytes(&self) -> usize {
        allocated_bytes(size_of_val(&*self.heap)) + self.item_bytes
    }

    pub fn lowest_count(&self) -> u32 {
        self.heap[0].count
    }

    pub fn position(&self, item: &[u8], fingerprint: u32) -> Option<usize> {
        self.heap
            .iter()
            .rposition(|it| it.fingerprint == fingerprint && it.item.as_deref() == Some(item))
    }

    /// The items and their counts, the highest first.
    pub fn ranking(&self) -> Vec<(&[u8], u32)> {
        let counted = self.heap.iter().filter(|leader| leader.count > 0);
        let mut ranking =
            Vec::from_iter(counted.filter_map(|it| Some((it.item.as_deref()?, it.count))));
        ranking.sort_by_key(|&(_, count)| Reverse(count));
        ranking
    }

    /// Takes note of an item's new count, and returns the item that it expels.
    #[inline]
    pub fn update(&mut self, item: &[u8], fingerprint: u32, count: u32) -> Option<Box<[u8]>> {
        if count < self.lowest_count() {
            return None;
        }
        if let Some(place) = self.position(item, fingerprint) {
            self.heap[place].count = count;
            self.sink(place);
            return None;
        }
        let newcomer = Leader { fingerprint, count, item: Some(item.into()) };
        self.item_bytes = self.item_bytes + item_bytes(&newcomer) - item_bytes(&self.heap[0]);
        let expelled = std::mem::replace(&mut self.heap[0], newcomer);
        self.sink(0);
        expelled.item
    }

    /// Only its first step may be past an equal count.
    fn sink(&mut self, start: usize) {
        let (mut place, count) = (start, self.heap[start].count);
        while let Some(child) =
            (2 * place + 1..self.heap.len()).take(2).min_by_key(|&it| self.heap[it].count)
            && (self.heap[child].count < count
                || (place == start && self.heap[child].count == count))
        {
            self.heap.swap(place, child);
            place = child;
        }
    }

    pub fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        const STEP: usize = 256;
        if cursor == 0 {
            compactor.slice(&mut self.heap);
        }
        let leaders = self.heap.chunks_mut(STEP).nth(cursor as usize)?;
        leaders.iter_mut().filter_map(|it| it.item.as_mut()).for_each(|item| compactor.slice(item));
        Some(cursor + 1)
    }
}

fn item_bytes(leader: &Leader) -> usize {
    leader.item.as_ref().map_or(0, |item| size_class(item.len()))
}
