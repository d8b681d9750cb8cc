//! A background snapshot: cut under all locks, then written by a thread of its own.

use std::io;
use std::sync::mpsc;
use std::time::Instant;

use parking_lot::MutexGuard;

use super::snapshot::Snapshot;
use super::state::{Job, Persistence, Prepare, Purpose, Target};
use super::temp_file::TempFile;
use crate::engine::Instance;
use crate::keyspace::{Gate, Transaction};
use crate::sys;

/// All locks must be held, between two transactions, and no job be running.
pub fn start(
    instance: &Instance,
    txn: &mut Transaction,
    purpose: Purpose,
    prepare: Prepare,
) -> io::Result<()> {
    let (persistence, started) = (instance.service::<Persistence>(), Instant::now());
    if let Some(attempts) = persistence.state.lock().attempts(purpose) {
        (attempts.is_scheduled, attempts.count) = (false, attempts.count + 1);
    }
    let (sender, receiver) = mpsc::channel();
    let shared = instance.shared();
    // The thread comes first, because a snapshot that has been cut must be walked.
    let thread = std::thread::Builder::new().name("saver".into()).spawn(move || {
        sys::give_way_to_other_threads();
        if let Ok((snapshot, target)) = receiver.recv() {
            run(&shared, snapshot, target, purpose, started);
        }
    });
    let (contents, target) = thread
        .and_then(|_| prepare(instance, txn))
        .inspect_err(|error| finish(instance, purpose, started, Err(error)))?;
    let snapshot = Snapshot::cut(&instance.keyspace, txn, contents);

    let (spool, temp_path) = (snapshot.spool.clone(), target.temp_path());
    persistence.state.lock().job = Some(Job { purpose, started, spool, temp_path });
    sender.send((snapshot, target)).map_err(|_| io::ErrorKind::BrokenPipe.into())
}

/// Writes a snapshot to a temporary file and syncs it. While the guard that it returns is held, the
/// job cannot be cancelled, so the file may be put in place.
pub fn fill<'a>(
    instance: &'a Instance,
    snapshot: &mut Snapshot,
    temp_file: &TempFile,
) -> io::Result<MutexGuard<'a, ()>> {
    snapshot.write(&instance.keyspace, temp_file.file())?;
    temp_file.file().sync_all()?;
    let publishing = instance.service::<Persistence>().publishing.lock();
    if snapshot.spool.is_cancelled() {
        Err(io::ErrorKind::Interrupted.into())
    } else {
        Ok(publishing)
    }
}

fn run(
    instance: &Instance,
    mut snapshot: Snapshot,
    target: Box<dyn Target>,
    purpose: Purpose,
    started: Instant,
) {
    tracing::info!("{} started", purpose.name());
    let outcome = target.write(instance, &mut snapshot);
    snapshot.end(&instance.keyspace);
    finish(instance, purpose, started, outcome.as_ref().copied());
}

fn finish(
    instance: &Instance,
    purpose: Purpose,
    started: Instant,
    outcome: Result<(), &io::Error>,
) {
    let (keyspace, persistence) = (&instance.keyspace, instance.service::<Persistence>());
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
