//! The subcommands that say which node has which slots.

use std::ops::RangeInclusive;

use super::{RESHAPES, cluster, distinct, node, reshape, slot, slot_ranges, state};
use crate::cluster::message::NodeId;
use crate::cluster::state::OpenSlot;
use crate::cluster::{Locked, State};
use crate::engine::prelude::*;
use crate::keyspace::Source;
use crate::slots::Slot;

const BAD_ACTION: Error =
    Error::new("ERR Invalid CLUSTER SETSLOT action or number of arguments. Try CLUSTER HELP");

pub fn commands() -> Vec<Command> {
    let ranges = "(start-slot:int end-slot:int)...";
    vec![
        Command::new("cluster|addslots", -3, RESHAPES, |call| {
            reshape(call, |call, state| add(single_slots(call)?, state))
        })
        .since("3.0.0")
        .syntax("slot:int...")
        .summary("Gives this node slots that nobody has."),
        Command::new("cluster|addslotsrange", -4, RESHAPES, |call| {
            reshape(call, |call, state| add(slot_ranges(call)?, state))
        })
        .since("7.0.0")
        .syntax(ranges)
        .summary("Gives this node ranges of slots that nobody has."),
        Command::new("cluster|delslots", -3, RESHAPES, |call| {
            reshape(call, |call, state| delete(single_slots(call)?, state))
        })
        .since("3.0.0")
        .syntax("slot:int...")
        .summary("Has this node forget who has these slots."),
        Command::new("cluster|delslotsrange", -4, RESHAPES, |call| {
            reshape(call, |call, state| delete(slot_ranges(call)?, state))
        })
        .since("7.0.0")
        .syntax(ranges)
        .summary("Has this node forget who has these ranges of slots."),
        Command::new("cluster|flushslots", 2, RESHAPES, |call| reshape(call, flushslots))
            .since("3.0.0")
            .summary("Has this node, which must be empty, give up its slots."),
        Command::new("cluster|setslot", -4, RESHAPES, setslot)
            .since("3.0.0")
            .syntax("slot:int (IMPORTING node-id|MIGRATING node-id|NODE node-id|STABLE)")
            .summary("Opens a slot for its keys to be moved, or says whose it is."),
    ]
}

fn single_slots(call: &mut Call) -> Result<Vec<RangeInclusive<Slot>>> {
    (0..call.args.len()).map(|_| slot(&mut call.args).map(|slot| slot..=slot)).collect()
}

fn add(ranges: Vec<RangeInclusive<Slot>>, state: &mut State) -> Result {
    let assigned = state.assigned_slots();
    let slots = distinct(ranges, |slot| match assigned.contains(slot) {
        true => Err(format!("ERR Slot {slot} is already busy").into()),
        false => Ok(()),
    })?;
    if !state.myself().is_primary() {
        return Err(Error::new("ERR A replica cannot be given slots"));
    }
    state.add_slots(&slots);
    Ok(())
}

fn delete(ranges: Vec<RangeInclusive<Slot>>, state: &mut State) -> Result {
    let assigned = state.assigned_slots();
    let slots = distinct(ranges, |slot| match assigned.contains(slot) {
        true => Ok(()),
        false => Err(format!("ERR Slot {slot} is already unassigned").into()),
    })?;
    state.delete_slots(&slots);
    Ok(())
}

fn flushslots(call: &mut Call, state: &mut Locked) -> Result {
    if call.txn.key_count() > 0 {
        return Err(Error::new("ERR DB must be empty to perform CLUSTER FLUSHSLOTS."));
    }
    let own = state.myself().slots.clone();
    state.delete_slots(&own);
    Ok(())
}

fn setslot(call: &mut Call) -> Result {
    match call.txn.source() {
        Source::Clients => reshape(call, set_slot),
        Source::Primary if call.txn.config().is_cluster_node() => mirror_slot(call),
        // Valkey writes it to its append-only file too, but nodes.conf is newer.
        Source::Primary | Source::File => Ok(()),
    }
}

fn set_slot(call: &mut Call, state: &mut Locked) -> Result {
    if !state.myself().is_primary() {
        return Err(Error::new("ERR Please use SETSLOT only with masters."));
    }
    let slot = slot(&mut call.args)?;
    if cluster(call)?.migrations.active().iter().any(|task| task.slots.contains(slot)) {
        return Err(format!(
            "ERR Slot {slot} is currently in an active atomic slot migration. CLUSTER SETSLOT \
             cannot be used at this time. To perform a legacy slot migration instead, first cancel \
             the ongoing task with CLUSTER MIGRATION CANCEL"
        )
        .into());
    }
    let is_mine = state.myself().slots.contains(slot);
    match (&*call.args.keyword()?, call.args.len()) {
        (b"MIGRATING", 1) if !is_mine => {
            return Err(format!("ERR I'm not the owner of hash slot {slot}").into());
        }
        (b"IMPORTING", 1) if is_mine => {
            return Err(format!("ERR I'm already the owner of hash slot {slot}").into());
        }
        (direction @ (b"MIGRATING" | b"IMPORTING"), 1) => {
            let name = call.args.clone().bytes()?;
            let unknown = |_| Error::quoting("ERR I don't know about node ", name, "");
            let peer = primary(node(&mut call.args, state).map_err(unknown)?, state)?;
            state.set_open(slot, open_slot(direction, peer));
        }
        (b"STABLE", 0) => state.set_open(slot, None),
        (b"NODE", 1) => {
            let owner = primary(node(&mut call.args, state)?, state)?;
            if is_mine
                && owner != state.myself().id
                && call.instance.keyspace.count_in_slot(slot) > 0
            {
                return Err(format!(
                    "ERR Can't assign hashslot {slot} to a different node while I still hold keys \
                     for this hash slot."
                )
                .into());
            }
            let was_open = state.open_slots().contains_key(&slot);
            state.give_slot(slot, owner);
            // A replica drops its mark when the bus tells it of the new owner, and not a moment before.
            if !was_open || !is_mine || owner != state.myself().id {
                return Ok(());
            }
        }
        _ => return Err(BAD_ACTION),
    }
    state.tell_replicas_of(call.instance, slot);
    Ok(())
}

/// A replica notes its primary's open slots. Who has which, it learns from the bus.
fn mirror_slot(call: &mut Call) -> Result {
    let (mut state, slot, action) = (state(call)?, slot(&mut call.args)?, call.args.keyword()?);
    let peer = node(&mut call.args, &state).ok();
    if &*action != b"NODE" {
        state.set_open(slot, peer.and_then(|peer| open_slot(&action, peer)));
    }
    Ok(())
}

fn open_slot(direction: &[u8], peer: NodeId) -> Option<OpenSlot> {
    match direction {
        b"MIGRATING" => Some(OpenSlot::MigratingTo(peer)),
        b"IMPORTING" => Some(OpenSlot::ImportingFrom(peer)),
        _ => None,
    }
}

fn primary(id: NodeId, state: &State) -> Result<NodeId> {
    let is_primary = state.node(id).is_some_and(|node| node.is_primary());
    is_primary.then_some(id).ok_or(Error::new("ERR Target node is not a master"))
}
