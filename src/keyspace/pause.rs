//! Holding clients back. While writes are held, so are expiry and eviction: the data does not change.

use std::sync::atomic::{AtomicI64, Ordering};

use parking_lot::Mutex;

use super::{Gate, Keyspace, Token};
use crate::clock::UnixMillis;

/// Each ends only its own pause.
#[derive(Clone, Copy)]
pub enum Pauser {
    /// CLIENT PAUSE.
    Client,
    Failover,
    /// The handing over of slots.
    Migration,
    Shutdown,
}

/// Read after locking, and begun under all locks, so that no write is under way once it holds.
#[derive(Default)]
pub struct Pause {
    writes_until: AtomicI64,
    all_until: AtomicI64,
    /// The same two, by [`Pauser`].
    wishes: Mutex<[[UnixMillis; 2]; 4]>,
}

impl Pause {
    #[inline]
    pub fn holds_writes(&self, now: UnixMillis) -> bool {
        now < self.writes_until.load(Ordering::Relaxed)
    }

    pub fn holds_all(&self, now: UnixMillis) -> bool {
        now < self.all_until.load(Ordering::Relaxed)
    }

    pub fn is_held_by(&self, pauser: Pauser, now: UnixMillis) -> bool {
        now < self.wishes.lock()[pauser as usize][0]
    }

    /// When the pause next loosens, if it holds.
    pub fn next_change(&self, now: UnixMillis) -> Option<UnixMillis> {
        [&self.all_until, &self.writes_until]
            .map(|until| until.load(Ordering::Relaxed))
            .into_iter()
            .find(|&until| now < until)
    }

    /// A pause is only ever lengthened.
    pub fn extend(&self, pauser: Pauser, until: UnixMillis, holds_all: bool) {
        self.revise(pauser, |[writes, all]| {
            [writes.max(until), if holds_all { all.max(until) } else { all }]
        });
    }

    fn revise(&self, pauser: Pauser, change: impl FnOnce([UnixMillis; 2]) -> [UnixMillis; 2]) {
        let mut wishes = self.wishes.lock();
        wishes[pauser as usize] = change(wishes[pauser as usize]);
        for (index, until) in [&self.writes_until, &self.all_until].into_iter().enumerate() {
            until.store(wishes.iter().map(|wish| wish[index]).fold(0, i64::max), Ordering::Relaxed);
        }
    }
}

impl Keyspace {
    /// The token, for a task, at a time when neither a pause nor a slow snapshot holds writes back.
    pub async fn token_for_writing(&self) -> Token<'_> {
        // The end of a pause wakes only connections.
        const LOOK_AGAIN: std::time::Duration = std::time::Duration::from_millis(10);
        loop {
            self.gates.until_lowered(Gate::BACKLOGGED).await;
            let token = self.token().await;
            if !self.pause.holds_writes(self.clock.now()) {
                return token;
            }
            drop(token);
            tokio::time::sleep(LOOK_AGAIN).await;
        }
    }

    pub fn unpause(&self, pauser: Pauser) {
        self.pause.revise(pauser, |_| [0; 2]);
        self.wake_expiry();
    }
}
