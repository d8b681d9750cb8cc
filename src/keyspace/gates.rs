//! The states in which the server refuses or holds back some commands.
//!
//! They share one word, so that a server in none of them pays one branch. Those that must stop
//! writes at an exact moment are raised under all locks, and a command reads them after locking.

use std::pin::pin;
use std::sync::atomic::{AtomicU8, Ordering};

use tokio::sync::Notify;

use super::Keyspace;
use crate::clock::UnixMillis;

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Gate: u8 {
        const LOADING = 1;
        const REPLICA = 1 << 1;
        /// A replica whose link to its primary is down.
        const STALE = 1 << 2;
        const SAVE_FAILED = 1 << 3;
        const AOF_FAILED = 1 << 4;
        /// Writers have copied more for a snapshot than the disk has taken.
        const BACKLOGGED = 1 << 5;
        /// A replica that could apply only part of a transaction, and must not show that.
        const TORN = 1 << 6;
    }
}

#[derive(Default)]
pub struct Gates {
    raised: AtomicU8,
    lowered: Notify,
}

impl Gates {
    #[inline]
    pub fn raised(&self) -> Gate {
        Gate::from_bits_retain(self.raised.load(Ordering::Acquire))
    }

    #[inline]
    pub fn has_any(&self, gates: Gate) -> bool {
        self.raised().intersects(gates)
    }

    pub fn set(&self, gates: Gate, is_raised: bool) {
        if is_raised {
            self.raised.fetch_or(gates.bits(), Ordering::AcqRel);
        } else if self.raised.fetch_and(!gates.bits(), Ordering::AcqRel) & gates.bits() != 0 {
            self.lowered.notify_waiters();
        }
    }

    pub async fn until_lowered(&self, gates: Gate) {
        loop {
            let lowered = pin!(self.lowered.notified());
            if !self.has_any(gates) {
                return;
            }
            lowered.await;
        }
    }
}

impl Keyspace {
    /// Whether expired keys stay for now, unseen. A replica's primary says when they go.
    #[inline]
    pub(super) fn keeps_expired_keys(&self, now: UnixMillis) -> bool {
        self.pause.holds_writes(now) || self.gates.has_any(Gate::LOADING | Gate::REPLICA)
    }
}
