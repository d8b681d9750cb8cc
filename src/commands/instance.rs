//! All that the connections of one server share.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use super::table::{self, CommandIndex};
use crate::client::{Client, Clients};
use crate::config::Config;
use crate::keyspace::Keyspace;
use crate::stats::{Stat, Stats};

/// The release of Redis that Ruddle behaves as. Clients choose features by it.
pub const REDIS_VERSION: &str = "8.8.0";

/// The rates in INFO are averages over this many samples.
const SAMPLES: usize = 5;

pub struct Instance {
    pub keyspace: Keyspace,
    pub clients: Clients,
    pub settings: watch::Sender<Arc<Config>>,
    /// Signalled by SHUTDOWN.
    pub shutdown: Notify,
    pub(super) commands: CommandIndex,
    pub(super) started: Instant,
    pub(super) run_id: String,
    pub(super) history: Mutex<History>,
}

/// What only regular sampling can tell.
#[derive(Default)]
pub(super) struct History {
    pub peak_memory: usize,
    /// When, and the totals of commands, bytes read and bytes written then.
    samples: VecDeque<(Instant, [i64; 3])>,
}

impl Instance {
    pub fn new(settings: watch::Sender<Arc<Config>>) -> Result<Self, String> {
        let commands = CommandIndex::new(&settings.borrow().renamed_commands)?;
        Ok(Self {
            keyspace: Keyspace::new(Stats::new(table::all().count())),
            clients: Clients::default(),
            settings,
            shutdown: Notify::new(),
            commands,
            started: Instant::now(),
            run_id: (0..40).map(|_| fastrand::digit(16)).collect(),
            history: Mutex::default(),
        })
    }

    pub fn config(&self) -> Arc<Config> {
        self.settings.borrow().clone()
    }

    /// Ends a client's connection, and any wait that could still take an item for it.
    pub fn kill(&self, client: &Client) {
        self.clients.kill(client);
        if let Some(waiter) = self.keyspace.waiter_of(client.id) {
            self.keyspace.interrupt(&waiter, |_| ());
        }
    }

    /// The memory of the clients' buffers.
    pub(super) fn client_bytes(&self) -> usize {
        self.clients.all().iter().map(|client| client.activity.lock().heap_bytes()).sum()
    }

    pub(super) fn used_memory(&self) -> usize {
        self.keyspace.stats.total(Stat::DataBytes).max(0) as usize + self.client_bytes()
    }

    pub fn take_sample(&self) {
        let stats = &self.keyspace.stats;
        let totals =
            [stats.total_calls(), stats.total(Stat::BytesRead), stats.total(Stat::BytesWritten)];
        let used_memory = self.used_memory();
        let mut history = self.history.lock();
        history.peak_memory = history.peak_memory.max(used_memory);
        if history.samples.len() == SAMPLES {
            history.samples.pop_front();
        }
        history.samples.push_back((Instant::now(), totals));
    }
}

impl History {
    /// Commands, bytes read and bytes written, per second.
    pub fn rates(&self) -> [f64; 3] {
        match (self.samples.front(), self.samples.back()) {
            (Some((start, first)), Some((end, last))) if start < end => {
                std::array::from_fn(|index| {
                    (last[index] - first[index]).max(0) as f64 / (*end - *start).as_secs_f64()
                })
            }
            _ => [0.0; 3],
        }
    }
}
