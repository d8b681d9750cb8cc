//! One NUMERIC or GEO field: each document's numbers, and the documents by their numbers.
//!
//! The second is a B-tree of buckets. A bucket is in no order inside, so adding to it moves nothing,
//! and only the two at the ends of a range need their numbers looked at.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::column::Column;
use super::documents::DocId;

const BUCKET_ENTRIES: usize = 128;

/// A number as bits that sort as it does, and its document.
type Key = (u64, DocId);

#[derive(Default)]
pub struct Numbers {
    /// As the document has them, with none twice.
    of_document: Column<SmallVec<[f64; 1]>>,
    /// Under the least key that each may hold. The first is under the least of all.
    buckets: BTreeMap<Key, Bucket>,
    len: usize,
}

#[derive(Default)]
struct Bucket {
    docs: Vec<DocId>,
    numbers: Vec<u64>,
}

impl Numbers {
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn of(&self, doc: DocId) -> &[f64] {
        self.of_document.get(doc).map_or(&[], |numbers| numbers)
    }

    #[inline]
    pub fn prefetch(&self, doc: DocId) {
        self.of_document.prefetch(doc);
    }

    /// At least the number of documents in a range, or if that is more than `enough`, some such number.
    pub fn estimate(&self, range: &RangeInclusive<f64>, enough: usize) -> usize {
        let mut count = 0;
        for bucket in self.buckets_in(range) {
            count += bucket.docs.len();
            if count > enough {
                break;
            }
        }
        count
    }

    /// Appends the documents with a number in a range, in no order. One may come twice.
    pub fn find(&self, range: &RangeInclusive<f64>, found: &mut Vec<DocId>) {
        let wanted = sortable(*range.start())..=sortable(*range.end());
        for Bucket { docs, numbers } in self.buckets_in(range) {
            let entries = docs.iter().zip(numbers);
            found.extend(entries.filter(|(_, number)| wanted.contains(number)).map(|(doc, _)| doc));
        }
    }

    pub(super) fn set(&mut self, doc: DocId, numbers: impl Iterator<Item = f64>) {
        let mut new = SmallVec::<[f64; 1]>::from_iter(numbers);
        if new.len() > 1 {
            let mut seen = ahash::HashSet::default();
            new.retain(|number| seen.insert(number.to_bits()));
        }
        if *new == *self.of(doc) {
            return;
        }
        let old = self.of_document.set(doc, Some(new.clone()).filter(|new| !new.is_empty()));
        old.iter().flatten().for_each(|&number| self.remove((sortable(number), doc)));
        new.into_iter().for_each(|number| self.insert((sortable(number), doc)));
    }

    pub fn heap_bytes(&self) -> usize {
        let bucket_bytes = BUCKET_ENTRIES * (size_of::<DocId>() + size_of::<u64>()) + 128;
        self.of_document.heap_bytes() + self.buckets.len() * bucket_bytes
    }

    fn buckets_in(&self, range: &RangeInclusive<f64>) -> impl Iterator<Item = &Bucket> {
        let (start, end) = ((sortable(*range.start()), 0), (sortable(*range.end()), DocId::MAX));
        let first = self.buckets.range(..=start).next_back().filter(|_| start <= end);
        first
            .into_iter()
            .flat_map(move |(&first, _)| self.buckets.range(first..=end))
            .map(|it| it.1)
    }

    fn insert(&mut self, key: Key) {
        self.len += 1;
        if self.buckets.is_empty() {
            self.buckets.insert((0, 0), Bucket::default());
        }
        let (_, bucket) =
            self.buckets.range_mut(..=key).next_back().expect("one has the least key");
        bucket.push(key);
        if bucket.docs.len() == BUCKET_ENTRIES {
            let (start, upper_half) = bucket.split();
            self.buckets.insert(start, upper_half);
        }
    }

    fn remove(&mut self, key: Key) {
        self.len -= 1;
        let (&start, bucket) = self.buckets.range_mut(..=key).next_back().expect("it is there");
        let is_it = |(place, &doc): (usize, &DocId)| doc == key.1 && bucket.numbers[place] == key.0;
        let place = bucket.docs.iter().enumerate().position(is_it).expect("it is there");
        bucket.docs.swap_remove(place);
        bucket.numbers.swap_remove(place);
        // What is left of a thin bucket joins the one before it.
        if self.len == 0 || (bucket.docs.len() < BUCKET_ENTRIES / 8 && start != (0, 0)) {
            let thin = self.buckets.remove(&start).expect("it was just seen");
            self.len -= thin.docs.len();
            thin.keys().for_each(|key| self.insert(key));
        }
        if self.len == 0 {
            self.buckets.clear();
        }
    }
}

impl Bucket {
    fn keys(&self) -> impl Iterator<Item = Key> {
        self.numbers.iter().copied().zip(self.docs.iter().copied())
    }

    fn push(&mut self, (number, doc): Key) {
        self.numbers.push(number);
        self.docs.push(doc);
    }

    /// Keeps the lower half, and returns the upper with its least key.
    fn split(&mut self) -> (Key, Self) {
        let mut keys = Vec::from_iter(self.keys());
        let middle = *keys.select_nth_unstable(BUCKET_ENTRIES / 2).1;
        let mut upper = Self {
            docs: Vec::with_capacity(BUCKET_ENTRIES),
            numbers: Vec::with_capacity(BUCKET_ENTRIES),
        };
        self.docs.clear();
        self.numbers.clear();
        for key in keys {
            if key < middle { self.push(key) } else { upper.push(key) }
        }
        (middle, upper)
    }
}

fn sortable(number: f64) -> u64 {
    // Adding zero turns -0 into 0.
    let bits = (number + 0.0).to_bits();
    if bits >> 63 == 1 { !bits } else { bits | 1 << 63 }
}
