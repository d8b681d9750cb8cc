//! Rewriting: a snapshot that becomes the new base of the append-only file.

use std::io;
use std::path::PathBuf;

use super::aof::{Folder, Rebase};
use super::contents::Contents;
use super::snapshot::Snapshot;
use super::state::{Persistence, Purpose, Target};
use super::temp_file::TempFile;
use super::{job, save};
use crate::config::Config;
use crate::engine::Instance;
use crate::keyspace::Transaction;

const TEMP_NAME: &str = "rewrite";

/// For BGREWRITEAOF, and for switching the file on. See [`Prepare`](super::state::Prepare).
pub fn prepare(instance: &Instance, txn: &Transaction) -> io::Result<(Contents, Box<dyn Target>)> {
    let (keyspace, aof) = (&instance.keyspace, &instance.service::<Persistence>().aof);
    let (folder, contents) = (claim_folder(instance, txn.config())?, contents(instance, txn));
    if txn.config().persistence.aof.is_on && !aof.is_on() {
        aof.begin(keyspace, folder.clone());
    }
    keyspace.journal.seal();
    let target = Base { folder, is_rdb: contents.is_rdb(), is_followed: aof.is_on() };
    Ok((contents, Box::new(target)))
}

struct Base {
    folder: Folder,
    is_rdb: bool,
    /// Whether the file is on, so that an increment has begun at the cut.
    is_followed: bool,
}

impl Target for Base {
    fn temp_path(&self) -> Option<PathBuf> {
        Some(self.folder.temp_path(TEMP_NAME))
    }

    fn write(mut self: Box<Self>, instance: &Instance, snapshot: &mut Snapshot) -> io::Result<()> {
        let base = self.folder.temp_file(TEMP_NAME)?;
        let _publishing = job::fill(instance, snapshot, &base)?;
        let rebase = rebase_with(instance, base, self.is_rdb);
        if !self.is_followed {
            return self.folder.rebase(rebase, None);
        }
        instance.service::<Persistence>().aof.rebase(&instance.keyspace, rebase)?;
        save::record_own_dump(instance);
        Ok(())
    }
}

/// Stops the append-only file, and replaces all its parts from under all locks.
pub fn write_base_now(instance: &Instance, txn: &Transaction) -> io::Result<Folder> {
    stop_aof(instance);
    let (mut folder, contents) = (claim_folder(instance, txn.config())?, contents(instance, txn));
    let base = folder.temp_file("base")?;
    contents.write(txn.all_entries(), base.file())?;
    base.file().sync_all()?;
    folder.rebase(rebase_with(instance, base, contents.is_rdb()), None)?;
    Ok(folder)
}

pub fn stop_aof(instance: &Instance) {
    let persistence = instance.service::<Persistence>();
    persistence.cancel(&[Purpose::Rewrite]);
    persistence.aof.stop(&instance.keyspace);
}

fn contents(instance: &Instance, txn: &Transaction) -> Contents {
    let libraries = instance.scripting.libraries();
    match txn.config().persistence.aof.has_rdb_base {
        true => Contents::rdb(txn, txn.config(), &[("aof-base", "1".into())], &libraries),
        false => Contents::commands(txn, &libraries),
    }
}

fn rebase_with(instance: &Instance, base: TempFile, is_rdb: bool) -> Rebase {
    Rebase { base, is_rdb, keeps_replaced: instance.config().persistence.aof.keeps_replaced_parts }
}

/// Opens the folder for a new base. An append-only file that this server has never loaded is moved
/// out of the way, since its data may be nowhere else.
fn claim_folder(instance: &Instance, config: &Config) -> io::Result<Folder> {
    let (state, mut folder) = (&instance.service::<Persistence>().state, Folder::open(config)?);
    if state.lock().own_aof.as_deref() != Some(folder.path()) {
        folder.set_aside()?;
        state.lock().own_aof = Some(folder.path().into());
    }
    Ok(folder)
}
