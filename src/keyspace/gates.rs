//! The states in which the server refuses or holds back some commands.
//!
//! Persistence and replication publish them here as plain data, so that admitting a request needs to
//! know of neither. They share one word, so that a server in none of them pays one branch. Those that must stop
//! writes at an exact moment are raised under all locks, and a command reads them after locking.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};

use parking_lot::Mutex;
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
        /// A replica that cannot follow its primary, for a cause that lies with itself.
        const UNREPLICATED = 1 << 7;
    }
}

#[derive(Default)]
pub struct Gates {
    raised: AtomicU8,
    lowered: Notify,
    /// Why a gate is raised, by its bits, for those whose errors tell the client.
    reasons: Mutex<BTreeMap<u8, String>>,
    /// How many replicas count for `min-replicas-to-write`.
    pub good_replicas: AtomicUsize,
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

    /// Raises one gate if there is a reason to, and lowers it if there is none.
    pub fn set_for(&self, gate: Gate, reason: Option<&str>) {
        if reason.is_some() || self.has_any(gate) {
            let mut reasons = self.reasons.lock();
            reasons.remove(&gate.bits());
            reasons.extend(reason.map(|reason| (gate.bits(), reason.into())));
            self.set(gate, reason.is_some());
        }
    }

    pub fn reason(&self, gate: Gate) -> Option<String> {
        self.reasons.lock().get(&gate.bits()).cloned()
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

    /// Whether they stay unless they are written to. That is also so during an import.
    #[inline]
    pub(super) fn leaves_expired_keys(&self, now: UnixMillis) -> bool {
        self.keeps_expired_keys(now) || self.is_importing.load(Ordering::Relaxed)
    }

    pub fn set_importing(&self, is_importing: bool) {
        self.is_importing.store(is_importing, Ordering::Relaxed);
        self.wake_expiry();
    }
}
