//! The keys of a slot.

use super::{TELLS, VARIES, cluster, distinct, slot, slot_ranges, state, valid_slot};
use crate::cluster::{SlotSet, delete_slots};
use crate::engine::prelude::*;
use crate::keyspace::Source;
use crate::slots::{SLOTS, slot_of};

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("cluster|keyslot", 3, TELLS, keyslot)
            .since("3.0.0")
            .syntax("name")
            .summary("Returns the slot of a key."),
        Command::new("cluster|countkeysinslot", 3, STALE, countkeysinslot)
            .since("3.0.0")
            .syntax("slot:int")
            .summary("Counts the keys in a slot."),
        Command::new("cluster|getkeysinslot", 4, STALE | LOCKS_ON_DEMAND, getkeysinslot)
            .tips(VARIES)
            .since("3.0.0")
            .syntax("slot:int count:int")
            .summary("Lists keys in a slot."),
        Command::new("cluster|slot-stats", -4, TELLS, slot_stats)
            .tips("nondeterministic_output request_policy:all_shards")
            .since("8.2.0")
            .syntax("((SLOTSRANGE start-slot:int end-slot:int)|(ORDERBY metric [LIMIT limit:int] [ASC|DESC]))")
            .summary("Counts the keys in each of this shard's slots."),
    ]
}

pub fn trimslots_command() -> Command {
    Command::new("trimslots", -5, WRITE | ALL_SHARDS | ACL_KEYSPACE | ACL_DANGEROUS, trimslots)
        .since("8.4.0")
        .syntax("RANGES numranges:int (startslot:int endslot:int)...")
        .summary("Deletes the keys in slots that this node does not serve.")
}

fn keyslot(call: &mut Call) -> Result {
    cluster(call)?;
    call.reply.integer(slot_of(call.args.bytes()?));
    Ok(())
}

fn countkeysinslot(call: &mut Call) -> Result {
    cluster(call)?;
    let slot = valid_slot(call.args.integer()?).ok_or(Error::new("ERR Invalid slot"))?;
    call.reply.count(call.instance.keyspace.count_in_slot(slot));
    Ok(())
}

fn getkeysinslot(call: &mut Call) -> Result {
    cluster(call)?;
    let (slot, most) = (call.args.integer()?, call.args.integer()?);
    let (slot, most) = valid_slot(slot)
        .zip(usize::try_from(most).ok())
        .ok_or(Error::new("ERR Invalid slot or number of keys"))?;
    call.reply.bulks(call.txn.keys_in_slot(slot, most));
    Ok(())
}

fn slot_stats(call: &mut Call) -> Result {
    let (state, keyspace) = (state(call)?, &call.instance.keyspace);
    let counts_of = |slots: &SlotSet| {
        let ours = state.head_of(state.myself()).slots.shared_with(slots);
        Vec::from_iter(ours.iter().map(|slot| (slot, keyspace.count_in_slot(slot))))
    };
    let counts = match (&*call.args.keyword()?, call.args.len()) {
        (b"SLOTSRANGE", 2) => {
            let (first, last) = (slot(&mut call.args)?, slot(&mut call.args)?);
            if first > last {
                return Err(format!(
                    "ERR Start slot number {first} is greater than end slot number {last}"
                )
                .into());
            }
            counts_of(&(first..=last).into())
        }
        (b"ORDERBY", _) => {
            let (limit, is_ascending) = parse_order(&mut call.args)?;
            let mut counts = counts_of(&SlotSet::all());
            counts.sort_by_key(|&(_, count)| if is_ascending { count } else { usize::MAX - count });
            counts.truncate(limit);
            counts
        }
        _ => return Err(call.unknown_subcommand()),
    };
    call.reply.array(counts.len());
    for (slot, count) in counts {
        call.reply.array(2);
        call.reply.integer(slot);
        call.reply.map(1);
        call.reply.bulk("key-count");
        call.reply.count(count);
    }
    Ok(())
}

/// How many slots are wanted, and whether the emptiest come first.
fn parse_order(args: &mut Args) -> Result<(usize, bool)> {
    const BAD_LIMIT: Error =
        Error::new("ERR Limit has to lie in between 1 and 16384 (maximum number of slots).");
    if !args.eat("key-count") {
        return Err(Error::new("ERR Unrecognized sort metric for ORDERBY."));
    }
    let (mut limit, mut is_ascending) = (None, None);
    while let Some(option) = args.option() {
        let is_repeated = match (&*option, args.len()) {
            (b"LIMIT", 1..) => {
                let count = Some(args.count_or(1, BAD_LIMIT)?).filter(|&it| it <= SLOTS.into());
                limit.replace(count.ok_or(BAD_LIMIT)?).is_some()
            }
            (order @ (b"ASC" | b"DESC"), _) => is_ascending.replace(order == b"ASC").is_some(),
            _ => return Err(Error::SYNTAX),
        };
        if is_repeated {
            return Err(Error::new("ERR Multiple filters of the same type are disallowed."));
        }
    }
    Ok((limit.unwrap_or(SLOTS.into()), is_ascending.unwrap_or(false)))
}

/// Redis sends it to its replicas and its append-only file, in place of a DEL for each key.
fn trimslots(call: &mut Call) -> Result {
    let served = state(call)?.myself().slots.clone();
    if !call.args.eat("RANGES") {
        return Err(Error::new("ERR missing ranges argument"));
    }
    if call.args.integer()?.checked_mul(2) != Some(call.args.len() as i64) {
        return Err(Error::new("ERR invalid number of ranges"));
    }
    let slots = distinct(slot_ranges(call)?, |_| Ok(()))?;
    if let Some(slot) =
        slots.shared_with(&served).first().filter(|_| call.txn.source() == Source::Clients)
    {
        return Err(format!("ERR the slot {slot} is served by this node").into());
    }
    if call.txn.source() == Source::Clients {
        cluster(call)?
            .cancel_migrations(call.instance, "TRIMSLOTS", |it| it.slots.overlaps(&slots));
    }
    delete_slots(call.txn, &slots);
    call.reply.ok();
    Ok(())
}
