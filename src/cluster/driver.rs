//! The state machine's ties to the world: it is told the time, and its effects are carried out.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use ahash::HashMap;
use bytes::Bytes;
use parking_lot::MutexGuard;
use tokio::sync::{mpsc, oneshot};

use super::message::{Address, Millis, NodeId};
use super::nodes_file::{NodesFile, read_layout};
use super::slot_set::SlotSet;
use super::state::{Action, Data, Effects, Layout, LinkId, Save, State};
use super::{Cluster, wire};
use crate::clock::Clock;
use crate::config::{self, ClusterMode, Config};
use crate::engine::Instance;
use crate::keyspace::Gate;
use crate::replication::{LinkPhase, Replication};

/// How far the bus's port is from the clients', unless it is set.
pub const BUS_PORT_OFFSET: u16 = 10_000;

pub struct Driver {
    state: State,
    /// The one that the state was last given.
    config: Arc<Config>,
    /// Its clock is steady: neither the system's being set nor the test clock makes a node fail.
    started: (Instant, Millis),
    file: Option<NodesFile>,
    /// What a failed write has left undone.
    unsaved: Save,
    links: HashMap<LinkId, Outbox>,
    dials: Vec<(Address, Outgoing)>,
    overflowed_links: u64,
    has_left: bool,
    /// The primary that replication has been told to follow.
    followed: Option<(NodeId, config::Address)>,
}

/// Dropping it closes the link.
struct Outbox {
    messages: mpsc::UnboundedSender<Bytes>,
    unsent: Arc<AtomicUsize>,
    _open: oneshot::Sender<()>,
}

/// The other end of an outbox, for the link's task.
pub struct Outgoing {
    pub link: LinkId,
    pub messages: mpsc::UnboundedReceiver<Bytes>,
    pub unsent: Arc<AtomicUsize>,
    pub closed: oneshot::Receiver<()>,
}

/// The port that the bus listens on.
pub fn bus_port(config: &Config) -> Result<u16, &'static str> {
    let port = if config.tls.secures_cluster { config.tls.port } else { config.port };
    match config.cluster.bus_port {
        _ if port == 0 => Err("a node needs 'port', or else 'tls-port' with 'tls-cluster yes'"),
        0 => port.checked_add(BUS_PORT_OFFSET).ok_or("a port above 55535 needs 'cluster-port' too"),
        chosen => Ok(chosen),
    }
}

fn own_address(config: &Config) -> Address {
    let (announced, or) =
        (&config.cluster.announced, |it, actual| if it == 0 { actual } else { it });
    Address {
        ip: Arc::default(),
        port: or(announced.port, config.port),
        tls_port: or(announced.tls_port, config.tls.port),
        bus_port: or(announced.bus_port, bus_port(config).unwrap_or(0)),
    }
}

impl Driver {
    pub fn open(config: &Arc<Config>) -> Result<Self, String> {
        let (settings, path) = (&config.cluster, config.dir.join(&config.cluster.file));
        let has_file = config.is_cluster_node() && config.persistence.uses_files;
        let mut file = has_file.then(|| NodesFile::open(&path)).transpose()?;
        let known = match &settings.local {
            Some(local) => Some(Layout::parse(&local.layout)?),
            None if has_file => read_layout(&path)?,
            None => None,
        };
        let mut random = fastrand::Rng::with_seed(getrandom::u64().map_err(|it| it.to_string())?);
        let layout = known.unwrap_or_else(|| {
            let id = NodeId::random(&mut random);
            Layout::alone(id, if has_file { NodeId::random(&mut random) } else { id })
        });
        let now = Clock::default().now();
        let mut state = State::new(layout, settings, now, random.u64(..));
        state.configure(settings, own_address(config));
        state.set_secret(new_secret()?);
        match settings.mode {
            ClusterMode::Single => state.add_slots(&SlotSet::all()),
            _ => tracing::info!("This is node {} of a cluster", state.myself().id),
        }
        if let Some(Err(error)) = file.as_mut().map(|file| file.save(&state.layout(), Save::Sync)) {
            return Err(format!("{} cannot be written: {error}", path.display()));
        }
        state.take_effects();
        Ok(Self {
            state,
            config: config.clone(),
            started: (Instant::now(), now),
            file,
            unsaved: Save::Nothing,
            links: HashMap::default(),
            dials: Vec::new(),
            overflowed_links: 0,
            has_left: false,
            followed: None,
        })
    }

    fn data(&self, instance: &Instance) -> Data {
        let (keyspace, link) = (&instance.keyspace, instance.service::<Replication>().link());
        let is_linked = link.is_some_and(|(_, phase)| phase == LinkPhase::Up);
        Data {
            is_loading: instance.is_loading(),
            has_keys: keyspace.has_keys(),
            offset: keyspace.journal.end().replication,
            linked_to: self.followed.as_ref().filter(|_| is_linked).map(|(id, _)| *id),
            is_stuck: keyspace.gates.has_any(Gate::UNREPLICATED | Gate::TORN),
            ping_period: self.config.replication.ping_interval.as_millis() as Millis,
        }
    }

    /// Says whether the file is up to date.
    fn save(&mut self, save: Save) -> bool {
        let (had_failed, save) = (self.unsaved != Save::Nothing, self.unsaved.max(save));
        let Some(file) = self.file.as_mut().filter(|_| save != Save::Nothing) else { return true };
        crate::workers::hand_over();
        let outcome = file.save(&self.state.layout(), save);
        self.unsaved = if outcome.is_ok() { Save::Nothing } else { save };
        match &outcome {
            Err(error) if !had_failed => tracing::error!(
                "The cluster's file cannot be written: {error}. Until it can, this node is silent \
                 on the bus, and the others will take it to have failed."
            ),
            Ok(()) if had_failed => tracing::info!("The cluster's file has been written again."),
            _ => {}
        }
        outcome.is_ok()
    }

    fn add_link(&mut self, link: LinkId) -> Outgoing {
        let ((sender, messages), (open, closed)) = (mpsc::unbounded_channel(), oneshot::channel());
        let unsent = Arc::<AtomicUsize>::default();
        if !self.has_left {
            self.links
                .insert(link, Outbox { messages: sender, unsent: unsent.clone(), _open: open });
        }
        Outgoing { link, messages, unsent, closed }
    }

    fn send(&mut self, link: LinkId, bytes: Bytes) {
        let Some(outbox) = self.links.get(&link) else { return };
        let unsent = outbox.unsent.fetch_add(bytes.len(), Ordering::Relaxed);
        let _ = outbox.messages.send(bytes);
        if (1..unsent).contains(&self.config.cluster.link_buffer_limit) {
            tracing::warn!("Closing a link of the bus, for cluster-link-sendbuf-limit");
            self.overflowed_links += 1;
            self.links.remove(&link);
        }
    }
}

/// Forty hexadecimal digits that nobody can guess from the node's id.
fn new_secret() -> Result<[u8; 40], String> {
    let mut secret = [0; 40];
    getrandom::fill(&mut secret).map_err(|error| error.to_string())?;
    Ok(secret.map(|byte| b"0123456789abcdef"[usize::from(byte % 16)]))
}

/// The state, for as long as it is held. Its effects are carried out when it is let go.
///
/// Shards may be held when it is taken, but none may be waited for under it.
pub struct Locked<'a> {
    driver: MutexGuard<'a, Driver>,
    cluster: &'a Cluster,
    instance: &'a Instance,
}

impl Cluster {
    pub fn state<'a>(&'a self, instance: &'a Instance) -> Locked<'a> {
        let (mut driver, config) = (self.driver.lock(), instance.config());
        let now = driver.started.1 + driver.started.0.elapsed().as_millis() as Millis;
        let data = driver.data(instance);
        driver.state.observe(now, data);
        if !Arc::ptr_eq(&config, &driver.config) {
            driver.state.configure(&config.cluster, own_address(&config));
            driver.config = config;
        }
        Locked { driver, cluster: self, instance }
    }

    /// Falls silent for good and unlocks nodes.conf, for a node that stops while its process goes on.
    pub fn leave(&self) -> Layout {
        let mut driver = self.driver.lock();
        (driver.has_left, driver.file) = (true, None);
        driver.links.clear();
        driver.state.layout()
    }
}

impl Locked<'_> {
    /// Carries out the effects so far, and says whether nodes.conf is up to date.
    pub fn flush(&mut self) -> bool {
        let driver = &mut *self.driver;
        let Effects { save, actions, is_changed } = driver.state.take_effects();
        let is_saved = driver.save(save);
        for action in actions {
            match action {
                Action::Dial(link, address) => {
                    let outgoing = driver.add_link(link);
                    driver.dials.push((address, outgoing));
                    self.cluster.has_dials.notify_one();
                }
                Action::Close(link) => drop(driver.links.remove(&link)),
                Action::Send(links, message) if is_saved => {
                    let bytes =
                        Bytes::from(wire::encode(&message, driver.config.tls.secures_cluster));
                    links.into_iter().for_each(|link| driver.send(link, bytes.clone()));
                }
                Action::Send(..) => {}
                Action::Deliver(message) => self.instance.keyspace.pubsub.deliver(&message),
            }
        }
        if is_changed {
            self.cluster.changed.notify_one();
        }
        is_saved
    }

    /// A node that has left a cluster must not bring that one's secret into the next.
    pub fn renew_secret(&mut self) -> Result<(), String> {
        new_secret().map(|secret| self.set_secret(secret))
    }

    pub fn link_count(&self) -> usize {
        self.driver.links.len()
    }

    pub fn unsent_bytes(&self, link: LinkId) -> usize {
        self.driver.links.get(&link).map_or(0, |outbox| outbox.unsent.load(Ordering::Relaxed))
    }

    pub fn all_unsent_bytes(&self) -> usize {
        self.driver.links.keys().map(|&link| self.unsent_bytes(link)).sum()
    }

    pub fn overflowed_links(&self) -> u64 {
        self.driver.overflowed_links
    }

    pub(super) fn has_left(&self) -> bool {
        self.driver.has_left
    }

    pub(super) fn accept(&mut self, peer_ip: Arc<str>, own_ip: Arc<str>) -> Outgoing {
        let link = self.accepted(peer_ip, own_ip);
        self.driver.add_link(link)
    }

    pub(super) fn drop_link(&mut self, link: LinkId) {
        self.driver.links.remove(&link);
        self.closed(link);
    }

    pub(super) fn take_dials(&mut self) -> Vec<(Address, Outgoing)> {
        std::mem::take(&mut self.driver.dials)
    }

    pub(super) fn followed(&mut self) -> &mut Option<(NodeId, config::Address)> {
        &mut self.driver.followed
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        self.flush();
    }
}

impl Deref for Locked<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        &self.driver.state
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut State {
        &mut self.driver.state
    }
}
