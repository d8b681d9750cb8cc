//! Gathers the figures of /metrics that INFO does not have.

use std::time::SystemTime;

use crate::engine::Instance;
use crate::engine::observers::Spikes;
use crate::stats::{CommandStat, CommandTimes, LatestSlow, LatestSpike, Timings};

/// It takes no shard's lock.
pub fn timings(instance: &Instance) -> Timings {
    let stats = &instance.keyspace.stats;
    let (slow_log_len, latest_slow) = {
        let entries = &instance.observers.slow_log.lock().entries;
        let latest = entries.front().map(|slow| LatestSlow { id: slow.id, micros: slow.micros });
        (entries.len(), latest)
    };
    let latest_spike = |(&event, spikes): (_, &Spikes)| {
        let &(unix_seconds, millis) = spikes.recent.back()?;
        Some(LatestSpike { event, unix_seconds, millis })
    };
    let latest_spikes = instance.observers.spikes.lock().iter().filter_map(latest_spike).collect();
    let commands = instance.table.all().filter_map(|command| {
        let histogram = stats.histogram(command.id)?;
        let ticks = stats.command_total(command.id, CommandStat::Ticks);
        let total_nanos = stats.nanos_of(ticks as u64);
        Some(CommandTimes { name: command.name, total_nanos, histogram })
    });
    Timings {
        started_at: SystemTime::now() - instance.started.elapsed(),
        slow_log_len,
        latest_slow,
        latest_spikes,
        commands: commands.collect(),
    }
}
