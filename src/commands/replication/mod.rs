//! Replication by Redis's PSYNC. The stream itself is the journal's
//! [`ReplicationLog`](crate::journal::ReplicationLog), and a replica's end of the link is a task of the server.

mod failover;
mod handshake;
mod replica;
mod report;
mod role;
mod valkey;
mod wait;

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

pub use handshake::{FullSync, Introduction};
pub use replica::Replica;
pub use report::report;
pub use role::{Link, LinkPhase};

use super::Instance;
use super::prelude::*;
use crate::config::Config;
use crate::keyspace::Keyspace;

const PING: &[u8] = b"*1\r\n$4\r\nping\r\n";
const GETACK: &[u8] = b"*3\r\n$8\r\nREPLCONF\r\n$6\r\nGETACK\r\n$1\r\n*\r\n";

pub fn commands() -> Vec<Command> {
    [handshake::commands(), role::commands(), vec![failover::command()]]
        .into_iter()
        .flatten()
        .collect()
}

pub use wait::commands as wait_commands;

#[derive(Default)]
pub struct Replication {
    state: Mutex<State>,
    /// Counts the changes of primary. A link that was made under an earlier count is void.
    pub generation: watch::Sender<u64>,
    /// Signalled when a replica acknowledges or leaves, and when a wait for that is called off.
    pub progress: Notify,
}

#[derive(Default)]
struct State {
    /// `None` on a primary.
    link: Option<Link>,
    replicas: Vec<Arc<Replica>>,
    failover: Option<failover::Failover>,
    /// The offset up to which acknowledgements have been asked for.
    asked_up_to: Option<u64>,
}

impl Replication {
    pub fn is_primary(&self) -> bool {
        self.state.lock().link.is_none()
    }

    /// See [`Link::problem`].
    pub fn problem(&self) -> Option<String> {
        self.state.lock().link.as_ref()?.problem.clone()
    }

    pub fn has_waiting_replica(&self) -> bool {
        self.count(Replica::is_waiting) > 0
    }

    pub fn has_replica_behind(&self, offset: u64) -> bool {
        self.count(|replica| replica.acknowledges() && !replica.has_applied(offset)) > 0
    }

    /// Those that count for `min-replicas-to-write`.
    pub fn good_replicas(&self, config: &Config) -> usize {
        self.count(|replica| {
            replica.lag().is_some_and(|lag| lag <= config.replication.most_lag_seconds)
        })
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

    /// Returns the link that it replaces.
    fn relink(&self, link: Option<Link>) -> Option<Link> {
        let mut state = self.state.lock();
        self.generation.send_modify(|generation| *generation += 1);
        state.asked_up_to = None;
        std::mem::replace(&mut state.link, link)
    }

    fn count(&self, is_counted: impl Fn(&Replica) -> bool) -> usize {
        self.state.lock().replicas.iter().filter(|replica| is_counted(replica)).count()
    }

    fn replicas(&self) -> Vec<Arc<Replica>> {
        self.state.lock().replicas.clone()
    }
}

impl Instance {
    /// They come back by themselves, and learn what has changed.
    pub fn drop_replicas(&self) {
        for replica in self.replication.replicas() {
            self.kill(&replica.client);
            self.remove_replica(&replica);
        }
    }

    pub(super) fn remove_replica(&self, replica: &Replica) {
        self.replication.state.lock().replicas.retain(|other| other.client.id != replica.client.id);
        self.keyspace.journal.replication_log(|log| log.remove_reader(replica.client.id));
        self.replication.progress.notify_waiters();
    }
}

/// A primary's chores: signs of life, time-outs, and freeing a backlog that nobody reads.
pub async fn tend_forever(instance: Arc<Instance>) {
    let Instance { keyspace, replication, .. } = &*instance;
    let (mut last_ping, mut last_company) = (Instant::now(), Instant::now());
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let (settings, replicas) = (&instance.config().replication, replication.replicas());
        for replica in &replicas {
            if !replica.keep_alive(settings.timeout) {
                tracing::warn!("Disconnecting timedout replica: {}", replica.address);
                instance.kill(&replica.client);
            }
        }
        if replicas.is_empty() {
            last_ping = Instant::now();
        } else if last_ping.elapsed() >= settings.ping_interval
            && !keyspace.pause.holds_writes(keyspace.clock.now())
        {
            last_ping = Instant::now();
            keyspace.journal.replication_log(|log| log.announce(PING));
        }

        let state = replication.state.lock();
        if !state.replicas.is_empty() || state.link.is_some() {
            last_company = Instant::now();
        }
        keyspace.journal.replication_log(|log| {
            let is_forsaken =
                settings.backlog_lifetime.is_some_and(|time| last_company.elapsed() > time);
            if is_forsaken && log.kept_offsets().is_some() {
                tracing::info!(
                    "Replication backlog freed, after 'repl-backlog-ttl' without a replica."
                );
                log.forget();
            }
        });
        replication.progress.notify_waiters();
    }
}
