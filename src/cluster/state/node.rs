//! What one node knows of another, and of its links.

use std::fmt;
use std::sync::Arc;

use crate::cluster::message::{Address, Dialect, Epoch, Millis, NodeFlags, NodeId};
use crate::cluster::slot_set::SlotSet;
use crate::slots::{SLOTS, Slot};

pub type LinkId = u64;

#[derive(Clone)]
pub struct Node {
    pub id: NodeId,
    pub address: Address,
    pub hostname: String,
    pub name: String,
    pub flags: NodeFlags,
    pub primary: Option<NodeId>,
    pub shard: NodeId,
    pub config_epoch: Epoch,
    pub slots: SlotSet,
    /// Those of its slots that it has stopped claiming. They stay its own until anyone else does.
    pub(super) disclaimed: SlotSet,
    pub offset: u64,
    /// `None` until it has sent a heartbeat.
    pub(super) dialect: Option<Dialect>,

    /// The link that this node has dialled. Only an answer on that one counts.
    pub outbound: Option<LinkId>,
    pub inbound: Option<LinkId>,
    pub(super) added_at: Millis,
    /// Of the oldest ping that has no answer yet.
    pub(super) ping_sent: Millis,
    pub(super) pong_received: Millis,
    pub(super) last_heard: Millis,

    pub(super) failed_at: Millis,
    /// Whether it has declared its own failure, to make way for a replica.
    pub(super) has_stepped_down: bool,
    /// Who has said that it is down, and when.
    pub(super) reports: Vec<(NodeId, Millis)>,
    /// When this node last voted for a replica of it.
    pub(super) voted_at: Millis,
    pub(super) orphaned_at: Millis,
}

impl Node {
    pub fn new(id: NodeId, address: Address, flags: NodeFlags) -> Self {
        Self {
            id,
            address,
            hostname: String::new(),
            name: String::new(),
            flags,
            primary: None,
            shard: id,
            config_epoch: 0,
            slots: SlotSet::default(),
            disclaimed: SlotSet::default(),
            offset: 0,
            dialect: None,
            outbound: None,
            inbound: None,
            added_at: 0,
            ping_sent: 0,
            pong_received: 0,
            last_heard: 0,
            failed_at: 0,
            has_stepped_down: false,
            reports: Vec::new(),
            voted_at: 0,
            orphaned_at: 0,
        }
    }

    /// Primaries that share the slots, then a replica for each, and so on. They have no addresses.
    pub fn of_new_cluster(primaries: usize, count: usize, random: &mut fastrand::Rng) -> Vec<Self> {
        // Rounded as redis-cli does it, so that a key is on the node that tutorials say.
        let edge =
            |index: usize| ((2 * usize::from(SLOTS) * index + primaries) / (2 * primaries)) as Slot;
        let mut nodes = Vec::<Self>::new();
        for index in 0..count {
            let mut node =
                Self::new(NodeId::random(random), Address::default(), NodeFlags::PRIMARY);
            if index < primaries {
                (node.shard, node.config_epoch) = (NodeId::random(random), index as Epoch + 1);
                node.slots = (edge(index)..=edge(index + 1) - 1).into();
            } else {
                node.shard = nodes[index % primaries].shard;
                node.set_role(Some(nodes[index % primaries].id));
            }
            nodes.push(node);
        }
        nodes
    }

    pub fn is(&self, any_of: NodeFlags) -> bool {
        self.flags.intersects(any_of)
    }

    pub fn is_primary(&self) -> bool {
        self.is(NodeFlags::PRIMARY)
    }

    pub fn is_voter(&self) -> bool {
        !self.slots.is_empty()
    }

    pub(super) fn has_spoken(&self) -> bool {
        self.dialect.is_some()
    }

    /// Makes it a replica of that node, or with `None` a primary.
    pub fn set_role(&mut self, primary: Option<NodeId>) {
        self.primary = primary;
        self.flags.set(NodeFlags::PRIMARY, primary.is_none());
        self.flags.set(NodeFlags::REPLICA, primary.is_some());
        if primary.is_some() {
            self.flags.remove(NodeFlags::WANTS_REPLICA);
            (self.slots, self.disclaimed) = Default::default();
        }
    }
}

/// For the log.
impl fmt::Display for Node {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} ({})", self.id, self.name)
    }
}

pub struct Link {
    /// `None` on one that was accepted, until a member speaks on it.
    pub(super) node: Option<NodeId>,
    pub created_at: Millis,
    pub(super) is_connected: bool,
    /// Of one that was accepted: the other end's IP, and this one's.
    pub(super) ends: Option<[Arc<str>; 2]>,
}
