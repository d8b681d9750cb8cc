//! Waiting until a connection's writes have reached replicas, or disks.

use super::state::Replication;
use crate::clock::UnixMillis;
use crate::engine::{Call, Instance, Origin};
use crate::journal::Mark;
use crate::persistence::Persistence;
use crate::resp::{Error, Reply, Result};

/// What WAIT or WAITAOF waits for.
#[derive(Clone, Copy)]
pub struct Goal {
    pub mark: Mark,
    pub replicas: i64,
    /// For WAITAOF: whether this server's own disk is required.
    pub needs_own_disk: Option<bool>,
}

impl Goal {
    pub const NO_AOF: Error =
        Error::new("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.");

    /// Answers now if it can or must, and else blocks the client until it can.
    pub fn pursue(self, call: &mut Call, deadline: Option<UnixMillis>) -> Result {
        let (Self { mark, replicas, needs_own_disk }, instance) = (self, call.instance.shared());
        if self.is_met(&instance) || call.origin != Origin::Connection {
            self.answer(&instance, call.reply);
            return Ok(());
        }
        let weak = std::sync::Arc::downgrade(&instance);
        let on_timeout = Box::new(move |reply: &mut Reply| {
            weak.upgrade().iter().for_each(|instance| self.answer(instance, reply))
        });
        let waiter = call.suspend(call.awaited(call.args.request(), deadline, Some(on_timeout)));
        if replicas > 0 {
            instance.service::<Replication>().ask_for_acks(&instance.keyspace, mark.replication);
        }
        tokio::spawn(async move {
            let (keyspace, replication, persistence) = (
                &instance.keyspace,
                instance.service::<Replication>(),
                instance.service::<Persistence>(),
            );
            while !waiter.is_over() {
                let (acknowledged, synced) =
                    (replication.progress.notified(), persistence.aof.progress.notified());
                if self.is_met(&instance) {
                    keyspace.interrupt(&waiter, |reply| self.answer(&instance, reply));
                } else if needs_own_disk == Some(true) && !instance.config().persistence.aof.is_on {
                    keyspace
                        .interrupt(&waiter, |reply| keyspace.fail(&waiter, &Self::NO_AOF, reply));
                } else {
                    tokio::select! {
                        () = acknowledged => {}
                        () = synced, if needs_own_disk.is_some() => {}
                    }
                }
            }
        });
        Ok(())
    }

    /// Whether this server's disk has the writes, and how many replicas do.
    fn progress(self, instance: &Instance) -> (bool, usize) {
        let (persistence, keyspace, replication) = (
            instance.service::<Persistence>(),
            &instance.keyspace,
            instance.service::<Replication>(),
        );
        let offset = self.mark.replication;
        if self.needs_own_disk.is_none() {
            return (false, replication.count(|replica| replica.has_applied(offset)));
        }
        let is_synced = persistence
            .aof
            .synced(&keyspace.journal)
            .is_some_and(|synced| synced.file >= self.mark.file);
        (is_synced, replication.count(|replica| replica.has_synced(offset)))
    }

    fn is_met(self, instance: &Instance) -> bool {
        let (is_synced, replicas) = self.progress(instance);
        (is_synced || self.needs_own_disk != Some(true)) && replicas as i64 >= self.replicas
    }

    fn answer(self, instance: &Instance, reply: &mut Reply) {
        let (is_synced, replicas) = self.progress(instance);
        if self.needs_own_disk.is_some() {
            reply.array(2);
            reply.integer(is_synced);
        }
        reply.count(replicas);
    }
}
