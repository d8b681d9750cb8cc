//! Being a primary or a replica, and changing from one to the other. That takes all locks, so no
//! client's write is under way when it happens.

use std::sync::Arc;
use std::time::Instant;

use super::state::{Link, LinkPhase, Replication, drop_replicas};
use crate::config::{Address, Config};
use crate::engine::Instance;
use crate::keyspace::{Gate, Transaction};
use crate::persistence::{Persistence, Purpose};
use crate::resp::Error;

/// All locks must be held, or no client be connected yet.
pub fn follow(instance: &Instance, address: Address) {
    tracing::info!("Connecting to MASTER {address}");
    let (keyspace, replication) = (&instance.keyspace, instance.service::<Replication>());
    keyspace.journal.replication_log(|log| log.follow());
    record_primary(instance, &format!("{} {}", address.host, address.port));
    let link = Link {
        address,
        phase: LinkPhase::Down,
        last_heard: None,
        unapplied_bytes: 0,
        down_since: None,
    };
    if replication.relink(Some(link)).is_none() {
        unblock_everyone(instance);
    }
    keyspace.gates.set_for(Gate::UNREPLICATED, None);
    keyspace.gates.set(Gate::REPLICA | Gate::STALE, true);
}

/// `txn` must hold all locks.
pub fn lead(instance: &Instance, txn: &mut Transaction) {
    let (keyspace, replication) = (&instance.keyspace, instance.service::<Replication>());
    if replication.relink(None).is_none() {
        return;
    }
    tracing::info!("MASTER MODE enabled");
    keyspace.journal.replication_log(|log| log.lead());
    drop_replicas(instance);
    record_primary(instance, "");
    txn.set_config(instance.config());
    if keyspace.gates.has_any(Gate::TORN) {
        tracing::warn!("The data holds only a part of the old primary's last transaction.");
        // The append-only file lacks that part.
        if instance.service::<Persistence>().aof.is_on() {
            instance.service::<Persistence>().schedule(Purpose::Rewrite);
        }
    }
    keyspace.gates.set_for(Gate::UNREPLICATED, None);
    keyspace.gates.set(Gate::REPLICA | Gate::STALE | Gate::TORN, false);
}

/// The primary to link to, and the generation of that link.
pub(super) fn current_primary(instance: &Instance) -> Option<(Address, u64)> {
    let state = instance.service::<Replication>().state.lock();
    state
        .link
        .as_ref()
        .map(|link| (link.address.clone(), *instance.service::<Replication>().generation.borrow()))
}

/// Changes what is known of the link, unless it has been replaced.
pub(super) fn update_link(instance: &Instance, generation: u64, change: impl FnOnce(&mut Link)) {
    let mut state = instance.service::<Replication>().state.lock();
    if let Some(link) = state
        .link
        .as_mut()
        .filter(|_| *instance.service::<Replication>().generation.borrow() == generation)
    {
        let was_up = link.phase == LinkPhase::Up;
        change(link);
        let is_up = link.phase == LinkPhase::Up;
        if is_up {
            instance.keyspace.gates.set_for(Gate::UNREPLICATED, None);
        }
        if is_up != was_up {
            link.down_since = was_up.then(Instant::now);
            instance.keyspace.gates.set(Gate::STALE, was_up);
        }
    }
}

/// For CONFIG GET and CONFIG REWRITE.
fn record_primary(instance: &Instance, text: &str) {
    let mut config = Config::clone(&instance.config());
    config.assign("replicaof", text);
    instance.settings.send_replace(Arc::new(config));
}

/// A blocked pop would change a replica's data, and WAIT could be answered by the wrong history.
fn unblock_everyone(instance: &Instance) {
    let error = Error::new(
        "UNBLOCKED force unblock from blocking operation, instance state changed (master -> \
         replica?)",
    );
    for waiter in instance.keyspace.waiters() {
        if waiter.awaited.on_timeout.is_some() {
            instance
                .keyspace
                .interrupt(&waiter, |reply| instance.keyspace.fail(&waiter, &error, reply));
        }
    }
}
