//! How a connection becomes a replica: REPLCONF, then PSYNC or SYNC.

use super::host;
use crate::commands::cluster;
use crate::engine::prelude::*;
use crate::replication::primary::{self, introduce};
use crate::replication::{Filter, failover, valkey_release};

pub fn commands() -> Vec<Command> {
    let syncs = ADMIN | NOSCRIPT | NO_ASYNC_LOADING | NO_MULTI | ALL_SHARDS;
    vec![
        Command::new("psync", -3, syncs, psync)
            .since("2.8.0")
            .syntax("replicationid offset:int")
            .summary("Starts or resumes a replica's stream."),
        Command::new("sync", 1, syncs, sync)
            .since("1.0.0")
            .summary("Sends a snapshot, and then every change."),
        Command::new("replconf", -1, ADMIN | NOSCRIPT | LOADING | STALE | ALLOW_BUSY, replconf)
            .since("3.0.0")
            .summary("Tells a primary about a replica."),
    ]
}

fn replconf(call: &mut Call) -> Result {
    if !call.args.len().is_multiple_of(2) {
        return Err(Error::SYNTAX);
    }
    while let Some(option) = call.args.option() {
        let Call { args, session, .. } = call;
        match &*option {
            b"ACK" => return acknowledge(call),
            b"GETACK" => return Ok(()),
            b"LISTENING-PORT" => {
                let port = args.integer()? as u16;
                introduce(session, |replica| replica.port = port);
            }
            b"IP-ADDRESS" => {
                let host = host(args.bytes()?)?;
                introduce(session, |replica| replica.host = Some(host));
            }
            b"CAPA" => match &*args.keyword()? {
                b"PSYNC2" => introduce(session, |replica| replica.knows_psync2 = true),
                b"REDIS-RDB" => introduce(session, |replica| replica.reads_redis_files = true),
                _ => {}
            },
            b"VERSION" => {
                let version = valkey_release(args.bytes()?);
                introduce(session, |replica| replica.version = version);
            }
            b"RDB-ONLY" => {
                let is_on = args.integer_in(0..=1)? == 1;
                introduce(session, |replica| replica.wants_only_snapshot = is_on);
            }
            b"RDB-FILTER-ONLY" => {
                let filter = Filter::parse(args.bytes()?)?;
                introduce(session, |replica| replica.filter = Some(filter));
            }
            // Hints that save a fast link some work. Every replica reads both forms.
            b"RDB-NO-COMPRESS" | b"RDB-NO-CHECKSUM" => _ = args.integer_in(0..=1)?,
            _ => {
                let start = "ERR Unrecognized REPLCONF option: ";
                return Err(Error::quoting(start, option.original, ""));
            }
        }
    }
    call.reply.ok();
    Ok(())
}

/// It has no reply.
fn acknowledge(call: &mut Call) -> Result {
    let offset =
        |args: &mut Args| args.integer().ok().and_then(|offset| u64::try_from(offset).ok());
    let applied = offset(&mut call.args);
    let synced = if call.args.eat("FACK") { offset(&mut call.args) } else { None };
    primary::acknowledge(call, applied, synced);
    Ok(())
}

fn psync(call: &mut Call) -> Result {
    let (id, next_offset) = (call.args.bytes()?, call.args.integer()?);
    cluster::forbid_empty_copy(call)?;
    if call.args.eat("FAILOVER") {
        cluster::forbid_following(call)?;
        failover::take_over(call, id)?;
    }
    primary::resume_or_copy(call, id, next_offset)
}

fn sync(call: &mut Call) -> Result {
    cluster::forbid_empty_copy(call)?;
    primary::copy(call)
}
