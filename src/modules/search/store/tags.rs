//! One TAG field: a bitmap of documents for each tag, and each document's tags.

use roaring::RoaringBitmap;
use smallvec::SmallVec;

use super::column::Column;
use super::dictionary::{Dictionary, WordId};
use super::documents::DocId;
use crate::modules::search::text::lowercase;

/// A bitmap cannot tell its size in constant time, so these two are estimates.
const BYTES_A_TAG: usize = 128;
const BYTES_A_USE: usize = 4;

pub struct Tags {
    pub dictionary: Dictionary<RoaringBitmap>,
    /// In rising order.
    of_document: Column<SmallVec<[WordId; 2]>>,
    uses: usize,
    rules: TagRules,
}

#[derive(Clone, Copy)]
pub struct TagRules {
    pub separator: Option<u8>,
    pub is_case_sensitive: bool,
    pub takes_empty: bool,
}

impl Tags {
    pub fn new(rules: TagRules) -> Self {
        Self { dictionary: Dictionary::default(), of_document: Column::default(), uses: 0, rules }
    }

    pub fn uses(&self) -> usize {
        self.uses
    }

    pub(super) fn prefetch(&self, doc: DocId) {
        self.of_document.prefetch(doc);
    }

    pub(super) fn set<'a>(&mut self, doc: DocId, values: impl Iterator<Item = &'a [u8]>) {
        let TagRules { separator, is_case_sensitive, takes_empty } = self.rules;
        let tags = values.flat_map(|value| value.split(move |&byte| Some(byte) == separator));
        let tags = tags.map(<[u8]>::trim_ascii).filter(|tag| takes_empty || !tag.is_empty());
        let mut new = SmallVec::<[WordId; 2]>::from_iter(tags.map(|tag| {
            let is_lower = || tag.iter().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
            match is_case_sensitive || is_lower() {
                true => self.dictionary.enter(tag),
                false => self.dictionary.enter(&lowercase(tag.into())),
            }
        }));
        new.sort_unstable();
        new.dedup();
        let old = self.of_document.get(doc).map_or(&[][..], |old| old);
        for &tag in new.iter().filter(|tag| old.binary_search(tag).is_err()) {
            self.dictionary[tag].insert(doc);
        }
        for &tag in old.iter().filter(|tag| new.binary_search(tag).is_err()) {
            self.dictionary[tag].remove(doc);
            if self.dictionary[tag].is_empty() {
                self.dictionary.remove(tag);
            }
        }
        self.uses = self.uses + new.len() - old.len();
        self.of_document.set(doc, Some(new).filter(|new| !new.is_empty()));
    }

    pub fn heap_bytes(&self) -> usize {
        self.dictionary.heap_bytes()
            + self.dictionary.len() * BYTES_A_TAG
            + self.of_document.heap_bytes()
            + self.uses * BYTES_A_USE
    }
}
