//! A node's logic, as a state machine with no socket, file or clock of its own.
//!
//! Its owner tells it the time and what has happened, and then takes the [`Effects`]. The same code
//! thus runs in a server, and in a simulation of many.
//!
//! | What | Where |
//! |---|---|
//! | Dialling, pinging, and sorting what comes in | `links`, `heartbeats` |
//! | Meeting nodes, hearing of them, forgetting them | `membership` |
//! | Who has which slots, and who follows whom | `claims`, `resharding` |
//! | Who is down, and whether the cluster is | `failures` |
//! | Replacing a primary | `election`, `handover`, `empty_start` |
//! | Sharing out the replicas | `replica_migration` |
//! | nodes.conf and CLUSTER NODES | `text` |
//!
//! A *voter* is a primary with slots, and a majority is more than half of the voters.

mod claims;
mod election;
mod empty_start;
mod failures;
mod handover;
mod heartbeats;
mod links;
mod membership;
mod node;
mod replica_migration;
mod resharding;
#[cfg(test)]
mod simulation;
mod text;

use std::collections::BTreeMap;

pub use handover::FailoverMode;
use indexmap::IndexMap;
pub use node::{Link, LinkId, Node};
pub use resharding::OpenSlot;
pub use text::Layout;

use super::message::{Address, Epoch, Message, Millis, NodeFlags, NodeId, Secret, TYPE_NAMES};
use super::slot_set::SlotSet;
use crate::config::ClusterSettings;
use crate::slots::Slot;

/// How often [`State::tick`] is to be called.
pub const TICK: Millis = 100;
const SECOND: Millis = 1000;

pub struct State {
    /// This node comes first.
    nodes: IndexMap<NodeId, Node, ahash::RandomState>,
    current_epoch: Epoch,
    last_vote_epoch: Epoch,
    open_slots: BTreeMap<Slot, OpenSlot>,

    settings: ClusterSettings,
    data: Data,
    now: Millis,
    random: fastrand::Rng,
    effects: Effects,

    links: BTreeMap<LinkId, Link>,
    last_link: LinkId,
    /// Forgotten nodes, each with the time until which gossip cannot bring it back.
    banned: BTreeMap<NodeId, Millis>,
    secret: Secret,
    ticks: u64,
    health: failures::Health,
    start: empty_start::Start,
    /// Whether this node's data is that of its shard: not before a replica's first full copy.
    holds_shard: bool,
    election: Option<election::Election>,
    handover: Option<handover::Handover>,
    /// By type of message.
    pub sent: [u64; TYPE_NAMES.len()],
    pub received: [u64; TYPE_NAMES.len()],
}

/// What the server knows of its own data.
#[derive(Clone, Copy, Default)]
pub struct Data {
    pub is_loading: bool,
    pub has_keys: bool,
    /// In the stream of replication.
    pub offset: u64,
    /// The primary whose stream it is applying now.
    pub linked_to: Option<NodeId>,
    /// Whether it has met something in that stream that it cannot apply.
    pub is_stuck: bool,
    /// How often a primary shows its replicas a sign of life.
    pub ping_period: Millis,
}

/// What the owner is to do, in this order.
#[derive(Default)]
pub struct Effects {
    pub save: Save,
    pub actions: Vec<Action>,
    /// Whether roles, slots, addresses, the cluster's health or the holding of writes have changed.
    pub is_changed: bool,
}

/// What nodes.conf needs before any message may go out.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Save {
    #[default]
    Nothing,
    Write,
    /// It holds a promise, such as a vote, that must outlast a loss of power.
    Sync,
}

pub enum Action {
    /// To be answered with [`State::connected`] or [`State::closed`].
    Dial(LinkId, Address),
    Close(LinkId),
    Send(Vec<LinkId>, Box<Message>),
    Deliver(crate::pubsub::Message),
}

impl State {
    pub fn new(layout: Layout, settings: &ClusterSettings, now: Millis, seed: u64) -> Self {
        let Layout { nodes, current_epoch, last_vote_epoch, open_slots } = layout;
        let mut state = Self {
            nodes: nodes.into_iter().map(|node| (node.id, node)).collect(),
            current_epoch,
            last_vote_epoch,
            open_slots,
            settings: settings.clone(),
            data: Data { is_loading: true, ..Data::default() },
            now,
            effects: Effects { save: Save::Sync, actions: Vec::new(), is_changed: true },
            links: BTreeMap::new(),
            last_link: 0,
            banned: BTreeMap::new(),
            secret: [u8::MAX; 40],
            random: fastrand::Rng::with_seed(seed),
            ticks: 0,
            health: failures::Health::default(),
            start: empty_start::Start::Loading,
            holds_shard: false,
            election: None,
            handover: None,
            sent: Default::default(),
            received: Default::default(),
        };
        state.wait_for_news();
        state
    }

    /// Takes on the settings, and this node's ports as they give them.
    pub fn configure(&mut self, settings: &ClusterSettings, mut address: Address) {
        let was_announced = self.announces_ip();
        self.settings = settings.clone();
        address.ip = match self.announces_ip() {
            true => settings.announced.ip.as_str().into(),
            false if was_announced => "".into(),
            false => self.myself().address.ip.clone(),
        };
        let myself = self.myself_mut();
        let before =
            (myself.address.clone(), myself.hostname.clone(), myself.name.clone(), myself.flags);
        myself.address = address;
        myself.hostname = settings.announced.hostname.clone();
        myself.name = settings.announced.node_name.clone();
        myself.flags.set(NodeFlags::NO_FAILOVER, settings.never_fails_over);
        if before
            != (myself.address.clone(), myself.hostname.clone(), myself.name.clone(), myself.flags)
        {
            self.changed(Save::Write);
            self.tell_everyone();
        }
        self.changed(Save::Nothing);
    }

    /// Call it before anything else that happens.
    pub fn observe(&mut self, now: Millis, data: Data) {
        (self.now, self.data) = (now, data);
        self.note_link_to_primary();
        self.review_start();
    }

    pub fn tick(&mut self) {
        self.ticks += 1;
        self.tend_links();
        self.suspect_the_silent();
        self.tend_handover();
        self.tend_election();
        if self.ticks.is_multiple_of((SECOND / TICK) as u64) {
            self.ping_someone();
            self.lift_old_bans();
            self.consider_migrating();
        }
        self.review_health();
    }

    pub fn take_effects(&mut self) -> Effects {
        if self.effects.is_changed {
            self.review_health();
        }
        std::mem::take(&mut self.effects)
    }

    pub fn myself(&self) -> &Node {
        &self.nodes[0]
    }

    pub fn node(&self, id: NodeId) -> Option<&Node> {
        self.nodes.get(&id)
    }

    pub fn nodes(&self) -> impl ExactSizeIterator<Item = &Node> + Clone {
        self.nodes.values()
    }

    pub fn voters(&self) -> impl Iterator<Item = &Node> + Clone {
        self.nodes().filter(|node| node.is_voter())
    }

    pub fn replicas_of(&self, primary: NodeId) -> impl Iterator<Item = &Node> + Clone {
        self.nodes().filter(move |node| node.primary == Some(primary))
    }

    pub fn primary_of(&self, node: &Node) -> Option<&Node> {
        self.node(node.primary?)
    }

    /// The node whose slots, epoch and shard this one has: its primary, or else itself.
    pub fn head_of<'a>(&'a self, node: &'a Node) -> &'a Node {
        self.primary_of(node).unwrap_or(node)
    }

    pub fn owner_of(&self, slot: Slot) -> Option<&Node> {
        self.nodes().find(|node| node.slots.contains(slot))
    }

    pub fn assigned_slots(&self) -> SlotSet {
        self.nodes().flat_map(|node| node.slots.ranges()).collect()
    }

    pub fn current_epoch(&self) -> Epoch {
        self.current_epoch
    }

    pub fn secret(&self) -> Secret {
        self.secret
    }

    pub fn set_secret(&mut self, secret: Secret) {
        self.secret = secret;
    }

    fn id(&self) -> NodeId {
        self.myself().id
    }

    fn myself_mut(&mut self) -> &mut Node {
        &mut self.nodes[0]
    }

    fn others(&self) -> impl Iterator<Item = &Node> + Clone {
        self.nodes().skip(1)
    }

    fn my_primary(&self) -> Option<&Node> {
        self.primary_of(self.myself())
    }

    fn majority(&self) -> usize {
        self.voters().count() / 2 + 1
    }

    /// The nodes of one process reach each other directly, whatever their clients are told.
    fn announces_ip(&self) -> bool {
        !self.settings.announced.ip.is_empty() && self.settings.local.is_none()
    }

    fn changed(&mut self, save: Save) {
        self.effects.save = self.effects.save.max(save);
        self.effects.is_changed = true;
    }
}
