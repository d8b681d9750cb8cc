//! A primary that comes back without its data must not have its replicas copy that.
//!
//! So it serves nobody until each replica has spoken, or has been silent for the time-out. If one
//! has data, the primary declares its own failure, which any kind of node believes, and votes for
//! its successor.

use super::node::Node;
use super::{Save, State, TICK};
use crate::cluster::message::{Body, Millis};

const REPETITION: Millis = 2 * TICK;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Loading,
    AskingReplicas,
    SteppingDown { said_at: Millis, do_voters_know: bool },
    Over,
}

impl State {
    /// Whether clients and replicas may be given this node's data as that of its shard.
    pub fn vouches_for_data(&self) -> bool {
        self.start == Start::Over
    }

    /// A replica's is 0 exactly if it has nothing of its shard. Others rank it by that, and list it
    /// to clients only from then on.
    pub fn announced_offset(&self) -> u64 {
        match self.myself().is_primary() {
            true => self.data.offset,
            false if self.holds_shard || self.start == Start::Loading => self.data.offset.max(1),
            false => 0,
        }
    }

    pub(super) fn is_stepping_down(&self) -> bool {
        matches!(self.start, Start::SteppingDown { .. })
    }

    pub(super) fn review_start(&mut self) {
        match self.start {
            Start::Over => return,
            Start::Loading if self.data.is_loading => return,
            Start::Loading => {
                self.holds_shard = self.data.has_keys || self.data.offset > 0;
                self.start = Start::AskingReplicas;
            }
            Start::AskingReplicas | Start::SteppingDown { .. } => {}
        }
        let is_new = self.settings.local.as_ref().is_some_and(|local| local.is_new);
        let is_at_risk = self.myself().is_voter() && !self.holds_shard && !is_new;
        let is_silent = |node: &Node| {
            node.ping_sent != 0 && self.now - node.ping_sent > self.settings.node_timeout
        };
        let replicas = self.replicas_of(self.id()).filter(|it| is_at_risk && !is_silent(it));
        let offsets = Vec::from_iter(replicas.map(|it| it.has_spoken().then_some(it.offset)));
        if offsets.iter().any(|&offset| offset > Some(0)) {
            self.step_down();
        } else if !offsets.contains(&None) {
            self.holds_shard |= self.myself().is_primary();
            self.start = Start::Over;
            self.changed(Save::Nothing);
        }
    }

    /// A replica may ask for votes the moment that it hears, and would not ask again for a long time.
    /// So it hears only after the voters, and once it can reach this node.
    fn step_down(&mut self) {
        let did_voters_know = match self.start {
            Start::SteppingDown { said_at, .. } if self.now - said_at < REPETITION => return,
            Start::SteppingDown { do_voters_know, .. } => do_voters_know,
            _ => {
                tracing::warn!(
                    "This primary has started without data, and a replica has some. It waits for \
                     that one to take over. To start empty instead, stop the replica."
                );
                false
            }
        };
        let told = self.voters().filter(|voter| self.is_connected(voter.id));
        let do_voters_know = told.count() + 1 >= self.majority();
        self.start = Start::SteppingDown { said_at: self.now, do_voters_know };
        let audience = self.others().filter(|node| {
            node.is_voter()
                || (did_voters_know && node.primary == Some(self.id()) && node.inbound.is_some())
        });
        self.send(Vec::from_iter(audience.map(|node| node.id)), Body::Fail(self.id()));
    }
}
