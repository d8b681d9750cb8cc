//! CLUSTER MIGRATION, and CLUSTER SYNCSLOTS, which nodes send each other to carry it out.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use subtle::ConstantTimeEq;

use super::{RESHAPES, VARIES, changeable, distinct, node, slot_ranges};
use crate::acl::Account;
use crate::cluster::Cluster;
use crate::cluster::message::NodeId;
use crate::cluster::migration::{Channels, Operation, Task, export, source_of};
use crate::engine::prelude::*;
use crate::journal::{is_id, random_id};
use crate::keyspace::Source;
use crate::workers::{self, Work};

/// The name under which a node logs in to another. No real user's has a space.
pub const INTERNAL_USER: &[u8] = b"internal connection";

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("cluster|migration", -4, RESHAPES, migration)
            .since("8.4.0")
            .syntax("(IMPORT (start-slot:int end-slot:int)...|CANCEL (ID task-id|ALL)|STATUS (ID task-id|ALL))")
            .summary("Moves slots to this node as a whole, or cancels or lists such moves."),
        Command::new("cluster|syncslots", -3, RESHAPES, syncslots)
            .tips(VARIES)
            .since("8.4.0")
            .syntax("step [argument...]")
            .summary("Carries out a migration. Only nodes may send it."),
    ]
}

/// AUTH with the secret that the nodes share over the bus.
pub fn log_in_as_node(call: &mut Call, secret: &[u8]) -> Result {
    let cluster = Cluster::of(call.instance).filter(|_| call.txn.config().is_cluster_node());
    let cluster = cluster.ok_or(Error::new(
        "ERR Cannot authenticate as an internal connection on non-cluster instances",
    ))?;
    if !bool::from(cluster.state(call.instance).secret().ct_eq(secret))
        || call.origin != crate::engine::Origin::Connection
    {
        return Err(Error::new("WRONGPASS invalid internal password"));
    }
    call.session.log_in(Account::unrestricted(&call.instance.acl.catalog), true);
    call.session.is_internal = true;
    Ok(())
}

fn migration(call: &mut Call) -> Result {
    const UNKNOWN: Error = Error::new("ERR unknown argument");
    let (cluster, verb) = (changeable(call)?, call.args.keyword()?);
    let wanted = match &*verb {
        b"IMPORT" => return import(call, cluster),
        b"CANCEL" | b"STATUS" => match (&*call.args.keyword()?, call.args.len()) {
            (b"ALL", 0) | (b"ID", 1) => call.args.next(),
            (b"ALL" | b"ID", _) => return Err(call.wrong_arity()),
            _ => return Err(UNKNOWN),
        },
        _ => return Err(UNKNOWN),
    };
    let is_wanted = |task: &Task| wanted.is_none_or(|id| id == task.id.as_bytes());
    if &*verb == b"CANCEL" {
        call.reply.count(cluster.cancel_migrations(call.instance, "user request", is_wanted));
    } else {
        let tasks = Vec::from_iter(cluster.migrations.all().into_iter().filter(is_wanted));
        call.reply.array(tasks.len());
        tasks.iter().for_each(|task| describe(task, call.reply));
    }
    Ok(())
}

fn import(call: &mut Call, cluster: &Cluster) -> Result {
    let slots = distinct(slot_ranges(call)?, |_| Ok(()))?;
    let state = cluster.state(call.instance);
    let ends = [source_of(&state, &slots).map_err(refusal)?, state.myself().id];
    if ends[0] == ends[1] {
        return Err(refusal("this node is already the owner of the slot range"));
    }
    for task in cluster.migrations.active() {
        if !task.is_import() {
            return Err(refusal("another ASM task is already in progress"));
        }
        if let Some(range) = slots.ranges().find(|it| task.slots.overlaps(&it.clone().into())) {
            let (first, last) = range.into_inner();
            return Err(refusal(format!(
                "overlapping import exists for slot range: {first}-{last}"
            )));
        }
    }
    let id = random_id();
    call.reply.bulk(&id);
    cluster.migrations.add(Task::new(id, Operation::Import, slots, ends, call.txn.now()));
    Ok(())
}

fn describe(task: &Task, reply: &mut Reply) {
    let texts = [
        ("id", task.id.clone()),
        ("slots", task.slots.to_string()),
        ("source", task.source.to_string()),
        ("dest", task.target.to_string()),
        ("operation", if task.is_import() { "import" } else { "migrate" }.into()),
        ("state", task.state.into()),
        ("last_error", task.last_error.clone()),
    ];
    let has_paused = task.paused_at >= 0 && task.state == "completed";
    let numbers = [
        ("retries", task.retries),
        ("create_time", task.created_at),
        ("start_time", task.started_at),
        ("end_time", task.ended_at),
        ("write_pause_ms", if has_paused { task.ended_at - task.paused_at } else { 0 }),
    ];
    reply.map(texts.len() + numbers.len());
    for (name, text) in texts {
        reply.bulk(name);
        reply.bulk(text);
    }
    for (name, number) in numbers {
        reply.bulk(name);
        reply.integer(number);
    }
}

fn syncslots(call: &mut Call) -> Result {
    if call.txn.source() != Source::Clients {
        return note_step(call);
    }
    let cluster = changeable(call)?;
    if !call.session.is_internal {
        call.session.is_closing = true;
        return Err(refusal("CLUSTER SYNCSLOTS subcommands are only allowed for internal clients"));
    }
    let running = cluster.migrations.active().into_iter().find(|task| !task.is_import());
    let channels = running.as_ref().and_then(Task::channels);
    match (&*call.args.keyword()?, call.args.len()) {
        (b"CONF", 2..) => {
            if call.args.eat("NODE-ID") {
                let target = node(&mut call.args, &cluster.state(call.instance))?;
                call.session.attachment = Some(Box::new(target));
            }
            call.reply.ok();
        }
        (b"SYNC", 3..) => begin_export(call, cluster)?,
        (b"RDBCHANNEL", 1) => {
            let is_named = running.as_ref().map(|task| task.id.as_bytes()) == call.args.next();
            let channels = channels
                .filter(|_| is_named)
                .ok_or(refusal("No slot migration task in progress"))?;
            let is_first = channels.snapshot.set(call.session.client.clone());
            is_first.or(Err(refusal("Another migration task is already in progress")))?;
            call.reply.simple("SLOTSSNAPSHOT");
        }
        // These two have no reply, since the connection carries the stream.
        (b"ACK", 2) => {
            let applied = call.args.nth(1).and_then(crate::number::parse_integer);
            if let Some(channels) = channels.filter(|it| it.main.id == call.session.client.id) {
                *channels.applied.lock() = applied.and_then(|offset| offset.try_into().ok());
            }
        }
        (b"FAIL", 1) => {}
        _ => return Err(Error::SYNTAX),
    }
    Ok(())
}

fn begin_export(call: &mut Call, cluster: &Cluster) -> Result {
    let id = str::from_utf8(call.args.bytes()?).ok().filter(|id| is_id(id));
    let id = id.ok_or(refusal("Invalid task id"))?.to_owned();
    let (slots, state) = (distinct(slot_ranges(call)?, |_| Ok(()))?, cluster.state(call.instance));
    let source = source_of(&state, &slots).map_err(refusal)?;
    if source != state.myself().id {
        return Err(refusal("This node is not the owner of the slots"));
    }
    let target = call.session.attachment.as_ref().and_then(|it| it.downcast_ref::<NodeId>());
    let target = target.and_then(|&id| state.node(id)).filter(|node| node.is_primary());
    let target = target.ok_or(refusal("Destination node is not a master"))?.id;
    if !state.vouches_for_data() {
        return Err(Error::new("NOTREADY Cluster is not ready to migrate slots"));
    }
    if !cluster.migrations.active().is_empty() {
        return Err(refusal("Another ASM task is already in progress"));
    }
    let (main, now) = (call.session.client.clone(), call.txn.now());
    let channels = Channels { main, snapshot: OnceLock::new(), applied: Mutex::new(None) };
    let task = Task::new(id, Operation::Export(Arc::new(channels)), slots, [source, target], now);
    let task = Task { state: "wait-rdbchannel", started_at: now, ..task };
    cluster.migrations.add(task.clone());
    workers::spawn(Work::Client, export(call.instance.shared(), task));
    call.reply.simple("RDBCHANNELSYNCSLOTS");
    Ok(())
}

/// What comes among a source's commands, or a primary's. Most of it is only a hint.
fn note_step(call: &mut Call) -> Result {
    match (&*call.args.keyword()?, Cluster::of(call.instance)) {
        (b"SNAPSHOT-EOF" | b"STREAM-EOF", _) => call.session.is_closing = call.session.is_internal,
        (b"CONF", Some(cluster)) if call.session.is_primary && call.args.eat("ASM-TASK") => {
            cluster.migrations.inherit(&String::from_utf8_lossy(call.args.bytes()?));
        }
        _ => {}
    }
    Ok(())
}

fn refusal(reason: impl std::fmt::Display) -> Error {
    format!("ERR {reason}").into()
}
