//! Which keys take the most time and traffic, while HOTKEYS is tracking them.
//!
//! Each thread keeps a tally of its own, and a report adds them up.

use std::collections::HashMap;
use std::ops::AddAssign;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use smallvec::SmallVec;
use thread_local::ThreadLocal;

use crate::clock::UnixMillis;

/// A ranking forgets its lighter half when it has this many keys.
const MOST_RANKED: usize = 4096;
/// A longer key is known by its start.
const LONGEST_KEY: usize = 1024;

#[derive(Default)]
pub struct HotKeys {
    is_on: AtomicBool,
    /// Whoever holds it must not wait for a tally.
    latest: Mutex<Option<Tracking>>,
    tallies: ThreadLocal<Mutex<Option<Local>>>,
}

/// A thread has the plan at hand, so that it need not take the shared lock.
type Local = (Arc<Plan>, Tally);

/// What HOTKEYS START asked for.
pub struct Plan {
    pub ranks_time: bool,
    pub ranks_traffic: bool,
    pub count: usize,
    /// One command in so many is ranked.
    pub sample_ratio: u32,
    /// In order. With none, all are meant.
    pub slots: Vec<u16>,
    pub slot_of: fn(&[u8]) -> u16,
    pub started: UnixMillis,
    pub deadline: UnixMillis,
    /// What the process had used by then, in user mode and in the system.
    pub cpu_millis: [u64; 2],
}

#[derive(Clone)]
pub struct Tracking {
    pub plan: Arc<Plan>,
    pub ends: UnixMillis,
}

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub nanos: u64,
    pub bytes: u64,
}

#[derive(Default)]
pub struct Tally {
    /// Of every command that has keys, of those in the chosen slots, and of the sample of those.
    pub all: Cost,
    pub selected: Cost,
    pub sampled: Cost,
    pub by_nanos: Ranking,
    pub by_bytes: Ranking,
    /// What the tracking itself took.
    pub own_nanos: u64,
}

/// The heaviest keys of a stream, in bounded memory: Metwally's Space-Saving, pruned in batches.
#[derive(Default)]
pub struct Ranking {
    weights: HashMap<SmallVec<[u8; 32]>, Weight, ahash::RandomState>,
    /// No forgotten key weighed more.
    floor: u64,
}

struct Weight {
    counted: u64,
    /// What it may have had when it was last forgotten.
    missed: u64,
}

impl HotKeys {
    #[inline]
    pub fn is_on(&self) -> bool {
        self.is_on.load(Ordering::Relaxed)
    }

    pub fn latest(&self) -> Option<Tracking> {
        self.latest.lock().clone()
    }

    /// Forgets the last results, and begins anew if there is a plan. It refuses while it is tracking.
    pub fn restart(&self, plan: Option<Plan>, now: UnixMillis) -> bool {
        let mut latest = self.latest.lock();
        if latest.as_ref().is_some_and(|tracking| now < tracking.ends) {
            return false;
        }
        *latest = plan.map(|plan| Tracking { ends: plan.deadline, plan: Arc::new(plan) });
        self.is_on.store(latest.is_some(), Ordering::Relaxed);
        drop(latest);
        self.tallies.iter().for_each(|tally| *tally.lock() = None);
        true
    }

    /// Says whether it was tracking.
    pub fn stop(&self, now: UnixMillis) -> bool {
        let mut latest = self.latest.lock();
        self.is_on.store(false, Ordering::Relaxed);
        latest.as_mut().filter(|tracking| now < tracking.ends).map(|it| it.ends = now).is_some()
    }

    /// Shares a command's cost among its keys. `own_nanos` tells how long that has taken.
    pub(super) fn record(
        &self,
        keys: &[&[u8]],
        cost: Cost,
        now: UnixMillis,
        own_nanos: impl FnOnce() -> u64,
    ) {
        let mut local = self.tallies.get_or_default().lock();
        if local.is_none() {
            *local = self.latest().map(|tracking| (tracking.plan, Tally::default()));
        }
        let Some((plan, tally)) = &mut *local else { return };
        if now < plan.deadline {
            tally.add(plan, keys, cost);
            tally.own_nanos += own_nanos();
        } else if let Some(latest) = &*self.latest.lock() {
            self.is_on.store(now < latest.ends, Ordering::Relaxed);
        }
    }

    pub fn total(&self) -> Tally {
        let mut total = Tally::default();
        for local in &self.tallies {
            if let Some((_, tally)) = &*local.lock() {
                total.all += tally.all;
                total.selected += tally.selected;
                total.sampled += tally.sampled;
                total.by_nanos.absorb(&tally.by_nanos);
                total.by_bytes.absorb(&tally.by_bytes);
            }
        }
        total
    }

    pub fn own_nanos(&self) -> u64 {
        self.tallies.iter().filter_map(|local| Some(local.lock().as_ref()?.1.own_nanos)).sum()
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, more: Self) {
        self.nanos += more.nanos;
        self.bytes += more.bytes;
    }
}

impl Tally {
    fn add(&mut self, plan: &Plan, keys: &[&[u8]], cost: Cost) {
        self.all += cost;
        if !plan.slots.is_empty() && plan.slots.binary_search(&(plan.slot_of)(keys[0])).is_err() {
            return;
        }
        self.selected += cost;
        if fastrand::u32(..plan.sample_ratio) != 0 {
            return;
        }
        self.sampled += cost;
        let shares = keys.len() as u64;
        for key in keys.iter().map(|key| &key[..key.len().min(LONGEST_KEY)]) {
            if plan.ranks_time {
                self.by_nanos.add(key, cost.nanos / shares);
            }
            if plan.ranks_traffic {
                self.by_bytes.add(key, cost.bytes / shares);
            }
        }
    }
}

impl Ranking {
    /// Each with what it has surely had.
    pub fn heaviest(&self, count: usize) -> Vec<(&[u8], u64)> {
        let mut keys = Vec::from_iter(self.weights.iter().map(|(key, it)| (&key[..], it.counted)));
        keys.sort_unstable_by_key(|&(key, counted)| (std::cmp::Reverse(counted), key));
        keys.truncate(count);
        keys
    }

    fn add(&mut self, key: &[u8], amount: u64) {
        if let Some(weight) = self.weights.get_mut(key) {
            weight.counted += amount;
            return;
        }
        if self.weights.len() >= MOST_RANKED {
            let mut bounds = Vec::from_iter(self.weights.values().map(|it| it.counted + it.missed));
            self.floor = *bounds.select_nth_unstable(MOST_RANKED / 2).1;
            self.weights.retain(|_, weight| weight.counted + weight.missed > self.floor);
        }
        self.weights.insert(key.into(), Weight { counted: amount, missed: self.floor });
    }

    fn absorb(&mut self, other: &Self) {
        for (key, weight) in &other.weights {
            let sum = self.weights.entry(key.clone()).or_insert(Weight { counted: 0, missed: 0 });
            sum.counted += weight.counted;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hot_key_that_comes_late_stands_out_among_many_cold_ones() {
        let mut ranking = Ranking::default();
        for step in 0..100_000u32 {
            ranking.add(&step.to_le_bytes(), 10);
            if step >= 50_000 && step % 100 == 0 {
                ranking.add(b"hot", 10);
            }
        }
        assert_eq!(ranking.heaviest(1), [(&b"hot"[..], 5000)]);
        assert!(ranking.weights.len() <= MOST_RANKED);
    }
}
