//! The keys of all databases, spread over shards, and the only way to read or change them.
//!
//! A command works through a [`Transaction`], which holds its [locks](locks). It reads through
//! [`Transaction::read`] and its relatives, and makes every change through [`Transaction::write`] and a [`KeyHandle`].

mod context;
mod entry;
mod events;
mod eviction;
mod expiry;
mod field_expiry;
mod gates;
mod latch;
mod locks;
mod memory;
mod pause;
mod prefetch;
mod read;
mod reclaim;
mod registry;
mod shard;
mod snapshot;
mod tracking;
mod transaction;
mod usage;
mod waiters;
mod watch;
mod wheel;
mod whole;
mod write;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use context::Source;
pub use entry::{Entry, Kind, Stored, View};
pub use events::Event;
pub use gates::{Gate, Gates};
pub use locks::{Contended, Token};
pub use memory::{ClientMemory, Memory};
pub use pause::Pauser;
pub use reclaim::pending_count as pending_frees;
pub use shard::KeyHash;
pub use snapshot::{Sink, Walk};
pub use tracking::Tracker;
pub use transaction::Transaction;
pub use usage::{PastUse, Usage};
pub use waiters::{Answer, Awaited, Waiter};
pub use watch::Watches;
pub use write::KeyHandle;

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
    shards: Box<[Shard; LOCKS]>,
    global_token: locks::GlobalToken,
    alarm: expiry::Alarm,
    blocked: waiters::Blocked,
    orphans: snapshot::Orphans,
}

impl Keyspace {
    pub fn new(stats: Stats) -> Self {
        Self {
            clock: Clock::default(),
            journal: Journal::default(),
            pubsub: PubSub::default(),
            stats,
            memory: Memory::default(),
            gates: Arc::default(),
            orphans: snapshot::Orphans::default(),
            pause: pause::Pause::default(),
            tracking: tracking::Tracking::default(),
            expires_actively: AtomicBool::new(true),
            shards: Box::new(std::array::from_fn(|_| Shard::default())),
            global_token: locks::GlobalToken::default(),
            alarm: expiry::Alarm::default(),
            blocked: waiters::Blocked::default(),
        }
    }
}
