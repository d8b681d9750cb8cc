//! `maxmemory`: the eviction of keys to stay within it.
//!
//! Eviction runs before a command locks, one shard at a time. It samples a few keys for each one
//! that it evicts, and keeps the best candidates in a pool for the next time.

use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::SmallVec;
use tokio::sync::watch;

use super::context::Context;
use super::shard::{Partition, SHARDS};
use super::{Contended, Database, Entry, Gate, KeyHash, Keyspace, Transaction};
use crate::clock::UnixMillis;
use crate::config::{Config, Eviction, Victims};

const POOL: usize = 16;
/// A shard gives one sample for so many of its keys at most, so that the samples seldom repeat.
const KEYS_PER_SAMPLE: usize = 32;
/// After a sudden excess, as from a lower limit, no one command evicts more keys than this.
const MOST_PER_COMMAND: usize = 1024;

/// The best candidates for eviction that sampling has found so far, the best one last.
#[derive(Default)]
pub struct Pool(Mutex<Vec<Candidate>>);

struct Candidate {
    /// The higher, the sooner it goes.
    rank: i64,
    database: Database,
    hash: KeyHash,
    key: Box<[u8]>,
}

type Samples = SmallVec<[Candidate; 8]>;

impl Pool {
    /// Ranks under one policy mean nothing under another.
    pub fn clear(&self) {
        self.0.lock().clear();
    }
}

impl Keyspace {
    /// The task that works off the excess after a change of settings, even if no command comes.
    pub async fn evict_forever(&self, mut settings: watch::Receiver<Arc<Config>>) {
        while settings.changed().await.is_ok() {
            loop {
                let token = self.token().await;
                let has_more = {
                    let mut txn = Transaction::new(self, settings.borrow().clone());
                    txn.grant(token);
                    txn.is_over_limit()
                        && txn.evict().is_ok_and(|could| could)
                        && txn.is_over_limit()
                        && !self.pause.holds_writes(txn.now())
                };
                if !has_more {
                    break;
                }
                tokio::task::yield_now().await;
            }
        }
    }
}

impl Transaction<'_> {
    #[inline]
    pub fn is_over_limit(&self) -> bool {
        let Context { keyspace, config, unpublished, .. } = &self.context;
        config.eviction.limit != 0
            && keyspace
                .memory
                .counted_for_eviction()
                .saturating_add_signed(unpublished.growth as isize)
                > config.eviction.limit
            && !keyspace.gates.has_any(Gate::LOADING)
            && !(keyspace.gates.has_any(Gate::REPLICA) && config.replication.ignores_maxmemory)
    }

    /// Brings the figures of [`Memory`](super::Memory) up to date with this thread's writes.
    pub fn report_growth(&mut self) {
        self.context.unpublished.report_growth();
    }

    /// Evicts until memory is within the limit. Says false if the policy leaves nothing to evict.
    /// No shard may be held.
    pub fn evict(&mut self) -> Result<bool, Contended> {
        let policy = self.config().eviction;
        let Some(victims) = policy.victims else { return Ok(false) };
        for _ in 0..MOST_PER_COMMAND {
            if !self.is_over_limit() || self.context.keyspace.pause.holds_writes(self.now()) {
                break;
            }
            let Some(Candidate { database, hash, key, .. }) = self.choose(victims, &policy)? else {
                return Ok(false);
            };
            self.lock_key(hash)?;
            self.confirm_locks(false)?;
            if !self.context.keyspace.pause.holds_writes(self.now()) {
                self.context.database = database;
                self.write_without_use(&key, |handle| {
                    handle.evict_if(|entry| {
                        entry.deadline().is_some() || !policy.only_keys_with_deadline
                    })
                });
            }
            self.commit();
        }
        self.context.keyspace.memory.evictions.notify_one();
        self.lap();
        Ok(true)
    }

    fn choose(
        &mut self,
        victims: Victims,
        policy: &Eviction,
    ) -> Result<Option<Candidate>, Contended> {
        let mut sampled = Samples::new();
        if victims == Victims::Random {
            self.sample(&mut sampled, 1, victims, policy)?;
            return Ok(sampled.pop());
        }
        while let missing @ 1.. = policy.samples - sampled.len() {
            if !self.sample(&mut sampled, missing, victims, policy)? {
                break;
            }
        }
        let mut pool = self.context.keyspace.memory.pool.0.lock();
        for candidate in sampled {
            pool.retain(|known| known.hash != candidate.hash);
            let place = pool.partition_point(|known| known.rank < candidate.rank);
            pool.insert(place, candidate);
        }
        let excess = pool.len().saturating_sub(POOL);
        pool.drain(..excess);
        Ok(pool.pop())
    }

    /// Adds up to `most` keys that the policy may evict, and says whether there was any. It visits the
    /// shards in a random order until one has such.
    fn sample(
        &mut self,
        sampled: &mut Samples,
        most: usize,
        victims: Victims,
        policy: &Eviction,
    ) -> Result<bool, Contended> {
        let earlier = sampled.len();
        let (first, odd_stride, now) =
            (fastrand::usize(..SHARDS), fastrand::usize(..SHARDS) | 1, self.now());
        let population = |partition: &Partition| {
            if policy.only_keys_with_deadline {
                partition.tally.with_deadline as usize
            } else {
                partition.table.len()
            }
        };
        for shard in (0..SHARDS).map(|step| (first + step * odd_stride) % SHARDS) {
            let partitions = &self.locks.acquire(shard)?.partitions;
            let mut draw =
                fastrand::usize(..partitions.iter().map(population).sum::<usize>().max(1));
            let partition = partitions.iter().find(|partition| {
                draw.checked_sub(population(partition)).map(|rest| draw = rest).is_none()
            });
            if let Some(partition) = partition {
                let count = most.min(population(partition).div_ceil(KEYS_PER_SAMPLE));
                let mut entries = partition.table.random_several(count);
                if policy.only_keys_with_deadline {
                    entries.retain(|entry| entry.deadline().is_some());
                    if entries.is_empty() {
                        entries.extend(any_with_deadline(partition));
                    }
                }
                sampled.extend(entries.into_iter().map(|entry| Candidate {
                    rank: rank(entry, victims, policy, now),
                    database: partition.database,
                    hash: KeyHash::of(entry.key()),
                    key: entry.key().into(),
                }));
            }
            self.locks.release();
            if sampled.len() > earlier {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Such keys may be few among many, but each has a timer, and stale timers are bounded.
fn any_with_deadline(partition: &Partition) -> Option<&Entry> {
    const MOST_DRAWS: usize = 32;
    let Partition { table, wheel, .. } = partition;
    // Stale timers lie in long runs, which a walk from one place would have to cross.
    let draws = (0..MOST_DRAWS).filter_map(|_| wheel.timers_from_any().next());
    let by_timer = draws.chain(wheel.timers_from_any()).find_map(|position| {
        let mut found = None;
        table.for_each_at(position, |entry| found = found.or(entry.deadline().map(|_| entry)));
        found
    });
    by_timer.or_else(|| table.iter().find(|entry| entry.deadline().is_some()))
}

fn rank(entry: &Entry, victims: Victims, policy: &Eviction, now: UnixMillis) -> i64 {
    match victims {
        Victims::LeastRecentlyUsed | Victims::LeastRecentlyModified => {
            i64::from(entry.usage().idle_seconds(now)) - now / 1000
        }
        Victims::LeastFrequentlyUsed => -i64::from(entry.usage().frequency(now, policy)),
        Victims::SoonestToExpire => -entry.deadline().unwrap_or(UnixMillis::MAX),
        Victims::Random => 0,
    }
}
