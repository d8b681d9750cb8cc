//! Commands that remove members by name or by range.

use super::bounds::{Bounds, By};
use crate::commands::prelude::*;
use crate::types::SortedSet;

pub fn commands() -> Vec<Command> {
    let row = |name, handler| Command::new(name, 4, WRITE, handler).key(1, RW | DELETE);
    vec![
        Command::new("zrem", -3, WRITE | FAST, zrem).key(1, RW | DELETE).docs(
            "1.2.0",
            "key member...",
            "Removes members, and returns how many were there.",
        ),
        row("zremrangebyrank", |call| remove_range(call, By::Rank)).docs(
            "2.0.0",
            "key start:int stop:int",
            "Removes the members from one rank through another.",
        ),
        row("zremrangebyscore", |call| remove_range(call, By::Score)).docs(
            "1.2.0",
            "key min:float max:float",
            "Removes the members between two scores.",
        ),
        row("zremrangebylex", |call| remove_range(call, By::Lex)).docs(
            "2.8.9",
            "key min max",
            "Removes the members between two names.",
        ),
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
    call.db.write(key, |slot| {
        let removed = slot.get()?.map_or(0, removal);
        slot.changed_items(Event::sorted_set(call.command.name), removed);
        call.reply.count(removed);
        Ok(())
    })
}
