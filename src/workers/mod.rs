//! The threads that run the server's tasks: as few of them as the load needs.
//!
//! A small command costs less than waking a thread does. So a scheduler that spreads ready tasks
//! over all its threads, as tokio's does, is slower than one thread would be, unless that thread is
//! saturated and another core is free. Here ready tasks wait in one queue, and a limit says how many
//! workers may take from it. The [`Governor`] moves that limit.
//!
//! ```text
//!             wakes tasks               takes tasks
//!  reactor  -------------->  queue  <----------------  active workers, up to the limit
//!     ^                                                    |            ^
//!     +----- one of them asks it, when the queue is -------+            | steps in for one
//!            empty or has gone round once                               | that is stuck
//!                                                                  a parked worker
//! ```
//!
//! Tokio is only the reactor, for sockets, timers and signals. A task that is given to
//! `tokio::spawn` runs inside it and keeps every socket waiting meanwhile, so it must be light.

mod governor;
mod pool;
mod roster;
#[cfg(test)]
mod tests;

use std::io;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tokio::runtime::{Builder, EnterGuard, Handle};
use tokio::time::Instant;

pub use governor::{Governor, Load};
use pool::Pool;
pub use pool::{STACK_BYTES, Work};

/// How long dropping the workers waits for the tasks that are running.
const DROPPING_PATIENCE: Duration = Duration::from_secs(60);

pub struct Workers {
    pool: Arc<Pool>,
    reactor: Handle,
}

impl Workers {
    /// At most `most` workers ever run tasks at once, and to begin with at most `limit`.
    pub fn start(most: usize, limit: usize) -> io::Result<Self> {
        let runtime =
            Builder::new_current_thread().thread_stack_size(STACK_BYTES).enable_all().build()?;
        let reactor = runtime.handle().clone();
        Ok(Self { pool: Pool::start(runtime, most, limit)?, reactor })
    }

    pub fn spawn(&self, work: Work, task: impl Future + Send + 'static) {
        self.pool.spawn(work, task);
    }

    /// Runs a future on the calling thread, with the server's timers and signals.
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.reactor.block_on(future)
    }

    /// Lets the calling thread open sockets and timers, for as long as it keeps the guard.
    pub fn enter(&self) -> EnterGuard<'_> {
        self.reactor.enter()
    }

    /// Drops every task. One that is still running after `patience` is dropped when it next waits.
    pub fn stop(&self, patience: Duration) {
        self.pool.stop(patience);
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.stop(DROPPING_PATIENCE);
    }
}

/// Starts a task beside the running one.
///
/// # Panics
/// Outside a worker.
pub fn spawn(work: Work, task: impl Future + Send + 'static) {
    pool::with_current(|pool, _| pool.spawn(work, task)).expect("only a worker spawns");
}

/// Says that the running task is about to keep its thread for long. Another thread takes its place
/// as a worker, until the task next waits. Outside a worker it does nothing.
pub fn hand_over() {
    pool::with_current(Pool::hand_over);
}

/// When a chore that runs with this period is next due: in a half to one and a half periods. All keep
/// to one beat, so that an idle server wakes once for many of them.
pub fn next_beat(period: Duration) -> Instant {
    static FIRST_BEAT: LazyLock<Instant> = LazyLock::new(Instant::now);
    let beats = (FIRST_BEAT.elapsed() + period / 2).as_nanos() / period.as_nanos() + 1;
    *FIRST_BEAT + Duration::from_nanos_u128(beats * period.as_nanos())
}

/// How many workers may run tasks at once, as seen from one of them.
pub fn limit() -> Option<usize> {
    pool::with_current(|pool, _| pool.limit())
}

pub fn set_limit(limit: usize) {
    pool::with_current(|pool, _| pool.set_limit(limit));
}

/// Has each worker run `errand` once, as soon as it is between tasks.
pub fn tell_each(errand: fn()) {
    pool::with_current(|pool, _| pool.tell_each(errand));
}
