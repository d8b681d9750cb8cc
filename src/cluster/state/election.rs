//! A replica asks the voters to let it replace its primary. Each votes once in an epoch.

use std::collections::BTreeSet;

use super::node::Node;
use super::{SECOND, Save, State, TICK};
use crate::cluster::message::{Body, Epoch, Header, Millis, NodeFlags, NodeId};

/// Between the turns of shards that have failed together, which would else split the votes.
const SHARD_TURN: Millis = 3 * TICK;

pub struct Election {
    /// Before its rank among the replicas is counted.
    planned_for: Millis,
    ballot: Option<Ballot>,
}

struct Ballot {
    epoch: Epoch,
    asked_at: Millis,
    votes: BTreeSet<NodeId>,
}

impl State {
    pub(super) fn note_link_to_primary(&mut self) {
        if self.data.linked_to.is_some() && self.data.linked_to == self.myself().primary {
            self.health.last_linked = self.now;
            if !std::mem::replace(&mut self.holds_shard, true) {
                self.tell_everyone();
            }
        }
    }

    pub(super) fn tend_election(&mut self) {
        let is_forced = self.is_cleared_to_take_over();
        let primary = self.my_primary().filter(|primary| primary.is_voter());
        let Some(primary) = primary.filter(|primary| is_forced || self.may_replace(primary)) else {
            self.election = None;
            return;
        };
        let (primary, now) = (primary.id, self.now);
        match &self.election {
            Some(Election { ballot: Some(ballot), .. }) => {
                if now - ballot.asked_at > 2 * self.ballot_time() {
                    self.election = None;
                }
            }
            _ if is_forced => self.ask_for_votes(true),
            Some(Election { planned_for, .. }) => {
                if now >= planned_for + self.rank(primary) * SECOND {
                    // A voter that has missed the news would refuse.
                    self.broadcast(Body::Fail(primary));
                    self.ask_for_votes(false);
                }
            }
            None => {
                let earlier =
                    self.voters().filter(|it| it.is(NodeFlags::FAILED) && it.id < primary);
                let turn = earlier.count() as Millis * SHARD_TURN;
                let planned_for = now + turn + self.random.i64(TICK / 2..2 * TICK);
                self.election = Some(Election { planned_for, ballot: None });
                self.tell(|node| node.primary == Some(primary));
            }
        }
    }

    pub(super) fn consider_vote(&mut self, request: &Header, is_forced: bool) {
        if !self.myself().is_voter() {
            return;
        }
        let candidate = &self.nodes[&request.sender];
        match self.judge(candidate, request, is_forced) {
            Err(reason) => tracing::warn!("Failover auth denied to {candidate}: {reason}"),
            Ok(primary) => {
                tracing::info!(
                    "Failover auth granted to {candidate} for epoch {}",
                    self.current_epoch
                );
                self.last_vote_epoch = self.current_epoch;
                self.nodes[&primary].voted_at = self.now;
                self.changed(Save::Sync);
                self.send([request.sender], Body::Vote);
            }
        }
    }

    pub(super) fn count_vote(&mut self, vote: &Header) {
        let (majority, oldest) = (self.majority(), self.now - self.ballot_time());
        if let Some(Election { ballot: Some(ballot), .. }) = &mut self.election
            && self.nodes[&vote.sender].is_voter()
            && vote.current_epoch >= ballot.epoch
            && ballot.asked_at >= oldest
            && ballot.votes.insert(vote.sender)
            && ballot.votes.len() >= majority
        {
            tracing::info!("Failover election won: I'm the new master.");
            self.nodes[0].config_epoch = ballot.epoch;
            self.replace_primary();
        }
    }

    /// Takes the primary's slots. This node must have its new config epoch already.
    pub(super) fn replace_primary(&mut self) {
        let slots = self.head_of(self.myself()).slots.clone();
        self.myself_mut().set_role(None);
        self.assign(&slots, Some(self.id()));
        self.myself_mut().flags.insert(NodeFlags::WANTS_REPLICA);
        self.open_slots.retain(|&slot, open| open.is_import() != slots.contains(slot));
        (self.election, self.handover, self.holds_shard) = (None, None, true);
        self.trust_own_view();
        self.changed(Save::Sync);
        self.tell_everyone();
    }

    /// Whether this replica stands without being told to. One that has never had a full copy does
    /// not, since it would empty the shard.
    fn may_replace(&self, primary: &Node) -> bool {
        let (timeout, factor) = (self.settings.node_timeout, self.settings.validity_factor);
        let is_recent = factor == 0
            || primary.has_stepped_down
            || self.now - self.health.last_linked <= timeout * (factor + 1) + self.data.ping_period;
        primary.is(NodeFlags::FAILED)
            && !self.settings.never_fails_over
            && self.holds_shard
            && !(self.data.is_loading || self.data.is_stuck)
            && is_recent
    }

    /// How many other replicas should try first, since they have more of the stream.
    fn rank(&self, primary: NodeId) -> Millis {
        let own = (self.announced_offset(), self.id());
        let rivals = self.replicas_of(primary);
        let rivals = rivals
            .filter(|it| !it.is(NodeFlags::MYSELF | NodeFlags::NO_FAILOVER | NodeFlags::FAILED));
        rivals.filter(|rival| (rival.offset, rival.id) > own).count() as Millis
    }

    fn ballot_time(&self) -> Millis {
        2 * self.settings.node_timeout.max(SECOND)
    }

    fn ask_for_votes(&mut self, is_forced: bool) {
        self.current_epoch += 1;
        tracing::info!("Starting a failover election for epoch {}.", self.current_epoch);
        let ballot =
            Ballot { epoch: self.current_epoch, asked_at: self.now, votes: BTreeSet::new() };
        self.election = Some(Election { planned_for: self.now, ballot: Some(ballot) });
        self.changed(Save::Sync);
        self.broadcast(Body::VoteRequest { is_forced });
    }

    /// The primary that the candidate may replace, or why it may not.
    fn judge(
        &self,
        candidate: &Node,
        request: &Header,
        is_forced: bool,
    ) -> Result<NodeId, &'static str> {
        let primary = self.primary_of(candidate).ok_or("it is not known as a replica")?;
        let is_down =
            primary.is(NodeFlags::FAILED) || (primary.id == self.id() && self.is_stepping_down());
        let has_data = |node: &Node| node.offset > 0 && !node.is(NodeFlags::DOWN);
        let is_newer = |owner: &Node| {
            owner.config_epoch > request.config_epoch
                && owner.slots.without(&owner.disclaimed).overlaps(&request.slots)
        };
        if request.current_epoch < self.current_epoch {
            Err("its epoch is over")
        } else if self.last_vote_epoch == self.current_epoch {
            Err("already voted in this epoch")
        } else if self.voters().any(is_newer) {
            Err("its slots have a newer owner")
        } else if is_forced {
            Ok(primary.id)
        } else if !is_down {
            Err("its master is up")
        } else if self.now - primary.voted_at < 2 * self.settings.node_timeout {
            Err("another replica of its master has just had this node's vote")
        } else if request.offset == 0 && self.replicas_of(primary.id).any(has_data) {
            Err("it has no data, and another replica has")
        } else {
            Ok(primary.id)
        }
    }
}
