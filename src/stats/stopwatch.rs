//! The stopwatch that times commands. It counts in ticks, and converts them only when asked.

use std::time::Instant;

const SCALE_BITS: u32 = 32;

pub struct Stopwatch {
    source: TickSource,
    /// The nanoseconds in 2^[`SCALE_BITS`] ticks.
    scale: u64,
}

enum TickSource {
    /// The processor's own counter, which is far cheaper to read than the system's clock.
    Counter(quanta::Clock),
    System(Instant),
}

impl Stopwatch {
    /// Uses the processor's counter. The first such stopwatch in a process calibrates it, which on
    /// a busy machine can take 200 ms.
    pub fn cheap_to_read() -> Self {
        let counter = quanta::Clock::new();
        Self {
            scale: counter.delta_as_nanos(0, 1 << SCALE_BITS),
            source: TickSource::Counter(counter),
        }
    }

    /// Uses the system's clock, which needs no calibration.
    pub fn quick_to_start() -> Self {
        Self { source: TickSource::System(Instant::now()), scale: 1 << SCALE_BITS }
    }

    #[inline]
    pub fn ticks(&self) -> u64 {
        match &self.source {
            TickSource::Counter(counter) => counter.raw(),
            TickSource::System(started) => started.elapsed().as_nanos() as u64,
        }
    }

    #[inline]
    pub fn nanos_of(&self, ticks: u64) -> u64 {
        ((u128::from(ticks) * u128::from(self.scale)) >> SCALE_BITS) as u64
    }
}
