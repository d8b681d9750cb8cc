//! Commands that combine sets. A missing key counts as an empty set.

use super::{limits, reply_with_members};
use crate::commands::common::range;
use crate::engine::prelude::*;
use crate::values::Set;
use crate::values::set::SetLimits;

pub fn commands() -> Vec<Command> {
    let replying = |name, handler| {
        Command::new(name, -2, READONLY, handler)
            .keys(1, -1, 1, RO | ACCESS)
            .tips("nondeterministic_output_order")
    };
    let storing = |name, handler| {
        Command::new(name, -3, WRITE | DENYOOM, handler).key(1, OW | UPDATE).keys(
            2,
            -1,
            1,
            RO | ACCESS,
        )
    };
    vec![
        replying("sinter", sinter)
            .since("1.0.0")
            .syntax("key...")
            .summary("Returns the members that all the sets have."),
        replying("sunion", |call| reply_with(call, union))
            .since("1.0.0")
            .syntax("key...")
            .summary("Returns the members that any of the sets has."),
        replying("sdiff", |call| reply_with(call, difference))
            .since("1.0.0")
            .syntax("key...")
            .summary("Returns the members that only the first set has."),
        storing("sinterstore", |call| store(call, intersection))
            .since("1.0.0")
            .syntax("destination:key key...")
            .summary("Stores what SINTER would return."),
        storing("sunionstore", |call| store(call, union))
            .since("1.0.0")
            .syntax("destination:key key...")
            .summary("Stores what SUNION would return."),
        storing("sdiffstore", |call| store(call, difference))
            .since("1.0.0")
            .syntax("destination:key key...")
            .summary("Stores what SDIFF would return."),
        Command::new("sintercard", -3, READONLY, sintercard)
            .counted_keys(1, 1, RO | ACCESS)
            .since("7.0.0")
            .syntax("numkeys:int key... [LIMIT limit:int]")
            .summary("Counts the members that all the sets have."),
    ]
}

type Operands<'a> = Vec<Option<&'a Set>>;
type Operation = fn(Operands, SetLimits) -> Set;

fn intersection(operands: Operands, limits: SetLimits) -> Set {
    Set::intersection(all_or_none(operands), limits)
}

fn union(operands: Operands, limits: SetLimits) -> Set {
    Set::union(&Vec::from_iter(operands.into_iter().flatten()), limits)
}

fn difference(operands: Operands, limits: SetLimits) -> Set {
    let others = Vec::from_iter(operands[1..].iter().copied().flatten());
    operands[0].map(|first| first.difference(&others, limits)).unwrap_or_default()
}

/// One missing set empties an intersection.
fn all_or_none(operands: Operands<'_>) -> Vec<&Set> {
    Option::from_iter(operands).unwrap_or_default()
}

fn combine(call: &mut Call, operation: Operation) -> Result<Set> {
    let limits = limits(call);
    Ok(operation(call.txn.read_all(call.args.rest())?, limits))
}

fn reply_with(call: &mut Call, operation: Operation) -> Result {
    let result = combine(call, operation)?;
    reply_with_members(call.reply, &result);
    Ok(())
}

fn store(call: &mut Call, operation: Operation) -> Result {
    let (destination, result) = (call.args.key()?, combine(call, operation)?);
    call.reply.count(result.len());
    call.txn.store(destination, result, Event::set(call.command.name));
    Ok(())
}

/// An intersection has no repeats to weed out, so it needs no set of its own.
fn sinter(call: &mut Call) -> Result {
    let members = Set::common_members(all_or_none(call.txn.read_all(call.args.rest())?));
    call.reply.counted(Reply::set, |reply| members.inspect(|member| reply.bulk(member)).count());
    Ok(())
}

fn sintercard(call: &mut Call) -> Result {
    let key_count = call.args.count_or(1, Error::new("ERR numkeys should be greater than 0"))?;
    let keys = call
        .args
        .split_off(key_count)
        .ok_or(Error::new("ERR Number of keys can't be greater than number of args"))?;
    let limit = range::parse_final_limit(&mut call.args)?;
    let members = Set::common_members(all_or_none(call.txn.read_all(keys)?));
    call.reply.count(members.take(limit).count());
    Ok(())
}
