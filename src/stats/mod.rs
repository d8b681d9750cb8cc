//! Counters for INFO. Each thread counts on its own, and a reader adds the threads up.

mod histogram;
mod report;
mod stopwatch;
mod timings;

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI64, Ordering};

use parking_lot::Mutex;
use thread_local::ThreadLocal;

pub use histogram::Histogram;
pub use report::Report;
pub use stopwatch::Stopwatch;
pub use timings::{CommandTimes, LatestSlow, LatestSpike, SlowCalls, Timings};

/// How often the server samples its rates and its memory.
pub const SAMPLES_PER_SECOND: u32 = 5;

/// Error codes beyond this many are counted only in the total.
const MOST_ERROR_CODES: usize = 128;

#[derive(Clone, Copy)]
pub enum Stat {
    /// This one outlasts CONFIG RESETSTAT.
    Changes,
    ConnectionsAccepted,
    ConnectionsRejected,
    InputLimitDisconnections,
    OutputLimitDisconnections,
    BytesRead,
    BytesWritten,
    ReplicationBytesRead,
    ReplicationBytesWritten,
    FullSyncs,
    PartialSyncs,
    RefusedPartialSyncs,
    Reads,
    Writes,
    Hits,
    Misses,
    ExpiredKeys,
    ExpiredFields,
    /// Those of the two above that the expiry task found, rather than a command.
    ActivelyExpiredKeys,
    ActivelyExpiredFields,
    /// The time that the expiry task has worked, in the unit of [`Stats::ticks`].
    ExpiryTicks,
    EvictedKeys,
    EvictedClients,
    EvictedScripts,
    /// The allocations that defragmentation has moved and left, and the same for whole keys.
    DefragHits,
    DefragMisses,
    DefragKeyHits,
    DefragKeyMisses,
    DefragMicros,
    ParallelScripts,
    /// Commands from a primary or an append-only file that failed, and were skipped.
    UnexpectedErrorReplies,
    ErrorReplies,
}

const LASTING_STATS: usize = Stat::Changes as usize + 1;
const STATS: usize = Stat::ErrorReplies as usize + 1;

#[derive(Clone, Copy)]
pub enum CommandStat {
    Calls,
    /// Time spent, in the unit of [`Stats::ticks`].
    Ticks,
    /// Refused before the handler ran.
    Rejected,
    Failed,
}

impl CommandStat {
    const COUNT: usize = Self::Failed as usize + 1;

    /// Its place among all the counters of a thread.
    fn index(self, command_id: usize) -> usize {
        STATS + command_id * Self::COUNT + self as usize
    }
}

pub struct Stats {
    threads: ThreadLocal<Counters>,
    /// The totals at the last reset. Only a counter's own thread may write to it.
    baseline: Mutex<Box<[i64]>>,
    histogram_baselines: Mutex<BTreeMap<usize, Vec<i64>>>,
    commands: usize,
    errors_by_code: Mutex<BTreeMap<Vec<u8>, u64>>,
    slow_calls_by_command: Mutex<BTreeMap<usize, SlowCalls>>,
    stopwatch: Stopwatch,
}

impl Stats {
    pub fn new(commands: usize, stopwatch: Stopwatch) -> Self {
        let counters_per_thread = CommandStat::Calls.index(commands);
        Self {
            threads: ThreadLocal::new(),
            baseline: Mutex::new(vec![0; counters_per_thread].into()),
            histogram_baselines: Mutex::default(),
            commands,
            errors_by_code: Mutex::default(),
            slow_calls_by_command: Mutex::default(),
            stopwatch,
        }
    }

    /// This thread's counters. Do not keep them across an `await`.
    #[inline]
    pub fn local(&self) -> &Counters {
        self.threads.get_or(|| Counters {
            totals: Default::default(),
            commands: (0..self.commands).map(|_| CommandCounters::default()).collect(),
        })
    }

    pub fn count_error(&self, code: &[u8]) {
        self.local().add(Stat::ErrorReplies, 1);
        let mut errors = self.errors_by_code.lock();
        if let Some(count) = errors.get_mut(code) {
            *count += 1;
        } else if errors.len() < MOST_ERROR_CODES {
            errors.insert(code.into(), 1);
        }
    }

    pub fn errors_by_code(&self) -> BTreeMap<Vec<u8>, u64> {
        self.errors_by_code.lock().clone()
    }

    /// Counts a call that has entered the slow log.
    pub fn count_slow_call(&self, command_id: usize, micros: u64) {
        let mut commands = self.slow_calls_by_command.lock();
        let calls = commands.entry(command_id).or_default();
        *calls = calls.plus(SlowCalls { count: 1, total_micros: micros, most_micros: micros });
    }

    pub fn slow_calls_by_command(&self) -> BTreeMap<usize, SlowCalls> {
        self.slow_calls_by_command.lock().clone()
    }

    pub fn total(&self, stat: Stat) -> i64 {
        self.since_reset(stat as usize)
    }

    pub fn command_total(&self, command_id: usize, stat: CommandStat) -> i64 {
        self.since_reset(stat.index(command_id))
    }

    /// Calls of all commands together.
    pub fn total_calls(&self) -> i64 {
        let baseline = self.baseline.lock();
        let all = self.threads.iter().flat_map(|counters| &counters.commands);
        let calls =
            all.map(|command| command.totals[CommandStat::Calls as usize].load(Ordering::Relaxed));
        calls.sum::<i64>()
            - baseline[CommandStat::Calls.index(0)..]
                .iter()
                .step_by(CommandStat::COUNT)
                .sum::<i64>()
    }

    pub fn reset(&self) {
        for (index, baseline) in self.baseline.lock().iter_mut().enumerate().skip(LASTING_STATS) {
            *baseline = self.sum(index);
        }
        self.errors_by_code.lock().clear();
        self.slow_calls_by_command.lock().clear();
        *self.histogram_baselines.lock() =
            (0..self.commands).filter_map(|id| Some((id, self.summed_histogram(id)?))).collect();
    }

    /// How long a command's calls have taken, if any has been timed.
    pub fn histogram(&self, command_id: usize) -> Option<Histogram> {
        let baselines = self.histogram_baselines.lock();
        let mut buckets = self.summed_histogram(command_id)?;
        buckets
            .iter_mut()
            .zip(baselines.get(&command_id).into_iter().flatten())
            .for_each(|(bucket, baseline)| *bucket -= baseline);
        Some(Histogram(buckets)).filter(|histogram| histogram.calls() > 0)
    }

    fn summed_histogram(&self, command_id: usize) -> Option<Vec<i64>> {
        let threads = Vec::from_iter(
            self.threads
                .iter()
                .filter_map(|counters| counters.commands[command_id].histogram.get()),
        );
        let sum = |bucket: usize| {
            threads.iter().map(|buckets| buckets[bucket].load(Ordering::Relaxed)).sum()
        };
        (!threads.is_empty()).then(|| (0..histogram::BUCKETS).map(sum).collect())
    }

    /// A reading of the [`Stopwatch`].
    #[inline]
    pub fn ticks(&self) -> u64 {
        self.stopwatch.ticks()
    }

    #[inline]
    pub fn nanos_of(&self, ticks: u64) -> u64 {
        self.stopwatch.nanos_of(ticks)
    }

    fn since_reset(&self, index: usize) -> i64 {
        let baseline = self.baseline.lock();
        self.sum(index) - baseline[index]
    }

    fn sum(&self, index: usize) -> i64 {
        self.threads.iter().map(|counters| counters.at(index).load(Ordering::Relaxed)).sum()
    }
}

/// One thread's counters, on cache lines of their own.
#[repr(align(128))]
pub struct Counters {
    totals: [AtomicI64; STATS],
    commands: Box<[CommandCounters]>,
}

impl Counters {
    #[inline]
    pub fn add(&self, stat: Stat, amount: i64) {
        add(&self.totals[stat as usize], amount);
    }

    /// What this thread has counted since it started.
    pub fn get(&self, stat: Stat) -> i64 {
        self.totals[stat as usize].load(Ordering::Relaxed)
    }

    #[inline]
    pub fn of_command(&self, command_id: usize) -> &CommandCounters {
        &self.commands[command_id]
    }

    fn at(&self, index: usize) -> &AtomicI64 {
        let Some(index) = index.checked_sub(STATS) else { return &self.totals[index] };
        &self.commands[index / CommandStat::COUNT].totals[index % CommandStat::COUNT]
    }
}

#[derive(Default)]
pub struct CommandCounters {
    totals: [AtomicI64; CommandStat::COUNT],
    /// Made at the first call.
    histogram: OnceLock<Box<[AtomicI64; histogram::BUCKETS]>>,
}

impl CommandCounters {
    #[inline]
    pub fn add(&self, stat: CommandStat, amount: i64) {
        add(&self.totals[stat as usize], amount);
    }

    #[inline]
    pub fn add_duration(&self, nanos: u64) {
        let empty = || Box::new([const { AtomicI64::new(0) }; histogram::BUCKETS]);
        add(&self.histogram.get_or_init(empty)[histogram::bucket_of(nanos)], 1);
    }
}

/// With one writer, a load and a store do what a locked instruction would, at no cost.
#[inline]
fn add(counter: &AtomicI64, amount: i64) {
    counter.store(counter.load(Ordering::Relaxed) + amount, Ordering::Relaxed);
}
