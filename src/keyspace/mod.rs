//! The keys of all databases, spread over shards, and the only way to read or change them.
//!
//! A command works through a [`Transaction`], which holds its [locks](locking). It [reads](read)
//! through [`Transaction::read`] and its relatives, and makes every change through
//! [`Transaction::write`] and a [`KeyHandle`].

mod blocking;
mod change;
mod context;
mod defrag;
mod entry;
mod events;
mod eviction;
mod expiry;
mod field_expiry;
mod follower;
mod gates;
mod handle;
mod indexer;
mod journaling;
mod key_counts;
mod kind;
mod labels;
mod latch;
mod locking;
mod locks;
mod memory;
mod pause;
mod prefetch;
mod read;
mod reclaim;
mod registry;
mod scan;
mod shard;
mod slot_index;
mod snapshot;
mod time;
mod timing;
mod tracking;
mod transaction;
mod unpublished;
mod unsaved;
mod usage;
mod waiter;
mod watch;
mod wheel;
mod whole;
mod write;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use change::Change;
pub use context::Source;
pub use defrag::{DefragWalk, Progress};
pub use entry::{Entry, Stored};
pub use events::Event;
pub use follower::Follower;
pub use gates::{Gate, Gates};
pub use handle::KeyHandle;
pub use indexer::{INDEXED_DATABASE, Indexer, Restore};
pub use kind::{Kind, View};
pub use locks::{Contended, Permit, Token};
pub use memory::{ClientMemory, Gauge, Memory};
pub use pause::Pauser;
pub use read::Access;
pub use reclaim::{pending_count as pending_frees, value as reclaim};
pub use shard::KeyHash;
pub use snapshot::Walk;
pub use tracking::Tracker;
pub use transaction::Transaction;
pub use unsaved::Sink;
pub use usage::{PastUse, Usage};
pub use waiter::{Answer, Awaited, Waiter};
pub use watch::Watches;

use crate::clock::Clock;
use crate::journal::Journal;
use crate::pubsub::PubSub;
use crate::stats::Stats;
use shard::{LOCKS, Shard};

/// The number of a database, as SELECT takes it.
pub type Database = u16;

/// The data, and everything that a change to it must reach.
pub struct Keyspace {
    pub clock: Clock,
    pub journal: Journal,
    pub pubsub: PubSub,
    pub stats: Stats,
    pub memory: Memory,
    pub gates: Arc<Gates>,
    pub pause: pause::Pause,
    pub tracking: tracking::Tracking,
    /// Whether keys expire when nobody asks for them. Only DEBUG turns it off.
    expires_actively: AtomicBool,
    /// Whether a slot migration is bringing keys, of whose expiry only their source can judge.
    is_importing: AtomicBool,
    shards: Box<[Shard; LOCKS]>,
    /// Of the commands that wait for each shard.
    shard_queues: Box<[tokio::sync::Mutex<()>]>,
    global_token: locks::GlobalToken,
    key_counts: key_counts::KeyCounts,
    slot_index: Option<slot_index::SlotIndex>,
    alarm: expiry::Alarm,
    blocked: blocking::Blocked,
    orphans: snapshot::Orphans,
    indexing: indexer::Indexing,
}

impl Keyspace {
    pub fn new(stats: Stats, databases: usize, has_slots: bool) -> Self {
        Self {
            clock: Clock::default(),
            journal: Journal::default(),
            pubsub: PubSub::default(),
            stats,
            memory: Memory::default(),
            gates: Arc::default(),
            orphans: snapshot::Orphans::default(),
            indexing: indexer::Indexing::default(),
            pause: pause::Pause::default(),
            tracking: tracking::Tracking::default(),
            expires_actively: AtomicBool::new(true),
            is_importing: AtomicBool::new(false),
            slot_index: has_slots.then(slot_index::SlotIndex::new),
            shards: Box::new(std::array::from_fn(|_| Shard::default())),
            shard_queues: (0..LOCKS).map(|_| Default::default()).collect(),
            key_counts: key_counts::KeyCounts::new(databases),
            global_token: locks::GlobalToken::default(),
            alarm: expiry::Alarm::default(),
            blocked: blocking::Blocked::default(),
        }
    }
}
