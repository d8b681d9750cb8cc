//! All that the connections of one server share.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use super::generic::IdleTargets;
use super::observers::Observers;
use super::persistence::Persistence;
use super::replication::Replication;
use super::scripting::Scripting;
use super::table::{self, CommandIndex};
use crate::acl::{Acl, Catalog, CatalogEntry};
use crate::client::{Client, Clients};
use crate::config::Config;
use crate::keyspace::{Gate, Keyspace, Pauser, Token, Transaction};
use crate::stats::{Stat, Stats, Stopwatch};

/// The rates in INFO are averages over this many samples.
const SAMPLES: usize = 5;

/// How CONFIG SET reaches the listeners.
pub trait Relisten: Send + Sync {
    /// Listens as `new` says, or if that fails, as before.
    fn relisten(&self, old: &Config, new: &Config) -> std::io::Result<()>;
}

pub struct Instance {
    this: Weak<Self>,
    pub listeners: OnceLock<Arc<dyn Relisten>>,
    /// Set by DEBUG, for tests that need a script to call it.
    pub(super) lets_scripts_debug: AtomicBool,
    pub keyspace: Keyspace,
    pub clients: Clients,
    /// The sockets of clients, with those that are still in a handshake or being refused or closed.
    pub accepted_sockets: AtomicUsize,
    pub acl: Acl,
    pub scripting: Scripting,
    pub persistence: Persistence,
    pub replication: Replication,
    pub tls: Mutex<Option<crate::tls::Acceptor>>,
    pub(super) observers: Observers,
    pub(super) idle_targets: IdleTargets,
    pub settings: watch::Sender<Arc<Config>>,
    /// Signalled once the data is safe and the server may exit.
    pub shutdown: Notify,
    /// How many threads serve connections. It stays, even if the process is given other cores.
    pub workers: usize,
    pub(super) commands: CommandIndex,
    pub(super) started: Instant,
    pub(super) run_id: String,
    pub(super) samples: Mutex<Samples>,
}

/// What only regular sampling can tell.
#[derive(Default)]
pub(super) struct Samples {
    peak_memory: usize,
    /// When, and the totals of commands, bytes read and bytes written then.
    samples: VecDeque<(Instant, [i64; 3])>,
}

impl Instance {
    pub fn new(settings: watch::Sender<Arc<Config>>) -> Result<Arc<Self>, String> {
        let config = settings.borrow().clone();
        config.check_files()?;
        let commands = CommandIndex::new(&config.renamed_commands)?;
        let acl = Acl::new(Catalog(
            table::all()
                .map(|row| CatalogEntry { name: row.name, categories: row.categories().collect() })
                .collect(),
        ));
        acl.configure(&config)?;
        let tls = Mutex::new(crate::tls::acceptor(&config)?);
        let stopwatch = if config.extras.is_embedded {
            Stopwatch::quick_to_start()
        } else {
            Stopwatch::cheap_to_read()
        };
        Ok(Arc::new_cyclic(|this| Self {
            this: this.clone(),
            acl,
            listeners: OnceLock::new(),
            lets_scripts_debug: AtomicBool::new(false),
            scripting: Scripting::default(),
            persistence: Persistence::default(),
            replication: Replication::default(),
            tls,
            observers: Observers::default(),
            idle_targets: IdleTargets::default(),
            keyspace: Keyspace::new(Stats::new(table::all().count(), stopwatch)),
            clients: Clients::default(),
            accepted_sockets: AtomicUsize::new(0),
            settings,
            shutdown: Notify::new(),
            workers: config.workers(),
            commands,
            started: Instant::now(),
            run_id: crate::journal::random_id(),
            samples: Mutex::default(),
        }))
    }

    /// For a task or a thread that outlives the current command.
    pub fn shared(&self) -> Arc<Self> {
        self.this.upgrade().expect("it is borrowed from an Arc")
    }

    pub fn config(&self) -> Arc<Config> {
        self.settings.borrow().clone()
    }

    /// For a task that needs every shard.
    pub fn exclusive<'k>(&'k self, token: Token<'k>) -> Transaction<'k> {
        Transaction::exclusive(&self.keyspace, self.config(), token)
    }

    /// Ends a client's connection, and any wait that could still take an item for it.
    pub fn kill(&self, client: &Client) {
        self.clients.kill(client);
        if let Some(waiter) = self.keyspace.waiter_of(client.id) {
            self.keyspace.interrupt(&waiter, |_| ());
        }
    }

    pub fn unpause(&self, pauser: Pauser) {
        self.keyspace.unpause(pauser);
        self.clients.all().iter().for_each(|client| client.wake());
    }

    /// Whether data is being read from a file or from a primary, so that clients get LOADING.
    pub fn is_loading(&self) -> bool {
        self.keyspace.gates.has_any(Gate::LOADING)
    }

    /// Closes the clients with the largest buffers, until all together are within `limit`.
    pub fn evict_clients(&self, limit: usize) {
        let mut clients = Vec::from_iter(
            self.clients.all().into_iter().map(|client| (*client.activity.lock(), client.clone())),
        );
        let mut total: usize = clients.iter().map(|(activity, _)| activity.heap_bytes()).sum();
        clients.retain(|(activity, _)| {
            !(activity.no_evict || activity.is_replica || activity.is_primary)
        });
        clients.sort_by_key(|(activity, _)| activity.heap_bytes());
        while total > limit
            && let Some((activity, client)) = clients.pop()
        {
            tracing::warn!("Evicting client {client}, for maxmemory-clients");
            self.keyspace.stats.local().add(Stat::EvictedClients, 1);
            self.kill(&client);
            total -= activity.heap_bytes();
        }
    }

    /// The most memory that has been seen in use.
    pub(super) fn peak_memory(&self) -> usize {
        let mut samples = self.samples.lock();
        samples.peak_memory = samples.peak_memory.max(self.keyspace.used_memory());
        samples.peak_memory
    }

    pub fn take_sample(&self) {
        let stats = &self.keyspace.stats;
        let totals =
            [stats.total_calls(), stats.total(Stat::BytesRead), stats.total(Stat::BytesWritten)];
        self.peak_memory();
        let mut samples = self.samples.lock();
        if samples.samples.len() == SAMPLES {
            samples.samples.pop_front();
        }
        samples.samples.push_back((Instant::now(), totals));
    }
}

impl Samples {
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
