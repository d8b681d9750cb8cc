//! Commands that add to an end of a list.

use super::block_limit;
use crate::engine::prelude::*;
use crate::values::List;
use crate::values::list::End;

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("lpush", -3, WRITE | DENYOOM | FAST, |call| {
            push(call, End::Left, IfMissing::Create)
        })
        .key(1, RW | INSERT)
        .since("1.0.0")
        .syntax("key element...")
        .summary("Adds items to the head of a list, one by one."),
        Command::new("rpush", -3, WRITE | DENYOOM | FAST, |call| {
            push(call, End::Right, IfMissing::Create)
        })
        .key(1, RW | INSERT)
        .since("1.0.0")
        .syntax("key element...")
        .summary("Adds items to the tail of a list."),
        Command::new("lpushx", -3, WRITE | DENYOOM | FAST, |call| {
            push(call, End::Left, IfMissing::Skip)
        })
        .key(1, RW | INSERT)
        .since("2.2.0")
        .syntax("key element...")
        .summary("As LPUSH, but never makes a new list."),
        Command::new("rpushx", -3, WRITE | DENYOOM | FAST, |call| {
            push(call, End::Right, IfMissing::Skip)
        })
        .key(1, RW | INSERT)
        .since("2.2.0")
        .syntax("key element...")
        .summary("As RPUSH, but never makes a new list."),
    ]
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum IfMissing {
    Create,
    Skip,
}

#[inline]
fn push(call: &mut Call, end: End, if_missing: IfMissing) -> Result {
    let (key, items, limit) = (call.args.key()?, call.args.rest(), block_limit(call));
    call.txn.write(key, |handle| {
        if if_missing == IfMissing::Skip && handle.entry().is_none() {
            call.reply.count(0);
            return Ok(());
        }
        let (list, count) = (handle.get_or_create::<List>()?, items.len());
        items.for_each(|item| list.push(end, item, limit));
        call.reply.count(list.len());
        handle.changed(event(end).times(count));
        Ok(())
    })
}

pub fn event(end: End) -> Event {
    Event::list(match end {
        End::Left => "lpush",
        End::Right => "rpush",
    })
}
