//! Commands that take the lowest or the highest members.

use super::Listing;
use crate::commands::common::popping::{
    PopEnd, blocking_multi_pop, blocking_pop, multi_pop, optional_count,
};
use crate::engine::prelude::*;
use crate::keyspace::Kind;
use crate::values::SortedSet;
use crate::values::sorted_set::Order::{self, Ascending, Descending};

pub fn commands() -> Vec<Command> {
    let taken = RW | ACCESS | DELETE;
    vec![
        Command::new("zpopmin", -2, WRITE | FAST, |call| pop(call, Ascending))
            .key(1, taken)
            .since("5.0.0")
            .syntax("key [count:int]")
            .summary("Takes the lowest members of a sorted set."),
        Command::new("zpopmax", -2, WRITE | FAST, |call| pop(call, Descending))
            .key(1, taken)
            .since("5.0.0")
            .syntax("key [count:int]")
            .summary("Takes the highest members of a sorted set."),
        Command::new("bzpopmin", -3, WRITE | BLOCKING | FAST, |call| blocking_pop(call, Ascending))
            .keys(1, -2, 1, taken)
            .since("5.0.0")
            .syntax("key... timeout:float")
            .summary("Takes the lowest member of the first set that has one, or waits for it."),
        Command::new("bzpopmax", -3, WRITE | BLOCKING | FAST, |call| {
            blocking_pop(call, Descending)
        })
        .keys(1, -2, 1, taken)
        .since("5.0.0")
        .syntax("key... timeout:float")
        .summary("Takes the highest member of the first set that has one, or waits for it."),
        Command::new("zmpop", -4, WRITE, multi_pop::<Order>)
            .counted_keys(1, 1, taken)
            .since("7.0.0")
            .syntax("numkeys:int key... (MIN|MAX) [COUNT count:int]")
            .summary("Takes members from the first sorted set that has any."),
        Command::new("bzmpop", -5, WRITE | BLOCKING, blocking_multi_pop::<Order>)
            .counted_keys(2, 1, taken)
            .since("7.0.0")
            .syntax("timeout:float numkeys:int key... (MIN|MAX) [COUNT count:int]")
            .summary("As ZMPOP, but waits for members."),
    ]
}

fn pop(call: &mut Call, order: Order) -> Result {
    let (key, count) = (call.args.key()?, optional_count(&mut call.args)?);
    let listing =
        if count.is_some() { Listing::usual(true, call.reply) } else { Listing::Alternating };
    take(call, key, order, count.unwrap_or(1), listing, Listing::begin).map(drop)
}

impl PopEnd for Order {
    type Collection = SortedSet;
    const KIND: Kind = Kind::SortedSet;

    fn parse(args: &mut Args) -> Result<Self> {
        match &*args.keyword()? {
            b"MIN" => Ok(Ascending),
            b"MAX" => Ok(Descending),
            _ => Err(Error::SYNTAX),
        }
    }

    fn pop_one(self, call: &mut Call, key: &[u8]) -> Result {
        let begin = |_, reply: &mut Reply, _| {
            reply.array(3);
            reply.bulk(key);
        };
        take(call, key, self, 1, Listing::Alternating, begin).map(drop)
    }

    fn pop_many(self, call: &mut Call, key: &[u8], count: usize) -> Result<usize> {
        take(call, key, self, count, Listing::Pairs, Listing::begin)
    }

    fn command(self) -> &'static str {
        match self {
            Ascending => "zpopmin",
            Descending => "zpopmax",
        }
    }
}

/// Lists and removes up to `most` members, and returns their number. `begin` opens the reply.
fn take(
    call: &mut Call,
    key: &[u8],
    order: Order,
    most: usize,
    listing: Listing,
    begin: impl FnOnce(Listing, &mut Reply, usize),
) -> Result<usize> {
    call.txn.write(key, |handle| {
        let Some(set) = handle.get::<SortedSet>()? else {
            call.reply.array(0);
            return Ok(0);
        };
        let ranks = order.select(0..set.len(), 0..most);
        begin(listing, call.reply, ranks.len());
        set.range(ranks.clone(), order).for_each(|scored| listing.add(call.reply, scored));
        set.remove_ranks(ranks.clone());
        handle.changed(Event::sorted_set(order.command()).times(ranks.len()));
        Ok(ranks.len())
    })
}
