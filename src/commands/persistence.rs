//! SAVE and its relatives, and what FLUSHALL and DEBUG do with the files.

use std::io;

use crate::config::Config;
use crate::engine::Origin;
use crate::engine::prelude::*;
use crate::keyspace::Source;
use crate::persistence::{self, ExpiredKeys, Loader, Persistence, Purpose, save_now};

const SAVING: Error = Error::new("ERR Background save already in progress");
const NO_FILES: Error = Error::new("ERR An embedded server uses no files");

pub fn commands() -> Vec<Command> {
    let saves = ADMIN | NOSCRIPT | NO_ASYNC_LOADING | ALL_SHARDS;
    vec![
        Command::new("save", 1, saves | NO_MULTI, save)
            .since("1.0.0")
            .summary("Writes a snapshot, while all clients wait."),
        Command::new("bgsave", -1, saves, bgsave)
            .since("1.0.0")
            .syntax("[SCHEDULE]")
            .summary("Writes a snapshot of this moment in the background."),
        Command::new("bgrewriteaof", 1, saves, bgrewriteaof)
            .since("1.0.0")
            .summary("Compacts the append-only file in the background."),
        Command::new("lastsave", 1, LOADING | STALE | FAST | ACL_ADMIN | ACL_DANGEROUS, lastsave)
            .tips("nondeterministic_output")
            .since("1.0.0")
            .summary("Returns the Unix time of the last snapshot that was written."),
    ]
}

/// FLUSHALL empties the snapshot file too, if there are save points.
pub fn after_flushall(call: &mut Call) {
    let persistence = call.instance.service::<Persistence>();
    if call.txn.source() == Source::File {
        return;
    }
    persistence.cancel(&[Purpose::Save]);
    if !call.txn.config().persistence.saves_by_itself() {
        return;
    }
    if call.origin == Origin::Connection {
        let _ = save_now(call.instance, call.txn);
    } else {
        // Now it would hold half a transaction.
        persistence.schedule(Purpose::Save);
    }
}

fn save(call: &mut Call) -> Result {
    require_files(call.txn.config())?;
    if call.instance.service::<Persistence>().running() == Some(Purpose::Save) {
        return Err(SAVING);
    }
    save_now(call.instance, call.txn).map_err(failure)?;
    call.reply.ok();
    Ok(())
}

fn bgsave(call: &mut Call) -> Result {
    let may_wait = call.args.eat("SCHEDULE") || call.origin != Origin::Connection;
    call.args.end()?;
    match call.instance.service::<Persistence>().running() {
        Some(Purpose::Save) => Err(SAVING),
        Some(Purpose::Sync) if !may_wait => Err(SAVING),
        Some(Purpose::Rewrite) if !may_wait => Err(Error::new(
            "ERR Another child process is active (AOF?): can't BGSAVE right now. Use BGSAVE \
             SCHEDULE in order to schedule a BGSAVE whenever possible.",
        )),
        _ => start_or_schedule(call, Purpose::Save, "Background saving"),
    }
}

fn bgrewriteaof(call: &mut Call) -> Result {
    if call.instance.service::<Persistence>().running() == Some(Purpose::Rewrite) {
        return Err(Error::new("ERR Background append only file rewriting already in progress"));
    }
    start_or_schedule(call, Purpose::Rewrite, "Background append only file rewriting")
}

/// A snapshot that was cut inside a transaction would hold half of it.
fn start_or_schedule(call: &mut Call, purpose: Purpose, name: &str) -> Result {
    require_files(call.txn.config())?;
    if call.origin == Origin::Connection
        && call.instance.service::<Persistence>().running().is_none()
    {
        persistence::start(call.instance, call.txn, purpose).map_err(failure)?;
        call.reply.simple(&format!("{name} started"));
    } else {
        call.instance.service::<Persistence>().schedule(purpose);
        call.reply.simple(&format!("{name} scheduled"));
    }
    Ok(())
}

fn lastsave(call: &mut Call) -> Result {
    call.reply.integer(call.instance.service::<Persistence>().last_save() / 1000);
    Ok(())
}

/// DEBUG RELOAD.
pub fn reload(call: &mut Call) -> Result {
    let (mut saves, mut flushes, mut merges) = (true, true, false);
    while let Some(option) = call.args.option() {
        match &*option {
            b"NOSAVE" => saves = false,
            b"NOFLUSH" => flushes = false,
            b"MERGE" => merges = true,
            _ => {
                return Err(Error::new(
                    "ERR DEBUG RELOAD only supports the MERGE, NOFLUSH and NOSAVE options.",
                ));
            }
        }
    }
    require_files(call.txn.config())?;
    if saves {
        save_now(call.instance, call.txn).map_err(failure)?;
    }
    let path = call.txn.config().dump_path();
    let mut loader = Loader::keeping_locks(call.instance, call.txn);
    loader.merges = merges;
    if flushes {
        loader.discard_everything();
    }
    loader
        .load_dump(&path, ExpiredKeys::Skip)
        .map_err(|error| format!("ERR Error trying to load the RDB dump: {error}"))?;
    Ok(())
}

/// DEBUG LOADAOF.
pub fn reload_aof(call: &mut Call) -> Result {
    require_files(call.txn.config())?;
    persistence::reload_aof(call.instance, call.txn)
        .map_err(|error| format!("ERR Error trying to load the AOF files: {error}").into())
}

fn failure(error: io::Error) -> Error {
    format!("ERR {error}").into()
}

fn require_files(config: &Config) -> Result {
    if config.persistence.uses_files { Ok(()) } else { Err(NO_FILES) }
}
