//! CLUSTER FAILOVER. The primary holds its writes and tells its offset. Once the replica has reached
//! that, it asks for a forced vote, and so no write is lost.

use super::{SECOND, Save, State};
use crate::cluster::message::{Body, Header, Millis, NodeId};

const PATIENCE: Millis = 5 * SECOND;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FailoverMode {
    Agreed,
    /// Without the primary.
    Force,
    /// Without a vote either.
    Takeover,
}

pub struct Handover {
    until: Millis,
    step: Step,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    /// The replica's.
    AwaitingOffset,
    CatchingUp(u64),
    Cleared,
    /// The primary's, each with the replica.
    Pausing(NodeId),
    Paused(NodeId),
}

impl State {
    /// On a replica.
    pub fn fail_over(&mut self, mode: FailoverMode) {
        self.election = None;
        match mode {
            FailoverMode::Agreed => {
                tracing::info!("Manual failover user request accepted.");
                self.begin(Step::AwaitingOffset);
                self.send(self.myself().primary, Body::StartFailover);
            }
            FailoverMode::Force => {
                tracing::info!("Forced failover user request accepted.");
                self.begin(Step::Cleared);
                self.tend_election();
            }
            FailoverMode::Takeover => {
                tracing::info!("Taking over the master (user request).");
                self.take_new_epoch();
                self.replace_primary();
            }
        }
    }

    pub fn wants_writes_held(&self) -> bool {
        matches!(self.step(), Some(Step::Pausing(_) | Step::Paused(_)))
    }

    /// The server has stopped writing, as was wanted.
    pub fn writes_are_held(&mut self) {
        if let Some(Step::Pausing(replica)) = self.step() {
            self.go_to(Step::Paused(replica));
            self.ping(replica);
        }
    }

    pub(super) fn has_held_writes(&self) -> bool {
        matches!(self.step(), Some(Step::Paused(_)))
    }

    pub(super) fn is_cleared_to_take_over(&self) -> bool {
        self.step() == Some(Step::Cleared)
    }

    pub(super) fn begin_granting(&mut self, replica: NodeId) {
        if self.myself().is_primary() && self.nodes[&replica].primary == Some(self.id()) {
            tracing::info!("Manual failover requested by replica {}.", self.nodes[&replica]);
            self.begin(Step::Pausing(replica));
        }
    }

    pub(super) fn note_pause(&mut self, header: &Header) {
        if header.is_paused
            && self.step() == Some(Step::AwaitingOffset)
            && self.myself().primary == Some(header.sender)
        {
            self.go_to(Step::CatchingUp(header.offset));
            self.tend_handover();
        }
    }

    pub(super) fn tend_handover(&mut self) {
        if self.handover.take_if(|handover| handover.until < self.now).is_some() {
            tracing::warn!("Manual failover timed out.");
            self.changed(Save::Nothing);
        }
        match self.step() {
            Some(Step::Paused(replica)) => self.ping(replica),
            Some(Step::CatchingUp(offset)) if self.holds_shard && self.data.offset >= offset => {
                self.go_to(Step::Cleared);
                self.tend_election();
            }
            _ => {}
        }
    }

    fn step(&self) -> Option<Step> {
        self.handover.as_ref().map(|handover| handover.step)
    }

    fn begin(&mut self, step: Step) {
        self.handover = Some(Handover { until: self.now + PATIENCE, step });
        self.changed(Save::Nothing);
    }

    fn go_to(&mut self, step: Step) {
        self.handover.iter_mut().for_each(|handover| handover.step = step);
    }
}
