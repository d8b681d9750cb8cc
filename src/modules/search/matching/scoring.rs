//! How well documents match, by RediSearch's scorers.

use roaring::RoaringBitmap;

use super::plan::{Plan, Step};
use super::proximity::Positions;
use super::{Matcher, Matches};
use crate::modules::search::store::DocId;
use crate::resp::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scorer {
    Bm25,
    /// Divided by the best.
    Bm25Normalized,
    Bm25Tanh,
    /// The variation that was RediSearch's first.
    OldBm25,
    /// Divided by the frequency of the document's commonest word.
    TfIdf,
    TfIdfByLength,
    DisMax,
    DocumentScore,
    Hamming,
}

impl Scorer {
    fn is_bm25(self) -> bool {
        matches!(self, Self::Bm25 | Self::Bm25Normalized | Self::Bm25Tanh)
    }
}

pub const SCORERS: [(&str, Scorer); 9] = [
    ("BM25STD", Scorer::Bm25),
    ("BM25STD.NORM", Scorer::Bm25Normalized),
    ("BM25STD.TANH", Scorer::Bm25Tanh),
    ("BM25", Scorer::OldBm25),
    ("TFIDF", Scorer::TfIdf),
    ("TFIDF.DOCNORM", Scorer::TfIdfByLength),
    ("DISMAX", Scorer::DisMax),
    ("DOCSCORE", Scorer::DocumentScore),
    ("HAMMING", Scorer::Hamming),
];

/// In single precision, as RediSearch has them.
const K1: f32 = 1.2;
const B: f32 = 0.75;

#[derive(Clone, Copy)]
pub struct Scoring<'a> {
    pub scorer: Scorer,
    pub tanh_factor: f64,
    /// What HAMMING compares each document's payload with.
    pub payload: &'a [u8],
    /// FT.HYBRID leaves tags out.
    pub counts_tags: bool,
}

impl Matches<'_> {
    /// Of each match, in the order of their numbers.
    pub fn scores(&self, mut scoring: Scoring) -> Result<Vec<(DocId, f64)>> {
        let (matcher, store) = (self.matcher, self.matcher.store);
        let (docs, total) = (Vec::from_iter(&self.docs), store.documents.len() as f64);
        let mut sums = vec![0.0; docs.len()];
        let mean_length = store.terms.total_length() as f64 / total;
        // RediSearch's BM25 ranks nothing in an index with no words.
        scoring.counts_tags &= mean_length > 0.0 || !scoring.scorer.is_bm25();
        Summer { matcher, scoring, total, mean_length }
            .add(&self.plan, 1.0, &docs, true, &mut sums)?;

        let is_spread =
            matches!(scoring.scorer, Scorer::OldBm25 | Scorer::TfIdf | Scorer::TfIdfByLength);
        if let (true, Step::All(parts, _) | Step::Any(parts)) = (is_spread, &self.plan.step) {
            let mut positions = Positions::of(parts);
            for (&doc, sum) in docs.iter().zip(&mut sums).filter(|_| parts.len() > 1) {
                matcher.timer.spend(positions.find_in(store.terms.occurrences(doc)))?;
                *sum /= positions.spread() as f64;
            }
        }
        for (&doc, sum) in docs.iter().zip(&mut sums) {
            let own = store.documents.score(doc).unwrap_or(store.definition.score);
            let per = |length: u32| if length == 0 { 0.0 } else { own * *sum / f64::from(length) };
            *sum = match scoring.scorer {
                Scorer::Bm25 | Scorer::Bm25Normalized | Scorer::OldBm25 => own * *sum,
                Scorer::Bm25Tanh => (own * *sum / scoring.tanh_factor).tanh(),
                Scorer::TfIdf => per(store.terms.length(doc).of_commonest),
                Scorer::TfIdfByLength => per(store.terms.length(doc).total),
                Scorer::DisMax => *sum,
                Scorer::DocumentScore => own,
                Scorer::Hamming => {
                    hamming(store.documents.payload(doc).unwrap_or_default(), scoring.payload)
                }
            };
        }
        if scoring.scorer == Scorer::Bm25Normalized {
            let best = sums.iter().copied().fold(0.0, f64::max);
            sums.iter_mut().filter(|_| best > 0.0).for_each(|sum| *sum /= best);
        }
        Ok(docs.into_iter().zip(sums).collect())
    }
}

/// Adds up what each part of a plan gives each document.
struct Summer<'a> {
    matcher: Matcher<'a>,
    scoring: Scoring<'a>,
    total: f64,
    mean_length: f64,
}

impl Summer<'_> {
    /// A document that the plan does not match gets nothing. `are_matches` spares finding that out.
    fn add(
        &self,
        plan: &Plan,
        outer_weight: f64,
        docs: &[DocId],
        are_matches: bool,
        sums: &mut [f64],
    ) -> Result {
        let (matcher, weight) = (self.matcher, outer_weight * plan.weight);
        matcher.timer.spend(16)?;
        match &plan.step {
            Step::Everything => {
                docs.iter()
                    .zip(sums)
                    .for_each(|(&doc, sum)| *sum += weight * self.of_term(doc, 1.0, 1.0));
            }
            Step::Term(term) => {
                matcher.timer.spend(docs.len().min(term.postings.len()))?;
                let rarity = self.rarity(term.postings.len());
                term.postings.for_each_among(docs, |place, posting| {
                    if matcher.is_in_fields(*term, posting) {
                        sums[place] +=
                            weight * self.of_term(posting.doc, posting.frequency.into(), rarity);
                    }
                });
            }
            Step::Tag(tagged) if self.scoring.counts_tags => {
                let rarity = self.rarity(tagged.len() as usize);
                for place in self.places(tagged, docs, are_matches)? {
                    sums[place] += weight * self.of_term(docs[place], 1.0, rarity);
                }
            }
            Step::All(parts, _) if are_matches => {
                parts.iter().try_for_each(|part| self.add(part, weight, docs, true, sums))?;
            }
            Step::All(..) => {
                let within = RoaringBitmap::from_sorted_iter(docs.iter().copied())
                    .expect("they are in order");
                let places = self.places(&matcher.docs(plan, Some(&within))?, docs, false)?;
                let (matches, mut own) =
                    (Vec::from_iter(places.iter().map(|&it| docs[it])), vec![0.0; places.len()]);
                self.add(plan, outer_weight, &matches, true, &mut own)?;
                places.into_iter().zip(own).for_each(|(place, own)| sums[place] += own);
            }
            Step::Any(parts) if self.scoring.scorer == Scorer::DisMax => {
                let mut best = vec![0f64; docs.len()];
                for part in parts {
                    let mut own = vec![0.0; docs.len()];
                    matcher.timer.spend(docs.len())?;
                    self.add(part, weight, docs, false, &mut own)?;
                    best.iter_mut().zip(own).for_each(|(best, own)| *best = best.max(own));
                }
                sums.iter_mut().zip(best).for_each(|(sum, best)| *sum += best);
            }
            Step::Any(parts) => {
                let are_matches = are_matches && parts.len() == 1;
                parts
                    .iter()
                    .try_for_each(|part| self.add(part, weight, docs, are_matches, sums))?;
            }
            Step::Optional(part) => self.add(part, weight, docs, false, sums)?,
            Step::Tag(_) | Step::Known(_) | Step::Numbers { .. } | Step::Not(_) => {}
        }
        Ok(())
    }

    /// Where among some documents those of a set are.
    fn places(
        &self,
        set: &RoaringBitmap,
        docs: &[DocId],
        are_all_in_it: bool,
    ) -> Result<Vec<usize>> {
        self.matcher.timer.spend(docs.len().min(set.len() as usize))?;
        Ok(match are_all_in_it || docs.len() < set.len() as usize {
            true => (0..docs.len())
                .filter(|&place| are_all_in_it || set.contains(docs[place]))
                .collect(),
            false => set.iter().filter_map(|doc| docs.binary_search(&doc).ok()).collect(),
        })
    }

    /// The inverse document frequency of a term that so many documents have.
    fn rarity(&self, count: usize) -> f64 {
        let (total, count) = (self.total, count as f64);
        match self.scoring.scorer.is_bm25() {
            true => (1.0 + (total - count + 0.5) / (count + 0.5)).ln(),
            false => (1.0 + (total + 1.0) / count).log2().floor(),
        }
    }

    #[inline]
    fn of_term(&self, doc: DocId, frequency: f64, rarity: f64) -> f64 {
        let k1 = f64::from(K1);
        match self.scoring.scorer {
            Scorer::Bm25 | Scorer::Bm25Normalized | Scorer::Bm25Tanh => {
                let length = f64::from(B * self.matcher.store.terms.length(doc).total as f32);
                let relative =
                    if self.mean_length > 0.0 { length / self.mean_length } else { B.into() };
                rarity * frequency * f64::from(K1 + 1.0)
                    / (frequency + k1 * (f64::from(1.0 - B) + relative))
            }
            Scorer::OldBm25 => {
                rarity * frequency / (frequency + k1 * (0.5 + 0.5 * self.mean_length))
            }
            Scorer::TfIdf | Scorer::TfIdfByLength => rarity * frequency,
            Scorer::DisMax | Scorer::DocumentScore | Scorer::Hamming => frequency,
        }
    }
}

fn hamming(a: &[u8], b: &[u8]) -> f64 {
    let differing = a.iter().zip(b).map(|(a, b)| u64::from((a ^ b).count_ones())).sum::<u64>();
    if a.is_empty() || a.len() != b.len() { 0.0 } else { 1.0 / (differing + 1) as f64 }
}
