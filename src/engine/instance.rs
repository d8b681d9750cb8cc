//! All that the connections of one server share.

use std::any::{Any, type_name};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use super::observers::Observers;
use super::routing::Routing;
use super::samples::Samples;
use super::session::Session;
use super::table::{CommandIndex, CommandTable};
use crate::acl::{Acl, Catalog, CatalogEntry};
use crate::client::{Client, Clients};
use crate::config::Config;
use crate::keyspace::{Gate, Keyspace, Pauser, Token, Transaction};
use crate::script::Scripting;
use crate::stats::{Stat, Stats, Stopwatch};
use crate::type_map::TypeMap;
use crate::values::ModuleType;

/// What the server puts into the engine.
pub struct Parts {
    pub commands: &'static CommandTable,
    pub module_types: Vec<&'static ModuleType>,
    /// `None` outside a cluster.
    pub routing: Option<Box<dyn Routing>>,
    /// The state of the layers above, such as persistence. See [`Instance::service`].
    pub services: TypeMap,
}

pub struct Instance {
    this: Weak<Self>,
    services: TypeMap,
    pub(super) routing: Option<Box<dyn Routing>>,
    /// Every command, under its usual name.
    pub table: &'static CommandTable,
    /// The commands under the names that `rename-command` leaves them.
    pub commands: CommandIndex,
    pub module_types: Vec<&'static ModuleType>,
    pub keyspace: Keyspace,
    pub clients: Clients,
    pub acl: Acl,
    pub scripting: Scripting,
    pub observers: Observers,
    pub samples: Mutex<Samples>,
    pub settings: watch::Sender<Arc<Config>>,
    /// Signalled once the data is safe and the server may exit.
    pub shutdown: Notify,
    /// Set by DEBUG, for tests that need a script to call it.
    pub lets_scripts_debug: AtomicBool,
    /// How many threads serve connections. It stays, even if the process is given other cores.
    pub workers: usize,
    pub started: Instant,
    pub run_id: String,
}

impl Instance {
    pub fn new(settings: watch::Sender<Arc<Config>>, parts: Parts) -> Result<Arc<Self>, String> {
        let (config, table) = (settings.borrow().clone(), parts.commands);
        let commands = table.renamed(&config.renamed_commands)?;
        let entries = table.all().map(|command| CatalogEntry {
            name: command.name,
            categories: command.categories().collect(),
        });
        let acl = Acl::new(Catalog(entries.collect()));
        acl.configure(&config)?;
        let stopwatch = if config.extras.is_embedded {
            Stopwatch::quick_to_start()
        } else {
            Stopwatch::cheap_to_read()
        };
        Ok(Arc::new_cyclic(|this| Self {
            this: this.clone(),
            services: parts.services,
            routing: parts.routing,
            table,
            commands,
            module_types: parts.module_types,
            keyspace: Keyspace::new(
                Stats::new(table.all().count(), stopwatch),
                config.databases,
                config.has_slots(),
            ),
            clients: Clients::default(),
            acl,
            scripting: Scripting::default(),
            observers: Observers::default(),
            samples: Mutex::default(),
            settings,
            shutdown: Notify::new(),
            lets_scripts_debug: AtomicBool::new(false),
            workers: config.workers(),
            started: Instant::now(),
            run_id: crate::journal::random_id(),
        }))
    }

    /// One of the [`Parts::services`].
    ///
    /// # Panics
    /// If the server has put in none of this type.
    pub fn service<T: Any>(&self) -> &T {
        self.services.get().unwrap_or_else(|| panic!("{} is no service", type_name::<T>()))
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

    /// Takes a session out of all that could send its client anything.
    pub fn withdraw(&self, session: &mut Session) {
        if std::mem::take(&mut session.is_monitor) {
            self.observers.set_monitor(&session.client, false);
        }
        session.withdraw(&self.keyspace);
    }

    /// Brings Lua's part in the count of memory up to date. The token must be held.
    pub fn count_lua_memory(&self) {
        let memory = &self.keyspace.memory;
        let used = self.scripting.figures().total_bytes();
        memory.lua.set(memory.lua.get().min(used));
        memory.lua_garbage.set(used.saturating_sub(memory.lua.get()));
    }
}
