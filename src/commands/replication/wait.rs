//! WAIT and WAITAOF: until a connection's writes have reached replicas, or disks.

use crate::clock::UnixMillis;
use crate::commands::Instance;
use crate::commands::call::Origin;
use crate::commands::lifetime::timeout_in_millis;
use crate::commands::prelude::*;
use crate::journal::Mark;

pub fn commands() -> Vec<Command> {
    let (flags, tips) =
        (BLOCKING | ACL_CONNECTION, "request_policy:all_shards response_policy:agg_min");
    vec![
        Command::new("wait", 3, flags, wait)
            .tips(tips)
            .since("3.0.0")
            .syntax("numreplicas:int timeout:int")
            .summary("Waits until replicas have applied this connection's writes."),
        Command::new("waitaof", 4, flags, waitaof)
            .tips(tips)
            .since("7.2.0")
            .syntax("numlocal:int numreplicas:int timeout:int")
            .summary(
                "Waits until this connection's writes are synced to disk, here and on replicas.",
            ),
    ]
}

#[derive(Clone, Copy)]
struct Goal {
    mark: Mark,
    replicas: i64,
    /// For WAITAOF: whether this server's own disk is required.
    needs_own_disk: Option<bool>,
}

impl Goal {
    /// Whether this server's disk has the writes, and how many replicas do.
    fn progress(self, instance: &Instance) -> (bool, usize) {
        let Instance { persistence, keyspace, replication, .. } = instance;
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

const NO_AOF: Error =
    Error::new("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.");

fn wait(call: &mut Call) -> Result {
    if !call.instance.replication.is_primary() {
        return Err(Error::new(
            "ERR WAIT cannot be used with replica instances. Please also note that since Redis \
             4.0 if a replica is configured to be writable (which is not the default) writes to \
             replicas are just local and are not propagated.",
        ));
    }
    let (replicas, deadline) =
        (call.args.integer()?, timeout_in_millis(&mut call.args, call.txn.now())?);
    pursue(call, replicas, None, deadline)
}

fn waitaof(call: &mut Call) -> Result {
    let needs_own_disk = call.args.integer_in(0..=1)? == 1;
    let (replicas, deadline) = (
        call.args.count_or(0, Error::NOT_POSITIVE)?,
        timeout_in_millis(&mut call.args, call.txn.now())?,
    );
    if !call.instance.replication.is_primary() {
        return Err(Error::new(
            "ERR WAITAOF cannot be used with replica instances. Please also note that writes to \
             replicas are just local and are not propagated.",
        ));
    }
    if needs_own_disk && !call.txn.config().persistence.aof.is_on {
        return Err(NO_AOF);
    }
    pursue(call, replicas as i64, Some(needs_own_disk), deadline)
}

fn pursue(
    call: &mut Call,
    replicas: i64,
    needs_own_disk: Option<bool>,
    deadline: Option<UnixMillis>,
) -> Result {
    let mark = call.txn.appended().unwrap_or(call.session.last_write);
    let (goal, instance) = (Goal { mark, replicas, needs_own_disk }, call.instance.shared());
    if goal.is_met(&instance) || call.origin != Origin::Connection {
        goal.answer(&instance, call.reply);
        return Ok(());
    }
    let weak = std::sync::Arc::downgrade(&instance);
    let on_timeout = Box::new(move |reply: &mut Reply| {
        weak.upgrade().iter().for_each(|instance| goal.answer(instance, reply))
    });
    let waiter = call.suspend(call.awaited(call.args.request(), deadline, Some(on_timeout)));
    if replicas > 0 {
        instance.replication.ask_for_acks(&instance.keyspace, mark.replication);
    }
    tokio::spawn(async move {
        let Instance { keyspace, replication, persistence, .. } = &*instance;
        while !waiter.is_over() {
            let (acknowledged, synced) =
                (replication.progress.notified(), persistence.aof.progress.notified());
            if goal.is_met(&instance) {
                keyspace.interrupt(&waiter, |reply| goal.answer(&instance, reply));
            } else if needs_own_disk == Some(true) && !instance.config().persistence.aof.is_on {
                keyspace.interrupt(&waiter, |reply| keyspace.fail(&waiter, &NO_AOF, reply));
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
