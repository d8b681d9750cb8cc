//! The count of memory in use.
//!
//! `maxmemory` is held against what stays: the data, and what clients have asked the server to keep
//! for them. It is not held against what is only passing through, such as replies that wait for
//! their sockets, since evicting keys for that would let one slow reader empty a cache.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::Keyspace;
use super::eviction::Pool;
use crate::allocator;
use crate::values::raw_string::Abandoned;

#[derive(Default)]
#[repr(align(128))]
pub struct Memory {
    data: Gauge,
    /// The sum of each client's [`ClientMemory::state`].
    clients: Gauge,
    /// The keys that clients have in their caches.
    pub(super) tracking: Gauge,
    /// Search's indexes and cursors.
    pub indexes: Arc<Gauge>,
    /// What Lua held after its last collection: scripts, libraries and their variables.
    pub lua: Gauge,
    /// What it has taken since.
    pub lua_garbage: Gauge,
    replies: Gauge,
    shared_replies: Gauge,
    pub(super) abandoned: Abandoned,
    pub(super) pool: Pool,
    /// Told of each round of eviction, which is when waste can grow fastest.
    pub evictions: Notify,
    /// When the pass that is under way began.
    pub defragmenting_since: Mutex<Option<Instant>>,
}

/// What one connection holds, in bytes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct ClientMemory {
    /// Its input, its queued transaction, its watches, its subscriptions and the like.
    pub state: usize,
    /// Replies that the socket has not taken yet.
    pub replies: usize,
    /// The large values in those replies, which are shared with the keyspace.
    pub shared_replies: usize,
}

/// A number of bytes that many threads change.
#[derive(Default)]
pub struct Gauge(AtomicI64);

impl Gauge {
    /// One thread may report freeing something before another has reported making it.
    #[inline]
    pub fn get(&self) -> usize {
        self.0.load(Ordering::Relaxed).max(0) as usize
    }

    pub fn set(&self, bytes: usize) {
        self.0.store(bytes as i64, Ordering::Relaxed);
    }

    pub fn resize(&self, old: usize, new: usize) {
        if old != new {
            self.0.fetch_add(new as i64 - old as i64, Ordering::Relaxed);
        }
    }
}

impl Memory {
    #[inline]
    pub fn data(&self) -> usize {
        self.data.get()
    }

    pub(super) fn grow_data(&self, growth: i64) {
        if growth != 0 {
            let before = self.data.0.fetch_add(growth, Ordering::Relaxed);
            if (before..before + growth).contains(&allocator::HUGE_PAGES_FROM_BYTES) {
                crate::sys::allow_huge_pages();
            }
        }
    }

    /// What all connections hold.
    pub fn clients(&self) -> usize {
        self.clients.get() + self.replies.get() + self.abandoned.load(Ordering::Relaxed)
    }

    /// What `maxmemory-clients` is held against. A shared value counts for each reply that has it.
    pub fn charged_to_clients(&self) -> usize {
        self.clients.get() + self.replies.get() + self.shared_replies.get()
    }

    #[inline]
    pub fn counted_for_eviction(&self) -> usize {
        self.data() + self.indexes.get() + self.clients.get() + self.tracking.get() + self.lua.get()
    }

    #[inline]
    pub fn resize_client(&self, old: ClientMemory, new: ClientMemory) {
        self.clients.resize(old.state, new.state);
        self.replies.resize(old.replies, new.replies);
        self.shared_replies.resize(old.shared_replies, new.shared_replies);
    }

    pub fn forget_candidates(&self) {
        self.pool.clear();
    }
}

impl Keyspace {
    pub fn used_memory(&self) -> usize {
        self.memory.counted_for_eviction() + self.memory_in_transit()
    }

    /// The memory in use that causes no eviction.
    pub fn memory_in_transit(&self) -> usize {
        let Memory { replies, abandoned, lua_garbage, .. } = &self.memory;
        replies.get()
            + abandoned.load(Ordering::Relaxed)
            + lua_garbage.get()
            + self.journal.heap_bytes()
    }
}
