//! DEBUG: what test suites need of a server.

use std::sync::atomic::Ordering;
use std::time::Duration;

use super::digest::Digest;
use crate::cluster::Cluster;
use crate::commands::persistence;
use crate::engine::Origin;
use crate::engine::prelude::*;
use crate::persistence::records::payload;
use crate::replication::drop_replicas;

const HELP: &[&str] = &[
    "DEBUG <subcommand> [<arg> [value] [opt] ...]. Subcommands are:",
    "CHANGE-REPL-ID",
    "    Makes the next synchronization a full one.",
    "DIGEST",
    "    Returns a checksum of all the data, the same as Redis's.",
    "DIGEST-VALUE [<key> ...]",
    "    Returns a checksum of each key's value.",
    "ERROR <text>",
    "    Replies with this error.",
    "LOADAOF",
    "    Replaces the data with that of the append-only file.",
    "LOG <message>",
    "    Writes to the log.",
    "OBJECT <key>",
    "    Tells how a value is kept.",
    "PAUSE-CRON <0|1>",
    "    With 1, the same as SET-ACTIVE-EXPIRE 0.",
    "POPULATE <count> [<prefix>] [<size>]",
    "    Makes the strings key:0, key:1 and so on.",
    "PROTOCOL <type>",
    "    Replies with an example of a RESP3 type.",
    "RELOAD [NOSAVE] [NOFLUSH] [MERGE]",
    "    Saves a snapshot, and replaces the data with it.",
    "SET-ACTIVE-EXPIRE <0|1>",
    "    With 0, a key expires only when it is looked up.",
    "SET-DISABLE-DENY-SCRIPTS <0|1>",
    "    With 1, scripts may call DEBUG.",
    "SLEEP <seconds>",
    "    Holds every key, and a cluster's bus, for this long.",
];

pub fn command() -> Command {
    Command::new(
        "debug",
        -2,
        ADMIN | NOSCRIPT | LOADING | STALE | ALL_SHARDS | FOR_DEBUGGING,
        debug,
    )
    .since("1.0.0")
    .summary("Tools for testing. DEBUG HELP lists them.")
}

fn debug(call: &mut Call) -> Result {
    match (&*call.args.keyword()?, call.args.len()) {
        (b"HELP", 0) => {
            call.reply.array(HELP.len());
            HELP.iter().for_each(|line| call.reply.simple(line));
            return Ok(());
        }
        (b"DIGEST", 0) => {
            call.reply.simple(&Digest::of_dataset(call.txn.all_entries()).to_string());
            return Ok(());
        }
        (b"DIGEST-VALUE", count) => {
            call.reply.array(count);
            for key in call.args.rest() {
                let digest = call.txn.peek_even_if_expired(key).map(Digest::of_value);
                call.reply.simple(&digest.unwrap_or_default().to_string());
            }
            return Ok(());
        }
        (b"ERROR", 1) => return Err(Error::quoting("", call.args.bytes()?, "")),
        (b"OBJECT", 1) => return object(call),
        (b"PROTOCOL", 1) => return protocol(&call.args.keyword()?, call.reply),
        (b"LOG", 1) => tracing::warn!("DEBUG LOG: {}", call.args.bytes()?.escape_ascii()),
        (b"RELOAD", _) if call.origin != Origin::Script => persistence::reload(call)?,
        (b"LOADAOF", 0) if call.origin != Origin::Script => persistence::reload_aof(call)?,
        (b"CHANGE-REPL-ID", 0) => {
            drop_replicas(call.instance);
            call.instance.keyspace.journal.replication_log(|log| log.forget());
        }
        (b"POPULATE", 1..=3) => populate(call)?,
        (b"SET-ACTIVE-EXPIRE", 1) => {
            call.instance.keyspace.set_active_expiry(call.args.integer()? != 0)
        }
        (b"PAUSE-CRON", 1) => call.instance.keyspace.set_active_expiry(call.args.integer()? == 0),
        (b"SET-DISABLE-DENY-SCRIPTS", 1) => {
            call.instance.lets_scripts_debug.store(call.args.integer()? != 0, Ordering::Relaxed)
        }
        (b"SLEEP", 1) => {
            // Tests use it to have a node taken for dead.
            let _silent = Cluster::of(call.instance).map(|cluster| cluster.state(call.instance));
            std::thread::sleep(Duration::try_from_secs_f64(call.args.double()?).unwrap_or_default())
        }
        _ => return Err(call.unknown_subcommand()),
    }
    call.reply.ok();
    Ok(())
}

fn object(call: &mut Call) -> Result {
    /// DUMP puts a type before the value, and a version and a checksum after it.
    const FRAME_BYTES: usize = 1 + 2 + 8;
    let (key, now) = (call.args.key()?, call.txn.now());
    let entry = call.txn.peek_even_if_expired(key).ok_or(Error::NO_SUCH_KEY)?;
    let (encoding, accessed, idle) =
        (entry.encoding(), entry.usage().bits(), entry.usage().idle_seconds(now));
    let length = payload::of_value(entry, call.txn.config()).len() - FRAME_BYTES;
    call.reply.simple(&format!(
        "Value at:{:p} refcount:1 encoding:{encoding} serializedlength:{length} \
         lru:{accessed} lru_seconds_idle:{idle}",
        entry.key().as_ptr()
    ));
    Ok(())
}

fn populate(call: &mut Call) -> Result {
    let count = call.args.count_or(0, Error::NOT_POSITIVE)?;
    let prefix = call.args.next().unwrap_or(b"key");
    let longest = call.txn.config().longest_bulk as i64;
    let size = if call.args.is_empty() { 0 } else { call.args.integer_in(0..=longest)? as usize };
    for number in 0..count {
        let (key, mut value) = (
            [prefix, format!(":{number}").as_bytes()].concat(),
            format!("value:{number}").into_bytes(),
        );
        if size > 0 {
            value.resize(size, 0);
        }
        call.txn.write(&key, |handle| {
            if handle.entry().is_none() {
                handle.set_string(&value, None);
                handle.changed(Change::Unannounced);
                handle.journal(|effect| effect.word("SET").word(&key).word(&value));
            }
        });
    }
    Ok(())
}

/// The examples that client libraries test their parsers with.
fn protocol(name: &[u8], reply: &mut Reply) -> Result {
    let count_to_three = |reply: &mut Reply| (0..3).for_each(|number| reply.integer(number));
    match name {
        b"STRING" => reply.bulk("Hello World"),
        b"INTEGER" => reply.integer(12345),
        b"DOUBLE" => reply.double_text(b"3.141"),
        b"BIGNUM" => reply.big_number(b"1234567999999999999999999999999999999"),
        b"NULL" => reply.null(),
        b"TRUE" | b"FALSE" => reply.boolean(name == b"TRUE"),
        b"VERBATIM" => reply.verbatim("This is a verbatim\nstring"),
        b"ARRAY" | b"SET" => {
            if name == b"SET" {
                reply.set(3)
            } else {
                reply.array(3)
            }
            count_to_three(reply);
        }
        b"MAP" => {
            reply.map(3);
            for number in 0..3 {
                reply.integer(number);
                reply.boolean(number == 1);
            }
        }
        b"ATTRIB" => {
            if reply.is_resp3() {
                reply.raw(b"|1\r\n$14\r\nkey-popularity\r\n*2\r\n$7\r\nkey:123\r\n:90\r\n");
            }
            reply.bulk("Some real reply following the attribute");
        }
        b"PUSH" if reply.is_resp3() => {
            reply.bulk("Some real reply following the push reply");
            reply.push(2);
            reply.bulk("server-cpu-usage");
            reply.integer(42);
        }
        b"PUSH" => return Err(Error::new("ERR RESP2 is not supported by this command")),
        _ => {
            return Err(Error::new(
                "ERR Wrong protocol type name. Please use one of the following: \
                 string|integer|double|bignum|null|array|set|map|attrib|push|verbatim|true|false",
            ));
        }
    }
    Ok(())
}
