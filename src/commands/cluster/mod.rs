//! `cluster-enabled single`: a cluster of one node, which refuses what a real cluster would.

mod topology;

use crate::cluster::{SLOTS, slot_of, slot_of_pattern};
use crate::config::Config;
use crate::engine::Sweep;
use crate::engine::prelude::*;

/// The subcommands that would change the nodes or their slots: name, arity, version, arguments.
const RESHAPING: [(&str, isize, &str, &str); 11] = [
    ("cluster|meet", -4, "3.0.0", "ip port:int [cluster-bus-port:int]"),
    ("cluster|forget", 3, "3.0.0", "node-id"),
    ("cluster|replicate", 3, "3.0.0", "node-id"),
    ("cluster|failover", -2, "3.0.0", "[FORCE|TAKEOVER]"),
    ("cluster|addslots", -3, "3.0.0", "slot:int..."),
    ("cluster|addslotsrange", -4, "7.0.0", "(start-slot:int end-slot:int)..."),
    ("cluster|delslots", -3, "3.0.0", "slot:int..."),
    ("cluster|delslotsrange", -4, "7.0.0", "(start-slot:int end-slot:int)..."),
    ("cluster|flushslots", 2, "3.0.0", ""),
    ("cluster|setslot", -4, "3.0.0", "slot:int action [node-id]"),
    ("cluster|set-config-epoch", 3, "3.0.0", "config-epoch:int"),
];
const FIXED_SHAPE: &str = "Refused: the cluster is always one node with every slot.";

/// A handler that answers only in a cluster.
macro_rules! in_cluster {
    ($handler:expr) => {
        |call| require_cluster(call).and_then(|()| $handler(call))
    };
}

pub fn commands() -> Vec<Command> {
    let (at_any_time, varies) = (LOADING | STALE, "nondeterministic_output");
    let mut subcommands = vec![
        Command::new("cluster|info", 2, at_any_time, in_cluster!(topology::info))
            .tips(varies)
            .since("3.0.0")
            .summary("Returns the state of the cluster."),
        Command::new("cluster|myid", 2, at_any_time, in_cluster!(topology::id))
            .since("3.0.0")
            .summary("Returns this node's id."),
        Command::new("cluster|myshardid", 2, at_any_time, in_cluster!(topology::id))
            .tips(varies)
            .since("7.2.0")
            .summary("Returns this shard's id."),
        Command::new("cluster|nodes", 2, at_any_time, in_cluster!(topology::nodes))
            .tips(varies)
            .since("3.0.0")
            .summary("Describes each node in a line."),
        Command::new("cluster|slots", 2, at_any_time, in_cluster!(topology::slots))
            .tips(varies)
            .since("3.0.0")
            .summary("Says which node has which slots."),
        Command::new("cluster|shards", 2, at_any_time, in_cluster!(topology::shards))
            .tips(varies)
            .since("7.0.0")
            .summary("Lists each shard's slots and nodes."),
        Command::new("cluster|links", 2, at_any_time, in_cluster!(links))
            .tips(varies)
            .since("7.0.0")
            .summary("Lists the links to other nodes: none."),
        Command::new("cluster|replicas", 3, ADMIN | at_any_time, in_cluster!(replicas))
            .tips(varies)
            .since("5.0.0")
            .syntax("node-id")
            .summary("Lists a node's replicas: none."),
        Command::new("cluster|slaves", 3, ADMIN | at_any_time, in_cluster!(replicas))
            .tips(varies)
            .since("3.0.0")
            .syntax("node-id")
            .summary("The same as REPLICAS."),
        Command::new("cluster|keyslot", 3, at_any_time, in_cluster!(keyslot))
            .since("3.0.0")
            .syntax("name")
            .summary("Returns the slot of a key."),
        Command::new("cluster|countkeysinslot", 3, STALE, in_cluster!(countkeysinslot))
            .since("3.0.0")
            .syntax("slot:int")
            .summary("Counts the keys in a slot, by looking at all keys."),
        Command::new("cluster|getkeysinslot", 4, STALE, in_cluster!(getkeysinslot))
            .tips(varies)
            .since("3.0.0")
            .syntax("slot:int count:int")
            .summary("Lists keys in a slot, by looking at all keys."),
        Command::new("cluster|reset", -2, ADMIN | NOSCRIPT | STALE, in_cluster!(refuse_reshaping))
            .since("3.0.0")
            .syntax("[HARD|SOFT]")
            .summary(FIXED_SHAPE),
    ];
    subcommands.extend(RESHAPING.map(|(name, arity, since, syntax)| {
        Command::new(name, arity, ADMIN | STALE | NO_ASYNC_LOADING, in_cluster!(refuse_reshaping))
            .since(since)
            .syntax(syntax)
            .summary(FIXED_SHAPE)
    }));
    subcommands.push(Command {
        handler: in_cluster!(crate::engine::help),
        ..Command::help("cluster|help", "5.0.0")
    });

    let about_connection = FAST | ACL_CONNECTION;
    vec![
        Command::container("cluster", subcommands).since("3.0.0").summary("Tells of the cluster."),
        Command::new("readonly", 1, about_connection | at_any_time, in_cluster!(agree))
            .since("3.0.0")
            .summary("Allows reads from a cluster's replica."),
        Command::new("readwrite", 1, about_connection | at_any_time, in_cluster!(agree))
            .since("3.0.0")
            .summary("Undoes READONLY."),
        Command::new("asking", 1, about_connection, in_cluster!(agree))
            .since("3.0.0")
            .summary("Says that the next command follows a redirection."),
    ]
}

/// What HELLO and INFO call the server's mode.
pub fn mode(config: &Config) -> &'static str {
    if config.extras.cluster.is_enabled { "cluster" } else { "standalone" }
}

/// Refuses a command that needs a second database.
pub fn forbid(call: &Call) -> Result {
    if call.txn.config().extras.cluster.is_enabled {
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
    if call.txn.config().extras.cluster.is_enabled { Err(Error::new(refusal)) } else { Ok(()) }
}

/// Refuses a pattern of SORT that could lead out of the sorted key's slot.
pub fn check_sort_pattern(call: &Call, option: &str, pattern: &[u8]) -> Result {
    let sorted_slot = || call.args.request().get(1).map(slot_of);
    if call.txn.config().extras.cluster.is_enabled
        && pattern != b"#"
        && slot_of_pattern(pattern) != sorted_slot()
    {
        let risk = "keys formed by the pattern may be in different slots";
        return Err(
            format!("ERR {option} option of SORT denied in Cluster mode when {risk}.").into()
        );
    }
    Ok(())
}

fn require_cluster(call: &Call) -> Result {
    const DISABLED: Error = Error::new("ERR This instance has cluster support disabled");
    call.txn.config().extras.cluster.is_enabled.then_some(()).ok_or(DISABLED)
}

/// With no replica and no redirection, there is nothing to remember.
fn agree(call: &mut Call) -> Result {
    call.reply.ok();
    Ok(())
}

fn refuse_reshaping(call: &mut Call) -> Result {
    let reason = "with 'cluster-enabled single' the cluster is always one node with every slot";
    Err(format!("ERR CLUSTER {} is refused: {reason}", call.command.word().to_uppercase()).into())
}

fn links(call: &mut Call) -> Result {
    call.reply.array(0);
    Ok(())
}

fn replicas(call: &mut Call) -> Result {
    let id = call.args.bytes()?;
    if id != call.instance.run_id.as_bytes() {
        return Err(Error::quoting("ERR Unknown node ", id, ""));
    }
    call.reply.array(0);
    Ok(())
}

fn keyslot(call: &mut Call) -> Result {
    call.reply.integer(slot_of(call.args.bytes()?));
    Ok(())
}

fn countkeysinslot(call: &mut Call) -> Result {
    let slot = valid_slot(call.args.integer()?).ok_or(Error::new("ERR Invalid slot"))?;
    let (mut sweep, mut reply) = (Sweep::new(call), Reply::new(call.reply.protocol));
    call.defer(async move {
        let mut count = 0;
        while let Some(keys) = sweep.step(|entry| slot_of(entry.key()) == slot, |_, _| ()).await? {
            count += keys.len();
        }
        reply.count(count);
        Ok(reply)
    })
}

fn getkeysinslot(call: &mut Call) -> Result {
    let (slot, most) = (call.args.integer()?, call.args.integer()?);
    let (slot, most) = valid_slot(slot)
        .zip(usize::try_from(most).ok())
        .ok_or(Error::new("ERR Invalid slot or number of keys"))?;
    let (mut sweep, mut reply) = (Sweep::new(call), Reply::new(call.reply.protocol));
    call.defer(async move {
        let mut found = Vec::new();
        while found.len() < most
            && let Some(keys) = sweep.step(|entry| slot_of(entry.key()) == slot, |_, _| ()).await?
        {
            found.extend(keys);
        }
        reply.bulks(found.iter().take(most));
        Ok(reply)
    })
}

fn valid_slot(number: i64) -> Option<u16> {
    u16::try_from(number).ok().filter(|&slot| slot < SLOTS)
}
