//! Which nodes belong to the cluster, and where they are.

use std::sync::Arc;

use super::node::{LinkId, Node};
use super::{SECOND, Save, State};
use crate::cluster::message::{Address, Beat, Gossip, Header, Millis, NodeFlags, NodeId};

const BAN: Millis = 60 * SECOND;
/// How far ahead another node's clock may be, for what it has heard to count.
const CLOCK_SKEW: Millis = 500;
/// One for each slot. It bounds what a flood of MEETs or of gossip can cost.
const MOST_NODES: usize = 16384;

impl State {
    /// CLUSTER MEET.
    pub fn meet(&mut self, address: Address) {
        self.shake_hands(address, NodeFlags::MEET);
    }

    /// CLUSTER FORGET. The other nodes hear of it, and do the same.
    pub fn forget(&mut self, id: NodeId) {
        self.forget_for(id, BAN);
    }

    pub fn is_banned(&self, id: NodeId) -> bool {
        self.banned.get(&id).is_some_and(|&until| until > self.now)
    }

    /// CLUSTER RESET: leaves the cluster, as a primary without slots. A hard one takes a new identity.
    pub fn reset(&mut self, is_hard: bool) {
        Vec::from_iter(self.others().map(|node| node.id))
            .into_iter()
            .for_each(|id| self.remove(id));
        let mut myself = self.nodes.pop().expect("this node is never removed").1;
        if is_hard || myself.primary.is_some() || !myself.is_primary() {
            myself.shard = NodeId::random(&mut self.random);
        }
        if is_hard {
            myself.id = NodeId::random(&mut self.random);
            (myself.config_epoch, self.current_epoch, self.last_vote_epoch) = (0, 0, 0);
            tracing::info!("Node hard reset, now I'm {}", myself.id);
        }
        myself.set_role(None);
        myself.slots = Default::default();
        self.nodes.insert(myself.id, myself);
        (self.open_slots, self.banned, self.election, self.handover) = Default::default();
        self.changed(Save::Sync);
    }

    /// Whether it is another node of the cluster, whose word counts.
    pub(super) fn is_member(&self, id: NodeId) -> bool {
        self.node(id).is_some_and(|node| !node.is(NodeFlags::HANDSHAKE | NodeFlags::MYSELF))
    }

    pub(super) fn forget_for(&mut self, id: NodeId, span: Millis) {
        self.banned.insert(id, self.now + span);
        self.remove(id);
    }

    pub(super) fn lift_old_bans(&mut self) {
        self.banned.retain(|_, until| *until > self.now);
    }

    pub(super) fn remove(&mut self, id: NodeId) {
        let Some(node) = self.nodes.swap_remove(&id) else { return };
        self.close(node.outbound);
        self.close(node.inbound);
        if !node.is(NodeFlags::HANDSHAKE) {
            self.open_slots.retain(|_, open| open.peer() != id);
            for other in self.nodes.values_mut() {
                other.primary.take_if(|primary| *primary == id);
            }
            self.changed(Save::Write);
        }
    }

    /// A stranger has sent MEET. It is taken in once it answers at its address.
    pub(super) fn welcome(&mut self, header: &Header, peer_ip: Arc<str>) {
        self.shake_hands(address_in(header, peer_ip), NodeFlags::empty());
    }

    /// Checks who has spoken on a link that this node dialled, and says whether the link goes on.
    pub(super) fn confirm_identity(&mut self, link: LinkId, header: &Header) -> bool {
        let (dialled, sender) = (self.links[&link].node.expect("it was dialled"), header.sender);
        if dialled == sender {
            return true;
        }
        let node = &mut self.nodes[&dialled];
        if !node.is(NodeFlags::HANDSHAKE) {
            tracing::info!("Another node answers at the address of {node}");
            node.flags.insert(NodeFlags::NO_ADDRESS);
            node.address = Address::default();
            self.close(Some(link));
            self.changed(Save::Write);
            return false;
        }
        let ip = node.address.ip.clone();
        if self.nodes.contains_key(&sender) {
            self.remove(dialled);
            if self.is_member(sender) {
                self.note_address(header, Some(ip));
            }
            return false;
        }
        let mut node = self.nodes.swap_remove(&dialled).expect("it was just seen");
        (node.id, node.shard, node.flags) = (sender, sender, header.flags & NodeFlags::ROLE);
        node.address = address_in(header, ip);
        self.nodes.insert(sender, node);
        self.links.entry(link).and_modify(|link| link.node = Some(sender));
        self.changed(Save::Write);
        true
    }

    /// A node's address is the one at which others have reached it.
    pub(super) fn learn_own_ip(&mut self, ip: &Arc<str>, beat: Beat) {
        let known = &self.myself().address.ip;
        if !self.announces_ip() && (beat == Beat::Meet || known.is_empty()) && known != ip {
            tracing::info!("IP address for this node updated to {ip}");
            self.myself_mut().address.ip = ip.clone();
            self.changed(Save::Write);
        }
    }

    /// Follows a member that has moved. `seen_at` is where it has called from, if it has.
    pub(super) fn note_address(&mut self, header: &Header, seen_at: Option<Arc<str>>) {
        if let Some(ip) = seen_at {
            self.move_node(header.sender, address_in(header, ip));
        }
    }

    pub(super) fn note_gossip(&mut self, sender: NodeId, gossip: Gossip) {
        let Gossip { id, address, flags, pong_received, .. } = gossip;
        let has_address = !flags.contains(NodeFlags::NO_ADDRESS) && !address.ip.is_empty();
        let Some(node) = self.nodes.get_mut(&id) else {
            if has_address && !flags.contains(NodeFlags::HANDSHAKE) && !self.is_banned(id) {
                self.add(Node::new(id, address, flags & NodeFlags::ROLE));
                self.changed(Save::Write);
            }
            return;
        };
        if node.is(NodeFlags::MYSELF | NodeFlags::HANDSHAKE) || id == sender {
            return;
        }
        if flags.intersects(NodeFlags::DOWN) {
            return self.note_report(sender, id);
        }
        node.reports.retain(|&(reporter, _)| reporter != sender);
        if node.is(NodeFlags::DOWN) {
            if has_address {
                self.move_node(id, address);
            }
        } else if node.ping_sent == 0
            && node.reports.is_empty()
            && pong_received <= self.now + CLOCK_SKEW
        {
            // Taking another's word for it saves most of a large cluster's pings.
            node.pong_received = node.pong_received.max(pong_received);
        }
    }

    fn move_node(&mut self, id: NodeId, address: Address) {
        let node = &mut self.nodes[&id];
        if node.address != address {
            let has_moved =
                (&node.address.ip, node.address.bus_port) != (&address.ip, address.bus_port);
            tracing::info!("Address updated for node {node}, now {}:{}", address.ip, address.port);
            node.address = address;
            node.flags.remove(NodeFlags::NO_ADDRESS);
            let link = node.outbound.filter(|_| has_moved);
            self.close(link);
            self.changed(Save::Write);
        }
    }

    fn shake_hands(&mut self, address: Address, flags: NodeFlags) {
        if !self.nodes().any(|node| node.is(NodeFlags::HANDSHAKE) && node.address == address) {
            let id = NodeId::random(&mut self.random);
            self.add(Node::new(id, address, flags | NodeFlags::HANDSHAKE));
        }
    }

    fn add(&mut self, node: Node) {
        if self.nodes.len() < MOST_NODES {
            let id = node.id;
            self.nodes.insert(id, Node { added_at: self.now, ..node });
            self.dial(id);
        }
    }
}

/// The sender's address: the one that it announces, or else the one at which it was seen.
fn address_in(header: &Header, seen_at: Arc<str>) -> Address {
    let announced = header.address.clone();
    if announced.ip.is_empty() { Address { ip: seen_at, ..announced } } else { announced }
}
