//! The data of one index. It knows nothing of keyspaces, locks or queries.
//!
//! Everything is changed in place, so there are no tombstones and nothing to collect: a removed
//! document's memory is free at once. Beside each inverted index lies a [column](column) that goes
//! the other way, so that a query can test a few documents without looking at all that match.

mod column;
mod dictionary;
mod documents;
mod numbers;
mod postings;
mod tags;
mod terms;
mod vectors;

use std::sync::Arc;

use roaring::RoaringBitmap;

use column::Column;
pub use dictionary::{Dictionary, WordId};
pub use documents::{DocId, Documents};
pub use numbers::Numbers;
pub use postings::{Posting, Postings};
use tags::TagRules;
pub use tags::Tags;
pub use terms::{Occurrence, Terms};
pub use vectors::Vectors;

use super::definition::{Definition, Field, FieldFlags, FieldId, FieldKind};
use super::expression::Value;
use super::extract::{Extract, Verdict};
use super::text::lowercase;
use crate::collections::size_class;

pub struct Store {
    pub definition: Arc<Definition>,
    /// How often the definition has changed.
    revision: u64,
    pub documents: Documents,
    pub terms: Terms,
    pub fields: Vec<FieldStore>,
    pub failures: Failures,
}

pub struct FieldStore {
    pub values: Values,
    /// The documents that have it, if it has INDEXMISSING.
    pub present: RoaringBitmap,
    /// Its first value in each document, if it is SORTABLE text or tags.
    sort_keys: Column<Box<[u8]>>,
    sort_key_bytes: usize,
}

pub enum Values {
    /// All text fields are in the [`Terms`].
    Text,
    Tags(Tags),
    Numbers(Numbers),
    Vectors(Vectors),
}

/// The documents that were kept out by a bad value.
#[derive(Default)]
pub struct Failures {
    pub count: usize,
    /// The key, and why.
    pub last: Option<(Box<[u8]>, Box<str>)>,
}

impl Store {
    pub fn new(definition: Arc<Definition>) -> Self {
        Self {
            fields: definition.fields.iter().map(FieldStore::new).collect(),
            definition,
            revision: 0,
            documents: Documents::default(),
            terms: Terms::default(),
            failures: Failures::default(),
        }
    }

    /// The new definition has the old one's fields first. Documents follow it as they are written.
    pub fn redefine(&mut self, definition: Arc<Definition>) {
        self.fields.extend(definition.fields[self.fields.len()..].iter().map(FieldStore::new));
        (self.definition, self.revision) = (definition, self.revision + 1);
    }

    pub fn apply(&mut self, extracts: &[Extract]) {
        /// So many lookups wait for memory together.
        const GROUP: usize = 16;
        for group in extracts.chunks(GROUP) {
            if group.len() > 1 {
                for doc in self.documents.ids_of(group.iter().map(Extract::key)) {
                    self.fields.iter().for_each(|field| field.prefetch(doc));
                }
            }
            group.iter().for_each(|extract| self.apply_one(extract));
        }
    }

    /// What a field is sorted by, where the index has that. `None` if the document must be read.
    pub fn sort_value(&self, id: FieldId, doc: DocId) -> Option<Value> {
        let (field, stored) = (&self.definition.fields[id], &self.fields[id]);
        field.is_sorted_in_index().then(|| match &stored.values {
            Values::Numbers(numbers) => numbers.first(doc).into(),
            _ => stored.sort_key(doc).map_or(Value::Missing, Value::text),
        })
    }

    pub fn heap_bytes(&self) -> usize {
        let fields = self.fields.iter().map(|field| field.values.heap_bytes() + field.sort_bytes());
        self.documents.heap_bytes() + self.terms.heap_bytes() + fields.sum::<usize>()
    }

    fn apply_one(&mut self, extract: &Extract) {
        if let Verdict::Refuse(reason) = &extract.verdict {
            self.failures.count += 1;
            self.failures.last = Some((extract.key().into(), reason.clone()));
        }
        let is_kept = matches!(extract.verdict, Verdict::Index);
        let doc = if is_kept {
            let doc = self.documents.enter(extract);
            self.terms.set(doc, &self.definition, self.revision, extract);
            doc
        } else {
            let Some(doc) = self.documents.remove(extract.key()) else { return };
            self.terms.remove(doc);
            doc
        };
        for (id, (stored, field)) in self.fields.iter_mut().zip(&self.definition.fields).enumerate()
        {
            stored.set(doc, field, extract, is_kept.then_some(id));
        }
    }
}

impl FieldStore {
    fn new(field: &Field) -> Self {
        let values = match field.kind {
            FieldKind::Text { .. } => Values::Text,
            FieldKind::Tag { separator, is_case_sensitive } => {
                let takes_empty = field.has(FieldFlags::INDEXEMPTY);
                Values::Tags(Tags::new(TagRules { separator, is_case_sensitive, takes_empty }))
            }
            FieldKind::Numeric | FieldKind::Geo => Values::Numbers(Numbers::default()),
            FieldKind::Vector(vector) => Values::Vectors(Vectors::new(vector)),
        };
        Self {
            values,
            present: RoaringBitmap::new(),
            sort_keys: Column::default(),
            sort_key_bytes: 0,
        }
    }

    #[inline]
    pub fn sort_key(&self, doc: DocId) -> Option<&[u8]> {
        self.sort_keys.get(doc).map(|key| &**key)
    }

    pub fn sort_bytes(&self) -> usize {
        self.sort_keys.heap_bytes() + self.sort_key_bytes
    }

    fn prefetch(&self, doc: DocId) {
        match &self.values {
            Values::Tags(tags) => tags.prefetch(doc),
            Values::Numbers(numbers) => numbers.prefetch(doc),
            Values::Text | Values::Vectors(_) => {}
        }
    }

    /// Gives a document the values that an extract has under `id`, or none.
    fn set(&mut self, doc: DocId, field: &Field, extract: &Extract, id: Option<FieldId>) {
        let id = id.unwrap_or(FieldId::MAX);
        match &mut self.values {
            Values::Tags(tags) if !field.has(FieldFlags::NOINDEX) => {
                tags.set(doc, extract.values(id))
            }
            Values::Numbers(numbers) => numbers.set(doc, extract.numbers(id)),
            Values::Vectors(vectors) => vectors.set(doc, extract.key(), extract.values(id)),
            Values::Text | Values::Tags(_) => {}
        }
        let first = || extract.values(id).next();
        if field.has(FieldFlags::INDEXMISSING) {
            _ = if first().is_some() { self.present.insert(doc) } else { self.present.remove(doc) };
        }
        if field.has(FieldFlags::SORTABLE) && matches!(self.values, Values::Text | Values::Tags(_))
        {
            let as_key = |text: &[u8]| match field.has(FieldFlags::UNF) {
                true => Box::from(text),
                false => lowercase(text.into()).into(),
            };
            let (new, bytes) = (first().map(as_key), |key: &[u8]| size_class(key.len()));
            self.sort_key_bytes += new.as_deref().map_or(0, bytes);
            self.sort_key_bytes -= self.sort_keys.set(doc, new).as_deref().map_or(0, bytes);
        }
    }
}

impl Values {
    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Text => 0,
            Self::Tags(tags) => tags.heap_bytes(),
            Self::Numbers(numbers) => numbers.heap_bytes(),
            Self::Vectors(vectors) => vectors.heap_bytes(),
        }
    }
}
