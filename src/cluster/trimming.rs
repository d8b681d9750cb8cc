//! Deleting the keys of slots that have gone to another shard, a few at a time.
//!
//! A replica waits for its primary's DELs. It remembers the slots, to finish the work if it is elected.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::Cluster;
use super::slot_set::SlotSet;
use crate::engine::{Instance, serve_waiters};
use crate::keyspace::{Gate, Transaction};
use crate::slots::Slot;

const KEYS_AT_ONCE: usize = 256;
const REPLICA_POLL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Trimming {
    doomed: Mutex<SlotSet>,
    has_work: Notify,
}

impl Trimming {
    pub fn doomed(&self) -> SlotSet {
        self.doomed.lock().clone()
    }

    pub fn doom(&self, slots: &SlotSet) {
        if !slots.is_empty() {
            let mut doomed = self.doomed.lock();
            *doomed = doomed.with(slots);
            self.has_work.notify_one();
        }
    }

    /// Returns those of them that were doomed.
    pub fn spare(&self, slots: &SlotSet) -> SlotSet {
        let mut doomed = self.doomed.lock();
        let spared = doomed.shared_with(slots);
        *doomed = doomed.without(slots);
        spared
    }
}

impl Cluster {
    pub fn is_trimming(&self) -> bool {
        !self.trimming.doomed.lock().is_empty()
    }
}

pub async fn trim_forever(instance: Arc<Instance>) {
    let Some(Cluster { trimming, .. }) = Cluster::of(&instance) else { return };
    let keyspace = &instance.keyspace;
    loop {
        while trimming.doomed().is_empty() {
            trimming.has_work.notified().await;
        }
        let token = keyspace.token_for_writing().await;
        let doomed = trimming.doomed();
        if keyspace.gates.has_any(Gate::REPLICA) {
            trimming.spare(&doomed.without(&slots_with_keys(&instance, &doomed)));
            drop(token);
            tokio::time::sleep(REPLICA_POLL).await;
            continue;
        }
        {
            let mut txn = instance.exclusive(token);
            txn.begin_command(0, 0, false);
            let mut left = KEYS_AT_ONCE;
            let emptied = doomed.iter().take_while(|&slot| {
                left -= delete_keys(&mut txn, slot, left);
                left > 0
            });
            trimming.spare(&emptied.collect());
            serve_waiters(&instance, &mut txn);
            txn.finish();
        }
        tokio::task::yield_now().await;
    }
}

/// All at once. `txn` must hold all locks.
pub fn delete_slots(txn: &mut Transaction, slots: &SlotSet) {
    for slot in slots.iter() {
        while delete_keys(txn, slot, KEYS_AT_ONCE) > 0 {}
    }
}

pub fn slots_with_keys(instance: &Instance, among: &SlotSet) -> SlotSet {
    among.iter().filter(|&slot| instance.keyspace.count_in_slot(slot) > 0).collect()
}

/// Deletes up to `most`, and says how many.
fn delete_keys(txn: &mut Transaction, slot: Slot, most: usize) -> usize {
    let keys = txn.keys_in_slot(slot, most);
    if !keys.is_empty() {
        keys.iter().for_each(|key| _ = txn.write_without_use(key, |handle| handle.delete()));
        txn.journal(|effect| effect.word("UNLINK").words(&keys));
    }
    keys.len()
}
