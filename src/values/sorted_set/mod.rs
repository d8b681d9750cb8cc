//! Sorted sets: [flat] while small, then [indexed] by a table and a skiplist.
//!
//! Every range is a range of ranks. One by score or by name is first turned into that, by asking
//! how many members come before each of its two [cuts](Cut). No score is NaN.

mod cut;
mod flat;
mod handle;
mod indexed;
mod progress;
mod skiplist;
mod stored;
#[cfg(test)]
mod tests;

use std::iter::{Skip, Take};
use std::ops::Range;

pub use cut::Cut;
use flat::{Flat, Pairs};
use indexed::Indexed;
use skiplist::Walk;

use crate::collections::prefetch::{Lines, Step};
use crate::collections::table::Position;
use crate::collections::{Blob, Compactor, Member, PackLimits, UnalignedBox, are_distinct};
use crate::values::Value;

/// A member and its score.
pub type Scored<'a> = (Member<'a>, f64);

/// Puts members in a sorted set's order, in which -0 equals 0. Runs that are in order already cost
/// little, which an unstable sort would not give.
pub fn sort(members: &mut [(impl AsRef<[u8]>, f64)]) {
    members.sort_by(|(a, a_score), (b, b_score)| {
        (a_score, a.as_ref()).partial_cmp(&(b_score, b.as_ref())).expect("no score is NaN")
    });
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Ascending,
    Descending,
}

impl Order {
    /// Of `ranks`, those that come at these positions when they are walked in this order.
    #[inline]
    pub fn select(self, ranks: Range<usize>, positions: Range<usize>) -> Range<usize> {
        let (start, end) = (positions.start.min(ranks.len()), positions.end.min(ranks.len()));
        match self {
            Self::Ascending => ranks.start + start..ranks.start + end,
            Self::Descending => ranks.end - end..ranks.end - start,
        }
    }

    #[inline]
    fn next_of<I: DoubleEndedIterator>(self, items: &mut I) -> Option<I::Item> {
        match self {
            Self::Ascending => items.next(),
            Self::Descending => items.next_back(),
        }
    }
}

#[derive(Clone)]
#[repr(u8)]
pub enum SortedSet {
    Flat(Flat),
    Indexed(UnalignedBox<Indexed>),
}

impl Default for SortedSet {
    fn default() -> Self {
        Self::Flat(Flat::default())
    }
}

impl SortedSet {
    /// From different members that are [in order](sort).
    pub fn from_sorted<'a>(
        members: impl IntoIterator<Item = Scored<'a>>,
        limits: PackLimits,
    ) -> Self {
        let members = Vec::from_iter(members);
        debug_assert!(members.is_sorted_by_key(|&(member, score)| (score, member)));
        if limits.admit(members.len(), members.iter().map(|&(member, _)| member)) {
            let members = members.into_iter().map(|(member, score)| (member, unsigned_zero(score)));
            Self::Flat(Flat::new(members))
        } else {
            Self::Indexed(UnalignedBox::new(Indexed::from_sorted(members.len(), members)))
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::Flat(flat) => flat.len(),
            Self::Indexed(indexed) => indexed.table().len(),
        }
    }

    #[inline]
    pub fn score(&self, member: &[u8]) -> Option<f64> {
        match self {
            Self::Flat(flat) => flat.find(member).map(|found| found.score),
            Self::Indexed(indexed) => indexed.table().get(member).map(|record| *record.header()),
        }
    }

    #[inline]
    pub fn rank_and_score(&self, member: &[u8]) -> Option<(usize, f64)> {
        match self {
            Self::Flat(flat) => flat.find(member).map(|found| (found.rank, found.score)),
            Self::Indexed(indexed) => indexed.rank_and_score(member),
        }
    }

    /// The ranks of the members between two cuts. There are none if `high` comes first.
    #[inline]
    pub fn ranks_between(&self, low: Cut, high: Cut) -> Range<usize> {
        let rank_of = |cut| match self {
            Self::Flat(flat) => flat.rank_of_cut(cut),
            Self::Indexed(indexed) => indexed.rank_of_cut(cut),
        };
        let start = rank_of(low);
        start..rank_of(high).max(start)
    }

    /// The members with these ranks, which are within the set.
    #[inline]
    pub fn range(&self, ranks: Range<usize>, order: Order) -> impl Iterator<Item = Scored<'_>> {
        let flat = match self {
            Self::Flat(flat) => flat.iter().take(ranks.end).skip(ranks.start),
            Self::Indexed(indexed) => return Members::Indexed(indexed.walk(ranks, order)),
        };
        match order {
            Order::Ascending => Members::Flat(flat),
            Order::Descending => Members::Stacked(flat.collect()),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Scored<'_>> {
        self.range(0..self.len(), Order::Ascending)
    }

    /// As [`Table::scan_page`](crate::collections::Table::scan_page). A small set is one page.
    pub fn scan_page(&self, cursor: u64, count: usize, mut visit: impl FnMut(Scored)) -> u64 {
        if let Self::Indexed(indexed) = self {
            return indexed
                .table()
                .scan_page(cursor, count, |record| visit((record.key().into(), *record.header())));
        }
        self.iter().for_each(visit);
        0
    }

    /// Any member, each as likely as the next.
    pub fn random(&self) -> Option<Scored<'_>> {
        match self {
            Self::Flat(flat) => flat.iter().nth(fastrand::choice(0..flat.len())?),
            Self::Indexed(indexed) => {
                indexed.table().random().map(|record| (record.key().into(), *record.header()))
            }
        }
    }

    /// Takes at once the form that suits `count` more members.
    #[inline]
    pub fn prepare_for(&mut self, count: usize, limits: PackLimits) {
        if let Self::Flat(flat) = self
            && count > limits.most_items
        {
            *self = Self::Indexed(UnalignedBox::new(Indexed::from_sorted(flat.len(), flat.iter())));
        }
    }

    /// Adds a member or changes its score. `decide` is given its score, if it has one, and returns
    /// the new score, or `None` to leave things as they are.
    #[inline]
    pub fn update(
        &mut self,
        member: &[u8],
        limits: PackLimits,
        decide: impl FnOnce(Option<f64>) -> Option<f64>,
    ) {
        let flat = match self {
            Self::Flat(flat) => flat,
            Self::Indexed(indexed) => return indexed.update(member, decide),
        };
        let found = flat.find(member);
        let Some(score) = decide(found.as_ref().map(|found| found.score)) else { return };
        if let Some(found) = found {
            flat.remove(found);
        } else if flat.len() >= limits.most_items || member.len() > limits.longest_item {
            let mut indexed = Indexed::from_sorted(flat.len(), flat.iter());
            indexed.update(member, |_| Some(score));
            *self = Self::Indexed(UnalignedBox::new(indexed));
            return;
        }
        flat.insert(member, unsigned_zero(score));
    }

    /// Adds stored members, with their exact scores. Says whether all of them were new: if not, some
    /// are left out.
    pub fn add_all(&mut self, mut members: Vec<Scored>, limits: PackLimits) -> bool {
        let old_len = self.len();
        let names = members.iter().map(|&(member, _)| member);
        if old_len == 0 && limits.admit(members.len(), names.clone()) {
            let are_new = are_distinct(names);
            if are_new {
                sort(&mut members);
                *self = Self::Flat(Flat::new(members.into_iter()));
            }
            return are_new;
        }
        self.prepare_for(old_len + members.len(), limits);
        for &(member, score) in &members {
            match self {
                Self::Flat(flat) if member.len() <= limits.longest_item => {
                    if flat.find(&member).is_none() {
                        flat.insert(&member, score);
                    }
                }
                _ => self.update(&member, limits, |_| Some(score)),
            }
        }
        self.len() == old_len + members.len()
    }

    /// Says whether the member was there.
    pub fn remove(&mut self, member: &[u8]) -> bool {
        match self {
            Self::Flat(flat) => flat.find(member).map(|found| flat.remove(found)).is_some(),
            Self::Indexed(indexed) => indexed.remove(member),
        }
    }

    /// Removes the members with these ranks, which are within the set.
    pub fn remove_ranks(&mut self, ranks: Range<usize>) {
        match self {
            Self::Flat(flat) => flat.remove_ranks(ranks),
            Self::Indexed(indexed) => indexed.remove_ranks(ranks),
        }
    }
}

/// Redis's commands store -0 as 0 in a small sorted set. Adding zero does that.
#[inline]
fn unsigned_zero(score: f64) -> f64 {
    score + 0.0
}

enum Members<'a> {
    Indexed(Walk<'a>),
    Flat(Skip<Take<Pairs<'a>>>),
    /// A flat set reads only forwards, so its members come back off a stack.
    Stacked(Vec<Scored<'a>>),
}

impl<'a> Iterator for Members<'a> {
    type Item = Scored<'a>;

    #[inline]
    fn next(&mut self) -> Option<Scored<'a>> {
        match self {
            Self::Indexed(walk) => walk.next(),
            Self::Flat(pairs) => pairs.next(),
            Self::Stacked(stack) => stack.pop(),
        }
    }
}

impl Value for SortedSet {
    fn lines(&self, member: Position, step: Step) -> Lines {
        match self {
            Self::Flat(flat) => flat.0.0.lines(),
            Self::Indexed(indexed) => indexed.table().lines(member, step),
        }
    }

    #[inline]
    fn blob(&self) -> Option<&Blob> {
        if let Self::Flat(flat) = self { Some(&flat.0.0) } else { None }
    }

    fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        match self {
            Self::Flat(flat) => {
                flat.0.0.defragment(compactor);
                None
            }
            Self::Indexed(indexed) => {
                if cursor == 0 {
                    indexed.defragment_box(compactor);
                }
                indexed.defragment(cursor, compactor)
            }
        }
    }

    #[inline]
    fn is_exhausted(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    fn heap_bytes(&self) -> usize {
        match self {
            Self::Flat(flat) => flat.0.0.heap_bytes(),
            Self::Indexed(indexed) => indexed.heap_bytes(),
        }
    }

    fn encoding(&self) -> &'static str {
        match self {
            Self::Flat(_) => "listpack",
            Self::Indexed(_) => "skiplist",
        }
    }
}
