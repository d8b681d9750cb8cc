//! FAILOVER: a primary holds its writes until a replica has all of them, becomes a replica of that
//! one, and asks it with `PSYNC … FAILOVER` to become the primary.

use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use super::replica::Replica;
use super::role::{follow, lead};
use super::state::{Failover, Replication};
use crate::clock::UnixMillis;
use crate::config::Address;
use crate::engine::{Call, Instance};
use crate::keyspace::{Pauser, Transaction};
use crate::resp::{Error, Result};

/// The options of FAILOVER.
#[derive(Default)]
pub struct Plan {
    pub target: Option<Address>,
    pub patience: Option<Duration>,
    pub is_forced: bool,
}

impl Plan {
    /// Holds back writes, and leaves the rest to a task. All locks must be held.
    pub fn begin(self, instance: &Instance) -> Result {
        let mut state = instance.service::<Replication>().state.lock();
        let target = self
            .target
            .as_ref()
            .map(|target| state.replicas.iter().find(|replica| replica.address == *target));
        let refusal = match target {
            _ if state.failover.is_some() => "ERR FAILOVER already in progress.",
            _ if state.link.is_some() => "ERR FAILOVER is not valid when server is a replica.",
            _ if state.replicas.is_empty() => "ERR FAILOVER requires connected replicas.",
            _ if self.is_forced && (self.patience.is_none() || target.is_none()) => {
                "ERR FAILOVER with force option requires both a timeout and target HOST and IP."
            }
            Some(None) => "ERR FAILOVER target HOST and PORT is not a replica.",
            Some(Some(replica)) if !replica.is_online() => {
                "ERR FAILOVER target replica is not online."
            }
            _ => {
                tracing::info!("FAILOVER requested.");
                instance.keyspace.pause.extend(Pauser::Failover, UnixMillis::MAX, false);
                let task = tokio::spawn(self.carry_out(instance.shared()));
                state.failover = Some(Failover::WaitingForSync(task.abort_handle()));
                return Ok(());
            }
        };
        Err(Error::new(refusal))
    }

    async fn carry_out(self, instance: Arc<Instance>) {
        let (keyspace, replication) = (&instance.keyspace, instance.service::<Replication>());
        // The transaction that FAILOVER was part of has to end first.
        drop(keyspace.token().await);
        let end = keyspace.journal.end().replication;
        replication.ask_for_acks(keyspace, end);
        let is_ready = |replica: &&Arc<Replica>| {
            self.target.as_ref().is_none_or(|target| *target == replica.address)
                && replica.has_applied(end)
        };
        let mut patience = pin!(async {
            match self.patience {
                Some(patience) => tokio::time::sleep(patience).await,
                None => pending().await,
            }
        });
        let successor = loop {
            let progress = replication.progress.notified();
            if let Some(replica) = replication.replicas().iter().find(is_ready) {
                break Some(replica.address.clone());
            }
            tokio::select! {
                () = progress => {}
                () = &mut patience => break self.target.clone().filter(|_| self.is_forced),
            }
        };

        let mut txn = instance.exclusive(instance.keyspace.token().await);
        let mut state = replication.state.lock();
        match (&mut state.failover, successor) {
            (Some(failover), Some(successor)) => {
                *failover = Failover::InProgress;
                drop(state);
                follow(&instance, successor);
            }
            _ => {
                drop(state);
                abort_failover(&instance, &mut txn, "Replica never caught up before timeout");
            }
        }
    }
}

/// The chosen replica's part.
pub fn take_over(call: &mut Call, id: &[u8]) -> Result {
    if call.instance.service::<Replication>().is_primary() {
        return Err(Error::new("ERR PSYNC FAILOVER can't be sent to a master."));
    }
    if !call
        .instance
        .keyspace
        .journal
        .replication_log(|log| log.id().as_bytes().eq_ignore_ascii_case(id))
    {
        return Err(Error::new("ERR PSYNC FAILOVER replid must match my replid."));
    }
    lead(call.instance, call.txn);
    Ok(())
}

/// Whether the next PSYNC is to ask the primary to take over.
pub fn is_handing_over(instance: &Instance) -> bool {
    matches!(instance.service::<Replication>().state.lock().failover, Some(Failover::InProgress))
}

/// Lets the held writes go on, to be refused if this is now a replica.
pub fn end_failover(instance: &Instance) {
    let failover = instance.service::<Replication>().state.lock().failover.take();
    if let Some(Failover::WaitingForSync(task)) = &failover {
        task.abort();
    }
    if failover.is_some() {
        instance.unpause(Pauser::Failover);
    }
}

/// `txn` must hold all locks.
pub fn abort_failover(instance: &Instance, txn: &mut Transaction, reason: &str) {
    tracing::warn!("FAILOVER aborted: {reason}");
    if is_handing_over(instance) {
        lead(instance, txn);
    }
    end_failover(instance);
}
