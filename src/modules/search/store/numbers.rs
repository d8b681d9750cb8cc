//! One NUMERIC or GEO field: each document's numbers, and the documents by their numbers.
//!
//! The second is a B-tree of buckets. A bucket is in no order inside, so adding to it moves nothing,
//! and only the two at the ends of a range need their numbers looked at.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::column::Column;
use super::documents::DocId;
use crate::collections::size_class;
use crate::sys::cpu::prefetch;

const BUCKET_ENTRIES: usize = 128;

/// A number as bits that sort as it does, and its document.
type Key = (u64, DocId);

#[derive(Default)]
pub struct Numbers {
    /// Each document's first number, [sortable]. A query tests many, so they lie close together.
    first: Column<NonZero<u64>>,
    /// Its others, with none twice.
    further: Column<Box<[f64]>>,
    further_bytes: usize,
    /// Under the least key that each may hold. The first is under the least of all.
    buckets: BTreeMap<Key, Bucket>,
    len: usize,
}

struct Bucket {
    len: usize,
    entries: Box<Entries>,
}

struct Entries {
    docs: [DocId; BUCKET_ENTRIES],
    numbers: [u64; BUCKET_ENTRIES],
}

impl Numbers {
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn first(&self, doc: DocId) -> Option<f64> {
        self.first.get(doc).map(|bits| number_of(bits.get()))
    }

    #[inline]
    pub fn of(&self, doc: DocId) -> impl Iterator<Item = f64> {
        self.first(doc).into_iter().chain(self.further.get(doc).into_iter().flatten().copied())
    }

    #[inline]
    pub fn prefetch(&self, doc: DocId) {
        self.first.prefetch(doc);
    }

    /// At least the number of documents in a range, or if that is more than `enough`, some such number.
    pub fn estimate(&self, range: &RangeInclusive<f64>, enough: usize) -> usize {
        let mut count = 0;
        for bucket in self.buckets_in(range) {
            count += bucket.len;
            if count > enough {
                break;
            }
        }
        count
    }

    /// Appends the documents with a number in a range, in no order. One may come twice.
    pub fn find(&self, range: &RangeInclusive<f64>, found: &mut Vec<DocId>) {
        let wanted = sortable(*range.start())..=sortable(*range.end());
        let mut buckets = self.buckets_in(range);
        for end in [buckets.next(), buckets.next_back()].into_iter().flatten() {
            found.extend(end.keys().filter(|key| wanted.contains(&key.0)).map(|(_, doc)| doc));
        }
        buckets.for_each(|inner| found.extend_from_slice(&inner.entries.docs[..inner.len]));
    }

    pub(super) fn set(&mut self, doc: DocId, numbers: impl Iterator<Item = f64>) {
        let mut new = SmallVec::<[f64; 1]>::from_iter(numbers);
        if new.len() > 1 {
            let mut seen = ahash::HashSet::default();
            new.retain(|number| seen.insert(number.to_bits()));
        }
        let old = SmallVec::<[f64; 1]>::from_iter(self.of(doc));
        if new == old {
            return;
        }
        self.first.set(doc, new.first().and_then(|&number| NonZero::new(sortable(number))));
        let further = new.get(1..).filter(|further| !further.is_empty()).map(Box::from);
        let bytes = |further: &[f64]| size_class(size_of_val(further));
        self.further_bytes += further.as_deref().map_or(0, bytes);
        self.further_bytes -= self.further.set(doc, further).as_deref().map_or(0, bytes);
        old.into_iter().for_each(|number| self.remove((sortable(number), doc)));
        new.into_iter().for_each(|number| self.insert((sortable(number), doc)));
    }

    pub fn heap_bytes(&self) -> usize {
        let bucket_bytes = size_of::<Entries>() + 2 * size_of::<(Key, Bucket)>();
        self.first.heap_bytes()
            + self.further.heap_bytes()
            + self.further_bytes
            + self.buckets.len() * bucket_bytes
    }

    fn buckets_in(&self, range: &RangeInclusive<f64>) -> impl DoubleEndedIterator<Item = &Bucket> {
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
            self.buckets.insert((0, 0), Bucket::new());
        }
        let (_, bucket) =
            self.buckets.range_mut(..=key).next_back().expect("one has the least key");
        bucket.push(key);
        if bucket.len == BUCKET_ENTRIES {
            let (start, upper_half) = bucket.split();
            self.buckets.insert(start, upper_half);
        }
    }

    fn remove(&mut self, key: Key) {
        self.len -= 1;
        let (&start, bucket) = self.buckets.range_mut(..=key).next_back().expect("it is there");
        bucket.remove(key);
        // What is left of a thin bucket joins the one before it.
        if self.len == 0 || (bucket.len < BUCKET_ENTRIES / 8 && start != (0, 0)) {
            let thin = self.buckets.remove(&start).expect("it was just seen");
            self.len -= thin.len;
            thin.keys().for_each(|key| self.insert(key));
        }
        if self.len == 0 {
            self.buckets.clear();
        }
    }
}

impl Bucket {
    fn new() -> Self {
        Self { len: 0, entries: Box::new(Entries { docs: [0; _], numbers: [0; _] }) }
    }

    fn keys(&self) -> impl Iterator<Item = Key> {
        let Entries { docs, numbers } = &*self.entries;
        numbers[..self.len].iter().copied().zip(docs.iter().copied())
    }

    fn push(&mut self, key: Key) {
        (self.entries.numbers[self.len], self.entries.docs[self.len]) = key;
        self.len += 1;
    }

    fn remove(&mut self, (number, doc): Key) {
        const DOCS_A_LINE: usize = 16;
        let (Entries { docs, numbers }, last) = (&mut *self.entries, self.len - 1);
        // The bucket is seldom in the cache, and this way its lines arrive together.
        docs[..=last].iter().step_by(DOCS_A_LINE).for_each(|doc| prefetch(doc));
        numbers[..=last].iter().step_by(DOCS_A_LINE / 2).for_each(|number| prefetch(number));
        let place = (0..=last).find(|&place| docs[place] == doc && numbers[place] == number);
        let place = place.expect("it is there");
        (docs[place], numbers[place], self.len) = (docs[last], numbers[last], last);
    }

    /// Keeps the lower half, and returns the upper with its least key.
    fn split(&mut self) -> (Key, Self) {
        let mut keys = Vec::from_iter(self.keys());
        let middle = *keys.select_nth_unstable(BUCKET_ENTRIES / 2).1;
        let mut upper = Self::new();
        self.len = 0;
        for key in keys {
            if key < middle { self.push(key) } else { upper.push(key) }
        }
        (middle, upper)
    }
}

/// Never zero, which only a NaN would give.
fn sortable(number: f64) -> u64 {
    // Adding zero turns -0 into 0.
    let bits = (number + 0.0).to_bits();
    if bits >> 63 == 1 { !bits } else { bits | 1 << 63 }
}

#[inline]
fn number_of(sortable: u64) -> f64 {
    f64::from_bits(if sortable >> 63 == 1 { sortable ^ 1 << 63 } else { !sortable })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_finds_its_documents_across_many_buckets() {
        let (mut numbers, mut random) = (Numbers::default(), fastrand::Rng::with_seed(1));
        let mut model = [0.0; 2000];
        for doc in (0..model.len()).cycle().take(5000) {
            model[doc] = f64::from(random.i8(..));
            numbers.set(doc as DocId, [model[doc]].into_iter());
        }
        for _ in 0..100 {
            let (range, mut found) = (random.i8(..).into()..=random.i8(..).into(), Vec::new());
            numbers.find(&range, &mut found);
            found.sort_unstable();
            let inside = (0..).zip(model).filter(|(_, number)| range.contains(number));
            assert_eq!(found, Vec::from_iter(inside.map(|(doc, _)| doc)));
        }
    }
}
