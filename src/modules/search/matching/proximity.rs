//! Where in a document the parts of an intersection are, for phrases, SLOP and INORDER.

use super::plan::Plan;
use crate::modules::search::definition::TextFields;
use crate::modules::search::query::Proximity;
use crate::modules::search::store::{Occurrence, WordId};

pub struct Positions {
    /// Each term that is looked for, in order, with the number of its part.
    wanted: Vec<(WordId, TextFields, usize)>,
    /// Of each part that has any, in order. A part that is no text has none, and is not held to any.
    found: Vec<Vec<u32>>,
    parts: usize,
}

impl Positions {
    pub fn of(parts: &[Plan]) -> Self {
        let terms = parts.iter().enumerate().flat_map(|(number, part)| {
            part.terms().into_iter().map(move |(term, fields)| (term, fields, number))
        });
        let mut wanted = Vec::from_iter(terms);
        wanted.sort_unstable();
        Self { wanted, found: Vec::new(), parts: parts.len() }
    }

    /// Looks through one document, and returns how much work that was.
    pub fn find_in(&mut self, occurrences: impl Iterator<Item = Occurrence>) -> usize {
        let mut work = self.parts;
        self.found.resize(self.parts, Vec::new());
        self.found.iter_mut().for_each(Vec::clear);
        for occurrence in occurrences {
            let first = self.wanted.partition_point(|it| it.0 < occurrence.term);
            for &(_, fields, part) in
                self.wanted[first..].iter().take_while(|it| it.0 == occurrence.term)
            {
                self.found[part].extend(occurrence.is_in(fields).then_some(occurrence.position));
                work += self.parts;
            }
            work += 1;
        }
        self.found.retain(|positions| !positions.is_empty());
        work
    }

    pub fn are(&self, Proximity { slop, is_in_order }: Proximity) -> bool {
        let Some((first, others)) = self.found.split_first() else { return true };
        let widest = slop.unwrap_or(u32::MAX).saturating_add(others.len() as u32);
        let from = |positions: &[u32], least: u32| {
            positions.get(positions.partition_point(|&it| it < least)).copied()
        };
        if is_in_order {
            let end = |start| {
                others.iter().try_fold(start, |last: u32, it| from(it, last.checked_add(1)?))
            };
            return first.iter().any(|&start| end(start).is_some_and(|end| end - start <= widest));
        }
        let fits_from = |&start: &u32| {
            self.found.iter().all(|it| from(it, start).is_some_and(|it| it - start <= widest))
        };
        self.found.iter().flatten().any(fits_from)
    }

    /// What TFIDF and BM25 divide by: the root of the sum of the squares of the least distances between
    /// each part and the next, in whole numbers.
    pub fn spread(&self) -> u64 {
        let nearest = |a: &[u32], b: &[u32]| {
            let around = |&position: &u32| {
                let after = b.partition_point(|&it| it < position);
                b[after.saturating_sub(1)..].iter().take(2).map(move |it| it.abs_diff(position))
            };
            a.iter().flat_map(around).min().map_or(0, u64::from)
        };
        let squares = self.found.windows(2).map(|pair| nearest(&pair[0], &pair[1]).pow(2));
        squares.fold(0, u64::saturating_add).isqrt().max(1)
    }
}
