//! Words in order, each with a number and with the documents that have it.

use std::collections::BTreeMap;
use std::ops::{Bound, Index, IndexMut};
use std::sync::Arc;

use super::column::{Column, Ids};
use crate::collections::size_class;

pub type WordId = u32;

#[derive(Default)]
pub struct Dictionary<Documents> {
    ids: BTreeMap<Arc<[u8]>, WordId>,
    entries: Column<(Arc<[u8]>, Documents)>,
    unused_ids: Ids,
    word_bytes: usize,
}

impl<Documents: Default> Dictionary<Documents> {
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    pub fn id_of(&self, word: &[u8]) -> Option<WordId> {
        self.ids.get(word).copied()
    }

    pub fn word(&self, id: WordId) -> &[u8] {
        &self.entries.get(id).expect("the word is in use").0
    }

    pub fn with_prefix<'a>(&'a self, prefix: &[u8]) -> impl Iterator<Item = (&'a [u8], WordId)> {
        let onward = self.ids.range::<[u8], _>((Bound::Included(prefix), Bound::Unbounded));
        onward
            .map(|(word, &id)| (&**word, id))
            .take_while(move |(word, _)| word.starts_with(prefix))
    }

    /// Adds the word if it is new.
    pub fn enter(&mut self, word: &[u8]) -> WordId {
        self.id_of(word).unwrap_or_else(|| {
            let (id, word) = (self.unused_ids.take(), Arc::<[u8]>::from(word));
            self.word_bytes += word_bytes(&word);
            self.entries.set(id, Some((word.clone(), Documents::default())));
            self.ids.insert(word, id);
            id
        })
    }

    pub fn remove(&mut self, id: WordId) {
        let (word, _) = self.entries.set(id, None).expect("the word is in use");
        self.word_bytes -= word_bytes(&word);
        self.ids.remove(&word);
        self.unused_ids.give_back(id);
    }

    pub fn heap_bytes(&self) -> usize {
        self.word_bytes + self.entries.heap_bytes()
    }
}

impl<Documents> Index<WordId> for Dictionary<Documents> {
    type Output = Documents;

    fn index(&self, id: WordId) -> &Documents {
        &self.entries.get(id).expect("the word is in use").1
    }
}

impl<Documents> IndexMut<WordId> for Dictionary<Documents> {
    fn index_mut(&mut self, id: WordId) -> &mut Documents {
        &mut self.entries.get_mut(id).expect("the word is in use").1
    }
}

/// With its counts of references, and its share of a B-tree that is two thirds full.
fn word_bytes(word: &[u8]) -> usize {
    size_class(2 * size_of::<usize>() + word.len()) + 32
}
