//! Start-up: which files are loaded, and what becomes of the others.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::aof::Folder;
use super::dump_file;
use super::load::{ExpiredKeys, Loader};
use super::rewrite::{stop_aof, write_base_now};
use super::save::{note_saved, record_own_dump};
use super::state::Persistence;
use crate::config::{Config, Deletion};
use crate::engine::Instance;
use crate::journal::{Destinations, Effects};
use crate::keyspace::{Gate, Transaction};
use crate::stats::Stat;

/// Loads what the settings name, and lowers the LOADING gate. It blocks.
pub fn load_files(instance: &Instance) -> io::Result<()> {
    let (keyspace, persistence) = (&instance.keyspace, instance.service::<Persistence>());
    let mut txn = instance.exclusive(keyspace.blocking_token());
    let (mut loader, config) = (Loader::sharing_locks(instance, &mut txn), instance.config());
    if config.persistence.aof.is_on {
        let folder = start_from_aof(instance, &mut loader, &config)?;
        persistence.aof.resume(keyspace, folder)?;
        record_own_dump(instance);
    } else {
        start_from_dump(instance, &mut loader, &config)?;
        if let Ok(folder) = Folder::open(&config) {
            folder.remove_abandoned_temp_files();
            if !folder.parts().is_empty() {
                log_unloaded(folder.path(), "'appendonly' is no");
            }
        }
    }
    dump_file::remove_abandoned_temp_files(&config.dir, &config.dump_path());
    note_saved(instance, keyspace.stats.total(Stat::Changes));
    finish_loading(instance, &mut txn);
    Ok(())
}

/// Lowers the LOADING gate, and acts on what CONFIG SET has changed meanwhile.
pub fn finish_loading(instance: &Instance, txn: &mut Transaction) {
    // DBSIZE takes no lock, so it may come as soon as the gate is down.
    txn.publish_figures();
    if !instance.config().persistence.aof.is_on {
        stop_aof(instance);
    }
    instance.keyspace.gates.set(Gate::LOADING, false);
    instance.service::<Persistence>().wake();
}

/// Without a manifest, the data comes from the single file of Redis 6, or else from the snapshot,
/// and becomes the first base.
fn start_from_aof(instance: &Instance, loader: &mut Loader, config: &Config) -> io::Result<Folder> {
    let (settings, dump) = (&config.persistence.aof, config.dump_path());
    let mut folder = Folder::open(config)?;
    let (parts, single) = (folder.parts(), config.dir.join(&settings.file_name));
    if parts.is_empty() {
        folder.check_for_orphans()?;
        if single.is_file() {
            load_aof(loader, std::slice::from_ref(&single))?;
        } else {
            start_from_dump(instance, loader, config)?;
        }
    } else {
        load_aof(loader, &parts)?;
        folder
            .own_dump()
            .into_iter()
            .for_each(|own| instance.service::<Persistence>().own_dumps.claim(&dump, own));
    }
    folder.tidy(settings.keeps_replaced_parts)?;
    instance.service::<Persistence>().state.lock().own_aof = Some(folder.path().into());
    if instance.service::<Persistence>().own_dumps.is_foreign(&dump) {
        let (reason, folder) = ("the append-only file comes first", folder.path().display());
        log_unloaded(&dump, &format!("{reason}. To start from it, move {folder} away"));
    }
    if !parts.is_empty() {
        if single.is_file() {
            log_unloaded(&single, "the parts that the manifest names come first");
        }
        return Ok(folder);
    }
    let folder = write_base_now(instance, loader.txn)?;
    if single.is_file() {
        fs::remove_file(single)?;
    }
    Ok(folder)
}

/// If the snapshot names its place in the replication stream, this server goes on from there:
/// as a replica it can resume, and as a primary its replicas can.
fn start_from_dump(instance: &Instance, loader: &mut Loader, config: &Config) -> io::Result<()> {
    let (path, journal) = (config.dump_path(), &instance.keyspace.journal);
    if config.snapshot_file().is_none() || !path.try_exists().unwrap_or(true) {
        return Ok(());
    }
    tracing::info!("Loading {}", path.display());
    let is_replica = instance.keyspace.gates.has_any(Gate::REPLICA);
    let expired = if is_replica { ExpiredKeys::Keep } else { ExpiredKeys::Skip };
    let position = loader.load_dump(&path, expired)?;
    if !position.is_known() {
        return Ok(());
    }
    journal.replication_log(|log| {
        log.kept_bytes = config.replication.backlog_bytes;
        log.restart(position.id, position.offset, position.database);
        if !is_replica {
            log.lead();
        }
    });
    // The replicas still have the keys that expired while this server was away.
    let (mut effects, deletion) =
        (Effects::default(), config.replication.command_for(Deletion::Expiry));
    for (database, key) in loader.skipped_keys.drain(..) {
        effects.record(database, Destinations::REPLICAS, |it| it.word(deletion).word(key));
        journal.append(&mut effects, None, 0);
    }
    Ok(())
}

/// DEBUG LOADAOF: replaces the data with that of the append-only file, from under all locks.
pub fn reload_aof<'k>(instance: &'k Instance, txn: &mut Transaction<'k>) -> io::Result<()> {
    let persistence = instance.service::<Persistence>();
    persistence.aof.write(&instance.keyspace)?;
    let _not_publishing = persistence.publishing.lock();
    let parts = Folder::open(txn.config())?.parts();
    let mut loader = Loader::keeping_locks(instance, txn);
    loader.discard_everything();
    loader.load_aof(&parts)
}

fn load_aof(loader: &mut Loader, parts: &[PathBuf]) -> io::Result<()> {
    parts.iter().for_each(|path| tracing::info!("Loading {}", path.display()));
    loader.load_aof(parts)
}

fn log_unloaded(path: &Path, reason: &str) {
    tracing::warn!("{} is not loaded, since {reason}. It will be kept.", path.display());
}
