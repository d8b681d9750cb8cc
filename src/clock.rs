//! The one source of time for deadlines and time-outs. Tests freeze and advance it.

use std::pin::pin;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, SystemTime};

use tokio::sync::Notify;

/// Milliseconds since the Unix epoch.
pub type UnixMillis = i64;

const RUNNING: i64 = i64::MIN;

/// The system's clock, unless it has been frozen.
pub struct Clock {
    frozen_at_micros: AtomicI64,
    moved: Notify,
}

impl Default for Clock {
    fn default() -> Self {
        Self { frozen_at_micros: AtomicI64::new(RUNNING), moved: Notify::new() }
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
            RUNNING => SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64,
            frozen => frozen,
        }
    }

    /// Stops the clock at `time`.
    pub fn freeze_at(&self, time: UnixMillis) {
        self.frozen_at_micros.store(time.saturating_mul(1000), Ordering::Release);
        self.moved.notify_waiters();
    }

    /// Completes once this clock shows `time` or later.
    pub async fn sleep_until(&self, time: UnixMillis) {
        // Timers run on the monotonic clock, so look again now and then: the system's may be set.
        const LONGEST_SLEEP_MICROS: i64 = 1_000_000;
        loop {
            let moved = pin!(self.moved.notified());
            let left = time.saturating_mul(1000) - self.now_micros();
            if left <= 0 {
                return;
            }
            let sleep = Duration::from_micros(left.min(LONGEST_SLEEP_MICROS) as u64);
            let _ = tokio::time::timeout(sleep, moved).await;
        }
    }
}
