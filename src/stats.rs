//! Counters for INFO. Each thread counts on its own, and a reader adds the threads up.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, Ordering};

use parking_lot::Mutex;
use thread_local::ThreadLocal;

/// Error codes beyond this many are counted only in the total.
const MOST_ERROR_CODES: usize = 128;

#[derive(Clone, Copy)]
pub enum Stat {
    /// The memory that keys and values take. This and `Changes` outlast CONFIG RESETSTAT.
    DataBytes,
    Changes,
    ConnectionsAccepted,
    ConnectionsRejected,
    InputLimitDisconnections,
    OutputLimitDisconnections,
    BytesRead,
    BytesWritten,
    Reads,
    Writes,
    Hits,
    Misses,
    ExpiredKeys,
    ExpiredFields,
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

    #[inline]
    fn index(self, command_id: usize) -> usize {
        STATS + command_id * Self::COUNT + self as usize
    }
}

pub struct Stats {
    threads: ThreadLocal<Counters>,
    /// The totals at the last reset. Only a counter's own thread may write to it.
    baseline: Mutex<Box<[i64]>>,
    counters_per_thread: usize,
    errors_by_code: Mutex<BTreeMap<Vec<u8>, u64>>,
    stopwatch: quanta::Clock,
}

impl Stats {
    pub fn new(commands: usize) -> Self {
        let counters_per_thread = CommandStat::Calls.index(commands);
        Self {
            threads: ThreadLocal::new(),
            baseline: Mutex::new(vec![0; counters_per_thread].into()),
            counters_per_thread,
            errors_by_code: Mutex::default(),
            stopwatch: quanta::Clock::new(),
        }
    }

    /// This thread's counters. Do not keep them across an `await`.
    #[inline]
    pub fn local(&self) -> &Counters {
        let zeros = || (0..self.counters_per_thread).map(|_| AtomicI64::new(0)).collect();
        self.threads.get_or(|| Counters(zeros()))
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

    pub fn total(&self, stat: Stat) -> i64 {
        self.since_reset(stat as usize)
    }

    pub fn command_total(&self, command_id: usize, stat: CommandStat) -> i64 {
        self.since_reset(stat.index(command_id))
    }

    /// Calls of all commands together.
    pub fn total_calls(&self) -> i64 {
        let calls = (STATS..self.counters_per_thread).step_by(CommandStat::COUNT);
        calls.map(|index| self.since_reset(index)).sum()
    }

    pub fn reset(&self) {
        for (index, baseline) in self.baseline.lock().iter_mut().enumerate().skip(LASTING_STATS) {
            *baseline = self.sum(index);
        }
        self.errors_by_code.lock().clear();
    }

    /// A reading of the processor's own counter, which is far cheaper than the system's clock.
    #[inline]
    pub fn ticks(&self) -> u64 {
        self.stopwatch.raw()
    }

    #[inline]
    pub fn nanos_of(&self, ticks: u64) -> u64 {
        self.stopwatch.delta_as_nanos(0, ticks)
    }

    fn since_reset(&self, index: usize) -> i64 {
        let baseline = self.baseline.lock();
        self.sum(index) - baseline[index]
    }

    fn sum(&self, index: usize) -> i64 {
        self.threads.iter().map(|counters| counters.0[index].load(Ordering::Relaxed)).sum()
    }
}

/// One thread's counters.
pub struct Counters(Box<[AtomicI64]>);

impl Counters {
    #[inline]
    pub fn add(&self, stat: Stat, amount: i64) {
        self.add_at(stat as usize, amount);
    }

    #[inline]
    pub fn add_for_command(&self, command_id: usize, stat: CommandStat, amount: i64) {
        self.add_at(stat.index(command_id), amount);
    }

    /// With one writer, a load and a store do what a locked instruction would, at no cost.
    #[inline]
    fn add_at(&self, index: usize, amount: i64) {
        let counter = &self.0[index];
        counter.store(counter.load(Ordering::Relaxed) + amount, Ordering::Relaxed);
    }
}
