//! The three operations, on sets and sorted sets alike.
//!
//! Sums of doubles depend on their order. As in Redis, they begin with the smallest set.

use ahash::{HashSet, RandomState};
use indexmap::IndexMap;

use crate::collections::Member;
use crate::engine::prelude::*;
use crate::keyspace::Entry;
use crate::values::set::is_probing_cheaper;
use crate::values::{Set, SortedSet};

type Scored<'a> = (Member<'a>, f64);

pub fn union(mut operands: Vec<Weighted<'_>>, aggregate: Aggregate) -> Vec<Scored<'_>> {
    operands.sort_by_key(|weighted| weighted.operand.len());
    // A map that keeps its order hands the sort whatever runs the operands had.
    let mut totals = IndexMap::<Member, f64, RandomState>::default();
    totals.reserve(operands.last().map_or(0, |largest| largest.operand.len()));
    for Weighted { operand, weight } in operands {
        for (member, score) in operand.iter() {
            let term = zero_if_nan(aggregate.term(score, weight));
            totals
                .entry(member)
                .and_modify(|total| *total = aggregate.merge(*total, term))
                .or_insert(term);
        }
    }
    totals.into_iter().collect()
}

pub fn intersection(
    mut operands: Vec<Weighted<'_>>,
    aggregate: Aggregate,
) -> impl Iterator<Item = Scored<'_>> {
    operands.sort_by_key(|weighted| weighted.operand.len());
    let smallest = operands.remove(0);
    smallest.operand.iter().filter_map(move |(member, score)| {
        let first = zero_if_nan(aggregate.term(score, smallest.weight));
        let total = operands.iter().try_fold(first, |total, other| {
            Some(
                aggregate.merge(total, aggregate.term(other.operand.score(&member)?, other.weight)),
            )
        });
        Some((member, total?))
    })
}

pub fn difference<'a>(operands: &[Weighted<'a>]) -> Vec<Scored<'a>> {
    let (first, others) = (operands[0].operand, operands[1..].iter().map(|other| other.operand));
    if is_probing_cheaper(first.len(), others.clone().map(Operand::len)) {
        let is_unique = |member: &[u8]| others.clone().all(|other| other.score(member).is_none());
        return first.iter().filter(|(member, _)| is_unique(member)).collect();
    }
    let excluded = HashSet::from_iter(others.flat_map(Operand::iter).map(|(member, _)| member));
    first.iter().filter(|(member, _)| !excluded.contains(member)).collect()
}

pub struct Weighted<'a> {
    pub operand: Operand<'a>,
    pub weight: f64,
}

#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Missing,
    Plain(&'a Set),
    Sorted(&'a SortedSet),
}

impl<'a> Operand<'a> {
    pub fn of(entry: Option<&'a Entry>) -> Result<Self> {
        let Some(entry) = entry else { return Ok(Self::Missing) };
        let (sorted, plain) =
            (entry.downcast().map(Self::Sorted), entry.downcast().map(Self::Plain));
        sorted.or(plain).ok_or(Error::WRONG_TYPE)
    }

    fn len(self) -> usize {
        match self {
            Self::Missing => 0,
            Self::Plain(set) => set.len(),
            Self::Sorted(set) => set.len(),
        }
    }

    fn score(self, member: &[u8]) -> Option<f64> {
        match self {
            Self::Missing => None,
            Self::Plain(set) => set.contains(member).then_some(1.0),
            Self::Sorted(set) => set.score(member),
        }
    }

    fn iter(self) -> Box<dyn Iterator<Item = Scored<'a>> + 'a> {
        match self {
            Self::Missing => Box::new(std::iter::empty()),
            Self::Plain(set) => Box::new(set.iter().map(|member| (member, 1.0))),
            Self::Sorted(set) => Box::new(set.iter()),
        }
    }
}

/// How a member's weighted scores become one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aggregate {
    Sum,
    Min,
    Max,
    /// The sum of the weights alone.
    Count,
}

impl Aggregate {
    pub fn parse(args: &mut Args) -> Result<Self> {
        match &*args.keyword()? {
            b"SUM" => Ok(Self::Sum),
            b"MIN" => Ok(Self::Min),
            b"MAX" => Ok(Self::Max),
            b"COUNT" => Ok(Self::Count),
            _ => Err(Error::SYNTAX),
        }
    }

    fn term(self, score: f64, weight: f64) -> f64 {
        if self == Self::Count { weight } else { score * weight }
    }

    fn merge(self, total: f64, term: f64) -> f64 {
        match self {
            Self::Sum | Self::Count => zero_if_nan(total + term),
            Self::Min if term < total => term,
            Self::Max if term > total => term,
            Self::Min | Self::Max => total,
        }
    }
}

/// Infinity times zero, and the sum of opposite infinities, count as zero.
fn zero_if_nan(score: f64) -> f64 {
    if score.is_nan() { 0.0 } else { score }
}
