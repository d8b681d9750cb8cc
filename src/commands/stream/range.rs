//! XRANGE, XREVRANGE and XLEN.

use std::ops::RangeInclusive;

use super::{ids, reply_with_entries};
use crate::engine::prelude::*;
use crate::values::Stream;
use crate::values::stream::{Id, Log};

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("xlen", 2, READONLY | FAST, xlen)
            .key(1, RO)
            .since("5.0.0")
            .syntax("key")
            .summary("Counts a stream's entries."),
        Command::new("xrange", -4, READONLY, xrange)
            .key(1, RO | ACCESS)
            .since("5.0.0")
            .syntax("key start end [COUNT count:int]")
            .summary("Returns the entries between two ids."),
        Command::new("xrevrange", -4, READONLY, xrevrange)
            .key(1, RO | ACCESS)
            .since("5.0.0")
            .syntax("key end start [COUNT count:int]")
            .summary("Returns the entries between two ids, the newest first."),
    ]
}

fn xlen(call: &mut Call) -> Result {
    let stream = call.txn.read::<Stream>(call.args.key()?)?;
    call.reply.count(stream.map_or(0, |stream| stream.log.len()));
    Ok(())
}

fn xrange(call: &mut Call) -> Result {
    let (key, start, end) = (call.args.key()?, call.args.bytes()?, call.args.bytes()?);
    range(call, key, ids::parse_range(start, end)?, |reply, log, ids, count| {
        reply_with_entries(reply, log.range(ids).take(count));
    })
}

fn xrevrange(call: &mut Call) -> Result {
    let (key, end, start) = (call.args.key()?, call.args.bytes()?, call.args.bytes()?);
    range(call, key, ids::parse_range(start, end)?, |reply, log, ids, count| {
        reply_with_entries(reply, log.range_backwards(ids).take(count));
    })
}

fn range(
    call: &mut Call,
    key: &[u8],
    ids: RangeInclusive<Id>,
    list: fn(&mut Reply, &Log, RangeInclusive<Id>, usize),
) -> Result {
    let mut count = usize::MAX;
    while call.args.eat("COUNT") {
        count = call.args.integer()?.try_into().unwrap_or(0);
    }
    call.args.end()?;
    match call.txn.read::<Stream>(key)? {
        None => call.reply.array(0),
        Some(_) if count == 0 => call.reply.null_array(),
        Some(stream) => list(call.reply, &stream.log, ids, count),
    }
    Ok(())
}
