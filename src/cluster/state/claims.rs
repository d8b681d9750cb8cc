//! Who has which slots, and who follows whom. A slot goes to the claimant with the higher config epoch.

use super::node::LinkId;
use super::{Save, State};
use crate::cluster::message::{Body, Epoch, Header, NodeFlags, NodeId};
use crate::cluster::slot_set::SlotSet;

impl State {
    /// CLUSTER REPLICATE, and any other change of this node's primary.
    pub fn replicate(&mut self, primary: NodeId) {
        let shard = self.nodes[&primary].shard;
        let is_same_shard = self.head_of(self.myself()).shard == shard;
        self.follow(primary, is_same_shard);
    }

    pub(super) fn note_role_and_claims(&mut self, link: LinkId, header: &Header) {
        let Header { sender, config_epoch, slots, .. } = header;
        match header.primary {
            Some(primary) => self.note_replica(header, primary),
            // A replica that does not know its primary.
            None if header.flags.contains(NodeFlags::REPLICA) => return,
            // The two links to a node can deliver out of order.
            None if *config_epoch < self.nodes[sender].config_epoch => {}
            None => {
                self.accept_claim(*sender, *config_epoch, slots);
                self.settle_tie(*sender);
            }
        }
        self.correct(link, header);
        // Its primary has become a replica, and a cluster has no chains of them.
        let grandparent = self.my_primary().and_then(|primary| self.primary_of(primary));
        if let Some(head) = grandparent.filter(|head| head.is_primary()) {
            self.replicate(head.id);
        }
    }

    pub(super) fn receive_update(&mut self, owner: NodeId, config_epoch: Epoch, slots: &SlotSet) {
        if self.is_member(owner) && self.nodes[&owner].config_epoch < config_epoch {
            self.accept_claim(owner, config_epoch, slots);
        }
    }

    /// Gives slots to a node, whoever had them.
    pub(super) fn assign(&mut self, slots: &SlotSet, owner: Option<NodeId>) {
        let has_replicas = self.nodes().any(|node| node.primary.is_some());
        for node in self.nodes.values_mut() {
            if Some(node.id) == owner {
                if node.slots.is_empty() && has_replicas {
                    node.flags.insert(NodeFlags::WANTS_REPLICA);
                }
                node.slots = node.slots.with(slots);
            } else if node.is_voter() {
                node.slots = node.slots.without(slots);
            }
            node.disclaimed = node.disclaimed.without(slots);
        }
        self.changed(Save::Write);
    }

    fn note_replica(&mut self, header: &Header, primary: NodeId) {
        let sender = &self.nodes[&header.sender];
        if sender.primary == Some(primary) || primary == sender.id {
            return;
        }
        let is_from_before_its_election = sender.is_voter()
            && header.config_epoch < sender.config_epoch
            && self.node(primary).is_some_and(|primary| primary.shard == sender.shard);
        if is_from_before_its_election {
            return;
        }
        // Its word for where its slots have gone spares them a moment without an owner.
        if sender.is_voter() {
            self.receive_update(primary, header.config_epoch, &header.slots);
        }
        let is_known = self.nodes.contains_key(&primary);
        let sender = &mut self.nodes[&header.sender];
        if is_known || !sender.is(NodeFlags::REPLICA) {
            sender.set_role(Some(primary));
            sender.primary.take_if(|_| !is_known);
            self.changed(Save::Write);
        }
    }

    fn accept_claim(&mut self, id: NodeId, config_epoch: Epoch, claimed: &SlotSet) {
        let claimant = &mut self.nodes[&id];
        let (predecessor, was_primary) = (claimant.primary, claimant.is_primary());
        if !was_primary || claimant.config_epoch != config_epoch {
            claimant.set_role(None);
            claimant.config_epoch = config_epoch;
            self.current_epoch = self.current_epoch.max(config_epoch);
            self.changed(Save::Sync);
        }
        let claimant = &mut self.nodes[&id];
        if claimant.slots == *claimed {
            claimant.disclaimed = SlotSet::default();
            return;
        }
        claimant.disclaimed = claimant.slots.without(claimed);
        let mut won = claimed.without(&claimant.slots);
        if won.is_empty() {
            return;
        }
        for rival in self.voters().filter(|rival| rival.config_epoch >= config_epoch) {
            won = won.without(&rival.slots.without(&rival.disclaimed));
        }
        if won.is_empty() {
            return;
        }

        let head = self.head_of(self.myself());
        let (head, had_slots, shard) = (head.id, head.is_voter(), head.shard);
        self.assign(&won, Some(id));
        self.review_open_slots(&won, predecessor.map(|predecessor| (predecessor, id)));
        if had_slots && !self.nodes[&head].is_voter() {
            let is_failover = predecessor == Some(head) || self.nodes[&id].shard == shard;
            if is_failover || self.settings.migrates_replicas {
                tracing::info!(
                    "Configuration change detected. Reconfiguring myself as a replica of {}",
                    self.nodes[&id]
                );
                self.follow(id, is_failover);
            }
        }
    }

    /// Tells a node whose claim is out of date who has the slots now.
    fn correct(&mut self, link: LinkId, header: &Header) {
        let head = self.head_of(&self.nodes[&header.sender]);
        if head.slots == header.slots && head.config_epoch <= header.config_epoch {
            return;
        }
        let newer = self.voters().filter(|owner| {
            owner.config_epoch > header.config_epoch
                && owner.id != header.sender
                && owner.slots.without(&owner.disclaimed).overlaps(&header.slots)
        });
        let updates = Vec::from_iter(newer.map(|owner| Body::Update {
            owner: owner.id,
            config_epoch: owner.config_epoch,
            slots: owner.slots.without(&owner.disclaimed),
        }));
        updates.into_iter().for_each(|update| self.send_on(vec![link], update));
    }

    /// No two primaries may keep the same config epoch. The one with the smaller id takes a new one.
    fn settle_tie(&mut self, other: NodeId) {
        let myself = self.myself();
        if myself.is_primary()
            && myself.config_epoch == self.nodes[&other].config_epoch
            && myself.id < other
        {
            self.take_new_epoch();
            self.tell_everyone();
        }
    }

    pub(super) fn take_new_epoch(&mut self) {
        self.current_epoch += 1;
        self.nodes[0].config_epoch = self.current_epoch;
        self.changed(Save::Sync);
    }

    fn follow(&mut self, primary: NodeId, is_same_shard: bool) {
        let shard = self.nodes[&primary].shard;
        let myself = self.myself_mut();
        let was_primary = myself.is_primary();
        myself.set_role(Some(primary));
        myself.shard = shard;
        if was_primary {
            self.health.last_linked = self.now;
        }
        if !is_same_shard {
            self.holds_shard = false;
            self.open_slots.clear();
        }
        (self.election, self.handover) = (None, None);
        self.changed(Save::Sync);
        self.tell_everyone();
    }
}
