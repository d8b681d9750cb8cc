//! Keys as DUMP gives them, and the copy that needs no replication.

use super::pair::Pair;
use super::progress::Progress;
use crate::tools::Result;
use crate::tools::remote::{Connection, Value, request};
use crate::tools::text::{say, shortened};

/// Few, since all their values are in memory at once.
pub const BATCH: u64 = 100;

#[derive(PartialEq)]
pub struct Dump {
    pub payload: Vec<u8>,
    /// In Unix milliseconds.
    pub deadline: Option<i64>,
}

/// `None` for a key that does not exist.
pub fn read(server: &mut Connection, keys: &[Vec<u8>]) -> Result<Vec<Option<Dump>>> {
    let questions = |key| ["DUMP", "PEXPIRETIME"].map(|command| request(command, &[key]));
    let mut replies =
        server.pipeline(keys.iter().map(Vec::as_slice).flat_map(questions))?.into_iter();
    let mut dumps = Vec::new();
    while let Some((payload, deadline)) = replies.next().zip(replies.next()) {
        dumps.push(
            match (server.accept("DUMP", payload)?, server.accept("PEXPIRETIME", deadline)?) {
                (Value::Text(payload), Value::Integer(deadline @ -1..)) => {
                    Some(Dump { payload, deadline: (deadline >= 0).then_some(deadline) })
                }
                _ => None,
            },
        );
    }
    Ok(dumps)
}

pub fn copy(Pair { source, target, .. }: &mut Pair, overwrites: bool) -> Result {
    if overwrites {
        target.call("FLUSHALL", &[])?;
        target.call("FUNCTION FLUSH", &[])?;
    }
    let libraries = source.attempt("FUNCTION LIST WITHCODE", &[])?;
    if let Value::Error(why) = &libraries {
        say(format!("Warning: functions are not copied, since the source refuses: {why}"));
    }
    for library in libraries.items() {
        target.call("FUNCTION LOAD", &[library.field("library_code").bytes()])?;
    }
    let (info, progress, mut seen) = (source.info("keyspace")?, Progress, 0);
    for (database, _) in info.databases() {
        target.select(database)?;
        source.select(database)?;
        let mut cursor = Some(0);
        while let Some(keys) = source.next_page(&mut cursor, BATCH)? {
            let dumps = keys.iter().map(Vec::as_slice).zip(read(source, &keys)?);
            let (names, requests): (Vec<&[u8]>, Vec<_>) = dumps
                .filter_map(|(key, dump)| {
                    let Dump { payload, deadline } = dump?;
                    let deadline = deadline.unwrap_or(0).to_string();
                    // SCAN may give a key twice.
                    let words = [key, deadline.as_bytes(), &payload, b"ABSTTL", b"REPLACE"];
                    Some((key, request("RESTORE", &words)))
                })
                .unzip();
            for (key, reply) in names.iter().zip(target.pipeline(requests)?) {
                target
                    .accept("RESTORE", reply)
                    .map_err(|it| format!("{}: {it}", shortened(key)))?;
            }
            seen += keys.len() as u64;
            progress.show("copying", seen, info.keys());
        }
    }
    Ok(())
}
