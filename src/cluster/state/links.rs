//! The links of the bus. Each node dials every other, so a pair has two.

use std::sync::Arc;

use super::node::{Link, LinkId};
use super::{Action, SECOND, Save, State};
use crate::cluster::message::{Body, Dialect, Header, Message, NodeFlags, NodeId};
use crate::pubsub;

impl State {
    /// Another node, or a stranger, has connected from `peer_ip` to `own_ip`.
    pub fn accepted(&mut self, peer_ip: Arc<str>, own_ip: Arc<str>) -> LinkId {
        self.add_link(None, Some([peer_ip, own_ip]))
    }

    pub fn connected(&mut self, id: LinkId) {
        if let Some(Link { node: Some(node), is_connected, .. }) = self.links.get_mut(&id) {
            *is_connected = true;
            let node = *node;
            self.ping(node);
        }
    }

    pub fn closed(&mut self, id: LinkId) {
        let owner = self.links.remove(&id).and_then(|link| self.nodes.get_mut(&link.node?));
        if let Some(node) = owner {
            node.outbound.take_if(|link| *link == id);
            node.inbound.take_if(|link| *link == id);
        }
    }

    pub fn link(&self, id: LinkId) -> Option<&Link> {
        self.links.get(&id)
    }

    pub fn is_connected(&self, id: NodeId) -> bool {
        self.connected_link(id).is_some()
    }

    /// Whether a member of the cluster is at the other end.
    pub fn is_trusted(&self, id: LinkId) -> bool {
        self.link(id).and_then(|link| link.node).is_some_and(|node| self.is_member(node))
    }

    pub fn receive(&mut self, link: LinkId, Message { header, body }: Message) {
        if !self.links.contains_key(&link) {
            return;
        }
        self.received[usize::from(body.type_number())] += 1;
        if let Body::Heartbeat(beat, news) = body {
            return self.receive_heartbeat(link, &header, beat, news);
        }
        if !self.is_member(header.sender) {
            return;
        }
        self.note_sender(link, &header);
        match body {
            Body::Heartbeat(..) => {}
            Body::Fail(id) => self.receive_failure(header.sender, id),
            Body::Publish { channel, payload, is_sharded } => {
                let message = pubsub::Message { channel, payload, is_sharded };
                self.effects.actions.push(Action::Deliver(message));
            }
            Body::VoteRequest { is_forced } => self.consider_vote(&header, is_forced),
            Body::Vote => self.count_vote(&header),
            Body::Update { owner, config_epoch, slots } => {
                self.receive_update(owner, config_epoch, &slots)
            }
            Body::StartFailover => self.begin_granting(header.sender),
        }
    }

    /// Passes a client's message on to every node, or for a shard channel to those of this shard.
    pub fn publish(&mut self, message: &pubsub::Message) {
        let pubsub::Message { channel, payload, is_sharded } = message;
        let head = self.head_of(self.myself()).id;
        let audience = self.others().filter(|node| !is_sharded || self.head_of(node).id == head);
        let audience = Vec::from_iter(audience.map(|node| node.id));
        let (channel, payload) = (channel.clone(), payload.clone());
        self.send(audience, Body::Publish { channel, payload, is_sharded: *is_sharded });
    }

    /// Takes in what any message of a member says.
    pub(super) fn note_sender(&mut self, id: LinkId, header: &Header) {
        let sender = &mut self.nodes[&header.sender];
        (sender.last_heard, sender.offset) = (self.now, header.offset);
        if let Some(link @ Link { node: None, .. }) = self.links.get_mut(&id) {
            link.node = Some(header.sender);
            let replaced = sender.inbound.replace(id);
            self.close(replaced);
        }
        if header.current_epoch > self.current_epoch {
            self.current_epoch = header.current_epoch;
            self.changed(Save::Sync);
        }
        self.note_pause(header);
    }

    /// Dials, pings, and gives up on links and handshakes that lead nowhere.
    pub(super) fn tend_links(&mut self) {
        let (now, timeout) = (self.now, self.settings.node_timeout);
        let interval =
            Some(self.settings.ping_interval).filter(|&it| it > 0).unwrap_or(timeout / 2);
        for index in (1..self.nodes.len()).rev() {
            let node = &self.nodes[index];
            let (id, is_awaited) = (node.id, node.ping_sent != 0);
            if node.is(NodeFlags::HANDSHAKE) && now - node.added_at > timeout.max(SECOND) {
                self.remove(id);
            } else if let Some(link) = node.outbound {
                let silence = now - node.ping_sent.max(node.last_heard);
                if !is_awaited && now - node.pong_received > interval {
                    self.ping(id);
                } else if is_awaited
                    && now - node.ping_sent > timeout / 2
                    && (silence > timeout / 2 || now - node.ping_sent > timeout)
                    && now - self.links[&link].created_at > timeout
                {
                    self.close(Some(link));
                }
            } else {
                self.dial(id);
            }
        }
    }

    /// A node that cannot be dialled is as silent as one that does not answer.
    pub(super) fn dial(&mut self, id: NodeId) {
        let node = &mut self.nodes[&id];
        if node.ping_sent == 0 {
            node.ping_sent = self.now;
        }
        if !node.is(NodeFlags::NO_ADDRESS) {
            let address = node.address.clone();
            let link = self.add_link(Some(id), None);
            self.nodes[&id].outbound = Some(link);
            self.effects.actions.push(Action::Dial(link, address));
        }
    }

    pub(super) fn close(&mut self, link: Option<LinkId>) {
        if let Some(link) = link {
            self.closed(link);
            self.effects.actions.push(Action::Close(link));
        }
    }

    pub(super) fn connected_link(&self, id: NodeId) -> Option<LinkId> {
        self.node(id)?.outbound.filter(|link| self.links[link].is_connected)
    }

    /// Whoever has no link now misses the message.
    pub(super) fn send(&mut self, nodes: impl IntoIterator<Item = NodeId>, body: Body) {
        let members = nodes.into_iter().filter(|&id| self.is_member(id));
        let links = members.filter_map(|id| self.connected_link(id)).collect();
        self.send_on(links, body);
    }

    pub(super) fn broadcast(&mut self, body: Body) {
        self.send(Vec::from_iter(self.nodes.keys().copied()), body);
    }

    pub(super) fn send_on(&mut self, links: Vec<LinkId>, body: Body) {
        if !links.is_empty() {
            self.sent[usize::from(body.type_number())] += links.len() as u64;
            let message = Box::new(Message { header: self.header(), body });
            self.effects.actions.push(Action::Send(links, message));
        }
    }

    fn header(&self) -> Header {
        let myself = self.myself();
        let (head, mut address) = (self.head_of(myself), myself.address.clone());
        if !self.announces_ip() {
            address.ip = Arc::default();
        }
        Header {
            sender: myself.id,
            address,
            flags: myself.flags | NodeFlags::READS_EXTENSIONS,
            dialect: Dialect::Redis,
            primary: myself.primary,
            current_epoch: self.current_epoch,
            config_epoch: head.config_epoch,
            slots: head.slots.clone(),
            offset: self.announced_offset(),
            is_cluster_up: self.is_up(),
            is_paused: self.has_held_writes(),
        }
    }

    fn add_link(&mut self, node: Option<NodeId>, ends: Option<[Arc<str>; 2]>) -> LinkId {
        self.last_link += 1;
        let link = Link { node, created_at: self.now, is_connected: ends.is_some(), ends };
        self.links.insert(self.last_link, link);
        self.last_link
    }
}
