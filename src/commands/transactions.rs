//! MULTI, EXEC and WATCH. The dispatcher queues the commands, and locks for all of them at EXEC.

use crate::acl::Reason;
use crate::engine::prelude::*;
use crate::engine::session::MultiQueue;
use crate::engine::{Origin, access, refuse};
use crate::keyspace::Gate;
use crate::replication::drop_replicas;

pub fn commands() -> Vec<Command> {
    let control = NOSCRIPT | LOADING | STALE | FAST | ALLOW_BUSY;
    vec![
        Command::new("multi", 1, control | NOT_QUEUED, multi)
            .since("1.2.0")
            .summary("Begins to queue commands for EXEC."),
        Command::new(
            "exec",
            1,
            NOSCRIPT | LOADING | STALE | SKIP_SLOWLOG | NOT_QUEUED | RUNS_QUEUE,
            exec,
        )
        .since("1.2.0")
        .summary("Runs the queued commands as one, unless a watched key has changed."),
        Command::new("discard", 1, control | NOT_QUEUED, discard)
            .since("2.0.0")
            .summary("Drops the queued commands and the watches."),
        Command::new("watch", -2, control | NOT_QUEUED, watch)
            .keys(1, -1, 1, RO)
            .since("2.2.0")
            .syntax("key...")
            .summary("Makes the next EXEC fail if one of these keys changes first."),
        Command::new("unwatch", 1, control, unwatch)
            .since("2.2.0")
            .summary("Stops watching all keys."),
    ]
}

fn multi(call: &mut Call) -> Result {
    if call.session.multi.is_some() {
        return Err(Error::new("ERR MULTI calls can not be nested"));
    }
    call.session.multi = Some(MultiQueue::default());
    call.reply.ok();
    Ok(())
}

fn exec(call: &mut Call) -> Result {
    let Call { txn, reply, session, instance, .. } = call;
    let multi = session.multi.take().ok_or(Error::new("ERR EXEC without MULTI"))?;
    let is_watch_broken = session.watches.are_broken(txn.now(), &session.client);
    session.end_multi(&instance.keyspace);
    if multi.is_spoiled {
        return Err(Error::new("EXECABORT Transaction discarded because of previous errors."));
    }
    if is_watch_broken {
        reply.null_array();
        return Ok(());
    }
    let is_replica = || instance.keyspace.gates.has_any(Gate::REPLICA);
    let was_replica = is_replica();
    reply.array(multi.queue.len());
    for (command, request) in &multi.queue {
        let (request, origin) = (request.borrow(), Origin::Transaction);
        match access::enforce(instance, session, command, request, origin) {
            Ok(()) => Call::new(instance, txn, session, reply, command, request, origin).run(),
            Err(refusal) => refuse(instance, Some(command), &revoked(refusal.reason), reply),
        }
    }
    // Writes beside a REPLICAOF are in nobody's history, so only a full copy can follow.
    if !was_replica && is_replica() && multi.flags.intersects(WRITE | RUNS_SCRIPT) {
        drop_replicas(instance);
        instance.keyspace.journal.replication_log(|log| log.forget());
    }
    Ok(())
}

fn revoked(reason: Reason) -> Error {
    let lack = match reason {
        Reason::Key => "no permission to touch the specified keys",
        Reason::Channel => "no permission to access one of the channels used as arguments",
        _ => "no permission to execute the command or subcommand",
    };
    format!(
        "NOPERM ACLs rules changed between the moment the transaction was accumulated and the \
         EXEC call. This command is no longer allowed for the following reason: {lack}"
    )
    .into()
}

fn discard(call: &mut Call) -> Result {
    if call.session.multi.is_none() {
        return Err(Error::new("ERR DISCARD without MULTI"));
    }
    call.session.end_multi(&call.instance.keyspace);
    call.reply.ok();
    Ok(())
}

fn watch(call: &mut Call) -> Result {
    if call.session.multi.is_some() {
        return Err(Error::new("ERR WATCH inside MULTI is not allowed"));
    }
    for key in call.args.rest() {
        call.session.watches.add(call.txn, &call.session.client, key);
    }
    call.reply.ok();
    Ok(())
}

fn unwatch(call: &mut Call) -> Result {
    call.session.watches.clear(&call.instance.keyspace, &call.session.client);
    call.reply.ok();
    Ok(())
}
