//! The replies from which a client learns the cluster's shape: one node, with every slot.

use std::net::{Ipv4Addr, SocketAddr};

use crate::cluster::SLOTS;
use crate::config::EndpointType;
use crate::engine::prelude::*;

/// How far Redis's bus port is from the clients' port.
const BUS_PORT_OFFSET: u32 = 10_000;

pub fn info(call: &mut Call) -> Result {
    let figures = [
        ("slots_assigned", SLOTS),
        ("slots_ok", SLOTS),
        ("slots_pfail", 0),
        ("slots_fail", 0),
        ("known_nodes", 1),
        ("size", 1),
        ("current_epoch", 0),
        ("my_epoch", 0),
        ("stats_messages_sent", 0),
        ("stats_messages_received", 0),
    ];
    let lines = figures.map(|(name, figure)| format!("cluster_{name}:{figure}\r\n"));
    call.reply.verbatim(format!("cluster_state:ok\r\n{}", lines.concat()));
    Ok(())
}

/// The id of the node, and of its shard.
pub fn id(call: &mut Call) -> Result {
    call.reply.bulk(&call.instance.run_id);
    Ok(())
}

pub fn nodes(call: &mut Call) -> Result {
    let Node { id, ip, hostname, port, bus_port, .. } = Node::seen_by(call);
    let comma = if hostname.is_empty() { "" } else { "," };
    call.reply.verbatim(format!(
        "{id} {ip}:{port}@{bus_port}{comma}{hostname} myself,master - 0 0 0 connected 0-{}\n",
        SLOTS - 1
    ));
    Ok(())
}

pub fn slots(call: &mut Call) -> Result {
    let (node, reply) = (Node::seen_by(call), &mut *call.reply);
    reply.array(1);
    reply.array(3);
    reply.integer(0);
    reply.integer(SLOTS - 1);
    reply.array(4);
    reply.bulk_or_null(node.endpoint());
    reply.integer(node.port);
    reply.bulk(&node.id);
    let names =
        [(EndpointType::Ip, "ip", &node.ip), (EndpointType::Hostname, "hostname", &node.hostname)];
    let other_names =
        names.into_iter().filter(|(kind, _, name)| *kind != node.preferred && !name.is_empty());
    reply.counted(Reply::map, |reply| {
        other_names.map(|(_, label, name)| text_field(reply, label, name)).count()
    });
    Ok(())
}

pub fn shards(call: &mut Call) -> Result {
    let (node, reply) = (Node::seen_by(call), &mut *call.reply);
    reply.array(1);
    reply.map(2);
    reply.bulk("slots");
    reply.array(2);
    reply.integer(0);
    reply.integer(SLOTS - 1);
    reply.bulk("nodes");
    reply.array(1);

    let ports = [("port", node.plain_port), ("tls-port", node.tls_port)];
    let ports = Vec::from_iter(ports.into_iter().filter(|&(_, port)| port != 0));
    reply.map(6 + ports.len() + usize::from(!node.hostname.is_empty()));
    text_field(reply, "id", &node.id);
    for (label, port) in ports {
        reply.bulk(label);
        reply.integer(port);
    }
    text_field(reply, "ip", &node.ip);
    text_field(reply, "endpoint", node.endpoint().unwrap_or_default());
    if !node.hostname.is_empty() {
        text_field(reply, "hostname", &node.hostname);
    }
    text_field(reply, "role", "master");
    reply.bulk("replication-offset");
    reply.integer(call.instance.keyspace.journal.replication_log(|log| log.offset()) as i64);
    text_field(reply, "health", "online");
    Ok(())
}

fn text_field(reply: &mut Reply, label: &str, text: &str) {
    reply.bulk(label);
    reply.bulk(text);
}

/// This node, as it is announced to one client.
struct Node {
    id: String,
    ip: String,
    hostname: String,
    preferred: EndpointType,
    /// Whichever of the next two is of the client's own kind.
    port: u16,
    plain_port: u16,
    tls_port: u16,
    bus_port: u32,
}

impl Node {
    fn seen_by(call: &Call) -> Self {
        let (config, endpoint) = (call.txn.config(), &call.session.client.endpoint);
        let announced = &config.extras.cluster;
        let or = |announced, actual| if announced == 0 { actual } else { announced };
        let plain_port = or(announced.port, config.port);
        let tls_port = or(announced.tls_port, config.tls.port);
        let reached = endpoint.local_address.parse::<SocketAddr>().ok();
        let uses_tls = reached.is_some_and(|reached| reached.port() == config.tls.port);
        let port = if uses_tls { tls_port } else { plain_port };
        Self {
            id: call.instance.run_id.clone(),
            // A Redis that has met no other node gives an empty address, which ioredis cannot use.
            ip: match &*announced.ip {
                "" => {
                    reached.map_or(Ipv4Addr::LOCALHOST.into(), |reached| reached.ip()).to_string()
                }
                ip => ip.into(),
            },
            hostname: announced.hostname.clone(),
            preferred: announced.preferred_endpoint,
            port,
            plain_port,
            tls_port,
            bus_port: match announced.bus_port {
                0 => u32::from(config.port) + BUS_PORT_OFFSET,
                bus_port => bus_port.into(),
            },
        }
    }

    fn endpoint(&self) -> Option<&str> {
        match self.preferred {
            EndpointType::Ip => Some(&self.ip),
            EndpointType::Hostname if self.hostname.is_empty() => Some("?"),
            EndpointType::Hostname => Some(&self.hostname),
            EndpointType::Unknown => None,
        }
    }
}
