//! When a transaction reads the clock, under the rules in [`time`](super::time).

use super::Keyspace;
use super::context::Context;
use crate::clock::UnixMillis;

/// Commands that arrived together share one reading of the clock for this long.
const FRESH_FOR_NANOS: u64 = 100_000;

pub struct Timing {
    /// Whether the command has begun to depend on its time, which must then not move.
    pub is_fixed: bool,
    /// In the stopwatch's ticks, which are far cheaper to read than the clock.
    pub last_lap: u64,
    clock_read_at: u64,
}

impl Timing {
    pub fn new(keyspace: &Keyspace) -> Self {
        let ticks = keyspace.stats.ticks();
        Self { is_fixed: false, last_lap: ticks, clock_read_at: ticks }
    }

    /// Keeps time from running backwards in a shard whose last command ran at `last_seen`.
    #[inline(always)]
    pub fn enter_shard(&self, last_seen: &mut UnixMillis, context: &mut Context) {
        if *last_seen > context.now {
            if self.is_fixed {
                return;
            }
            context.now = context.keyspace.clock.now();
        }
        *last_seen = context.now;
    }

    #[inline(always)]
    pub fn end_command(&mut self, context: &mut Context) {
        self.is_fixed = false;
        let Keyspace { clock, stats, .. } = context.keyspace;
        if stats.nanos_of(self.last_lap.wrapping_sub(self.clock_read_at)) > FRESH_FOR_NANOS {
            (context.now, self.clock_read_at) = (clock.now(), self.last_lap);
        }
    }
}
