//! Who looks on as commands run: MONITOR's clients, the slow log, latency spikes and hot keys.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::hot_keys::HotKeys;
use crate::client::{Client, ClientId};

#[derive(Default)]
pub struct Observers {
    has_monitors: AtomicBool,
    pub(super) monitors: Mutex<BTreeMap<ClientId, Arc<Client>>>,
    pub slow_log: Mutex<SlowLog>,
    pub spikes: Mutex<BTreeMap<&'static str, Spikes>>,
    pub hot_keys: HotKeys,
}

#[derive(Default)]
pub struct SlowLog {
    /// Newest first.
    pub entries: VecDeque<SlowCommand>,
    pub(super) next_id: u64,
}

pub struct SlowCommand {
    pub id: u64,
    pub unix_seconds: i64,
    pub micros: u64,
    pub words: Vec<Vec<u8>>,
    pub address: String,
    pub client_name: String,
}

#[derive(Clone, Default)]
pub struct Spikes {
    /// Each second that had one, oldest first, and its worst in milliseconds.
    pub recent: VecDeque<(i64, u64)>,
    pub worst_millis: u64,
}

impl Observers {
    #[inline]
    pub fn has_monitors(&self) -> bool {
        self.has_monitors.load(Ordering::Relaxed)
    }

    pub fn set_monitor(&self, client: &Arc<Client>, is_monitor: bool) {
        let mut monitors = self.monitors.lock();
        if is_monitor {
            monitors.insert(client.id, client.clone())
        } else {
            monitors.remove(&client.id)
        };
        self.has_monitors.store(!monitors.is_empty(), Ordering::Relaxed);
    }
}
