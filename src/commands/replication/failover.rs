//! FAILOVER: a primary holds its writes until a replica has all of them, becomes a replica of that
//! one, and asks it with `PSYNC … FAILOVER` to become the primary.

use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use super::Replica;
use super::handshake::host;
use crate::clock::UnixMillis;
use crate::commands::Instance;
use crate::commands::cluster;
use crate::commands::prelude::*;
use crate::config::Address;
use crate::keyspace::{Pauser, Transaction};

pub fn command() -> Command {
    Command::new("failover", -1, ADMIN | NOSCRIPT | STALE | ALL_SHARDS, failover)
        .since("6.2.0")
        .syntax("[TO host port:int] [FORCE] [ABORT] [TIMEOUT milliseconds:int]")
        .summary("Swaps roles with a replica, losing no write.")
}

pub enum Failover {
    WaitingForSync(tokio::task::AbortHandle),
    InProgress,
}

#[derive(Default)]
struct Plan {
    target: Option<Address>,
    patience: Option<Duration>,
    is_forced: bool,
}

fn failover(call: &mut Call) -> Result {
    cluster::forbid_following(call)?;
    let instance = call.instance;
    if call.args.len() == 1 && call.args.eat("ABORT") {
        if instance.replication.state.lock().failover.is_none() {
            return Err(Error::new("ERR No failover in progress."));
        }
        instance.abort_failover(call.txn, "Failover manually aborted");
        call.reply.ok();
        return Ok(());
    }
    let plan = Plan::parse(&mut call.args)?;
    let mut state = instance.replication.state.lock();
    let target = plan
        .target
        .as_ref()
        .map(|target| state.replicas.iter().find(|replica| replica.address == *target));
    let refusal = match target {
        _ if state.failover.is_some() => "ERR FAILOVER already in progress.",
        _ if state.link.is_some() => "ERR FAILOVER is not valid when server is a replica.",
        _ if state.replicas.is_empty() => "ERR FAILOVER requires connected replicas.",
        _ if plan.is_forced && (plan.patience.is_none() || target.is_none()) => {
            "ERR FAILOVER with force option requires both a timeout and target HOST and IP."
        }
        Some(None) => "ERR FAILOVER target HOST and PORT is not a replica.",
        Some(Some(replica)) if !replica.is_online() => "ERR FAILOVER target replica is not online.",
        _ => {
            tracing::info!("FAILOVER requested.");
            instance.keyspace.pause.extend(Pauser::Failover, UnixMillis::MAX, false);
            let task = tokio::spawn(plan.carry_out(instance.shared()));
            state.failover = Some(Failover::WaitingForSync(task.abort_handle()));
            call.reply.ok();
            return Ok(());
        }
    };
    Err(Error::new(refusal))
}

impl Plan {
    fn parse(args: &mut Args) -> Result<Self> {
        let mut plan = Self::default();
        while let Some(option) = args.option() {
            match (&*option, args.len()) {
                (b"TIMEOUT", 1..) if plan.patience.is_none() => match args.integer()? {
                    ..=0 => return Err(Error::new("ERR FAILOVER timeout must be greater than 0")),
                    millis => plan.patience = Some(Duration::from_millis(millis as u64)),
                },
                (b"TO", 2..) if plan.target.is_none() => {
                    let (host, port) = (host(args.bytes()?)?, args.integer()?);
                    plan.target = Some(Address { host, port: port.try_into().unwrap_or(0) });
                }
                (b"FORCE", _) if !plan.is_forced => plan.is_forced = true,
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(plan)
    }

    async fn carry_out(self, instance: Arc<Instance>) {
        let Instance { keyspace, replication, .. } = &*instance;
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
                instance.follow(successor);
            }
            _ => {
                drop(state);
                instance.abort_failover(&mut txn, "Replica never caught up before timeout");
            }
        }
    }
}

/// The chosen replica's part.
pub fn take_over(call: &mut Call, id: &[u8]) -> Result {
    if call.instance.replication.is_primary() {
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
    call.instance.lead(call.txn);
    Ok(())
}

impl Instance {
    /// Whether the next PSYNC is to ask the primary to take over.
    pub fn is_handing_over(&self) -> bool {
        matches!(self.replication.state.lock().failover, Some(Failover::InProgress))
    }

    /// Lets the held writes go on, to be refused if this is now a replica.
    pub fn end_failover(&self) {
        let failover = self.replication.state.lock().failover.take();
        if let Some(Failover::WaitingForSync(task)) = &failover {
            task.abort();
        }
        if failover.is_some() {
            self.unpause(Pauser::Failover);
        }
    }

    /// `txn` must hold all locks.
    pub fn abort_failover(&self, txn: &mut Transaction, reason: &str) {
        tracing::warn!("FAILOVER aborted: {reason}");
        if self.is_handing_over() {
            self.lead(txn);
        }
        self.end_failover();
    }
}
