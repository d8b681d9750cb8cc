//! From PING to the answer to PSYNC.

use std::io;

use super::Wire;
use crate::replication::failover::is_handing_over;

pub enum Agreement {
    /// The stream goes on where it was, perhaps under a new id.
    Resume {
        id: Option<String>,
    },
    Copy {
        id: String,
        offset: u64,
    },
}

pub async fn negotiate(wire: &mut Wire) -> io::Result<Agreement> {
    let config = wire.instance.config();
    let settings = &config.replication;
    let pong = ask(wire, &[b"PING"]).await?;
    if !["+", "-NOAUTH", "-NOPERM"].iter().any(|start| pong.starts_with(start)) {
        return Err(refusal("PING", &pong));
    }
    if !settings.password.is_empty() {
        let mut request = vec![b"AUTH", &settings.user[..], &settings.password];
        request.retain(|word| !word.is_empty());
        let answer = ask(wire, &request).await?;
        if answer.starts_with('-') {
            return Err(refusal("AUTH", &answer));
        }
    }

    // A primary may know none of these, and that is no error.
    let own_port =
        if settings.uses_tls && config.tls.port != 0 { config.tls.port } else { config.port };
    let port = if settings.announced_port != 0 { settings.announced_port } else { own_port };
    ask(wire, &[b"REPLCONF", b"listening-port", port.to_string().as_bytes()]).await?;
    if !settings.announced_host.is_empty() {
        ask(wire, &[b"REPLCONF", b"ip-address", &settings.announced_host]).await?;
    }
    ask(wire, &[b"REPLCONF", b"capa", b"eof", b"capa", b"psync2", b"capa", b"redis-rdb"]).await?;
    // Without it, Valkey writes a format that has no field TTLs.
    ask(wire, &[b"REPLCONF", b"version", b"9.0.0"]).await?;

    let (id, next_offset) = wire.instance.keyspace.journal.replication_log(|log| {
        log.kept_bytes = settings.backlog_bytes;
        match log.kept_offsets() {
            Some(kept) => (log.id().to_owned(), (kept.end + 1).to_string()),
            None => ("?".into(), "-1".into()),
        }
    });
    let mut request = vec![b"PSYNC", id.as_bytes(), next_offset.as_bytes()];
    request.extend(is_handing_over(&wire.instance).then_some(&b"FAILOVER"[..]));
    let answer = ask(wire, &request).await?;
    parse_agreement(&answer, id != "?").ok_or_else(|| refusal("PSYNC", &answer))
}

fn parse_agreement(answer: &str, may_resume: bool) -> Option<Agreement> {
    let id = |id: &str| crate::journal::is_id(id).then(|| id.into());
    match Vec::from_iter(answer.split(' '))[..] {
        ["+CONTINUE"] if may_resume => Some(Agreement::Resume { id: None }),
        ["+CONTINUE", new] if may_resume => Some(Agreement::Resume { id: Some(id(new)?) }),
        ["+FULLRESYNC", new, offset] => Some(Agreement::Copy {
            id: id(new)?,
            offset: offset.parse::<i64>().ok()?.try_into().ok()?,
        }),
        _ => None,
    }
}

async fn ask(wire: &mut Wire, words: &[&[u8]]) -> io::Result<String> {
    wire.send(words).await?;
    wire.line().await
}

fn refusal(command: &str, answer: &str) -> io::Error {
    io::Error::other(format!("it answered {command} with '{answer}'"))
}
