//! A background snapshot: cut under all locks, then written by a thread of its own.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Instant;

use super::dump_path;
use crate::commands::Instance;
use crate::commands::replication::FullSync;
use crate::config::Config;
use crate::journal::LogPosition;
use crate::keyspace::{Gate, Transaction};
use crate::persist::aof::Folder;
use crate::persist::dump_file;
use crate::persist::snapshot::{Contents, Snapshot, Spool};
use crate::persist::temp_file::TempFile;
use crate::stats::Stat;

const REWRITE_TEMP: &str = "rewrite";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Save,
    /// A new base for the append-only file.
    Rewrite,
    /// A copy for replicas.
    Sync,
}

pub struct Job {
    pub purpose: Purpose,
    pub started: Instant,
    pub spool: Arc<Spool>,
    /// The file that it writes first.
    temp_path: Option<PathBuf>,
}

impl Job {
    /// Removes the temporary file here, since the process may end before the job's thread does.
    pub fn cancel(&self) {
        self.spool.cancel();
        self.temp_path.iter().for_each(|path| drop(std::fs::remove_file(path)));
    }
}

enum Target {
    Dump { path: PathBuf, temp_path: PathBuf, changes: i64 },
    Base { folder: Folder, is_rdb: bool, is_followed: bool },
    Replicas { sync: FullSync, directory: PathBuf },
}

/// All locks must be held, between two transactions, and no job be running.
pub fn start(instance: &Instance, txn: &mut Transaction, purpose: Purpose) -> io::Result<()> {
    let started = Instant::now();
    if let Some(attempts) = instance.persistence.state.lock().attempts(purpose) {
        (attempts.is_scheduled, attempts.count) = (false, attempts.count + 1);
    }
    let (sender, receiver) = mpsc::channel();
    let shared = instance.shared();
    // The thread comes first, because a snapshot that has been cut must be walked.
    let thread = std::thread::Builder::new().name("saver".into()).spawn(move || {
        receiver
            .into_iter()
            .for_each(|(snapshot, target)| run(&shared, snapshot, target, purpose, started))
    });
    let (contents, target) = thread
        .and_then(|_| prepare(instance, txn, purpose))
        .inspect_err(|error| finish(instance, purpose, started, Err(error)))?;
    let snapshot = Snapshot::cut(&instance.keyspace, txn, contents);

    let mut state = instance.persistence.state.lock();
    let temp_path = match &target {
        Target::Dump { temp_path, .. } => Some(temp_path.clone()),
        Target::Base { folder, .. } => Some(folder.temp_path(REWRITE_TEMP)),
        Target::Replicas { .. } => None,
    };
    state.job = Some(Job { purpose, started, spool: snapshot.spool.clone(), temp_path });
    sender.send((snapshot, target)).map_err(|_| io::ErrorKind::BrokenPipe.into())
}

/// The code of every library of functions. The token must be held.
pub fn libraries(instance: &Instance) -> Vec<Vec<u8>> {
    instance.scripting.functions.lock().sources().map(<[u8]>::to_vec).collect()
}

pub fn dump_contents(instance: &Instance, txn: &Transaction) -> Contents {
    // With its place in the stream, a server that starts from the file need not take a full copy.
    // In the middle of a command or a transaction, the data is ahead of that place.
    let position = instance.keyspace.journal.replication_log(|log| {
        log.kept_offsets().filter(|_| !txn.has_uncommitted_writes()).map(|_| log.position())
    });
    let fields = Vec::from_iter(position.iter().flat_map(LogPosition::fields));
    Contents::rdb(txn, txn.config(), &fields, &libraries(instance))
}

pub fn base_contents(instance: &Instance, txn: &Transaction) -> Contents {
    match txn.config().persistence.aof.has_rdb_base {
        true => Contents::rdb(txn, txn.config(), &[("aof-base", "1".into())], &libraries(instance)),
        false => Contents::commands(txn, &libraries(instance)),
    }
}

fn prepare(
    instance: &Instance,
    txn: &Transaction,
    purpose: Purpose,
) -> io::Result<(Contents, Target)> {
    let (config, keyspace, aof) = (txn.config(), &instance.keyspace, &instance.persistence.aof);
    Ok(match purpose {
        Purpose::Save => {
            let temp_path = dump_file::background_temp_path(&config.dir);
            let changes = keyspace.stats.total(Stat::Changes);
            (
                dump_contents(instance, txn),
                Target::Dump { path: dump_path(config), temp_path, changes },
            )
        }
        Purpose::Rewrite => {
            let (folder, contents) = (instance.claim_aof(config)?, base_contents(instance, txn));
            if config.persistence.aof.is_on && !aof.is_on() {
                aof.begin(keyspace, folder.clone());
            }
            keyspace.journal.seal();
            let target =
                Target::Base { folder, is_rdb: contents.is_rdb(), is_followed: aof.is_on() };
            (contents, target)
        }
        Purpose::Sync => {
            let (sync, mut config) = (FullSync::begin(instance), Config::clone(config));
            config.persistence.dialect = sync.dialect;
            let contents =
                Contents::rdb(txn, &config, &sync.position.fields(), &libraries(instance));
            (contents, Target::Replicas { sync, directory: config.dir })
        }
    })
}

fn run(
    instance: &Instance,
    mut snapshot: Snapshot,
    target: Target,
    purpose: Purpose,
    started: Instant,
) {
    tracing::info!("{} started", purpose.name());
    let outcome = write(instance, &mut snapshot, target);
    snapshot.end(&instance.keyspace);
    finish(instance, purpose, started, outcome.as_ref().copied());
}

fn write(instance: &Instance, snapshot: &mut Snapshot, target: Target) -> io::Result<()> {
    let Instance { keyspace, persistence, .. } = instance;
    let mut fill = |temp_file: TempFile| {
        snapshot.write(keyspace, temp_file.file())?;
        temp_file.file().sync_all()?;
        let publishing = persistence.publishing.lock();
        if snapshot.spool.is_cancelled() {
            Err(io::Error::from(io::ErrorKind::Interrupted))
        } else {
            Ok((temp_file, publishing))
        }
    };
    match target {
        Target::Dump { path, temp_path, changes } => {
            let (temp_file, _publishing) = fill(TempFile::create(&temp_path)?)?;
            instance.publish_dump(temp_file, &path)?;
            instance.note_saved(changes);
            Ok(())
        }
        Target::Base { mut folder, is_rdb, is_followed } => {
            let (temp_file, _publishing) = fill(folder.temp_file(REWRITE_TEMP)?)?;
            let rebase = instance.rebase_with(temp_file, is_rdb);
            if !is_followed {
                return folder.rebase(rebase, None);
            }
            persistence.aof.rebase(keyspace, rebase)?;
            instance.record_own_dump();
            Ok(())
        }
        Target::Replicas { sync, directory } => {
            let (scratch, file) = (&persistence.scratch, persistence.scratch.create(&directory)?);
            snapshot.write(keyspace, &file).inspect_err(|error| scratch.note_failure(error))?;
            sync.deliver(file)
        }
    }
}

fn finish(
    instance: &Instance,
    purpose: Purpose,
    started: Instant,
    outcome: Result<(), &io::Error>,
) {
    let Instance { keyspace, persistence, .. } = instance;
    let is_cancelled = outcome.is_err_and(|error| error.kind() == io::ErrorKind::Interrupted);
    match outcome {
        Ok(()) => tracing::info!("{} terminated with success", purpose.name()),
        Err(_) if is_cancelled => tracing::info!("{} cancelled", purpose.name()),
        Err(error) => tracing::warn!("{} failed: {error}", purpose.name()),
    }
    let has_failed = outcome.is_err() && !is_cancelled;
    match purpose {
        // The next attempt begins a new increment.
        Purpose::Rewrite if outcome.is_err() && !persistence.aof.status().is_complete => {
            persistence.aof.stop(keyspace)
        }
        Purpose::Save if has_failed => keyspace.gates.set(Gate::SAVE_FAILED, true),
        _ => {}
    }
    let mut state = persistence.state.lock();
    state.job = None;
    if let Some(attempts) = state.attempts(purpose).filter(|_| !is_cancelled) {
        (attempts.last_duration, attempts.last_end) =
            (Some(started.elapsed()), Some(Instant::now()));
        attempts.failures_in_a_row = if has_failed { attempts.failures_in_a_row + 1 } else { 0 };
    }
    persistence.wake();
}

impl Purpose {
    fn name(self) -> &'static str {
        match self {
            Self::Save => "Background saving",
            Self::Rewrite => "Background AOF rewrite",
            Self::Sync => "Background saving for replicas",
        }
    }
}
