//! The replies from which a client learns the cluster's shape.

use super::{TELLS, VARIES, cluster, node, state};
use crate::cluster::message::{NodeFlags, NodeId, TYPE_NAMES};
use crate::cluster::state::Node;
use crate::cluster::{BUS_PORT_OFFSET, State, Viewpoint};
use crate::config::EndpointType;
use crate::engine::prelude::*;
use crate::stats::Report;

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("cluster|info", 2, TELLS, info)
            .tips(VARIES)
            .since("3.0.0")
            .summary("Returns the state of the cluster."),
        Command::new("cluster|myid", 2, TELLS, |call| id(call, |state| state.myself().id))
            .since("3.0.0")
            .summary("Returns this node's id."),
        Command::new("cluster|myshardid", 2, TELLS, |call| {
            id(call, |it| it.head_of(it.myself()).shard)
        })
        .tips(VARIES)
        .since("7.2.0")
        .summary("Returns this shard's id."),
        Command::new("cluster|nodes", 2, TELLS, nodes)
            .tips(VARIES)
            .since("3.0.0")
            .summary("Describes each node in a line."),
        Command::new("cluster|slots", 2, TELLS, slots)
            .tips(VARIES)
            .since("3.0.0")
            .summary("Says which node has which slots."),
        Command::new("cluster|shards", 2, TELLS, shards)
            .tips(VARIES)
            .since("7.0.0")
            .summary("Lists each shard's slots and nodes."),
        Command::new("cluster|links", 2, TELLS, links)
            .tips(VARIES)
            .since("7.0.0")
            .summary("Lists the links to other nodes."),
        Command::new("cluster|replicas", 3, ADMIN | TELLS, replicas)
            .tips(VARIES)
            .since("5.0.0")
            .syntax("node-id")
            .summary("Lists a node's replicas."),
        Command::new("cluster|slaves", 3, ADMIN | TELLS, replicas)
            .tips(VARIES)
            .since("3.0.0")
            .syntax("node-id")
            .summary("The same as REPLICAS."),
        Command::new("cluster|count-failure-reports", 3, ADMIN | TELLS, count_failure_reports)
            .tips(VARIES)
            .since("3.0.0")
            .syntax("node-id")
            .summary("Counts the primaries that have lately said that a node is down."),
    ]
}

fn info(call: &mut Call) -> Result {
    let (cluster, state, mut report) = (cluster(call)?, state(call)?, Report::default());
    let slots_of = |flags: NodeFlags| -> usize {
        state
            .voters()
            .filter(|it| it.flags & NodeFlags::DOWN == flags)
            .map(|it| it.slots.len())
            .sum()
    };
    report.field("cluster_state", if state.is_up() { "ok" } else { "fail" });
    report.field("cluster_slots_assigned", state.assigned_slots().len());
    report.field("cluster_slots_ok", slots_of(NodeFlags::empty()));
    report.field("cluster_slots_pfail", slots_of(NodeFlags::SUSPECTED));
    report.field("cluster_slots_fail", slots_of(NodeFlags::FAILED));
    report.field("cluster_known_nodes", state.nodes().len());
    report.field("cluster_size", state.voters().count());
    report.field("cluster_current_epoch", state.current_epoch());
    report.field("cluster_my_epoch", state.head_of(state.myself()).config_epoch);
    for (way, counts) in [("sent", state.sent), ("received", state.received)] {
        for (name, count) in TYPE_NAMES.iter().zip(counts).filter(|&(_, count)| count > 0) {
            report.field(format_args!("cluster_stats_messages_{name}_{way}"), count);
        }
        report.field(format_args!("cluster_stats_messages_{way}"), counts.iter().sum::<u64>());
    }
    report.field("total_cluster_links_buffer_limit_exceeded", state.overflowed_links());
    report.field("cluster_slot_migration_active_tasks", cluster.migrations.active().len());
    report.flag("cluster_slot_migration_active_trim_running", cluster.is_trimming());
    call.reply.verbatim(report.0);
    Ok(())
}

fn id(call: &mut Call, of: fn(&State) -> NodeId) -> Result {
    let id = of(&*state(call)?);
    call.reply.bulk(id.as_bytes());
    Ok(())
}

fn nodes(call: &mut Call) -> Result {
    let (state, viewpoint) = (state(call)?, Viewpoint::of(&call.session.client, call.txn.config()));
    let lines = state.nodes().map(|node| describe(&state, node, &viewpoint) + "\n");
    call.reply.verbatim(String::from_iter(lines));
    Ok(())
}

fn replicas(call: &mut Call) -> Result {
    let (state, viewpoint) = (state(call)?, Viewpoint::of(&call.session.client, call.txn.config()));
    let primary = node(&mut call.args, &state)?;
    if state.node(primary).is_some_and(|node| node.is(NodeFlags::REPLICA)) {
        return Err(Error::new("ERR The specified node is not a master"));
    }
    let lines = state.replicas_of(primary).map(|replica| describe(&state, replica, &viewpoint));
    call.reply.bulks(Vec::from_iter(lines));
    Ok(())
}

fn describe(state: &State, node: &Node, viewpoint: &Viewpoint) -> String {
    let address = &node.address;
    // A cluster of one has no bus, so its port may be too high to have room for one.
    let bus_port = match address.bus_port {
        0 if node.is(NodeFlags::MYSELF) => u32::from(address.port) + u32::from(BUS_PORT_OFFSET),
        bus_port => bus_port.into(),
    };
    state.describe(
        node,
        &format!("{}:{}@{bus_port}", viewpoint.ip(address), viewpoint.port(address)),
    )
}

fn count_failure_reports(call: &mut Call) -> Result {
    let state = state(call)?;
    call.reply.count(state.report_count(node(&mut call.args, &state)?));
    Ok(())
}

fn slots(call: &mut Call) -> Result {
    let (state, config) = (state(call)?, call.txn.config());
    let (viewpoint, reply) = (Viewpoint::of(&call.session.client, config), &mut *call.reply);
    let ranges = state.voters().flat_map(|owner| owner.slots.ranges().map(move |it| (it, owner)));
    let mut ranges = Vec::from_iter(ranges);
    ranges.sort_by_key(|(range, _)| *range.start());
    reply.array(ranges.len());
    for (range, owner) in ranges {
        let is_usable = |it: &&Node| !it.is(NodeFlags::FAILED) && offset_of(&state, it) > 0;
        let mut replicas = Vec::from_iter(state.replicas_of(owner.id).filter(is_usable));
        // Tools compare the replies of different nodes.
        replicas.sort_by_key(|replica| replica.id);
        reply.array(3 + replicas.len());
        reply.integer(*range.start());
        reply.integer(*range.end());
        for Node { id, address, hostname, .. } in std::iter::once(owner).chain(replicas) {
            reply.array(4);
            reply.bulk_or_null(viewpoint.endpoint(address, hostname));
            reply.integer(viewpoint.port(address));
            reply.bulk(id.as_bytes());
            let names = [
                (EndpointType::Ip, "ip", viewpoint.ip(address)),
                (EndpointType::Hostname, "hostname", hostname),
            ];
            let others = names.into_iter().filter(|(kind, _, name)| {
                *kind != config.cluster.preferred_endpoint && !name.is_empty()
            });
            reply.counted(Reply::map, |reply| {
                others.map(|(_, label, name)| text_field(reply, label, name)).count()
            });
        }
    }
    Ok(())
}

fn shards(call: &mut Call) -> Result {
    let (state, viewpoint) = (state(call)?, Viewpoint::of(&call.session.client, call.txn.config()));
    let mut shards = indexmap::IndexMap::<_, Vec<_>>::new();
    for node in state.nodes().filter(|node| !node.is(NodeFlags::HANDSHAKE)) {
        shards.entry(state.head_of(node).shard).or_default().push(node);
    }
    let reply = &mut *call.reply;
    reply.array(shards.len());
    for mut members in shards.into_values() {
        members.sort_by_key(|node| (!node.is_voter(), !node.is_primary()));
        reply.map(2);
        reply.bulk("slots");
        reply.array(2 * members[0].slots.ranges().len());
        for range in members[0].slots.ranges() {
            reply.integer(*range.start());
            reply.integer(*range.end());
        }
        reply.bulk("nodes");
        reply.array(members.len());
        members.iter().for_each(|node| shard_member(&state, node, &viewpoint, reply));
    }
    Ok(())
}

fn shard_member(state: &State, node: &Node, viewpoint: &Viewpoint, reply: &mut Reply) {
    let (Node { address, hostname, .. }, offset) = (node, offset_of(state, node));
    let ports = [("port", address.port), ("tls-port", address.tls_port)];
    let ports = Vec::from_iter(ports.into_iter().filter(|&(_, port)| port != 0));
    reply.map(6 + ports.len() + usize::from(!hostname.is_empty()));
    text_field(reply, "id", &node.id.to_string());
    for (label, port) in ports {
        reply.bulk(label);
        reply.integer(port);
    }
    text_field(reply, "ip", viewpoint.ip(address));
    text_field(reply, "endpoint", viewpoint.endpoint(address, hostname).unwrap_or_default());
    if !hostname.is_empty() {
        text_field(reply, "hostname", hostname);
    }
    text_field(reply, "role", if node.is_primary() { "master" } else { "replica" });
    reply.bulk("replication-offset");
    reply.integer(offset as i64);
    let health = match offset {
        _ if node.is(NodeFlags::FAILED) => "fail",
        0 if !node.is_primary() => "loading",
        _ => "online",
    };
    text_field(reply, "health", health);
}

fn offset_of(state: &State, node: &Node) -> u64 {
    if node.is(NodeFlags::MYSELF) { state.announced_offset() } else { node.offset }
}

fn links(call: &mut Call) -> Result {
    let (state, reply) = (state(call)?, &mut *call.reply);
    let ends =
        state.nodes().flat_map(|node| [(node, "to", node.outbound), (node, "from", node.inbound)]);
    let links = Vec::from_iter(ends.filter_map(|(node, way, link)| Some((node, way, link?))));
    reply.array(links.len());
    for (node, direction, link) in links {
        let unsent = state.unsent_bytes(link);
        reply.map(6);
        text_field(reply, "direction", direction);
        text_field(reply, "node", &node.id.to_string());
        reply.bulk("create-time");
        reply.integer(state.link(link).map_or(0, |link| link.created_at));
        text_field(reply, "events", if unsent > 0 { "rw" } else { "r" });
        for label in ["send-buffer-allocated", "send-buffer-used"] {
            reply.bulk(label);
            reply.count(unsent);
        }
    }
    Ok(())
}

fn text_field(reply: &mut Reply, label: &str, text: &str) {
    reply.bulk(label);
    reply.bulk(text);
}
