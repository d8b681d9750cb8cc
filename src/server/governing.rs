//! Measures the load, for the [`Governor`] of the workers.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::engine::Instance;
use crate::sys::{self, CpuTime};
use crate::workers::{self, Governor, Load};

/// Linux counts idle time in hundredths of a second, so a shorter one would be too coarse.
const INTERVAL: Duration = Duration::from_millis(100);
/// While the server is nearly idle.
const LONG_INTERVAL: Duration = Duration::from_millis(200);
const NEARLY_IDLE_CORES: f64 = 0.05;

struct Reading {
    taken_at: Instant,
    commands: i64,
    cpu_time: Duration,
    /// `None` if it was not read.
    idle_time: Option<Duration>,
}

impl Reading {
    fn take(instance: &Instance) -> Self {
        let CpuTime { system, user } = CpuTime::of_process();
        let commands = instance.keyspace.stats.total_calls();
        Self { taken_at: Instant::now(), commands, cpu_time: system + user, idle_time: None }
    }
}

pub async fn govern_forever(instance: Arc<Instance>) {
    let (mut governor, mut last) = (Governor::new(instance.workers), Reading::take(&instance));
    let mut interval = INTERVAL;
    loop {
        tokio::time::sleep_until(workers::next_beat(interval)).await;
        let mut now = Reading::take(&instance);
        let seconds = (now.taken_at - last.taken_at).as_secs_f64();
        let cores = |end: Duration, start| end.saturating_sub(start).as_secs_f64() / seconds;
        let (busy_cores, mut idle_cores) = (cores(now.cpu_time, last.cpu_time), 0.0);
        if governor.is_near_saturation(busy_cores) {
            now.idle_time = sys::idle_time();
            idle_cores = match (now.idle_time, last.idle_time) {
                (Some(end), Some(start)) => cores(end, start),
                (Some(_), None) => 0.0,
                // The system does not tell, so only a trial can.
                (None, _) => instance.workers as f64,
            };
        }
        let commands_per_second = (now.commands - last.commands).max(0) as f64 / seconds;
        workers::set_limit(governor.decide(Load { commands_per_second, busy_cores, idle_cores }));
        interval = if busy_cores < NEARLY_IDLE_CORES { LONG_INTERVAL } else { INTERVAL };
        last = now;
    }
}
