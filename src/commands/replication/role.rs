//! REPLICAOF and ROLE.

use super::host;
use crate::commands::cluster;
use crate::config::Address;
use crate::engine::prelude::*;
use crate::keyspace::Gate;
use crate::replication::role::{follow, lead};
use crate::replication::{LinkPhase, Replication};

pub fn commands() -> Vec<Command> {
    let flags = ADMIN | NOSCRIPT | STALE | NO_ASYNC_LOADING | ALL_SHARDS;
    let (syntax, summary) =
        ("host port:int", "Makes this server a replica of another, or with NO ONE a primary.");
    vec![
        Command::new("replicaof", 3, flags, replicaof)
            .since("5.0.0")
            .syntax(syntax)
            .summary(summary),
        Command::new("slaveof", 3, flags, replicaof).since("1.0.0").syntax(syntax).summary(summary),
        Command::new(
            "role",
            1,
            NOSCRIPT | LOADING | STALE | FAST | ACL_ADMIN | ACL_DANGEROUS,
            role,
        )
        .since("2.8.12")
        .summary("Tells whether this is a primary or a replica, and of whom."),
    ]
}

fn replicaof(call: &mut Call) -> Result {
    cluster::forbid_following(call)?;
    let Call { args, txn, instance, reply, .. } = call;
    if instance.service::<Replication>().is_failing_over() {
        return Err(Error::new("ERR REPLICAOF not allowed while failing over."));
    }
    let (name, mut port) = (args.bytes()?, args.rest());
    if name.eq_ignore_ascii_case(b"NO") && port.eat("ONE") {
        lead(instance, txn);
        reply.ok();
        return Ok(());
    }
    let port = port.integer_in(0..=65535).map_err(|_| Error::new("ERR Invalid master port"))?;
    let address = Address { host: host(name)?, port: port as u16 };
    let is_same = |(old, _): (Address, _)| {
        old.host.eq_ignore_ascii_case(&address.host) && old.port == address.port
    };
    if instance.service::<Replication>().link().is_some_and(is_same)
        && !instance.keyspace.gates.has_any(Gate::UNREPLICATED)
    {
        reply.simple("OK Already connected to specified master");
    } else {
        follow(instance, address);
        txn.set_config(instance.config());
        reply.ok();
    }
    Ok(())
}

fn role(call: &mut Call) -> Result {
    let (reply, offset) =
        (&mut *call.reply, call.instance.keyspace.journal.end().replication as i64);
    let replication = call.instance.service::<Replication>();
    if let Some((address, phase)) = replication.link() {
        reply.array(5);
        reply.bulk("slave");
        reply.bulk(&address.host);
        reply.integer(address.port);
        reply.bulk(match phase {
            LinkPhase::Down | LinkPhase::Halted => "connect",
            LinkPhase::Handshake => "handshake",
            LinkPhase::Syncing { .. } => "sync",
            LinkPhase::Up => "connected",
        });
        reply.integer(if phase == LinkPhase::Up { offset } else { -1 });
        return Ok(());
    }
    reply.array(3);
    reply.bulk("master");
    reply.integer(offset);
    let replicas = replication.online_replicas();
    reply.array(replicas.len());
    for (Address { host, port }, applied) in replicas {
        reply.bulks([host, port.to_string(), applied.to_string()]);
    }
    Ok(())
}
