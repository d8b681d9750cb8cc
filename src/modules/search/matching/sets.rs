//! The documents that match a plan.

use std::ops::RangeInclusive;

use roaring::{MultiOps, RoaringBitmap};

use super::Matcher;
use super::plan::{Plan, Step, Term};
use super::proximity::Positions;
use crate::modules::search::definition::TextFields;
use crate::modules::search::query::Proximity;
use crate::modules::search::store::{DocId, Numbers, Posting};
use crate::resp::Result;
use crate::values::geo::{Area, Point};

impl Matcher<'_> {
    /// Of all documents, or of those `within` a set.
    pub(super) fn docs(self, plan: &Plan, within: Option<&RoaringBitmap>) -> Result<RoaringBitmap> {
        let universe = within.unwrap_or(self.store.documents.all());
        let narrowed =
            |docs: &RoaringBitmap| within.map_or_else(|| docs.clone(), |within| within & docs);
        let docs = match &plan.step {
            Step::Everything | Step::Optional(_) => universe.clone(),
            Step::Term(term) => self.with_term(*term, within),
            Step::Tag(docs) => narrowed(docs),
            Step::Known(docs) => narrowed(docs),
            Step::Numbers { numbers, ranges, area } => {
                self.with_numbers(numbers, ranges, *area, within)
            }
            Step::All(parts, proximity) => self.with_all(parts, *proximity, within)?,
            Step::Any(parts) if parts.len() == 1 => self.docs(&parts[0], within)?,
            Step::Any(parts) => parts.iter().map(|part| self.docs(part, within)).union()?,
            Step::Not(part) => universe - self.docs(part, within)?,
        };
        self.timer.spend(32 + docs.len() as usize / 8)?;
        Ok(docs)
    }

    /// Whether a posting is in one of a term's fields.
    #[inline]
    pub(super) fn is_in_fields(self, term: Term, posting: &Posting) -> bool {
        let (near, further) = (term.fields as u16 & !Posting::FURTHER_FIELDS, term.fields >> 15);
        let is_further = || {
            let mut occurrences = self.store.terms.occurrences(posting.doc);
            term.fields == TextFields::MAX
                || occurrences.any(|it| it.term == term.id && it.is_in(term.fields))
        };
        posting.fields & near != 0
            || (posting.fields & Posting::FURTHER_FIELDS != 0 && further != 0 && is_further())
    }

    fn with_term(self, term: Term, within: Option<&RoaringBitmap>) -> RoaringBitmap {
        let mut docs = Vec::new();
        let mut take = |posting: &Posting| {
            docs.extend(self.is_in_fields(term, posting).then_some(posting.doc))
        };
        match within {
            None => term.postings.iter().for_each(take),
            Some(within) if within.len() > 8 * term.postings.len() as u64 => {
                term.postings.iter().filter(|it| within.contains(it.doc)).for_each(take);
            }
            Some(within) => term.postings.for_each_among(&Vec::from_iter(within), |_, it| take(it)),
        }
        bitmap(docs)
    }

    fn with_numbers(
        self,
        numbers: &Numbers,
        ranges: &[RangeInclusive<f64>],
        area: Option<Area>,
        within: Option<&RoaringBitmap>,
    ) -> RoaringBitmap {
        /// Testing a document is a cache miss, and costs about as much as reading so many in a row.
        const TEST_COST: usize = 4;
        const AHEAD: usize = 32;
        let is_wanted = |number: f64| {
            ranges.iter().any(|range| range.contains(&number))
                && area.is_none_or(|area| area.meters_to(Point::from_score(number)).is_some())
        };
        let tested = |docs: Vec<DocId>| {
            let passing = docs.iter().enumerate().filter(|&(place, &doc)| {
                docs.get(place + AHEAD).into_iter().for_each(|&coming| numbers.prefetch(coming));
                numbers.of(doc).any(is_wanted)
            });
            Vec::from_iter(passing.map(|(_, &doc)| doc))
        };
        let is_few = |within: &&RoaringBitmap| {
            let cost = TEST_COST * within.len() as usize;
            ranges.iter().map(|range| numbers.estimate(range, cost)).sum::<usize>() > cost
        };
        if let Some(few) = within.filter(is_few) {
            return bitmap(tested(few.iter().collect()));
        }
        let mut found = Vec::new();
        ranges.iter().for_each(|range| numbers.find(range, &mut found));
        let found = if area.is_some() { tested(found) } else { found };
        match within {
            Some(within) => common(within, found),
            None => bitmap(found),
        }
    }

    fn with_all(
        self,
        parts: &[Plan],
        proximity: Proximity,
        within: Option<&RoaringBitmap>,
    ) -> Result<RoaringBitmap> {
        // Ranges come last, since counting one takes time, and can stop at the least so far.
        let mut required =
            Vec::from_iter(parts.iter().filter(|it| !matches!(it.step, Step::Optional(_))));
        required.sort_by_key(|part| matches!(part.step, Step::Numbers { .. }));
        let mut least = within.unwrap_or(self.store.documents.all()).len() as usize;
        let mut sized = Vec::from_iter(required.into_iter().map(|part| {
            let estimate = self.estimate(part, least);
            least = least.min(estimate);
            (estimate, part)
        }));
        sized.sort_by_key(|&(estimate, _)| estimate);
        let mut docs = None;
        for (_, part) in sized {
            docs = Some(self.docs(part, docs.as_ref().or(within))?);
        }
        let docs = docs.unwrap_or_else(|| within.unwrap_or(self.store.documents.all()).clone());
        if proximity == Proximity::default() || parts.len() < 2 {
            return Ok(docs);
        }
        let (mut positions, mut near) = (Positions::of(parts), Vec::new());
        for doc in docs {
            self.timer.spend(positions.find_in(self.store.terms.occurrences(doc)))?;
            near.extend(positions.are(proximity).then_some(doc));
        }
        Ok(bitmap(near))
    }

    /// About how many documents match. Beyond `enough` it need not be near.
    fn estimate(self, plan: &Plan, enough: usize) -> usize {
        match &plan.step {
            Step::Everything | Step::Optional(_) | Step::Not(_) => usize::MAX,
            Step::Term(term) => term.postings.len(),
            Step::Tag(docs) => docs.len() as usize,
            Step::Known(docs) => docs.len() as usize,
            Step::Numbers { numbers, ranges, .. } => {
                ranges.iter().map(|it| numbers.estimate(it, enough)).sum()
            }
            Step::All(parts, _) => {
                parts.iter().map(|it| self.estimate(it, enough)).min().unwrap_or(0)
            }
            Step::Any(parts) => {
                parts.iter().map(|it| self.estimate(it, enough)).fold(0, usize::saturating_add)
            }
        }
    }
}

/// Of documents in any order, some perhaps twice.
fn bitmap(mut docs: Vec<DocId>) -> RoaringBitmap {
    if let Some(bits) = as_bits(&docs) {
        return RoaringBitmap::from_lsb0_bytes(0, &bits);
    }
    docs.sort_unstable();
    docs.dedup();
    RoaringBitmap::from_sorted_iter(docs).expect("they are in order")
}

/// Those of such documents that are in a set.
fn common(set: &RoaringBitmap, docs: Vec<DocId>) -> RoaringBitmap {
    // Unless the set is far larger, testing its members is quicker than making a second one.
    let is_comparable = set.len() < 8 * docs.len() as u64;
    let Some(bits) = is_comparable.then(|| as_bits(&docs)).flatten() else {
        return set & bitmap(docs);
    };
    let is_marked =
        |doc: DocId| bits.get(doc as usize / 8).is_some_and(|it| it >> (doc % 8) & 1 == 1);
    let mut kept = Vec::new();
    set.iter().filter(|&doc| is_marked(doc)).for_each(|doc| kept.push(doc));
    RoaringBitmap::from_sorted_iter(kept).expect("they are in order")
}

/// A bit for each document, if there are so many that marking them is quicker than sorting them.
fn as_bits(docs: &[DocId]) -> Option<Vec<u8>> {
    let bytes = docs.iter().max().map_or(0, |&last| last as usize / 8 + 1);
    (docs.len() > bytes / 32).then(|| {
        let mut bits = vec![0u8; bytes];
        docs.iter().for_each(|&doc| bits[doc as usize / 8] |= 1 << (doc % 8));
        bits
    })
}
