//! When to defragment, and how hard. [`Compactor`] says how.
//!
//! The *waste* is the resident memory that the data does not account for. Some of it is nothing that
//! moving can free, such as the program itself, so the task learns that *floor* from each pass that
//! finds little to do. It acts when the waste passes the floor by what the settings ignore.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::yield_now;
use tokio::time::{sleep, timeout_at};

use crate::allocator;
use crate::collections::Compactor;
use crate::engine::Instance;
use crate::keyspace::{self, DefragWalk, Gate, Progress};
use crate::stats::Stat;
use crate::sys;
use crate::workers;

const USUAL_INTERVAL: Duration = Duration::from_millis(200);
/// A full cache can replace all its values in a fraction of a second, so it is watched closely.
const INTERVAL_WHILE_EVICTING: Duration = Duration::from_millis(5);
/// For how long a worker is kept from its clients.
const SLICE: Duration = Duration::from_millis(1);
/// For the workers to let go of their emptied pages. What comes later goes back the next time.
const RELEASING_PATIENCE: Duration = Duration::from_millis(1);
/// Beyond this percentage of `maxmemory` the process risks being killed, and takes no more rests.
const URGENT_PERCENT: usize = 115;

pub async fn defragment_forever(instance: Arc<Instance>) {
    // An embedded server has its host's allocator, and cannot tell its own memory from the host's.
    if instance.config().extras.is_embedded {
        return;
    }
    let Some(floor) = waste(&instance) else { return };
    let mut task = Defragmenter { instance, floor };
    let mut last_seen = None;
    loop {
        let keyspace = &task.instance.keyspace;
        let is_evicting =
            timeout_at(workers::next_beat(USUAL_INTERVAL), keyspace.memory.evictions.notified())
                .await
                .is_ok();
        let seen =
            task.may_run().then(|| (keyspace.used_memory(), keyspace.stats.total(Stat::Changes)));
        if std::mem::replace(&mut last_seen, seen) != seen || is_evicting {
            while task.may_run() && task.reclaim().await {}
        }
        if is_evicting {
            sleep(INTERVAL_WHILE_EVICTING).await;
        }
    }
}

struct Defragmenter {
    instance: Arc<Instance>,
    floor: usize,
}

impl Defragmenter {
    /// While data is being loaded or freed, the count of memory is not the truth.
    fn may_run(&self) -> bool {
        self.instance.config().defrag.is_on
            && !self.instance.keyspace.gates.has_any(Gate::LOADING)
            && keyspace::pending_frees() == 0
    }

    /// Frees the waste if there is enough of it. Says whether a pass was made.
    async fn reclaim(&mut self) -> bool {
        if self.excessive_waste().is_none() {
            return false;
        }
        // Whole pages may only be waiting to go back.
        give_back().await;
        let Some(before) = self.excessive_waste() else { return false };
        *self.instance.keyspace.memory.defragmenting_since.lock() = Some(Instant::now());
        let mut compactor = Compactor::default();
        self.walk(&mut compactor).await;
        let is_worthwhile = compactor.begin_moving() > self.ignored_bytes() / 2;
        let mut freed = 0;
        if is_worthwhile {
            let walk = self.walk(&mut compactor).await;
            self.count(&compactor, &walk);
            freed = give_back().await;
        }
        *self.instance.keyspace.memory.defragmenting_since.lock() = None;
        if freed < self.ignored_bytes() / 4 && self.instance.config().defrag.is_on {
            // What has been wasted since the pass began is for the next one.
            self.floor = waste(&self.instance).map_or(before, |after| after.min(before));
        }
        true
    }

    fn excessive_waste(&mut self) -> Option<usize> {
        let waste = waste(&self.instance)?;
        self.floor = self.floor.min(waste);
        (waste - self.floor > self.ignored_bytes()).then_some(waste)
    }

    fn ignored_bytes(&self) -> usize {
        let (settings, used) =
            (self.instance.config().defrag, self.instance.keyspace.used_memory());
        settings.ignored_bytes.max(used / 100 * settings.ignored_percent)
    }

    async fn walk(&self, compactor: &mut Compactor) -> DefragWalk {
        let (mut walk, keyspace) = (DefragWalk::default(), &self.instance.keyspace);
        while self.instance.config().defrag.is_on {
            let (started, mut progress) = (Instant::now(), Progress::Made);
            while progress == Progress::Made && started.elapsed() < SLICE {
                progress = walk.step(keyspace, compactor);
            }
            let worked = started.elapsed();
            keyspace.stats.local().add(Stat::DefragMicros, worked.as_micros() as i64);
            match progress {
                Progress::Finished => break,
                Progress::Blocked => sleep(SLICE).await,
                Progress::Made if self.is_urgent() => yield_now().await,
                Progress::Made => {
                    let busy = self.instance.config().defrag.most_busy_percent;
                    sleep(worked * (100 - busy) / busy).await;
                }
            }
        }
        walk
    }

    fn is_urgent(&self) -> bool {
        let limit = self.instance.config().eviction.limit;
        limit != 0 && sys::resident_bytes() > Some(limit / 100 * URGENT_PERCENT)
    }

    fn count(&self, compactor: &Compactor, walk: &DefragWalk) {
        let counters = self.instance.keyspace.stats.local();
        counters.add(Stat::DefragHits, compactor.moved as i64);
        counters.add(Stat::DefragMisses, compactor.left as i64);
        counters.add(Stat::DefragKeyHits, walk.keys_moved as i64);
        counters.add(Stat::DefragKeyMisses, walk.keys_left as i64);
    }
}

fn waste(instance: &Instance) -> Option<usize> {
    Some(sys::resident_bytes()?.saturating_sub(instance.keyspace.used_memory()))
}

/// Returns emptied pages to the system, and says by how much the process shrank.
async fn give_back() -> usize {
    let before = sys::resident_bytes().unwrap_or(0);
    workers::tell_each(allocator::release_own_pages);
    sleep(RELEASING_PATIENCE).await;
    let _ = tokio::task::spawn_blocking(allocator::give_back).await;
    before.saturating_sub(sys::resident_bytes().unwrap_or(before))
}
