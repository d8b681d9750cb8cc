//! ZRANGE, its older forms, and ZRANGESTORE.

use std::ops::Range;

use super::Listing;
use super::bounds::{Bounds, By};
use crate::engine::prelude::*;
use crate::values::SortedSet;
use crate::values::sorted_set::Order::{self, Ascending, Descending};

pub fn commands() -> Vec<Command> {
    let define = |name, handler| Command::new(name, -4, READONLY, handler).key(1, RO | ACCESS);
    vec![
        define("zrange", |call| list(call, RangeSyntax::Open))
            .since("1.2.0")
            .syntax(
                "key start stop [BYSCORE|BYLEX] [REV] [LIMIT (offset:int count:int)] [WITHSCORES]",
            )
            .summary("Returns the members between two ranks, scores or names."),
        define("zrevrange", |call| list(call, RangeSyntax::Fixed(By::Rank, Descending)))
            .since("1.2.0")
            .syntax("key start:int stop:int [WITHSCORES]")
            .summary("The old form of ZRANGE with REV."),
        define("zrangebyscore", |call| list(call, RangeSyntax::Fixed(By::Score, Ascending)))
            .since("1.0.5")
            .syntax("key min:float max:float [WITHSCORES] [LIMIT (offset:int count:int)]")
            .summary("The old form of ZRANGE with BYSCORE."),
        define("zrevrangebyscore", |call| list(call, RangeSyntax::Fixed(By::Score, Descending)))
            .since("2.2.0")
            .syntax("key max:float min:float [WITHSCORES] [LIMIT (offset:int count:int)]")
            .summary("The old form of ZRANGE with BYSCORE REV."),
        define("zrangebylex", |call| list(call, RangeSyntax::Fixed(By::Lex, Ascending)))
            .since("2.8.9")
            .syntax("key min max [LIMIT (offset:int count:int)]")
            .summary("The old form of ZRANGE with BYLEX."),
        define("zrevrangebylex", |call| list(call, RangeSyntax::Fixed(By::Lex, Descending)))
            .since("2.8.9")
            .syntax("key max min [LIMIT (offset:int count:int)]")
            .summary("The old form of ZRANGE with BYLEX REV."),
        Command::new("zrangestore", -5, WRITE | DENYOOM, zrangestore)
            .key(1, OW | UPDATE)
            .key(2, RO | ACCESS)
            .since("6.2.0")
            .syntax("dst:key src:key min max [BYSCORE|BYLEX] [REV] [LIMIT (offset:int count:int)]")
            .summary("Stores what ZRANGE would return."),
    ]
}

fn list(call: &mut Call, form: RangeSyntax) -> Result {
    let (key, query) = (call.args.key()?, RangeQuery::parse(&mut call.args, form)?);
    let (listing, empty) = (Listing::usual(query.with_scores, call.reply), SortedSet::default());
    let set = call.txn.read::<SortedSet>(key)?.unwrap_or(&empty);
    let ranks = query.ranks_in(set);
    listing.begin(call.reply, ranks.len());
    set.range(ranks, query.order).for_each(|scored| listing.add(call.reply, scored));
    Ok(())
}

fn zrangestore(call: &mut Call) -> Result {
    let (destination, source) = (call.args.key()?, call.args.key()?);
    let (query, limits) = (
        RangeQuery::parse(&mut call.args, RangeSyntax::Storing)?,
        call.txn.config().sorted_set_packing,
    );
    let copy =
        |set: &SortedSet| SortedSet::from_sorted(set.range(query.ranks_in(set), Ascending), limits);
    let result = call.txn.read(source)?.map(copy).unwrap_or_default();
    call.reply.count(result.len());
    call.txn.store(destination, result, Event::sorted_set("zrangestore"));
    Ok(())
}

/// Which options a command has.
#[derive(Clone, Copy, PartialEq, Eq)]
enum RangeSyntax {
    Open,
    /// No WITHSCORES.
    Storing,
    /// No BYSCORE, BYLEX or REV: its name says those.
    Fixed(By, Order),
}

struct RangeQuery<'a> {
    bounds: Bounds<'a>,
    order: Order,
    /// From LIMIT: which of the members within the bounds are wanted.
    positions: Range<usize>,
    with_scores: bool,
}

impl<'a> RangeQuery<'a> {
    fn parse(args: &mut Args<'a>, form: RangeSyntax) -> Result<Self> {
        let (first, last) = (args.bytes()?, args.bytes()?);
        let (mut by, mut order) = match form {
            RangeSyntax::Fixed(by, order) => (Some(by), Some(order)),
            _ => (None, None),
        };
        let (mut offset, mut count, mut with_scores) = (0, -1, false);
        while let Some(option) = args.option() {
            match &*option {
                b"WITHSCORES" if form != RangeSyntax::Storing => with_scores = true,
                b"LIMIT" if args.len() >= 2 => (offset, count) = (args.integer()?, args.integer()?),
                b"REV" if order.is_none() => order = Some(Descending),
                b"BYSCORE" if by.is_none() => by = Some(By::Score),
                b"BYLEX" if by.is_none() => by = Some(By::Lex),
                _ => return Err(Error::SYNTAX),
            }
        }
        let (by, order) = (by.unwrap_or(By::Rank), order.unwrap_or(Ascending));
        let positions = match by {
            By::Rank if count != -1 => {
                return Err(Error::new(
                    "ERR syntax error, LIMIT is only supported in combination with either BYSCORE \
                     or BYLEX",
                ));
            }
            By::Lex if with_scores => {
                return Err(Error::new(
                    "ERR syntax error, WITHSCORES not supported in combination with BYLEX",
                ));
            }
            By::Rank => 0..usize::MAX,
            By::Score | By::Lex => positions(offset, count),
        };
        Ok(Self { bounds: Bounds::parse(by, first, last, order)?, order, positions, with_scores })
    }

    fn ranks_in(&self, set: &SortedSet) -> Range<usize> {
        self.order.select(self.bounds.ranks_in(set), self.positions.clone())
    }
}

/// A negative offset skips everything, and a negative count takes all that is left.
fn positions(offset: i64, count: i64) -> Range<usize> {
    let [offset, count] =
        [offset, count].map(|number| usize::try_from(number).unwrap_or(usize::MAX));
    offset..offset.saturating_add(count)
}
