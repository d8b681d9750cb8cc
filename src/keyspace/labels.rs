//! Finding keys by the labels of their values, as TS.MRANGE does.
//!
//! Each partition indexes its own keys, from the write path. So the index follows every way in which
//! a key can come, go or move, and FLUSHDB and SWAPDB carry it along with the keys.

use std::sync::Arc;

use ahash::{AHashMap, AHashSet};

use crate::collections::size_class;
use crate::values::{Label, Labels};

type Key = Arc<[u8]>;

/// A slot in a hash table that is two thirds full on average.
const fn slot_bytes<T>() -> usize {
    (size_of::<T>() + 1) * 3 / 2
}

#[derive(Default)]
pub struct LabelIndex {
    /// Holding the labels keeps their address from being used again, so the write path can tell a
    /// change by the address alone.
    labels_of: AHashMap<Key, Labels>,
    keys_with: AHashMap<Label, AHashSet<Key>>,
    heap_bytes: usize,
}

impl LabelIndex {
    pub fn keys_with(&self, label: &Label) -> impl Iterator<Item = (&Key, &Labels)> {
        self.keys_with.get(label).into_iter().flatten().map(|key| (key, &self.labels_of[key]))
    }

    /// Records the labels that a key has now, and returns by how many bytes the index has grown.
    pub fn set(&mut self, key: &[u8], labels: Option<&Labels>) -> i64 {
        let before = self.heap_bytes;
        self.remove(key);
        labels.into_iter().for_each(|labels| self.insert(key.into(), labels));
        self.heap_bytes as i64 - before as i64
    }

    pub fn is_empty(&self) -> bool {
        self.labels_of.is_empty()
    }

    fn insert(&mut self, key: Key, labels: &Labels) {
        self.heap_bytes += key_bytes(&key, labels);
        for label in labels.iter() {
            let keys = self.keys_with.entry(label.clone()).or_insert_with(|| {
                self.heap_bytes += label_bytes(label);
                AHashSet::new()
            });
            keys.insert(key.clone());
        }
        self.labels_of.insert(key, labels.clone());
    }

    fn remove(&mut self, key: &[u8]) {
        let Some(labels) = self.labels_of.remove(key) else { return };
        self.heap_bytes -= key_bytes(key, &labels);
        for label in labels.iter() {
            // A value may have the same label twice.
            let Some(keys) = self.keys_with.get_mut(label) else { continue };
            keys.remove(key);
            if keys.is_empty() {
                self.keys_with.remove(label);
                self.heap_bytes -= label_bytes(label);
            }
        }
    }
}

fn key_bytes(key: &[u8], labels: &Labels) -> usize {
    size_class(2 * size_of::<usize>() + key.len())
        + slot_bytes::<(Key, Labels)>()
        + labels.len() * slot_bytes::<Key>()
}

fn label_bytes(label: &Label) -> usize {
    slot_bytes::<(Label, AHashSet<Key>)>()
        + size_class(label.name.len())
        + size_class(label.value.len())
}
