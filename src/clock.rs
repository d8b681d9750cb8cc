//! The one source of time for deadlines and time-outs. Tests freeze and move it.

use std::pin::pin;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use tokio::sync::Notify;

/// Milliseconds since the Unix epoch.
pub type UnixMillis = i64;

const RUNNING: i64 = i64::MIN;

/// The system's clock, unless it has been frozen or moved.
pub struct Clock {
    frozen_at_micros: AtomicI64,
    /// How far it is ahead of the system's, while it runs.
    lead_micros: AtomicI64,
    /// Held to change either. Readers need no lock.
    changing: Mutex<()>,
    moved: Notify,
}

impl Default for Clock {
    fn default() -> Self {
        Self {
            frozen_at_micros: AtomicI64::new(RUNNING),
            lead_micros: AtomicI64::new(0),
            changing: Mutex::new(()),
            moved: Notify::new(),
        }
    }
}

impl Clock {
    /// The current time.
    pub fn now(&self) -> UnixMillis {
        self.now_micros() / 1000
    }

    /// Microseconds since the Unix epoch.
    pub fn now_micros(&self) -> i64 {
        match self.frozen_at_micros.load(Ordering::Acquire) {
            RUNNING => system_micros() + self.lead_micros.load(Ordering::Acquire),
            frozen => frozen,
        }
    }

    /// Whether the clock stands still.
    pub fn is_frozen(&self) -> bool {
        self.frozen_at_micros.load(Ordering::Acquire) != RUNNING
    }

    /// How far the clock is ahead of the system's. It is negative if the clock is behind.
    pub fn lead_micros(&self) -> i64 {
        match self.frozen_at_micros.load(Ordering::Acquire) {
            RUNNING => self.lead_micros.load(Ordering::Acquire),
            frozen => frozen - system_micros(),
        }
    }

    /// Stops the clock at `time`.
    pub fn freeze_at(&self, time: UnixMillis) {
        self.change(|_| self.frozen_at_micros.store(time.saturating_mul(1000), Ordering::Release));
    }

    /// Stops the clock where it is.
    pub fn freeze(&self) {
        self.change(|_| self.frozen_at_micros.store(self.now_micros(), Ordering::Release));
    }

    /// Moves the clock forward, whether or not it runs.
    pub fn advance(&self, millis: i64) {
        self.change(|is_frozen| {
            let hand = if is_frozen { &self.frozen_at_micros } else { &self.lead_micros };
            hand.fetch_add(millis * 1000, Ordering::Release);
        });
    }

    /// Lets the clock run on from what it shows, so that it neither jumps nor goes back.
    pub fn resume(&self) {
        self.change(|is_frozen| {
            if is_frozen {
                self.lead_micros.store(self.now_micros() - system_micros(), Ordering::Release);
                self.frozen_at_micros.store(RUNNING, Ordering::Release);
            }
        });
    }

    /// Makes the clock show `time`, whether or not it runs.
    pub fn set(&self, time: UnixMillis) {
        self.change(|is_frozen| {
            if is_frozen {
                self.frozen_at_micros.store(time * 1000, Ordering::Release);
            } else {
                self.lead_micros.store(time * 1000 - system_micros(), Ordering::Release);
            }
        });
    }

    /// Makes it the system's clock again.
    pub fn reset(&self) {
        self.change(|_| {
            self.lead_micros.store(0, Ordering::Release);
            self.frozen_at_micros.store(RUNNING, Ordering::Release);
        });
    }

    fn change(&self, change: impl FnOnce(bool)) {
        let _changing = self.changing.lock();
        change(self.is_frozen());
        self.moved.notify_waiters();
    }

    /// Completes once this clock shows `time` or later.
    pub async fn sleep_until(&self, time: UnixMillis) {
        // Timers run on the monotonic clock, so look again now and then: the system's may be set.
        const LONGEST_SLEEP_MICROS: i64 = 1_000_000;
        loop {
            let moved = pin!(self.moved.notified());
            let left = time.saturating_mul(1000).saturating_sub(self.now_micros());
            if left <= 0 {
                return;
            }
            let sleep = Duration::from_micros(left.min(LONGEST_SLEEP_MICROS) as u64);
            let _ = tokio::time::timeout(sleep, moved).await;
        }
    }
}

fn system_micros() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64
}
