//! What commands are timed with.

use std::time::Instant;

pub enum Stopwatch {
    /// The processor's own counter, which is far cheaper to read than the system's clock.
    Counter(quanta::Clock),
    System(Instant),
}

impl Stopwatch {
    /// The first in a process calibrates the counter, which on a busy machine can take 200 ms.
    pub fn cheap_to_read() -> Self {
        Self::Counter(quanta::Clock::new())
    }

    pub fn quick_to_start() -> Self {
        Self::System(Instant::now())
    }

    #[inline]
    pub fn ticks(&self) -> u64 {
        match self {
            Self::Counter(counter) => counter.raw(),
            Self::System(started) => started.elapsed().as_nanos() as u64,
        }
    }

    #[inline]
    pub fn nanos_of(&self, ticks: u64) -> u64 {
        match self {
            Self::Counter(counter) => counter.delta_as_nanos(0, ticks),
            Self::System(_) => ticks,
        }
    }
}
