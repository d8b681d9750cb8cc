//! Drawing items at random, as SRANDMEMBER and its relatives do.

use super::args::Args;
use crate::resp::{Error, Result};

/// A negative count asks for a reply of any size from a collection of one item, so it has a limit.
const LONGEST_REPLY: usize = 512 << 20;
/// What a string costs in a reply beside its own bytes, at the least: `$0\r\n\r\n`.
const FRAMING_BYTES: usize = 6;
const OUT_OF_RANGE: Error = Error::new("ERR value is out of range");

/// How many items to draw, and how.
#[derive(Clone, Copy)]
pub enum Sample {
    /// Up to this many different ones.
    Distinct(usize),
    /// Exactly this many, each drawn afresh.
    Repeating(usize),
}

impl Sample {
    pub fn parse(args: &mut Args) -> Result<Self> {
        let count = args.integer_in(-i64::MAX..=i64::MAX)?;
        Ok(if count < 0 { Self::Repeating } else { Self::Distinct }(count.unsigned_abs() as usize))
    }

    /// Reads a keyword such as WITHVALUES, which doubles the reply, as the last argument.
    pub fn parse_doubling(self, args: &mut Args, keyword: &str) -> Result<bool> {
        let (Self::Distinct(count) | Self::Repeating(count)) = self;
        let is_doubled = args.eat(keyword);
        args.end()?;
        if is_doubled && count > i64::MAX as usize / 2 { Err(OUT_OF_RANGE) } else { Ok(is_doubled) }
    }

    /// The number of items that [`Self::draw`] gives from a collection of `len`.
    pub fn size(self, len: usize) -> usize {
        match self {
            Self::Distinct(count) => count.min(len),
            Self::Repeating(count) => {
                if len == 0 {
                    0
                } else {
                    count
                }
            }
        }
    }

    /// Draws from a collection, in time proportional to the sample.
    pub fn draw<P: Population>(self, population: P, mut visit: impl FnMut(P::Item)) -> Result {
        let (len, size) = (population.len(), self.size(population.len()));
        // Walking a packed collection once is quicker than seeking in it for each item.
        let is_worth_listing = len <= size.saturating_mul(3);
        match self {
            Self::Distinct(_) if size == len => population.all().for_each(visit),
            Self::Distinct(_) if is_worth_listing => {
                fastrand::choose_multiple(population.all(), size).into_iter().for_each(visit)
            }
            Self::Distinct(_) => {
                let mut seen = ahash::HashSet::default();
                let distinct = std::iter::repeat_with(|| population.random())
                    .filter(|item| seen.insert(P::name(item).to_vec()));
                distinct.take(size).for_each(visit);
            }
            Self::Repeating(_) if size > 0 && is_worth_listing => {
                let items = Vec::from_iter(population.all());
                let mean_bytes =
                    items.iter().map(|item| population.reply_bytes(item)).sum::<usize>() / len;
                if size.saturating_mul(mean_bytes + FRAMING_BYTES) > LONGEST_REPLY {
                    return Err(OUT_OF_RANGE);
                }
                (0..size).for_each(|_| visit(items[fastrand::usize(..len)].clone()));
            }
            Self::Repeating(_) => (0..size).for_each(|_| visit(population.random())),
        }
        Ok(())
    }
}

/// A collection to draw from.
pub trait Population {
    type Item: Clone;

    fn len(&self) -> usize;
    fn all(&self) -> impl Iterator<Item = Self::Item>;
    /// Any item of a collection that is not empty, each as likely as the next.
    fn random(&self) -> Self::Item;
    /// What tells an item from the others.
    fn name(item: &Self::Item) -> &[u8];
    /// The bytes of an item that go into the reply.
    fn reply_bytes(&self, item: &Self::Item) -> usize;
}
