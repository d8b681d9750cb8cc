//! Which nodes are down, and whether the cluster is.

use super::{SECOND, Save, State};
use crate::cluster::message::{Body, Millis, NodeFlags, NodeId};
use crate::config::ClusterMode;
use crate::slots::SLOTS;

/// How long a primary that has started waits to hear whether it has been replaced.
const START_DELAY: Millis = 2 * SECOND;

#[derive(Default)]
pub struct Health {
    is_up: bool,
    /// The nodes that were suspected at the last tick.
    pub suspects: Vec<NodeId>,
    /// A primary that has started serves nothing before this time, unless every node has spoken.
    start_ends_at: Millis,
    last_in_minority: Millis,
    /// When this replica last had a link to its primary.
    pub last_linked: Millis,
}

impl State {
    /// `cluster_state`, as this node sees it.
    pub fn is_up(&self) -> bool {
        self.health.is_up
    }

    /// How many voters have lately said that a node is down.
    pub fn report_count(&self, id: NodeId) -> usize {
        let oldest = self.now - 2 * self.settings.node_timeout;
        let counts = |&&(reporter, time): &&(NodeId, Millis)| {
            time >= oldest && self.node(reporter).is_some_and(|reporter| reporter.is_voter())
        };
        self.nodes[&id].reports.iter().filter(counts).count()
    }

    pub(super) fn wait_for_news(&mut self) {
        if self.myself().is_voter() {
            self.health.start_ends_at = self.now + START_DELAY;
        }
    }

    /// A node that has just taken over cannot have been replaced.
    pub(super) fn trust_own_view(&mut self) {
        (self.health.start_ends_at, self.health.last_in_minority) = (0, 0);
    }

    pub(super) fn suspect_the_silent(&mut self) {
        let (now, timeout) = (self.now, self.settings.node_timeout);
        let mut newly = Vec::new();
        self.health.suspects.clear();
        for node in self.nodes.values_mut().skip(1) {
            node.reports.retain(|&(_, time)| now - time <= 2 * timeout);
            if node.ping_sent != 0
                && now - node.ping_sent.max(node.last_heard) > timeout
                && !node.is(NodeFlags::DOWN | NodeFlags::HANDSHAKE)
            {
                tracing::debug!("*** NODE {node} possibly failing");
                node.flags.insert(NodeFlags::SUSPECTED);
                newly.push(node.id);
            }
            if node.is(NodeFlags::SUSPECTED) {
                self.health.suspects.push(node.id);
            }
        }
        newly.iter().for_each(|&id| self.fail_if_agreed(id));
        // The replicas of a silent voter have the most use for the reports, and are few.
        newly.retain(|id| self.nodes[id].is_voter() && self.nodes[id].is(NodeFlags::SUSPECTED));
        if self.myself().is_voter() && !newly.is_empty() {
            self.tell(|node| node.primary.is_some_and(|primary| newly.contains(&primary)));
        }
    }

    /// It has answered a ping.
    pub(super) fn note_answer(&mut self, id: NodeId) {
        let node = &mut self.nodes[&id];
        (node.ping_sent, node.pong_received) = (0, self.now);
        node.flags.remove(NodeFlags::SUSPECTED);
        // A voter's replicas get their time to replace it.
        let is_waited_out = self.now - node.failed_at > 2 * self.settings.node_timeout;
        if node.is(NodeFlags::FAILED) && (!node.is_voter() || is_waited_out) {
            tracing::info!("Clear FAIL state for node {node}: it is reachable again.");
            node.flags.remove(NodeFlags::FAILED);
            node.has_stepped_down = false;
            self.changed(Save::Write);
        }
    }

    pub(super) fn note_report(&mut self, reporter: NodeId, id: NodeId) {
        if self.nodes[&reporter].is_voter() {
            let (sender, node) = (&self.nodes[&reporter], &self.nodes[&id]);
            if node.reports.iter().all(|&(earlier, _)| earlier != reporter) {
                tracing::debug!("Node {sender} reported node {node} as not reachable.");
            }
            let reports = &mut self.nodes[&id].reports;
            reports.retain(|&(earlier, _)| earlier != reporter);
            reports.push((reporter, self.now));
            self.fail_if_agreed(id);
        }
    }

    pub(super) fn receive_failure(&mut self, sender: NodeId, id: NodeId) {
        if !self.is_member(id) {
            return;
        }
        self.nodes[&id].has_stepped_down |= sender == id;
        if !self.nodes[&id].is(NodeFlags::FAILED) {
            let (sender, node) = (&self.nodes[&sender], &self.nodes[&id]);
            tracing::info!("FAIL message received from {sender} about {node}");
            self.mark_failed(id);
        }
    }

    fn fail_if_agreed(&mut self, id: NodeId) {
        if self.nodes[&id].is(NodeFlags::SUSPECTED)
            && self.report_count(id) + usize::from(self.myself().is_voter()) >= self.majority()
        {
            tracing::info!("Marking node {} as failing (quorum reached).", self.nodes[&id]);
            self.mark_failed(id);
            self.broadcast(Body::Fail(id));
        }
    }

    fn mark_failed(&mut self, id: NodeId) {
        let node = &mut self.nodes[&id];
        node.flags.remove(NodeFlags::SUSPECTED);
        node.flags.insert(NodeFlags::FAILED);
        node.failed_at = self.now;
        self.changed(Save::Write);
        self.tend_election();
    }

    pub(super) fn review_health(&mut self) {
        let (mut voters, mut reachable, mut served) = (0, 0, 0);
        for voter in self.voters() {
            voters += 1;
            reachable += usize::from(!voter.is(NodeFlags::DOWN));
            served += if voter.is(NodeFlags::FAILED) { 0 } else { voter.slots.len() };
        }
        let has_majority = reachable > voters / 2;
        if !has_majority && voters > 0 {
            self.health.last_in_minority = self.now;
        }
        let is_up = self.settings.mode == ClusterMode::Single
            || (has_majority
                && (served == usize::from(SLOTS) || !self.settings.requires_full_coverage)
                && (self.is_up() || self.may_begin_serving()));
        if is_up != self.is_up() {
            tracing::info!("Cluster state changed: {}", if is_up { "ok" } else { "fail" });
            self.health.is_up = is_up;
            self.changed(Save::Nothing);
        }
    }

    /// A primary that was away may have been replaced, and would lose the writes that it took.
    fn may_begin_serving(&self) -> bool {
        let rejoin_delay = self.settings.node_timeout.clamp(SECOND / 2, 5 * SECOND);
        !self.myself().is_primary()
            || (self.vouches_for_data()
                && self.now - self.health.last_in_minority >= rejoin_delay
                && (self.now >= self.health.start_ends_at
                    || self.others().all(|node| node.has_spoken())))
    }
}
