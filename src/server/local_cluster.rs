//! A whole cluster in one process, for development and tests.
//!
//! The nodes are ordinary ones, but they do not have to meet: each is given the whole layout, with
//! the addresses of this start.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, io};

use tokio::sync::watch;

use super::embedded::{Server, invalid_input, outside_any_runtime, read_config};
use super::listener::Listener;
use crate::cluster::message::{Address, NodeFlags};
use crate::cluster::state::{Layout, Node};
use crate::cluster::{self, read_layout};
use crate::config::{Config, LocalNode};

const MOST_NODES: usize = 100;
const PATIENCE: Duration = Duration::from_secs(60);
/// A developer who stops a node does not want to wait for 15 seconds.
pub const DEFAULTS: &str = "cluster-enabled yes\ncluster-node-timeout 5000\n";

/// How to start a [`Cluster`].
#[derive(Clone, Debug)]
pub struct ClusterOptions {
    /// 3 by default.
    pub primaries: usize,
    /// For each primary. 1 by default.
    pub replicas: usize,
    /// The first of consecutive ports. With 0, the default, each node takes any free one.
    pub port: u16,
    /// Where the nodes keep their data, and find it at the next start. By default they keep none.
    pub directory: Option<PathBuf>,
    /// Lines of `redis.conf` for every node, such as `requirepass secret`.
    pub config: String,
}

impl Default for ClusterOptions {
    fn default() -> Self {
        Self { primaries: 3, replicas: 1, port: 0, directory: None, config: String::new() }
    }
}

/// A Redis Cluster on `127.0.0.1`, whose nodes run in this program. It stops when it is dropped.
///
/// Nodes are numbered from 0, the first primaries before their replicas.
///
/// ```
/// let mut cluster = ruddle::Cluster::start()?;
/// let mut node = redis::Client::open(&*cluster.urls()[0])?.get_connection()?;
/// let info: String = redis::cmd("CLUSTER").arg("INFO").query(&mut node)?;
/// assert!(info.contains("cluster_state:ok"));
/// cluster.stop_node(0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Cluster {
    nodes: Vec<Member>,
}

struct Member {
    config: Config,
    running: Option<Server>,
}

/// For clients, and for the bus.
type Sockets = (Vec<Listener>, Listener);

impl Cluster {
    /// Starts three primaries with a replica each. Every slot is served when this returns.
    ///
    /// # Errors
    ///
    /// If the system has no port or thread to spare.
    pub fn start() -> io::Result<Self> {
        Self::with_options(&ClusterOptions::default())
    }

    /// Starts a cluster of another shape, or with other settings.
    ///
    /// # Errors
    ///
    /// As [`Server::with_config`], and if the directory holds a cluster of another size.
    pub fn with_options(options: &ClusterOptions) -> io::Result<Self> {
        let mut config = read_config(&format!("{DEFAULTS}{}", options.config))?;
        config.assign("bind", "127.0.0.1");
        config.assign("port", options.port.to_string());
        if let Some(directory) = &options.directory {
            fs::create_dir_all(directory)?;
            config.assign("dir", directory.as_os_str().as_encoded_bytes());
            config.assign("appendonly", "yes");
            config.persistence.uses_files = true;
        }
        Self::launch(options.primaries, options.replicas, &config)
    }

    /// Where each node listens, whether or not it is running.
    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.nodes.iter().map(|node| (Ipv4Addr::LOCALHOST, node.config.port).into()).collect()
    }

    /// The same as client libraries take them: `redis://127.0.0.1:PORT`.
    pub fn urls(&self) -> Vec<String> {
        self.addresses().iter().map(|address| format!("redis://{address}")).collect()
    }

    /// A node that is running, as for moving its clock.
    pub fn node(&self, index: usize) -> Option<&Server> {
        self.nodes.get(index)?.running.as_ref()
    }

    /// Stops a node as a crash would. A replica takes over after `cluster-node-timeout`, which is 5
    /// seconds unless it is set.
    ///
    /// # Panics
    ///
    /// If there is no such node.
    pub fn stop_node(&mut self, index: usize) {
        let node = &mut self.nodes[index];
        if let Some(server) = node.running.take() {
            let instance = server.running().instance();
            let layout = cluster::Cluster::of(instance).map(|it| it.leave().to_string());
            node.config.cluster.local = layout.map(|layout| LocalNode { layout, is_new: false });
        }
    }

    /// Starts a node again at its address, having stopped it if it was running. Unless the cluster
    /// has a directory, it comes back without data, and a replica that has some replaces it.
    ///
    /// # Errors
    ///
    /// If its ports have been taken meanwhile, or its files cannot be loaded.
    ///
    /// # Panics
    ///
    /// If there is no such node.
    pub fn restart_node(&mut self, index: usize) -> io::Result<()> {
        self.stop_node(index);
        let node = &mut self.nodes[index];
        let sockets = listen(&mut node.config)?;
        node.start(sockets)
    }

    /// `config` has the first port, or 0, and the directory above those of the nodes.
    pub(crate) fn launch(primaries: usize, replicas: usize, config: &Config) -> io::Result<Self> {
        let count = primaries.saturating_mul(replicas.saturating_add(1));
        if !(1..=MOST_NODES).contains(&count) {
            return Err(invalid_input(format!("a cluster here has from 1 to {MOST_NODES} nodes")));
        }
        if !config.is_cluster_node() || config.tls.secures_cluster || config.cluster.bus_port != 0 {
            return Err(invalid_input(
                "'cluster-enabled', 'cluster-port' and 'tls-cluster' cannot be set".into(),
            ));
        }
        let mut configs =
            (0..count).map(|index| config_of(index, config)).collect::<io::Result<Vec<_>>>()?;
        let sockets = configs.iter_mut().map(listen).collect::<io::Result<Vec<_>>>()?;
        let saved = saved_layouts(config, &configs)?;
        let is_new = saved.is_none();
        let mut layouts = saved.unwrap_or_else(|| new_layouts(primaries, count));
        put_addresses(&mut layouts, &configs);

        let mut cluster = Self { nodes: Vec::new() };
        for ((mut config, layout), sockets) in configs.into_iter().zip(layouts).zip(sockets) {
            config.cluster.local = Some(LocalNode { layout: layout.to_string(), is_new });
            cluster.nodes.push(Member { config, running: None });
            cluster.nodes.last_mut().expect("it was just added").start(sockets)?;
        }
        cluster.wait_until_ready(is_new).map(|()| cluster)
    }

    pub(crate) fn running(&self) -> impl Iterator<Item = &super::Server> {
        self.nodes.iter().filter_map(|node| node.running.as_ref()).map(Server::running)
    }

    /// A new cluster also waits for its replicas, so that the first client is told of them.
    fn wait_until_ready(&self, is_new: bool) -> io::Result<()> {
        let is_ready = |server: &super::Server| {
            cluster::Cluster::of(server.instance()).is_some_and(|cluster| {
                let state = cluster.state(server.instance());
                let mut others = state.nodes().filter(|node| !node.is(NodeFlags::MYSELF));
                cluster.is_serving()
                    && (!is_new || others.all(|it| it.is_primary() || it.offset > 0))
            })
        };
        let started = Instant::now();
        while !self.running().all(is_ready) {
            if started.elapsed() > PATIENCE {
                return Err(io::Error::other("the cluster has not come to serve every slot"));
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(())
    }
}

impl std::fmt::Debug for Cluster {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Cluster").field("addresses", &self.addresses()).finish_non_exhaustive()
    }
}

impl Member {
    fn start(&mut self, (clients, bus): Sockets) -> io::Result<()> {
        let settings = watch::Sender::new(Arc::new(self.config.clone()));
        let running = outside_any_runtime(|| {
            let running = super::Server::serve(settings, clients, None, vec![bus])?;
            running.block_on(running.loaded()).map(|()| running)
        })?;
        self.running = Some(Server::around(running));
        Ok(())
    }
}

fn config_of(index: usize, shared: &Config) -> io::Result<Config> {
    let mut config = shared.clone();
    for (name, first) in [
        ("port", shared.port),
        ("tls-port", shared.tls.port),
        ("metrics-port", shared.extras.metrics_port),
    ] {
        let port = u16::try_from(usize::from(first) + index)
            .map_err(|_| invalid_input(format!("'{name}' is too high")))?;
        config.assign(name, if first == 0 { 0 } else { port }.to_string());
    }
    if config.replication.password.is_empty() {
        config.assign("masterauth", &shared.password);
    }
    if config.persistence.uses_files {
        let directory = node_directory(shared, index);
        fs::create_dir_all(&directory)?;
        config.assign("dir", directory.as_os_str().as_encoded_bytes());
    }
    config.extras.is_embedded = true;
    Ok(config)
}

fn node_directory(shared: &Config, index: usize) -> PathBuf {
    shared.dir.join(format!("node-{index}"))
}

/// The bus listens only on the loopback interface, at any free port.
fn listen(config: &mut Config) -> io::Result<Sockets> {
    let clients = match config.port {
        0 => vec![Listener::on_loopback(config, "port")?],
        _ => Listener::all_tcp(config)?,
    };
    let mut ips = clients.iter().filter_map(Listener::address).map(|address| address.ip());
    if !ips.any(|ip| ip == Ipv4Addr::LOCALHOST || ip == Ipv4Addr::UNSPECIFIED) {
        return Err(invalid_input(
            "'bind' must include 127.0.0.1, where the nodes reach each other".into(),
        ));
    }
    Ok((clients, Listener::on_loopback(config, "cluster-port")?))
}

/// `None` if there is no cluster in the directory yet.
fn saved_layouts(shared: &Config, nodes: &[Config]) -> io::Result<Option<Vec<Layout>>> {
    let read = |index| read_layout(&node_directory(shared, index).join(&shared.cluster.file));
    let indexes = (0..MOST_NODES).filter(|_| shared.persistence.uses_files);
    let layouts: Vec<_> = indexes.map(read).collect::<Result<_, _>>().map_err(io::Error::other)?;
    match Vec::from_iter(layouts.into_iter().flatten()) {
        layouts if layouts.is_empty() => Ok(None),
        layouts if layouts.len() == nodes.len() => Ok(Some(layouts)),
        layouts => Err(invalid_input(format!(
            "{} holds a cluster of {} nodes, and {} were asked for",
            shared.dir.display(),
            layouts.len(),
            nodes.len()
        ))),
    }
}

fn new_layouts(primaries: usize, count: usize) -> Vec<Layout> {
    let nodes = Node::of_new_cluster(primaries, count, &mut fastrand::Rng::new());
    (0..count).map(|index| Layout::of_member(nodes.clone(), index)).collect()
}

fn put_addresses(layouts: &mut [Layout], configs: &[Config]) {
    let ids = Vec::from_iter(layouts.iter().map(|layout| layout.nodes[0].id));
    for node in layouts.iter_mut().flat_map(|layout| &mut layout.nodes) {
        if let Some(config) = ids.iter().position(|&id| id == node.id).map(|index| &configs[index])
        {
            let (port, tls_port, bus_port) =
                (config.port, config.tls.port, config.cluster.bus_port);
            node.address = Address { ip: "127.0.0.1".into(), port, tls_port, bus_port };
            node.flags.remove(NodeFlags::FAILED | NodeFlags::NO_ADDRESS);
        }
    }
}
