//! When the data goes to disk and comes back: SAVE and its relatives, and what runs by itself.

mod job;
mod load;
mod report;
mod tasks;

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;

pub use job::{Purpose, libraries};
pub use load::{Loader, Overdue, check_snapshot};
pub use report::report;
pub use tasks::{schedule_forever, sync_forever, write_forever};

use super::Instance;
use super::call::Origin;
use super::prelude::*;
use crate::clock::UnixMillis;
use crate::config::Config;
use crate::keyspace::{Db, Gate, Source};
use crate::persist::aof::{Aof, Folder};
use crate::persist::draft::Draft;
use crate::stats::Stat;
use job::Job;

const SAVING: Error = Error::new("ERR Background save already in progress");
const NO_FILES: Error = Error::new("ERR An embedded server uses no files");

pub fn commands() -> Vec<Command> {
    let saves = ADMIN | NOSCRIPT | NO_ASYNC_LOADING | ALL_SHARDS;
    vec![
        Command::new("save", 1, saves | NO_MULTI, save).docs(
            "1.0.0",
            "",
            "Writes a snapshot, while all clients wait.",
        ),
        Command::new("bgsave", -1, saves, bgsave).docs(
            "1.0.0",
            "[SCHEDULE]",
            "Writes a snapshot of this moment in the background.",
        ),
        Command::new("bgrewriteaof", 1, saves, bgrewriteaof).docs(
            "1.0.0",
            "",
            "Compacts the append-only file in the background.",
        ),
        Command::new("lastsave", 1, LOADING | STALE | FAST | ACL_ADMIN, lastsave)
            .tips("nondeterministic_output")
            .docs("1.0.0", "", "Returns the Unix time of the last snapshot that was written."),
    ]
}

#[derive(Default)]
pub struct Persistence {
    pub aof: Aof,
    state: Mutex<State>,
    /// Held from a job's last look at whether it is cancelled until its file is in place.
    publishing: Mutex<()>,
    /// Wakes the task that starts what is due.
    has_news: Notify,
    /// Of the file that is being loaded.
    loaded_bytes: AtomicUsize,
}

#[derive(Default)]
struct State {
    /// One snapshot runs at a time.
    job: Option<Job>,
    saves: Attempts,
    rewrites: Attempts,
    last_save: UnixMillis,
    /// The count of changes at the last snapshot's cut.
    saved_changes: i64,
    loading: Option<load::Progress>,
    last_load: load::Tally,
}

#[derive(Default)]
struct Attempts {
    is_scheduled: bool,
    count: u64,
    failures_in_a_row: u32,
    last_duration: Option<Duration>,
    last_end: Option<Instant>,
}

impl Persistence {
    /// Makes sure that a background snapshot will not replace any file.
    fn cancel(&self, purposes: &[Purpose]) {
        let _not_publishing = self.publishing.lock();
        let state = self.state.lock();
        state.job.iter().filter(|job| purposes.contains(&job.purpose)).for_each(Job::cancel);
    }

    /// For when the data that it would save has been replaced, or the server is stopping.
    pub fn cancel_any(&self) {
        self.cancel(&[Purpose::Save, Purpose::Rewrite, Purpose::Sync]);
    }

    /// Has what is due started soon.
    pub fn wake(&self) {
        self.has_news.notify_one();
    }

    pub fn show_progress(&self, bytes: u64) {
        self.loaded_bytes.store(bytes as usize, Ordering::Relaxed);
    }
}

impl Instance {
    /// Writes the snapshot file from under all locks.
    pub(super) fn save_now(&self, db: &Db) -> io::Result<()> {
        self.persistence.cancel(&[Purpose::Save]);
        let config = db.config();
        let saved = Draft::create(&config.dir.join(format!("temp-{}.rdb", std::process::id())))
            .and_then(|draft| {
                job::dump_contents(self, db).write(db.all_entries(), draft.file())?;
                draft.file().sync_all()?;
                draft.publish(&dump_path(config))
            });
        match &saved {
            Ok(()) => {
                self.persistence.state.lock().saves.count += 1;
                self.note_saved(self.keyspace.stats.total(Stat::Changes));
                tracing::info!("DB saved on disk");
            }
            Err(error) => tracing::warn!("Failed to save the snapshot: {error}"),
        }
        saved
    }

    /// Stops the append-only file, and replaces all its parts from under all locks.
    pub(super) fn write_base_now(&self, db: &Db) -> io::Result<Folder> {
        self.stop_aof();
        let (mut folder, contents) = (Folder::open(db.config())?, job::base_contents(self, db));
        let draft = folder.draft("base")?;
        contents.write(db.all_entries(), draft.file())?;
        draft.file().sync_all()?;
        folder.rebase(draft, contents.is_rdb(), None)?;
        Ok(folder)
    }

    /// The snapshot file holds the data as it was after this many changes.
    pub fn note_saved(&self, changes: i64) {
        let mut state = self.persistence.state.lock();
        (state.last_save, state.saved_changes) = (self.keyspace.clock.now(), changes);
        state.saves.failures_in_a_row = 0;
        self.keyspace.gates.set(Gate::SAVE_FAILED, false);
    }

    /// Switches the append-only file off if the settings say so. Switching it on takes a snapshot.
    pub(super) fn follow_aof_setting(&self, call: &mut Call) {
        let (is_wanted, persistence) = (call.db.config().persistence.aof.is_on, &self.persistence);
        if self.is_loading() || is_wanted == persistence.aof.is_on() {
            return;
        }
        if !is_wanted {
            self.stop_aof();
        } else if call.origin == Origin::Connection && persistence.state.lock().job.is_none() {
            call.db.widen();
            let _ = job::start(self, call.db, Purpose::Rewrite);
        }
        persistence.wake();
    }

    pub fn stop_aof(&self) {
        self.persistence.cancel(&[Purpose::Rewrite]);
        self.persistence.aof.stop(&self.keyspace);
    }

    /// Starts a snapshot for the replicas that wait for one, now if none is running.
    pub(super) fn start_sync(&self, db: &mut Db) {
        if self.persistence.state.lock().job.is_none() {
            let _ = job::start(self, db, Purpose::Sync);
        }
    }
}

pub fn saves_by_itself(config: &Config) -> bool {
    config.persistence.uses_files && !config.persistence.save_points.is_empty()
}

fn dump_path(config: &Config) -> PathBuf {
    config.dir.join(&config.persistence.file_name)
}

fn require_files(config: &Config) -> Result {
    if config.persistence.uses_files { Ok(()) } else { Err(NO_FILES) }
}

/// FLUSHALL empties the snapshot file too, if there are save points.
pub fn after_flushall(call: &mut Call) {
    let persistence = &call.instance.persistence;
    if call.db.source() == Source::File {
        return;
    }
    persistence.cancel(&[Purpose::Save]);
    if !saves_by_itself(call.db.config()) {
        return;
    }
    if call.origin == Origin::Connection {
        let _ = call.instance.save_now(call.db);
    } else {
        // Now it would hold half a transaction.
        persistence.state.lock().saves.is_scheduled = true;
        persistence.wake();
    }
}

fn save(call: &mut Call) -> Result {
    require_files(call.db.config())?;
    if call
        .instance
        .persistence
        .state
        .lock()
        .job
        .as_ref()
        .is_some_and(|job| job.purpose == Purpose::Save)
    {
        return Err(SAVING);
    }
    call.instance.save_now(call.db).map_err(failure)?;
    call.reply.ok();
    Ok(())
}

fn bgsave(call: &mut Call) -> Result {
    let may_wait = call.args.eat("SCHEDULE") || call.origin != Origin::Connection;
    call.args.end()?;
    require_files(call.db.config())?;
    let persistence = &call.instance.persistence;
    let running = persistence.state.lock().job.as_ref().map(|job| job.purpose);
    match running {
        Some(Purpose::Save) => return Err(SAVING),
        Some(Purpose::Sync) if !may_wait => return Err(SAVING),
        Some(Purpose::Rewrite) if !may_wait => {
            return Err(Error::new(
                "ERR Another child process is active (AOF?): can't BGSAVE right now. Use BGSAVE SCHEDULE in order to schedule a BGSAVE whenever possible.",
            ));
        }
        None if call.origin == Origin::Connection => {
            job::start(call.instance, call.db, Purpose::Save).map_err(failure)?;
            call.reply.simple("Background saving started");
        }
        _ => {
            persistence.state.lock().saves.is_scheduled = true;
            persistence.wake();
            call.reply.simple("Background saving scheduled");
        }
    }
    Ok(())
}

fn bgrewriteaof(call: &mut Call) -> Result {
    require_files(call.db.config())?;
    let persistence = &call.instance.persistence;
    let running = persistence.state.lock().job.as_ref().map(|job| job.purpose);
    match running {
        Some(Purpose::Rewrite) => {
            return Err(Error::new(
                "ERR Background append only file rewriting already in progress",
            ));
        }
        None if call.origin == Origin::Connection => {
            job::start(call.instance, call.db, Purpose::Rewrite).map_err(failure)?;
            call.reply.simple("Background append only file rewriting started");
        }
        _ => {
            persistence.state.lock().rewrites.is_scheduled = true;
            persistence.wake();
            call.reply.simple("Background append only file rewriting scheduled");
        }
    }
    Ok(())
}

fn lastsave(call: &mut Call) -> Result {
    call.reply.integer(call.instance.persistence.state.lock().last_save / 1000);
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
    require_files(call.db.config())?;
    if saves {
        call.instance.save_now(call.db).map_err(failure)?;
    }
    let path = dump_path(call.db.config());
    let mut loader = Loader::keeping_locks(call.instance, call.db);
    loader.merges = merges;
    if flushes {
        loader.discard_everything();
    }
    loader
        .load_dump(&path)
        .map_err(|error| format!("ERR Error trying to load the RDB dump: {error}"))?;
    Ok(())
}

/// DEBUG LOADAOF.
pub fn reload_aof(call: &mut Call) -> Result {
    require_files(call.db.config())?;
    let Instance { persistence, keyspace, .. } = call.instance;
    persistence.aof.write(keyspace).map_err(failure)?;
    let _not_publishing = persistence.publishing.lock();
    let folder = Folder::open(call.db.config()).map_err(failure)?;
    let mut loader = Loader::keeping_locks(call.instance, call.db);
    loader.discard_everything();
    loader
        .load_aof(&folder.parts())
        .map_err(|error| format!("ERR Error trying to load the AOF files: {error}").into())
}

fn failure(error: io::Error) -> Error {
    format!("ERR {error}").into()
}
