//! PING, PONG and MEET: what goes into one, and what is done with one.

use super::node::{LinkId, Node};
use super::{SECOND, Save, State};
use crate::cluster::message::{Beat, Body, Dialect, Gossip, Header, News, NodeFlags, NodeId};

/// A heartbeat tells of a tenth of the nodes, but of this many at least.
const LEAST_GOSSIP: usize = 3;
/// Its counts have 16 bits.
const MOST_ENTRIES: usize = 16_000;

impl State {
    pub(super) fn ping(&mut self, id: NodeId) {
        let Some(link) = self.connected_link(id) else { return };
        let node = &mut self.nodes[&id];
        if node.ping_sent == 0 {
            node.ping_sent = self.now;
        }
        let beat = if node.is(NodeFlags::MEET) { Beat::Meet } else { Beat::Ping };
        self.send_heartbeat(link, id, beat);
    }

    /// Of a few nodes, pings the one that was heard of longest ago.
    pub(super) fn ping_someone(&mut self) {
        let drawn = [(); 5].map(|()| self.random.usize(..self.nodes.len()));
        let idle = drawn.iter().map(|&index| &self.nodes[index]);
        let idle = idle.filter(|node| node.outbound.is_some() && node.ping_sent == 0);
        if let Some(node) = idle.min_by_key(|node| node.pong_received) {
            self.ping(node.id);
        }
    }

    /// Spreads a change now, where pings would take seconds.
    pub(super) fn tell_everyone(&mut self) {
        self.tell(|_| true);
    }

    pub(super) fn tell(&mut self, is_concerned: impl Fn(&Node) -> bool) {
        let concerned = self.others().filter(|it| is_concerned(it) && !it.is(NodeFlags::HANDSHAKE));
        Vec::from_iter(concerned.map(|node| node.id)).into_iter().for_each(|id| self.tell_one(id));
    }

    fn tell_one(&mut self, id: NodeId) {
        if let Some(link) = self.connected_link(id) {
            self.send_heartbeat(link, id, Beat::Pong);
        }
    }

    pub(super) fn receive_heartbeat(
        &mut self,
        link: LinkId,
        header: &Header,
        beat: Beat,
        news: News,
    ) {
        let ends = self.links[&link].ends.clone();
        match &ends {
            None if !self.confirm_identity(link, header) => return,
            Some([_, own_ip]) if beat != Beat::Pong => self.learn_own_ip(own_ip, beat),
            _ => {}
        }
        let peer_ip = ends.map(|[peer_ip, _]| peer_ip);
        if self.is_member(header.sender) {
            self.note_sender(link, header);
            if peer_ip.is_none() && beat == Beat::Pong {
                self.note_answer(header.sender);
            }
            self.note_address(header, peer_ip.filter(|_| beat != Beat::Pong));
            self.note_role_and_claims(link, header);
            self.note_news(header, news);
            self.review_start();
            // It is back, and its answer will clear its name.
            let sender = &self.nodes[&header.sender];
            if sender.is(NodeFlags::FAILED) && !sender.is_voter() && sender.ping_sent == 0 {
                self.ping(header.sender);
            }
        } else if let Some(peer_ip) = peer_ip.filter(|_| beat == Beat::Meet) {
            self.welcome(header, peer_ip);
        }
        if beat != Beat::Pong {
            self.send_heartbeat(link, header.sender, Beat::Pong);
        }
    }

    fn note_news(&mut self, header: &Header, news: News) {
        let sender = &mut self.nodes[&header.sender];
        let is_first = sender.dialect.replace(header.dialect).is_none();
        let stays_out = header.flags.contains(NodeFlags::NO_FAILOVER);
        sender.flags.set(NodeFlags::NO_FAILOVER, stays_out);
        // A heartbeat without a shard has no extensions, which is not to say that the names are gone.
        if let Some(shard) = news.shard
            && (sender.shard, &sender.hostname, &sender.name)
                != (shard, &news.hostname, &news.node_name)
        {
            (sender.shard, sender.hostname, sender.name) = (shard, news.hostname, news.node_name);
            if self.myself().primary == Some(header.sender) {
                self.myself_mut().shard = shard;
            }
            self.changed(Save::Write);
        }
        if is_first {
            // Only now is it known which extensions it can be sent.
            self.tell_one(header.sender);
            if !self.is_up() && self.others().all(Node::has_spoken) {
                self.review_health();
            }
        }
        self.secret = news.secret.map_or(self.secret, |secret| secret.min(self.secret));
        news.gossip.into_iter().for_each(|gossip| self.note_gossip(header.sender, gossip));
        for (id, seconds) in news.forgotten {
            if id != header.sender && self.is_member(id) && self.myself().primary != Some(id) {
                self.forget_for(id, i64::from(seconds.min(u32::MAX.into()) as u32) * SECOND);
            }
        }
    }

    fn send_heartbeat(&mut self, link: LinkId, receiver: NodeId, beat: Beat) {
        let mut news = News::default();
        // A stranger learns nothing but that this node is there, unless it is being met.
        if self.nodes.contains_key(&receiver) {
            news.gossip = self.gossip_for(receiver);
        }
        let dialect = self.node(receiver).and_then(|node| node.dialect);
        if let Some(dialect @ (Dialect::Redis | Dialect::Valkey)) = dialect {
            let myself = self.myself();
            (news.hostname, news.node_name) = (myself.hostname.clone(), myself.name.clone());
            news.shard = Some(self.head_of(myself).shard);
            news.secret = (dialect == Dialect::Redis).then_some(self.secret);
            let bans =
                self.banned.iter().filter(|&(_, &until)| until > self.now).take(MOST_ENTRIES);
            news.forgotten
                .extend(bans.map(|(&id, until)| (id, ((until - self.now) / SECOND) as u64)));
        }
        self.send_on(vec![link], Body::Heartbeat(beat, news));
    }

    /// Some nodes in a row from a random place, and all that are suspected.
    fn gossip_for(&mut self, receiver: NodeId) -> Vec<Gossip> {
        let (start, wanted) = (self.random.usize(..self.nodes.len()), self.nodes.len() / 10);
        let is_worth_telling = |node: &&Node| {
            node.id != receiver
                && !node.is(NodeFlags::MYSELF | NodeFlags::HANDSHAKE | NodeFlags::NO_ADDRESS)
                && (node.outbound.is_some() || node.is_voter() || node.is(NodeFlags::SUSPECTED))
        };
        let in_turn = self.nodes[start..].values().chain(self.nodes[..start].values());
        let chosen = in_turn.filter(|node| !node.is(NodeFlags::SUSPECTED)).filter(is_worth_telling);
        let suspected = self.health.suspects.iter().filter_map(|&id| self.node(id));
        let told = suspected.filter(is_worth_telling).chain(chosen.take(wanted.max(LEAST_GOSSIP)));
        let entry = |node: &Node| Gossip {
            id: node.id,
            address: node.address.clone(),
            flags: node.flags,
            ping_sent: node.ping_sent,
            pong_received: node.pong_received,
        };
        told.take(MOST_ENTRIES).map(entry).collect()
    }
}
