//! Commands that take from an end of a list.

use super::block_limit;
use crate::commands::common::popping::{self, PopEnd, blocking_multi_pop, blocking_pop, multi_pop};
use crate::engine::prelude::*;
use crate::keyspace::{KeyHandle, Kind};
use crate::values::List;
use crate::values::list::{BlockLimit, End};

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("lpop", -2, WRITE | FAST, |call| pop(call, End::Left))
            .key(1, RW | ACCESS | DELETE)
            .since("1.0.0")
            .syntax("key [count:int]")
            .summary("Takes items from the head of a list."),
        Command::new("rpop", -2, WRITE | FAST, |call| pop(call, End::Right))
            .key(1, RW | ACCESS | DELETE)
            .since("1.0.0")
            .syntax("key [count:int]")
            .summary("Takes items from the tail of a list."),
        Command::new("blpop", -3, WRITE | BLOCKING, |call| blocking_pop(call, End::Left))
            .keys(1, -2, 1, RW | ACCESS | DELETE)
            .since("2.0.0")
            .syntax("key... timeout:float")
            .summary("Takes the head of the first list that has one, or waits for it."),
        Command::new("brpop", -3, WRITE | BLOCKING, |call| blocking_pop(call, End::Right))
            .keys(1, -2, 1, RW | ACCESS | DELETE)
            .since("2.0.0")
            .syntax("key... timeout:float")
            .summary("Takes the tail of the first list that has one, or waits for it."),
        Command::new("lmpop", -4, WRITE, multi_pop::<End>)
            .counted_keys(1, 1, RW | ACCESS | DELETE)
            .since("7.0.0")
            .syntax("numkeys:int key... (LEFT|RIGHT) [COUNT count:int]")
            .summary("Takes items from the first list that has any."),
        Command::new("blmpop", -5, WRITE | BLOCKING, blocking_multi_pop::<End>)
            .counted_keys(2, 1, RW | ACCESS | DELETE)
            .since("7.0.0")
            .syntax("timeout:float numkeys:int key... (LEFT|RIGHT) [COUNT count:int]")
            .summary("As LMPOP, but waits for items."),
    ]
}

#[inline]
fn pop(call: &mut Call, end: End) -> Result {
    let key = call.args.key()?;
    if call.args.len() > 1 {
        return Err(call.wrong_arity());
    }
    match popping::optional_count(&mut call.args)? {
        None => take_one(call, key, end),
        Some(count) => take_many(call, key, end, count).map(drop),
    }
}

impl PopEnd for End {
    type Collection = List;
    const KIND: Kind = Kind::List;

    fn parse(args: &mut Args) -> Result<Self> {
        super::parse_end(args)
    }

    fn pop_one(self, call: &mut Call, key: &[u8]) -> Result {
        call.reply.array(2);
        call.reply.bulk(key);
        take_one(call, key, self)
    }

    fn pop_many(self, call: &mut Call, key: &[u8], count: usize) -> Result<usize> {
        take_many(call, key, self, count)
    }

    fn command(self) -> &'static str {
        match self {
            Self::Left => "lpop",
            Self::Right => "rpop",
        }
    }
}

#[inline]
fn take_one(call: &mut Call, key: &[u8], end: End) -> Result {
    let limit = block_limit(call);
    call.txn.write(key, |handle| {
        call.reply.bulk_or_null(handle.get::<List>()?.and_then(|list| list.peek(end)));
        discard(handle, end, 1, limit)
    })
}

/// Replies with an array of the items, and returns their number.
fn take_many(call: &mut Call, key: &[u8], end: End, most: usize) -> Result<usize> {
    let limit = block_limit(call);
    call.txn.write(key, |handle| {
        let Some(list) = handle.get::<List>()? else {
            call.reply.null_array();
            return Ok(0);
        };
        let count = most.min(list.len());
        call.reply.array(count);
        list.items(end).take(count).for_each(|item| call.reply.bulk(item));
        discard(handle, end, count, limit)?;
        Ok(count)
    })
}

/// Drops items that have been read, and reports the pop.
#[inline]
pub fn discard(handle: &mut KeyHandle, end: End, count: usize, limit: BlockLimit) -> Result {
    if let Some(list) = handle.get::<List>()? {
        list.discard(end, count, limit);
        handle.changed(event(end).times(count));
    }
    Ok(())
}

pub fn event(end: End) -> Event {
    Event::list(end.command())
}
