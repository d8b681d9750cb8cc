//! What nodes tell each other. [`wire`](super::wire) has the bytes.

use std::fmt;
use std::sync::Arc;

use super::slot_set::SlotSet;

pub type Epoch = u64;
/// A span of time, or a moment as the time since 1970. The moment 0 means never.
pub type Millis = i64;
/// What lets a node fetch slots from another. All take on the lowest that they hear of.
pub type Secret = [u8; 40];

/// Forty lower-case letters and digits. Shards have such ids too.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId([u8; 40]);

impl NodeId {
    pub fn parse(text: &[u8]) -> Option<Self> {
        let is_valid = text.iter().all(|byte| byte.is_ascii_digit() || byte.is_ascii_lowercase());
        text.try_into().ok().filter(|_| is_valid).map(Self)
    }

    pub fn random(random: &mut fastrand::Rng) -> Self {
        Self(std::array::from_fn(|_| random.digit(16) as u8))
    }

    pub fn as_bytes(&self) -> &[u8; 40] {
        &self.0
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(str::from_utf8(&self.0).expect("it is ASCII"))
    }
}

impl fmt::Debug for NodeId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

bitflags::bitflags! {
    /// With the values that they have on the bus.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct NodeFlags: u16 {
        const PRIMARY = 1;
        const REPLICA = 1 << 1;
        /// Silent for too long, as one node sees it: PFAIL.
        const SUSPECTED = 1 << 2;
        /// The same, as a majority sees it.
        const FAILED = 1 << 3;
        const MYSELF = 1 << 4;
        /// Only its address is known so far, and its id is made up.
        const HANDSHAKE = 1 << 5;
        const NO_ADDRESS = 1 << 6;
        /// It is to be greeted with MEET.
        const MEET = 1 << 7;
        /// A primary to which a replica may migrate.
        const WANTS_REPLICA = 1 << 8;
        const NO_FAILOVER = 1 << 9;
        const READS_EXTENSIONS = 1 << 10;

        const ROLE = Self::PRIMARY.bits() | Self::REPLICA.bits();
        const DOWN = Self::SUSPECTED.bits() | Self::FAILED.bits();
    }
}

/// Where a node listens. A port of 0 is closed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Address {
    /// Empty if it is not known. An announced one may be a host name.
    pub ip: Arc<str>,
    pub port: u16,
    pub tls_port: u16,
    pub bus_port: u16,
}

impl Address {
    pub fn client_port(&self, uses_tls: bool) -> u16 {
        if uses_tls { self.tls_port } else { self.port }
    }
}

/// Which extensions a node can be sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// None.
    Old,
    Redis,
    /// It would take the secret for an address, and give that to its clients.
    Valkey,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub header: Header,
    pub body: Body,
}

/// What every message says of its sender.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub sender: NodeId,
    /// Without an IP, unless one is announced.
    pub address: Address,
    pub flags: NodeFlags,
    pub dialect: Dialect,
    pub primary: Option<NodeId>,
    pub current_epoch: Epoch,
    /// A replica gives its primary's, and its primary's slots.
    pub config_epoch: Epoch,
    pub slots: SlotSet,
    pub offset: u64,
    pub is_cluster_up: bool,
    /// Whether it holds its writes for a manual failover, so that the offset is final.
    pub is_paused: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Body {
    Heartbeat(Beat, News),
    Fail(NodeId),
    Publish {
        channel: Vec<u8>,
        payload: Vec<u8>,
        is_sharded: bool,
    },
    /// A forced one is granted although the primary has not failed.
    VoteRequest {
        is_forced: bool,
    },
    Vote,
    /// Corrects the receiver's idea of who has these slots.
    Update {
        owner: NodeId,
        config_epoch: Epoch,
        slots: SlotSet,
    },
    StartFailover,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Beat {
    Ping,
    Pong,
    /// A ping that asks a stranger to take the sender in.
    Meet,
}

/// What a heartbeat carries. All but the gossip travels in extensions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct News {
    pub gossip: Vec<Gossip>,
    pub hostname: String,
    pub node_name: String,
    pub shard: Option<NodeId>,
    /// Each with the seconds for which it is not to be taken in again.
    pub forgotten: Vec<(NodeId, u64)>,
    pub secret: Option<Secret>,
}

/// What the sender knows of a third node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gossip {
    pub id: NodeId,
    pub address: Address,
    pub flags: NodeFlags,
    pub ping_sent: Millis,
    pub pong_received: Millis,
}

/// The types of message as CLUSTER INFO names them, in the order of their numbers.
pub const TYPE_NAMES: [&str; 11] = [
    "ping",
    "pong",
    "meet",
    "fail",
    "publish",
    "auth-req",
    "auth-ack",
    "update",
    "mfstart",
    "module",
    "publishshard",
];

impl Body {
    pub fn type_number(&self) -> u16 {
        match self {
            Self::Heartbeat(Beat::Ping, _) => 0,
            Self::Heartbeat(Beat::Pong, _) => 1,
            Self::Heartbeat(Beat::Meet, _) => 2,
            Self::Fail(_) => 3,
            Self::Publish { is_sharded: false, .. } => 4,
            Self::VoteRequest { .. } => 5,
            Self::Vote => 6,
            Self::Update { .. } => 7,
            Self::StartFailover => 8,
            Self::Publish { is_sharded: true, .. } => 10,
        }
    }
}
