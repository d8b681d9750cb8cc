//! What SLOWLOG and LATENCY know, as plain figures for INFO and the metrics.

use std::time::SystemTime;

use super::Histogram;

/// Sums over calls that have entered the slow log, those included that it no longer holds.
#[derive(Clone, Copy, Default)]
pub struct SlowCalls {
    pub count: u64,
    pub total_micros: u64,
    pub most_micros: u64,
}

impl SlowCalls {
    pub fn plus(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            total_micros: self.total_micros + other.total_micros,
            most_micros: self.most_micros.max(other.most_micros),
        }
    }
}

/// The figures for the metrics that INFO does not hold.
pub struct Timings {
    pub started_at: SystemTime,
    pub slow_log_len: usize,
    pub latest_slow: Option<LatestSlow>,
    pub latest_spikes: Vec<LatestSpike>,
    pub commands: Vec<CommandTimes>,
}

/// The newest entry of the slow log.
#[derive(Default)]
pub struct LatestSlow {
    pub id: u64,
    pub micros: u64,
}

/// The newest spike of one of LATENCY's events.
pub struct LatestSpike {
    pub event: &'static str,
    pub unix_seconds: i64,
    pub millis: u64,
}

pub struct CommandTimes {
    pub name: &'static str,
    pub total_nanos: u64,
    pub histogram: Histogram,
}
