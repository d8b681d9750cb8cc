//! WAIT and WAITAOF: until a connection's writes have reached replicas, or disks.

use crate::clock::UnixMillis;
use crate::commands::common::lifetime::timeout_in_millis;
use crate::engine::prelude::*;
use crate::replication::{Goal, Replication};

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

fn wait(call: &mut Call) -> Result {
    if !call.instance.service::<Replication>().is_primary() {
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
    if !call.instance.service::<Replication>().is_primary() {
        return Err(Error::new(
            "ERR WAITAOF cannot be used with replica instances. Please also note that writes to \
             replicas are just local and are not propagated.",
        ));
    }
    if needs_own_disk && !call.txn.config().persistence.aof.is_on {
        return Err(Goal::NO_AOF);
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
    Goal { mark, replicas, needs_own_disk }.pursue(call, deadline)
}
