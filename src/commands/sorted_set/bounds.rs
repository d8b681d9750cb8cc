//! The two ends of a range, as commands give them: ranks, scores or members.

use std::ops::Range;

use crate::commands::common::range;
use crate::engine::prelude::*;
use crate::number::{parse_double, parse_integer};
use crate::values::SortedSet;
use crate::values::sorted_set::{Cut, Order};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum By {
    Rank,
    Score,
    Lex,
}

#[derive(Clone, Copy)]
pub enum Bounds<'a> {
    /// The first and the last, counted in this order.
    Indexes(i64, i64, Order),
    Cuts(Cut<'a>, Cut<'a>),
}

impl<'a> Bounds<'a> {
    /// `first` is where a walk in this order begins.
    #[inline]
    pub fn parse(by: By, first: &'a [u8], last: &'a [u8], order: Order) -> Result<Self> {
        let (low, high) = if order == Order::Ascending { (first, last) } else { (last, first) };
        let cuts = |cut: fn(&'a [u8], Side) -> Option<Cut<'a>>, error| {
            let cuts = cut(low, Side::Low).zip(cut(high, Side::High));
            cuts.map(|(low, high)| Self::Cuts(low, high)).ok_or(Error::new(error))
        };
        match by {
            By::Rank => {
                let (start, stop) =
                    parse_integer(first).zip(parse_integer(last)).ok_or(Error::NOT_INTEGER)?;
                Ok(Self::Indexes(start, stop, order))
            }
            By::Score => cuts(score_cut, "ERR min or max is not a float"),
            By::Lex => cuts(lex_cut, "ERR min or max not valid string range item"),
        }
    }

    /// Reads the lower end and then the upper.
    pub fn parse_ascending(by: By, args: &mut Args<'a>) -> Result<Self> {
        Self::parse(by, args.bytes()?, args.bytes()?, Order::Ascending)
    }

    #[inline]
    pub fn ranks_in(self, set: &SortedSet) -> Range<usize> {
        match self {
            Self::Indexes(start, stop, order) => {
                order.select(0..set.len(), range::of_items(start, stop, set.len()))
            }
            Self::Cuts(low, high) => set.ranks_between(low, high),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Low,
    High,
}

/// `1.5` takes that score in, and `(1.5` leaves it out.
#[inline]
fn score_cut(text: &[u8], side: Side) -> Option<Cut<'_>> {
    Some(match (text, side) {
        ([b'(', score @ ..], Side::Low) => Cut::AboveScore(parse_bound(score)?),
        ([b'(', score @ ..], Side::High) | (score, Side::Low) => {
            Cut::BelowScore(parse_bound(score)?)
        }
        (score, Side::High) => Cut::AboveScore(parse_bound(score)?),
    })
}

/// Redis is laxer with a bound than with a score: it may be empty, begin with spaces or overflow.
#[inline]
fn parse_bound(text: &[u8]) -> Option<f64> {
    if text.is_empty() {
        return Some(0.0);
    }
    let text = text.trim_ascii_start();
    let decimal = str::from_utf8(text).ok()?.parse::<f64>().ok();
    decimal.or_else(|| parse_double(text)).filter(|bound| !bound.is_nan())
}

/// `[a` takes that member in and `(a` leaves it out. `-` and `+` lie beyond every member.
fn lex_cut(text: &[u8], side: Side) -> Option<Cut<'_>> {
    match (text.split_first()?, side) {
        ((b'-', []), _) => Some(Cut::Start),
        ((b'+', []), _) => Some(Cut::End),
        ((b'[', member), Side::Low) | ((b'(', member), Side::High) => {
            Some(Cut::BeforeMember(member))
        }
        ((b'(', member), Side::Low) | ((b'[', member), Side::High) => {
            Some(Cut::AfterMember(member))
        }
        _ => None,
    }
}
