//! Commands that remove members by name or by range.

use super::bounds::{Bounds, By};
use crate::engine::prelude::*;
use crate::values::SortedSet;

pub fn commands() -> Vec<Command> {
    let define = |name, handler| Command::new(name, 4, WRITE, handler).key(1, RW | DELETE);
    vec![
        Command::new("zrem", -3, WRITE | FAST, zrem)
            .key(1, RW | DELETE)
            .prefetches_member(2)
            .since("1.2.0")
            .syntax("key member...")
            .summary("Removes members, and returns how many were there."),
        define("zremrangebyrank", |call| remove_range(call, By::Rank))
            .since("2.0.0")
            .syntax("key start:int stop:int")
            .summary("Removes the members from one rank through another."),
        define("zremrangebyscore", |call| remove_range(call, By::Score))
            .since("1.2.0")
            .syntax("key min:float max:float")
            .summary("Removes the members between two scores."),
        define("zremrangebylex", |call| remove_range(call, By::Lex))
            .since("2.8.9")
            .syntax("key min max")
            .summary("Removes the members between two names."),
    ]
}

fn zrem(call: &mut Call) -> Result {
    let (key, members) = (call.args.key()?, call.args.rest());
    remove(call, key, |set| members.filter(|member| set.remove(member)).count())
}

fn remove_range(call: &mut Call, by: By) -> Result {
    let (key, bounds) = (call.args.key()?, Bounds::parse_ascending(by, &mut call.args)?);
    remove(call, key, |set| {
        let ranks = bounds.ranks_in(set);
        set.remove_ranks(ranks.clone());
        ranks.len()
    })
}

/// `removal` returns how many members it removed. The event has the command's name.
fn remove(call: &mut Call, key: &[u8], removal: impl FnOnce(&mut SortedSet) -> usize) -> Result {
    call.txn.write(key, |handle| {
        let removed = handle.get()?.map_or(0, removal);
        handle.changed(Event::sorted_set(call.command.name).times(removed));
        call.reply.count(removed);
        Ok(())
    })
}
