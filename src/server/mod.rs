//! The server: its threads, its listeners and a task for each connection.
//!
//! A command runs on the worker thread that read it. Expiry, eviction, the append-only file and the
//! link to a primary are tasks like any connection. Other threads only load, save, sync and free.

mod assembly;
mod certificates;
mod connection;
mod defragmenting;
mod embedded;
mod governing;
mod listener;
mod local_cluster;
mod metrics;
mod ports;
pub mod probe;
pub mod shutdown;
mod tidying;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};

use crate::cluster::{self, Cluster};
use crate::commands::Listeners;
use crate::config::Config;
use crate::engine::{Instance, serve_waiters};
use crate::keyspace::{self, Gate};
use crate::stats::SAMPLES_PER_SECOND;
use crate::workers::{self, STACK_BYTES, Work, Workers};
use crate::{persistence, replication};
#[cfg(test)]
pub use assembly::command_table;
pub use assembly::{directives, instance as assemble, module_types};
pub use embedded::Server as Embedded;
use listener::Listener;
pub use local_cluster::{
    Cluster as LocalCluster, ClusterOptions, DEFAULTS as LOCAL_CLUSTER_DEFAULTS,
};
use ports::Ports;

const SAMPLE_INTERVAL: Duration = Duration::from_millis(1000 / SAMPLES_PER_SECOND as u64);

const WORTH_GIVING_BACK_BYTES: usize = 4 << 20;
/// A worker that is busy for longer than this finds its emptied pages by itself.
const RELEASING_PATIENCE: Duration = Duration::from_millis(50);

/// Clients that come early wait this long for the data before any is told LOADING.
const QUICK_LOAD: Duration = Duration::from_millis(250);
/// How long stopping waits for a command. A script may never end.
const STOPPING_PATIENCE: Duration = Duration::from_millis(200);

/// A running server. Dropping it closes every connection.
pub struct Server {
    // Declared first, so that its tasks end before anything that they use.
    workers: Workers,
    instance: Arc<Instance>,
    ports: Arc<Ports>,
    loading: Mutex<Option<oneshot::Receiver<io::Result<()>>>>,
}

impl Server {
    /// Listens where the settings say, and serves from then on.
    pub fn start(settings: watch::Sender<Arc<Config>>) -> io::Result<Self> {
        let config = settings.borrow().clone();
        let (tcp, bus) = (Listener::all_tcp(&config)?, Listener::of_bus(&config)?);
        Self::serve(settings, tcp, Listener::local(&config)?, bus)
    }

    /// Listens on a free port of the loopback interface instead.
    pub fn start_on_free_port(mut config: Config) -> io::Result<Self> {
        config.assign("bind", "127.0.0.1");
        config.assign("port", "0");
        let listener = Listener::on_loopback(&mut config, "port")?;
        let bus =
            config.is_cluster_node().then(|| Listener::on_loopback(&mut config, "cluster-port"));
        let bus = Vec::from_iter(bus.transpose()?);
        Self::serve(watch::Sender::new(Arc::new(config)), vec![listener], None, bus)
    }

    /// Completes once the files have been loaded. Until then, and for good if that fails, clients
    /// get LOADING.
    pub async fn loaded(&self) -> io::Result<()> {
        let Some(loading) = self.loading.lock().take() else { return Ok(()) };
        loading.await.map_err(io::Error::other)?
    }

    /// The TCP addresses that it listens on.
    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.ports.addresses()
    }

    /// What its connections share.
    pub fn instance(&self) -> &Instance {
        &self.instance
    }

    /// Runs a future to its end, with the server's timers and signals.
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.workers.block_on(future)
    }

    /// Stops without freeing the data, which would only delay the exit of the process.
    pub fn stop(self) {
        self.workers.stop(STOPPING_PATIENCE);
        std::mem::forget(self.instance);
    }

    fn serve(
        settings: watch::Sender<Arc<Config>>,
        tcp: Vec<Listener>,
        local: Option<Listener>,
        bus: Vec<Listener>,
    ) -> io::Result<Self> {
        if tcp.is_empty() && local.is_none() {
            return Err(io::Error::other(
                "Configured to not listen anywhere: set 'port' and 'bind', or 'unixsocket'",
            ));
        }
        settings.borrow().check_cluster().map_err(io::Error::other)?;
        let metrics = metrics::MetricsPort::bind(&settings.borrow())?;
        let instance = assembly::instance(settings).map_err(io::Error::other)?;
        let is_governed = instance.config().worker_threads == 0 && instance.workers > 1;
        let workers =
            Workers::start(instance.workers, if is_governed { 1 } else { instance.workers })?;
        let ports = Arc::new(Ports::new(&instance));
        instance.service::<Listeners>().0.get_or_init(|| ports.clone());
        instance
            .config()
            .replication
            .primary
            .iter()
            .for_each(|primary| replication::role::follow(&instance, primary.clone()));
        if let Some(cluster) = Cluster::of(&instance) {
            // A node must know its role before it loads. Until it has, it knows nothing of its data.
            instance.keyspace.gates.set(Gate::LOADING, instance.config().persistence.uses_files);
            let token = instance.keyspace.free_token().expect("nothing runs yet");
            cluster.reconcile(&instance, &mut instance.exclusive(token));
        }
        let loading = begin_loading(&instance, &workers)?;
        let entered = workers.enter();
        ports.open(tcp);
        metrics.serve(&instance);
        local.into_iter().for_each(|listener| drop(Arc::new(listener).start(instance.clone())));
        workers.spawn(Work::Chore, expire_forever(instance.clone()));
        workers.spawn(Work::Chore, evict_forever(instance.clone()));
        workers.spawn(Work::Chore, sample_forever(instance.clone()));
        workers.spawn(Work::Chore, persistence::schedule_forever(instance.clone()));
        workers.spawn(Work::Chore, persistence::write_forever(instance.clone()));
        workers.spawn(Work::Chore, persistence::sync_forever(instance.clone()));
        workers.spawn(Work::Chore, replication::primary::tend_forever(instance.clone()));
        workers.spawn(Work::Chore, defragmenting::defragment_forever(instance.clone()));
        workers.spawn(Work::Chore, tidying::tidy_forever(instance.clone()));
        workers.spawn(Work::Client, replication::follow_forever(instance.clone()));
        workers.spawn(Work::Chore, certificates::reload_forever(instance.clone()));
        if instance.config().is_cluster_node() {
            join_cluster(&instance, &workers, &bus)?;
        }
        if is_governed {
            workers.spawn(Work::Chore, governing::govern_forever(instance.clone()));
        }
        drop(entered);
        Ok(Self { workers, instance, ports, loading: Mutex::new(loading) })
    }
}

/// Call it within the runtime.
fn join_cluster(instance: &Arc<Instance>, workers: &Workers, bus: &[Listener]) -> io::Result<()> {
    for listener in bus {
        let listener = tokio::net::TcpListener::from_std(listener.to_tcp()?)?;
        workers.spawn(Work::Chore, cluster::accept_forever(instance.clone(), listener));
    }
    workers.spawn(Work::Chore, cluster::tick_forever(instance.clone()));
    workers.spawn(Work::Chore, cluster::reconcile_forever(instance.clone()));
    workers.spawn(Work::Chore, cluster::trim_forever(instance.clone()));
    workers.spawn(Work::Client, cluster::migration::import_forever(instance.clone()));
    Ok(())
}

fn begin_loading(
    instance: &Arc<Instance>,
    workers: &Workers,
) -> io::Result<Option<oneshot::Receiver<io::Result<()>>>> {
    if !instance.config().persistence.uses_files {
        persistence::note_saved(instance, 0);
        return Ok(None);
    }
    instance.keyspace.gates.set(Gate::LOADING, true);
    let (shared, (sender, receiver)) = (instance.clone(), oneshot::channel());
    let thread = std::thread::Builder::new().name("loader".into()).stack_size(STACK_BYTES);
    thread.spawn(move || sender.send(persistence::load_files(&shared)))?;
    let loaded = instance.keyspace.gates.until_lowered(Gate::LOADING);
    let _ = workers.block_on(async { tokio::time::timeout(QUICK_LOAD, loaded).await });
    Ok(Some(receiver))
}

async fn expire_forever(instance: Arc<Instance>) {
    let settings = instance.settings.subscribe();
    instance.keyspace.expire_forever(settings, |txn| serve_waiters(&instance, txn)).await;
}

async fn evict_forever(instance: Arc<Instance>) {
    instance.keyspace.evict_forever(instance.settings.subscribe()).await;
}

async fn sample_forever(instance: Arc<Instance>) {
    let mut most_used = 0;
    loop {
        instance.samples.lock().take(&instance.keyspace);
        let used = instance.keyspace.used_memory();
        most_used = used.max(most_used);
        if most_used - used > WORTH_GIVING_BACK_BYTES && keyspace::pending_frees() == 0 {
            most_used = used;
            workers::tell_each(crate::allocator::release_own_pages);
            tokio::time::sleep(RELEASING_PATIENCE).await;
            let _ = tokio::task::spawn_blocking(crate::allocator::give_back).await;
        }
        tokio::time::sleep_until(workers::next_beat(SAMPLE_INTERVAL)).await;
    }
}
