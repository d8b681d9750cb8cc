//! Commands that change the inside of a list.

use super::{block_limit, parse_directed_count};
use crate::commands::common::range;
use crate::engine::prelude::*;
use crate::values::List;
use crate::values::list::End;

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("lset", 4, WRITE | DENYOOM, lset)
            .key(1, RW | UPDATE)
            .since("1.0.0")
            .syntax("key index:int element")
            .summary("Replaces the item at an index."),
        Command::new("linsert", 5, WRITE | DENYOOM, linsert)
            .key(1, RW | INSERT)
            .since("2.2.0")
            .syntax("key (BEFORE|AFTER) pivot element")
            .summary("Adds an item beside the first copy of another."),
        Command::new("lrem", 4, WRITE, lrem)
            .key(1, RW | DELETE)
            .since("1.0.0")
            .syntax("key count:int element")
            .summary("Removes copies of an item: from the head, from the tail, or all."),
        Command::new("ltrim", 4, WRITE, ltrim)
            .key(1, RW | DELETE)
            .since("1.0.0")
            .syntax("key start:int stop:int")
            .summary("Keeps only the items from one index through another."),
    ]
}

fn lset(call: &mut Call) -> Result {
    let (key, limit) = (call.args.key()?, block_limit(call));
    call.txn.write(key, |handle| {
        let list = handle.get::<List>()?.ok_or(Error::NO_SUCH_KEY)?;
        let index = range::of_item(call.args.integer()?, list.len())
            .ok_or(Error::new("ERR index out of range"))?;
        list.set(index, call.args.bytes()?, limit);
        handle.changed(Event::list("lset"));
        call.reply.ok();
        Ok(())
    })
}

fn linsert(call: &mut Call) -> Result {
    let (key, limit) = (call.args.key()?, block_limit(call));
    let past_pivot = match &*call.args.keyword()? {
        b"BEFORE" => 0,
        b"AFTER" => 1,
        _ => return Err(Error::SYNTAX),
    };
    let (pivot, item) = (call.args.bytes()?, call.args.bytes()?);
    call.txn.write(key, |handle| {
        let Some(list) = handle.get::<List>()? else {
            call.reply.count(0);
            return Ok(());
        };
        let Some(index) = list.matches(End::Left, pivot).position(|is_pivot| is_pivot) else {
            call.reply.integer(-1);
            return Ok(());
        };
        list.insert(index + past_pivot, item, limit);
        call.reply.count(list.len());
        handle.changed(Event::list("linsert"));
        Ok(())
    })
}

fn lrem(call: &mut Call) -> Result {
    let (key, limit) = (call.args.key()?, block_limit(call));
    let ((from, count), item) = (parse_directed_count(&mut call.args)?, call.args.bytes()?);
    let most = if count == 0 { usize::MAX } else { count };
    call.txn.write(key, |handle| {
        let removed =
            handle.get::<List>()?.map_or(0, |list| list.remove_copies(from, item, most, limit));
        handle.changed(Event::list("lrem").times(removed));
        call.reply.count(removed);
        Ok(())
    })
}

fn ltrim(call: &mut Call) -> Result {
    let (key, start, stop) = (call.args.key()?, call.args.integer()?, call.args.integer()?);
    let limit = block_limit(call);
    call.txn.write(key, |handle| {
        if let Some(list) = handle.get::<List>()? {
            let len = list.len();
            let kept = range::of_items(start, stop, len);
            list.discard(End::Right, len - kept.end, limit);
            list.discard(End::Left, kept.start, limit);
            // Redis announces a trim, and breaks watches, even if nothing was removed.
            handle.changed(Event::list("ltrim").times((len - kept.len()).max(1)));
        }
        call.reply.ok();
        Ok(())
    })
}
