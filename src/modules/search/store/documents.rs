//! Which documents an index has, under which numbers, and what it knows of each as a whole.

use std::collections::BTreeSet;
use std::num::NonZero;

use roaring::RoaringBitmap;

use super::column::{Column, Ids};
use crate::clock::UnixMillis;
use crate::collections::prefetch::prefetch_lines;
use crate::collections::table::{Item, Probe, position};
use crate::collections::{Record, Table, size_class};
use crate::modules::search::extract::Extract;

/// A document keeps its number while it changes. Once it is gone, another may get that.
pub type DocId = u32;

/// A share of a B-tree that is two thirds full.
const DEADLINE_BYTES: usize = 24;

#[derive(Default)]
pub struct Documents {
    ids: Table<Record<DocId>>,
    unused_ids: Ids,
    all: RoaringBitmap,
    keys: Column<Box<[u8]>>,
    stamps: Column<NonZero<u64>>,
    last_stamp: u64,
    scores: Column<f32>,
    payloads: Column<Box<[u8]>>,
    deadlines: Column<UnixMillis>,
    by_deadline: BTreeSet<(UnixMillis, DocId)>,
    owned_bytes: usize,
}

impl Documents {
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    pub fn all(&self) -> &RoaringBitmap {
        &self.all
    }

    pub fn id_of(&self, key: &[u8]) -> Option<DocId> {
        self.ids.get(key).map(|record| *record.header())
    }

    pub fn key(&self, doc: DocId) -> &[u8] {
        self.keys.get(doc).expect("the document is there")
    }

    /// It counts the writes, and is the order of documents that are otherwise equal.
    #[inline]
    pub fn stamp(&self, doc: DocId) -> u64 {
        self.stamps.get(doc).map_or(0, |stamp| stamp.get())
    }

    pub fn last_stamp(&self) -> u64 {
        self.last_stamp
    }

    /// Its own, from the definition's SCORE_FIELD.
    #[inline]
    pub fn score(&self, doc: DocId) -> Option<f64> {
        self.scores.get(doc).map(|&score| score.into())
    }

    pub fn payload(&self, doc: DocId) -> Option<&[u8]> {
        self.payloads.get(doc).map(|payload| &**payload)
    }

    /// Those whose keys are past their deadlines but not yet deleted, as on a replica.
    pub fn expired(&self, now: UnixMillis) -> impl Iterator<Item = DocId> {
        self.by_deadline.range(..(now, 0)).map(|&(_, doc)| doc)
    }

    /// The numbers that some keys have now. The cache misses of the lookups overlap.
    pub(super) fn ids_of<'k>(&self, keys: impl Iterator<Item = &'k [u8]> + Clone) -> Vec<DocId> {
        let probes = Vec::from_iter(keys.clone().filter_map(|key| self.ids.probe(position(key))));
        probes.iter().for_each(|probe| prefetch_lines(probe.bucket_lines()));
        probes.into_iter().filter_map(Probe::probable).for_each(|(record, _)| record.prefetch());
        let ids = Vec::from_iter(keys.filter_map(|key| self.id_of(key)));
        ids.iter().for_each(|&doc| self.stamps.prefetch(doc));
        ids
    }

    /// Adds a document, or notes that it has changed.
    pub(super) fn enter(&mut self, extract: &Extract) -> DocId {
        let key = extract.key();
        let doc = self.ids.update(key, |record| {
            *record
                .get_or_insert_with(|| {
                    let doc = self.unused_ids.take();
                    self.all.insert(doc);
                    self.keys.set(doc, Some(key.into()));
                    self.owned_bytes += key_bytes(key);
                    Record::new(doc, key, b"")
                })
                .header()
        });
        self.last_stamp += 1;
        self.stamps.set(doc, NonZero::new(self.last_stamp));
        self.describe(doc, Some(extract));
        doc
    }

    pub(super) fn remove(&mut self, key: &[u8]) -> Option<DocId> {
        let doc = *self.ids.update(key, Option::take)?.header();
        self.owned_bytes -= key_bytes(key);
        self.all.remove(doc);
        self.keys.set(doc, None);
        self.stamps.set(doc, None);
        self.describe(doc, None);
        self.unused_ids.give_back(doc);
        Some(doc)
    }

    pub fn heap_bytes(&self) -> usize {
        self.ids.heap_bytes()
            + self.keys.heap_bytes()
            + self.stamps.heap_bytes()
            + self.scores.heap_bytes()
            + self.payloads.heap_bytes()
            + self.deadlines.heap_bytes()
            + self.by_deadline.len() * DEADLINE_BYTES
            + self.owned_bytes
    }

    fn describe(&mut self, doc: DocId, extract: Option<&Extract>) {
        let overrides = extract.and_then(|extract| extract.overrides.as_deref());
        self.scores.set(doc, overrides.and_then(|it| it.score).map(|score| score as f32));
        let payload = overrides.and_then(|it| it.payload.clone());
        self.owned_bytes += payload.as_ref().map_or(0, |it| size_class(it.len()));
        self.owned_bytes -= self.payloads.set(doc, payload).map_or(0, |it| size_class(it.len()));

        let deadline = extract.and_then(|extract| extract.deadline);
        let old_deadline = self.deadlines.set(doc, deadline);
        if old_deadline != deadline {
            old_deadline.into_iter().for_each(|old| _ = self.by_deadline.remove(&(old, doc)));
            self.by_deadline.extend(deadline.map(|new| (new, doc)));
        }
    }
}

/// It is kept twice: to find the number by, and under the number.
fn key_bytes(key: &[u8]) -> usize {
    size_class(size_of::<DocId>() + key.len()) + size_class(key.len())
}
