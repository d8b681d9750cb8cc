//! XREAD.

use super::ids::{self, Ids};
use super::read_options::{ReadCommand, ReadOptions, Sections, locate_keys};
use super::reply_with_entries;
use crate::commands::common::popping::wait_for;
use crate::engine::Origin;
use crate::engine::prelude::*;
use crate::engine::table::Extent;
use crate::keyspace::Kind;
use crate::resp::RequestBuilder;
use crate::values::Stream;
use crate::values::stream::{Id, Log};

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("xread", -4, READONLY | BLOCKING, xread)
            .keys_after("STREAMS", 1, locate_keys, Extent::FirstHalf, RO | ACCESS)
            .since("5.0.0")
            .syntax("[COUNT count:int] [BLOCK milliseconds:int] STREAMS (key... id...)")
            .summary(
                "Returns the entries after an id in each of several streams, or waits for some.",
            ),
    ]
}

fn xread(call: &mut Call) -> Result {
    let options = ReadOptions::parse(call, ReadCommand::Alone)?;
    let (mut sections, mut positions) = (Sections::begin(call.reply), Ids::new());
    for (key, id) in options.streams() {
        let log = match call.txn.read::<Stream>(key) {
            Err(_) if call.origin == Origin::Waiter => None,
            stream => stream?.map(|stream| &stream.log),
        };
        let position = parse_position(id, log)?;
        positions.push(position);
        if let Some(log) = log.filter(|log| position < log.metadata().last_id) {
            sections.add(call.reply, key, |reply| {
                reply_with_entries(reply, log.after(position).take(options.count)) > 0
            });
        }
    }
    if sections.finish(call.reply) {
        Ok(())
    } else if options.may_block {
        block(call, options, &positions)
    } else {
        call.reply.null_array();
        Ok(())
    }
}

/// The id after which to read: `$` is the end, and `+` just before the last entry.
fn parse_position(text: &[u8], log: Option<&Log>) -> Result<Id> {
    match text {
        b"$" => Ok(log.map_or(Id::ZERO, |log| log.metadata().last_id)),
        b"+" => Ok(log.and_then(|log| log.last()?.id.previous()).unwrap_or(Id::ZERO)),
        b">" => Err(Error::new(
            "ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> \
             <consumer> option.",
        )),
        _ => ids::parse(text),
    }
}

/// `$` must go on meaning the end as it is now, so the waiting request has that id in its place.
fn block(call: &mut Call, options: ReadOptions, positions: &[Id]) -> Result {
    let (original, mut rewritten) = (call.args.request(), RequestBuilder::default());
    original.iter().take(original.len() - positions.len()).for_each(|word| rewritten.push(word));
    for (id, position) in options.ids.zip(positions) {
        match id {
            b"$" => rewritten.push(position.text().as_ref()),
            _ => rewritten.push(id),
        }
    }
    call.block_as(wait_for(Kind::Stream, options.keys, options.deadline), rewritten.request())
}
