//! What a server knows of its primary and of its replicas.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use super::replica::{Introduction, Replica};
use crate::config::Address;
use crate::engine::Instance;
use crate::keyspace::Keyspace;

const GETACK: &[u8] = b"*3\r\n$8\r\nREPLCONF\r\n$6\r\nGETACK\r\n$1\r\n*\r\n";

/// The service.
#[derive(Default)]
pub struct Replication {
    pub(super) state: Mutex<State>,
    /// Counts the changes of primary. A link that was made under an earlier count is void.
    pub generation: watch::Sender<u64>,
    /// Signalled when a replica acknowledges or leaves, and when a wait for that is called off.
    pub progress: Notify,
}

#[derive(Default)]
pub(super) struct State {
    /// `None` on a primary.
    pub link: Option<Link>,
    pub replicas: Vec<Arc<Replica>>,
    pub failover: Option<Failover>,
    /// The offset up to which acknowledgements have been asked for.
    pub asked_up_to: Option<u64>,
}

impl Replication {
    pub fn is_primary(&self) -> bool {
        self.state.lock().link.is_none()
    }

    pub fn is_failing_over(&self) -> bool {
        self.state.lock().failover.is_some()
    }

    /// The primary's address and the link's phase, on a replica.
    pub fn link(&self) -> Option<(Address, LinkPhase)> {
        self.state.lock().link.as_ref().map(|link| (link.address.clone(), link.phase))
    }

    /// Each replica that has its full copy, and the offset that it has acknowledged.
    pub fn online_replicas(&self) -> Vec<(Address, u64)> {
        let online = self.replicas().into_iter().filter(|replica| replica.is_online());
        let applied = |replica: &Replica| replica.status.lock().applied.unwrap_or(0);
        online.map(|replica| (replica.address.clone(), applied(&replica))).collect()
    }

    pub fn has_waiting_replica(&self) -> bool {
        self.count(Replica::is_waiting) > 0
    }

    pub fn has_replica_behind(&self, offset: u64) -> bool {
        self.count(|replica| replica.acknowledges() && !replica.has_applied(offset)) > 0
    }

    /// One request serves all who wait for no more than it covers.
    pub fn ask_for_acks(&self, keyspace: &Keyspace, offset: u64) {
        let mut state = self.state.lock();
        if !state.replicas.is_empty() && state.asked_up_to < Some(offset) {
            keyspace.journal.replication_log(|log| {
                state.asked_up_to = Some(log.offset());
                log.announce(GETACK);
            });
        }
    }

    /// Adds a command that is no change to the stream, if every replica would understand it. During
    /// a pause the stream stands still.
    pub fn announce(
        &self,
        keyspace: &Keyspace,
        command: &[u8],
        understands: fn(&Introduction) -> bool,
    ) {
        if self.count(|replica| !understands(&replica.introduction)) == 0
            && !keyspace.pause.holds_writes(keyspace.clock.now())
        {
            keyspace.journal.replication_log(|log| log.announce(command));
        }
    }

    /// Returns the link that it replaces.
    pub(super) fn relink(&self, link: Option<Link>) -> Option<Link> {
        let mut state = self.state.lock();
        self.generation.send_modify(|generation| *generation += 1);
        state.asked_up_to = None;
        std::mem::replace(&mut state.link, link)
    }

    pub(super) fn count(&self, is_counted: impl Fn(&Replica) -> bool) -> usize {
        self.state.lock().replicas.iter().filter(|replica| is_counted(replica)).count()
    }

    pub(super) fn replicas(&self) -> Vec<Arc<Replica>> {
        self.state.lock().replicas.clone()
    }
}

/// What a replica knows of its link.
pub struct Link {
    pub address: Address,
    pub phase: LinkPhase,
    pub last_heard: Option<Instant>,
    /// What has been received of a command or a transaction that is not whole yet.
    pub unapplied_bytes: u64,
    /// `None` if it is up, or never was.
    pub down_since: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LinkPhase {
    Down,
    Handshake,
    Syncing {
        received_bytes: u64,
    },
    Up,
    /// A command of the primary's could not be applied. Only REPLICAOF starts the link again.
    Halted,
}

pub enum Failover {
    WaitingForSync(tokio::task::AbortHandle),
    InProgress,
}

/// Closes every replica's connection. They come back by themselves, and learn what has changed.
pub fn drop_replicas(instance: &Instance) {
    for replica in instance.service::<Replication>().replicas() {
        instance.kill(&replica.client);
        remove_replica(instance, &replica);
    }
}

pub(super) fn remove_replica(instance: &Instance, replica: &Replica) {
    let (replication, id) = (instance.service::<Replication>(), replica.client.id);
    replication.state.lock().replicas.retain(|other| other.client.id != id);
    instance.keyspace.journal.replication_log(|log| log.remove_reader(id));
    count_good_replicas(instance);
    replication.progress.notify_waiters();
}

/// Publishes how many replicas count for `min-replicas-to-write`.
pub fn count_good_replicas(instance: &Instance) {
    let most_lag = instance.config().replication.most_lag_seconds;
    // The lock is held to the end, so that an older count cannot overwrite a newer.
    let state = instance.service::<Replication>().state.lock();
    let lags = state.replicas.iter().filter_map(|replica| replica.lag());
    let good = lags.filter(|&lag| lag <= most_lag).count();
    instance.keyspace.gates.good_replicas.store(good, Ordering::Relaxed);
}
