//! Saving: a snapshot that becomes `dump.rdb`.

use std::io;
use std::path::{Path, PathBuf};

use super::aof::Folder;
use super::contents::Contents;
use super::snapshot::Snapshot;
use super::state::{Persistence, Purpose, Target};
use super::temp_file::TempFile;
use super::{dump_file, job};
use crate::engine::Instance;
use crate::journal::LogPosition;
use crate::keyspace::{Gate, Transaction};
use crate::stats::Stat;

/// Writes the snapshot file from under all locks.
pub fn save_now(instance: &Instance, txn: &Transaction) -> io::Result<()> {
    let (persistence, config) = (instance.service::<Persistence>(), txn.config());
    persistence.cancel(&[Purpose::Save]);
    let saved = TempFile::create(&dump_file::foreground_temp_path(&config.dir)).and_then(|temp| {
        contents(instance, txn).write(txn.all_entries(), temp.file())?;
        temp.file().sync_all()?;
        publish(instance, temp, &config.dump_path())
    });
    match &saved {
        Ok(()) => {
            persistence.state.lock().saves.count += 1;
            note_saved(instance, instance.keyspace.stats.total(Stat::Changes));
            tracing::info!("DB saved on disk");
        }
        Err(error) => tracing::warn!("Failed to save the snapshot: {error}"),
    }
    saved
}

/// For BGSAVE. See [`Prepare`](super::state::Prepare).
pub fn prepare(instance: &Instance, txn: &Transaction) -> io::Result<(Contents, Box<dyn Target>)> {
    let target = Dump {
        path: txn.config().dump_path(),
        temp_path: dump_file::background_temp_path(&txn.config().dir),
        changes: instance.keyspace.stats.total(Stat::Changes),
    };
    Ok((contents(instance, txn), Box::new(target)))
}

struct Dump {
    path: PathBuf,
    temp_path: PathBuf,
    /// The count of changes at the cut.
    changes: i64,
}

impl Target for Dump {
    fn temp_path(&self) -> Option<PathBuf> {
        Some(self.temp_path.clone())
    }

    fn write(self: Box<Self>, instance: &Instance, snapshot: &mut Snapshot) -> io::Result<()> {
        let temp_file = TempFile::create(&self.temp_path)?;
        let _publishing = job::fill(instance, snapshot, &temp_file)?;
        publish(instance, temp_file, &self.path)?;
        note_saved(instance, self.changes);
        Ok(())
    }
}

fn contents(instance: &Instance, txn: &Transaction) -> Contents {
    // With its place in the stream, a server that starts from the file need not take a full copy.
    // In the middle of a command or a transaction, the data is ahead of that place.
    let position = instance.keyspace.journal.replication_log(|log| {
        log.kept_offsets().filter(|_| !txn.has_uncommitted_writes()).map(|_| log.position())
    });
    let fields = Vec::from_iter(position.iter().flat_map(LogPosition::fields));
    Contents::rdb(txn, txn.config(), &fields, &instance.scripting.libraries())
}

fn publish(instance: &Instance, temp_file: TempFile, path: &Path) -> io::Result<()> {
    instance.service::<Persistence>().own_dumps.publish(temp_file, path)?;
    record_own_dump(instance);
    Ok(())
}

/// Lets the next start, which will load the append-only file, know that the snapshot file is this
/// server's and may be replaced.
pub fn record_own_dump(instance: &Instance) {
    let (Persistence { aof, own_dumps, .. }, config) = (instance.service(), instance.config());
    if let Some(dump) = own_dumps.get(&config.dump_path()).filter(|_| aof.status().is_whole()) {
        let _ = Folder::open(&config).and_then(|folder| folder.record_own_dump(dump));
    }
}

/// Notes that the snapshot file holds the data as it was after this many changes.
pub fn note_saved(instance: &Instance, changes: i64) {
    let mut state = instance.service::<Persistence>().state.lock();
    (state.last_save, state.saved_changes) = (instance.keyspace.clock.now(), changes);
    state.saves.failures_in_a_row = 0;
    instance.keyspace.gates.set(Gate::SAVE_FAILED, false);
}
