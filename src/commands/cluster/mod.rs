//! CLUSTER, and what other commands must know of a cluster.

mod keys;
mod membership;
mod migration;
mod slots;
mod topology;

use std::ops::RangeInclusive;

use crate::cluster::message::NodeId;
use crate::cluster::{Cluster, Locked, SlotSet, State};
use crate::config::Config;
use crate::engine::Instance;
use crate::engine::prelude::*;
use crate::pubsub::Message;
use crate::slots::{SLOTS, Slot, slot_of, slot_of_pattern};

pub use keys::trimslots_command;
pub use migration::{INTERNAL_USER, log_in_as_node};

/// Of the subcommands that only tell something, and of those that change the cluster.
const TELLS: Flags = LOADING.union(STALE);
const RESHAPES: Flags = ADMIN.union(STALE).union(NO_ASYNC_LOADING).union(ALL_SHARDS);
const VARIES: &str = "nondeterministic_output";

pub fn commands() -> Vec<Command> {
    let families = [
        topology::commands(),
        keys::commands(),
        membership::commands(),
        slots::commands(),
        migration::commands(),
    ];
    let mut subcommands = Vec::from_iter(families.into_iter().flatten());
    subcommands.push(Command {
        handler: |call| cluster(call).and_then(|_| crate::engine::help(call)),
        ..Command::help("cluster|help", "5.0.0")
    });
    let about_connection = FAST | ACL_CONNECTION;
    vec![
        Command::container("cluster", subcommands)
            .since("3.0.0")
            .summary("Tells of the cluster, and changes it."),
        Command::new("readonly", 1, about_connection | TELLS, |call| read_replicas(call, true))
            .since("3.0.0")
            .summary("Allows reads from a cluster's replica."),
        Command::new("readwrite", 1, about_connection | TELLS, |call| read_replicas(call, false))
            .since("3.0.0")
            .summary("Undoes READONLY."),
        Command::new("asking", 1, about_connection, asking)
            .since("3.0.0")
            .summary("Says that the next command follows a redirection."),
    ]
}

/// What HELLO and INFO call the server's mode.
pub fn mode(config: &Config) -> &'static str {
    if config.has_slots() { "cluster" } else { "standalone" }
}

/// Refuses a command that needs a second database.
pub fn forbid(call: &Call) -> Result {
    if call.txn.config().has_slots() {
        let name = call.command.name.to_uppercase();
        return Err(format!("ERR {name} is not allowed in cluster mode").into());
    }
    Ok(())
}

/// Refuses a command that would make the node a replica.
pub fn forbid_following(call: &Call) -> Result {
    let refusal = match call.command.name {
        "failover" => {
            "ERR FAILOVER not allowed in cluster mode. Use CLUSTER FAILOVER command instead."
        }
        _ => "ERR REPLICAOF not allowed in cluster mode.",
    };
    if call.txn.config().has_slots() { Err(Error::new(refusal)) } else { Ok(()) }
}

/// Refuses a replica, for as long as this node may have lost what that replica still has.
pub fn forbid_empty_copy(call: &Call) -> Result {
    match Cluster::of(call.instance) {
        Some(cluster) if !cluster.state(call.instance).vouches_for_data() => {
            Err(Error::new("NOMASTERLINK Can't SYNC while a replica may have data that I lack"))
        }
        _ => Ok(()),
    }
}

/// Refuses a pattern of SORT that could lead out of the sorted key's slot.
pub fn check_sort_pattern(call: &Call, option: &str, pattern: &[u8]) -> Result {
    let sorted_slot = || call.args.request().get(1).map(slot_of);
    if call.txn.config().has_slots() && pattern != b"#" && slot_of_pattern(pattern) != sorted_slot()
    {
        let risk = "keys formed by the pattern may be in different slots";
        return Err(
            format!("ERR {option} option of SORT denied in Cluster mode when {risk}.").into()
        );
    }
    Ok(())
}

/// Has a message delivered: through the bus on a node, and else through replication.
pub fn publish(call: &mut Call, message: Message) {
    match call.txn.config().is_cluster_node().then(|| Cluster::of(call.instance)).flatten() {
        Some(cluster) => {
            cluster.state(call.instance).publish(&message);
            call.txn.deliver(message);
        }
        None => call.txn.publish(message),
    }
}

/// A migration cannot go on once some of its keys are gone. The token must be held.
pub fn after_flush(instance: &Instance) {
    if let Some(cluster) = Cluster::of(instance) {
        cluster.cancel_migrations(instance, "flush", |_| true);
    }
}

/// A figure of the bus for INFO, which is 0 outside a cluster.
pub fn figure(instance: &Instance, of: impl FnOnce(&Locked) -> usize) -> usize {
    Cluster::of(instance).map_or(0, |cluster| of(&cluster.state(instance)))
}

fn cluster<'k>(call: &Call<'_, 'k>) -> Result<&'k Cluster> {
    Cluster::of(call.instance).ok_or(Error::new("ERR This instance has cluster support disabled"))
}

fn state<'k>(call: &Call<'_, 'k>) -> Result<Locked<'k>> {
    Ok(cluster(call)?.state(call.instance))
}

/// The cluster, if its shape can be changed.
fn changeable<'k>(call: &Call<'_, 'k>) -> Result<&'k Cluster> {
    let (cluster, word) = (cluster(call)?, call.command.word().to_uppercase());
    if !call.txn.config().is_cluster_node() {
        let reason = "with 'cluster-enabled single' the cluster is always one node with every slot";
        return Err(format!("ERR CLUSTER {word} is refused: {reason}").into());
    }
    Ok(cluster)
}

/// Runs a subcommand that changes the cluster. It has taken effect, and is on disk, before the reply
/// goes out. That is OK, unless `change` gives another.
fn reshape(call: &mut Call, change: fn(&mut Call, &mut Locked) -> Result) -> Result {
    let (cluster, start) = (changeable(call)?, call.reply.len());
    let mut state = cluster.state(call.instance);
    change(call, &mut state)?;
    let is_saved = state.flush();
    drop(state);
    cluster.reconcile(call.instance, call.txn);
    if !is_saved {
        return Err(Error::new("ERR error saving the cluster node config: see the log"));
    }
    if call.reply.len() == start {
        call.reply.ok();
    }
    Ok(())
}

/// Reads the id of a node that is known.
fn node(args: &mut Args, state: &State) -> Result<NodeId> {
    let name = args.bytes()?;
    let known = NodeId::parse(name).filter(|&id| state.node(id).is_some());
    known.ok_or_else(|| Error::quoting("ERR Unknown node ", name, ""))
}

fn valid_slot(number: i64) -> Option<Slot> {
    Slot::try_from(number).ok().filter(|&slot| slot < SLOTS)
}

fn slot(args: &mut Args) -> Result<Slot> {
    args.integer().ok().and_then(valid_slot).ok_or(Error::new("ERR Invalid or out of range slot"))
}

fn slot_range(args: &mut Args) -> Result<RangeInclusive<Slot>> {
    let (first, last) = (slot(args)?, slot(args)?);
    if first > last {
        return Err(format!(
            "ERR start slot number {first} is greater than end slot number {last}"
        )
        .into());
    }
    Ok(first..=last)
}

/// Reads the rest of the arguments as pairs of a first and a last slot.
fn slot_ranges(call: &mut Call) -> Result<Vec<RangeInclusive<Slot>>> {
    if call.args.is_empty() || !call.args.len().is_multiple_of(2) {
        return Err(call.wrong_arity());
    }
    (0..call.args.len() / 2).map(|_| slot_range(&mut call.args)).collect()
}

/// Gathers slots, each of which must pass `check` and may be named only once.
fn distinct(ranges: Vec<RangeInclusive<Slot>>, check: impl Fn(Slot) -> Result) -> Result<SlotSet> {
    let mut is_named = vec![false; SLOTS.into()];
    for slot in ranges.iter().cloned().flatten() {
        check(slot)?;
        if std::mem::replace(&mut is_named[usize::from(slot)], true) {
            return Err(format!("ERR Slot {slot} specified multiple times").into());
        }
    }
    Ok(ranges.into_iter().collect())
}

fn read_replicas(call: &mut Call, is_allowed: bool) -> Result {
    cluster(call)?;
    call.session.reads_replicas = is_allowed;
    call.reply.ok();
    Ok(())
}

fn asking(call: &mut Call) -> Result {
    cluster(call)?;
    call.session.asked_at = Some(call.session.command_count);
    call.reply.ok();
    Ok(())
}
