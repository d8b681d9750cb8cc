//! CLIENT PAUSE. While writes are held, so are expiry and eviction: the data does not change.

use std::sync::atomic::{AtomicI64, Ordering};

use super::Keyspace;
use crate::clock::UnixMillis;

/// Read after locking, and begun under all locks, so that no write is under way once it holds.
#[derive(Default)]
pub struct Pause {
    writes_until: AtomicI64,
    all_until: AtomicI64,
}

impl Pause {
    #[inline]
    pub fn holds_writes(&self, now: UnixMillis) -> bool {
        now < self.writes_until.load(Ordering::Relaxed)
    }

    pub fn holds_all(&self, now: UnixMillis) -> bool {
        now < self.all_until.load(Ordering::Relaxed)
    }

    /// When the pause next loosens, if it holds.
    pub fn next_change(&self, now: UnixMillis) -> Option<UnixMillis> {
        [&self.all_until, &self.writes_until]
            .map(|until| until.load(Ordering::Relaxed))
            .into_iter()
            .find(|&until| now < until)
    }

    /// A pause is only ever lengthened.
    pub fn extend(&self, until: UnixMillis, holds_all: bool) {
        self.writes_until.fetch_max(until, Ordering::Relaxed);
        self.all_until.fetch_max(if holds_all { until } else { 0 }, Ordering::Relaxed);
    }
}

impl Keyspace {
    pub fn unpause(&self) {
        self.pause.all_until.store(0, Ordering::Relaxed);
        self.pause.writes_until.store(0, Ordering::Relaxed);
        self.wake_expiry();
    }
}
