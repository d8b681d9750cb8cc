//! A line for each node, in nodes.conf and in CLUSTER NODES:
//!
//! ```text
//! id ip:port@bus-port,hostname,tls-port=0,shard-id=id flags primary ping pong epoch connected 0-99 [7->-id]
//! vars currentEpoch 7 lastVoteEpoch 0
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};
use std::str::FromStr;

use super::State;
use super::node::Node;
use super::resharding::OpenSlot;
use crate::cluster::message::{Address, Epoch, NodeFlags, NodeId};
use crate::cluster::slot_set::SlotSet;
use crate::config::is_plain_name;
use crate::slots::{SLOTS, Slot};

const FLAG_NAMES: [(NodeFlags, &str); 8] = [
    (NodeFlags::MYSELF, "myself"),
    (NodeFlags::PRIMARY, "master"),
    (NodeFlags::REPLICA, "slave"),
    (NodeFlags::SUSPECTED, "fail?"),
    (NodeFlags::FAILED, "fail"),
    (NodeFlags::HANDSHAKE, "handshake"),
    (NodeFlags::NO_ADDRESS, "noaddr"),
    (NodeFlags::NO_FAILOVER, "nofailover"),
];

/// What a node keeps over a restart.
#[derive(Clone, Default)]
pub struct Layout {
    /// The node itself comes first.
    pub nodes: Vec<Node>,
    pub current_epoch: Epoch,
    pub last_vote_epoch: Epoch,
    pub open_slots: BTreeMap<Slot, OpenSlot>,
}

impl State {
    pub fn layout(&self) -> Layout {
        let members = self.nodes().filter(|node| !node.is(NodeFlags::HANDSHAKE));
        let saved = |node: &Node| {
            let head = self.head_of(node);
            Node { shard: head.shard, ..node.clone() }
        };
        Layout {
            nodes: members.map(saved).collect(),
            current_epoch: self.current_epoch,
            last_vote_epoch: self.last_vote_epoch,
            open_slots: self.open_slots.clone(),
        }
    }

    /// A node's line in CLUSTER NODES, with the `ip:port@bus-port` that this client is to see.
    pub fn describe(&self, node: &Node, place: &str) -> String {
        let comma = if node.hostname.is_empty() { "" } else { "," };
        let address = format!("{place}{comma}{}", node.hostname);
        let is_connected = self.is_connected(node.id);
        // Tools take a replica's open slots for a fault.
        let open_slots = Some(&self.open_slots).filter(|_| node.is_primary());
        line(node, &address, self.head_of(node).config_epoch, is_connected, open_slots)
    }
}

fn line(
    node: &Node,
    address: &str,
    epoch: Epoch,
    is_connected: bool,
    open_slots: Option<&BTreeMap<Slot, OpenSlot>>,
) -> String {
    let Node { id, ping_sent, pong_received, .. } = node;
    let flags = Vec::from_iter(FLAG_NAMES.iter().filter(|it| node.is(it.0)).map(|it| it.1));
    let flags = if flags.is_empty() { "noflags".into() } else { flags.join(",") };
    let primary = node.primary.map_or("-".into(), |primary| primary.to_string());
    let is_myself = node.is(NodeFlags::MYSELF);
    let link = if is_connected || is_myself { "connected" } else { "disconnected" };
    let mut line =
        format!("{id} {address} {flags} {primary} {ping_sent} {pong_received} {epoch} {link}");
    for (first, last) in node.slots.ranges().map(|range| range.into_inner()) {
        let _ =
            if first == last { write!(line, " {first}") } else { write!(line, " {first}-{last}") };
    }
    for (slot, open) in open_slots.filter(|_| is_myself).into_iter().flatten() {
        let arrow = if open.is_import() { "-<-" } else { "->-" };
        let _ = write!(line, " [{slot}{arrow}{}]", open.peer());
    }
    line
}

impl fmt::Display for Layout {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for node @ Node { hostname, name, shard, .. } in &self.nodes {
            let Address { ip, port, tls_port, bus_port } = &node.address;
            let name = if name.is_empty() { String::new() } else { format!(",nodename={name}") };
            let address = format!(
                "{ip}:{port}@{bus_port},{hostname}{name},tls-port={tls_port},shard-id={shard}"
            );
            let is_connected = node.outbound.is_some();
            writeln!(
                out,
                "{}",
                line(node, &address, node.config_epoch, is_connected, Some(&self.open_slots))
            )?;
        }
        writeln!(
            out,
            "vars currentEpoch {} lastVoteEpoch {}",
            self.current_epoch, self.last_vote_epoch
        )
    }
}

impl Layout {
    /// That of a node that has met no other.
    pub fn alone(id: NodeId, shard: NodeId) -> Self {
        Self::of_member(
            vec![Node { shard, ..Node::new(id, Address::default(), NodeFlags::PRIMARY) }],
            0,
        )
    }

    /// That of one of these nodes.
    pub fn of_member(mut nodes: Vec<Node>, index: usize) -> Self {
        nodes.swap(0, index);
        nodes[0].flags.insert(NodeFlags::MYSELF);
        let current_epoch = nodes.iter().map(|node| node.config_epoch).max().unwrap_or(0);
        Self { nodes, current_epoch, ..Self::default() }
    }

    /// The error names the line.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (mut layout, mut ids, mut owned) =
            (Self::default(), BTreeSet::new(), SlotSet::default());
        for (line, number) in text.lines().zip(1..) {
            let outcome = match Vec::from_iter(line.split_ascii_whitespace())[..] {
                [] => Ok(()),
                ["vars", ref words @ ..] => layout.read_variables(words),
                ref words => layout.read_node(words).and_then(|node| {
                    if !ids.insert(node.id) {
                        return Err("the node is listed twice");
                    }
                    if node.is(NodeFlags::MYSELF)
                        && layout.nodes.iter().any(|it| it.is(NodeFlags::MYSELF))
                    {
                        return Err("a second node is marked 'myself'");
                    }
                    if owned.overlaps(&node.slots) {
                        return Err("one of its slots has another owner");
                    }
                    owned = owned.with(&node.slots);
                    layout.nodes.push(node);
                    Ok(())
                }),
            };
            outcome.map_err(|problem| format!("line {number}: {problem}"))?;
        }
        let myself = layout.nodes.iter().position(|node| node.is(NodeFlags::MYSELF));
        let end = text.lines().count();
        layout
            .nodes
            .swap(0, myself.ok_or(format!("line {end}: it ends with no node marked 'myself'"))?);
        layout.open_slots.retain(|_, open| ids.contains(&open.peer()));
        for node in &mut layout.nodes {
            node.primary.take_if(|primary| !ids.contains(primary));
            layout.current_epoch = layout.current_epoch.max(node.config_epoch);
        }
        Ok(layout)
    }

    fn read_variables(&mut self, words: &[&str]) -> Result<(), &'static str> {
        for pair in words.chunks(2) {
            match *pair {
                ["currentEpoch", value] => self.current_epoch = epoch(value)?,
                ["lastVoteEpoch", value] => self.last_vote_epoch = epoch(value)?,
                [_, _] => {}
                _ => return Err("a variable has no value"),
            }
        }
        Ok(())
    }

    fn read_node(&mut self, words: &[&str]) -> Result<Node, &'static str> {
        let [own_id, address, flags, primary, _, _, config_epoch, _, slots @ ..] = words else {
            return Err("it has too few fields");
        };
        let mut node = Node::new(id(own_id)?, Address::default(), NodeFlags::empty());
        read_address(address, &mut node)?;
        for name in flags.split(',').filter(|&name| name != "noflags") {
            node.flags |= FLAG_NAMES.iter().find(|it| it.1 == name).ok_or("a flag is unknown")?.0;
        }
        // A suspicion is as old as the file.
        node.flags.remove(NodeFlags::SUSPECTED);
        node.primary = Some(*primary).filter(|&primary| primary != "-").map(id).transpose()?;
        node.config_epoch = epoch(config_epoch)?;
        let mut ranges = Vec::new();
        for word in slots {
            match word.strip_prefix('[').and_then(|word| word.strip_suffix(']')) {
                Some(open) => self.open_slots.extend([open_slot(open)?]),
                None => ranges.push(SlotSet::parse_range(word).ok_or("a slot is not valid")?),
            }
        }
        node.slots = ranges.into_iter().collect();
        if node.primary == Some(node.id) || (node.is_primary() && node.primary.is_some()) {
            return Err("its role and its primary do not agree");
        }
        if node.is_voter() && !node.is_primary() {
            return Err("it has slots, and is no primary");
        }
        Ok(node)
    }
}

/// Fields that only other servers have a use for are skipped.
fn read_address(text: &str, node: &mut Node) -> Result<(), &'static str> {
    const INVALID: &str = "the address is not valid";
    let plain = |name: &str| is_plain_name(name.as_bytes()).then(|| name.to_owned());
    let mut fields = text.split(',');
    let (ip, ports) = fields.next().and_then(|it| it.rsplit_once(':')).ok_or(INVALID)?;
    let (port, bus_port) = ports.split_once('@').ok_or(INVALID)?;
    let (ip, port, bus_port) = (plain(ip).ok_or(INVALID)?.into(), number(port)?, number(bus_port)?);
    node.address = Address { ip, port, tls_port: 0, bus_port };
    node.hostname = plain(fields.next().unwrap_or_default()).ok_or(INVALID)?;
    let fields = fields.map(|field| field.split_once('=')).collect::<Option<BTreeMap<_, _>>>();
    let fields = fields.ok_or(INVALID)?;
    // The port before the `@` is whichever of the two is not named.
    if let Some(plain_port) = fields.get("tcp-port") {
        (node.address.port, node.address.tls_port) = (number(plain_port)?, port);
    }
    if let Some(tls_port) = fields.get("tls-port") {
        node.address.tls_port = number(tls_port)?;
    }
    node.name = fields.get("nodename").and_then(|name| plain(name)).unwrap_or_default();
    node.shard = fields.get("shard-id").map_or(Ok(node.id), |shard| id(shard))?;
    Ok(())
}

fn open_slot(text: &str) -> Result<(Slot, OpenSlot), &'static str> {
    let (slot, open) = match (text.split_once("->-"), text.split_once("-<-")) {
        (Some((slot, peer)), _) => (slot, OpenSlot::MigratingTo(id(peer)?)),
        (_, Some((slot, peer))) => (slot, OpenSlot::ImportingFrom(id(peer)?)),
        _ => return Err("an open slot has no direction"),
    };
    Some((number(slot)?, open)).filter(|&(slot, _)| slot < SLOTS).ok_or("a slot is not valid")
}

fn id(text: &str) -> Result<NodeId, &'static str> {
    NodeId::parse(text.as_bytes()).ok_or("an id is not valid")
}

fn epoch(text: &str) -> Result<Epoch, &'static str> {
    number::<i64>(text)?.try_into().or(Err("an epoch is negative"))
}

fn number<T: FromStr>(text: &str) -> Result<T, &'static str> {
    text.parse().or(Err("a number is not valid"))
}
