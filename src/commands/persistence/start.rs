//! Start-up: which files are loaded, and what becomes of the others.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{ExpiredKeys, Loader, dump_path};
use crate::commands::Instance;
use crate::config::{Config, Deletion};
use crate::journal::{Destinations, Effects};
use crate::keyspace::Gate;
use crate::persist::aof::Folder;
use crate::persist::dump_file;
use crate::stats::Stat;

impl Instance {
    /// Loads what the settings name, and lowers the LOADING gate. It blocks.
    pub fn load_files(&self) -> io::Result<()> {
        let Self { keyspace, persistence, .. } = self;
        let mut txn = self.exclusive(keyspace.blocking_token());
        let (mut loader, config) = (Loader::sharing_locks(self, &mut txn), self.config());
        if config.persistence.aof.is_on {
            let folder = self.start_from_aof(&mut loader, &config)?;
            persistence.aof.resume(keyspace, folder)?;
            self.record_own_dump();
        } else {
            self.start_from_dump(&mut loader, &config)?;
            if let Ok(folder) = Folder::open(&config) {
                folder.remove_abandoned_temp_files();
                if !folder.parts().is_empty() {
                    log_unloaded(folder.path(), "'appendonly' is no");
                }
            }
        }
        dump_file::remove_abandoned_temp_files(&config.dir, &dump_path(&config));
        self.note_saved(keyspace.stats.total(Stat::Changes));
        self.finish_loading();
        Ok(())
    }

    /// Lowers the LOADING gate, and acts on what CONFIG SET has changed meanwhile.
    pub fn finish_loading(&self) {
        if !self.config().persistence.aof.is_on {
            self.stop_aof();
        }
        self.keyspace.gates.set(Gate::LOADING, false);
        self.persistence.wake();
    }

    /// Without a manifest, the data comes from the single file of Redis 6, or else from the snapshot,
    /// and becomes the first base.
    fn start_from_aof(&self, loader: &mut Loader, config: &Config) -> io::Result<Folder> {
        let (settings, dump) = (&config.persistence.aof, dump_path(config));
        let mut folder = Folder::open(config)?;
        let (parts, single) = (folder.parts(), config.dir.join(&settings.file_name));
        if parts.is_empty() {
            folder.check_for_orphans()?;
            if single.is_file() {
                load_aof(loader, std::slice::from_ref(&single))?;
            } else {
                self.start_from_dump(loader, config)?;
            }
        } else {
            load_aof(loader, &parts)?;
            folder
                .own_dump()
                .into_iter()
                .for_each(|own| self.persistence.own_dumps.claim(&dump, own));
        }
        folder.tidy(settings.keeps_replaced_parts)?;
        self.persistence.state.lock().own_aof = Some(folder.path().into());
        if self.persistence.own_dumps.is_foreign(&dump) {
            let (reason, folder) = ("the append-only file comes first", folder.path().display());
            log_unloaded(&dump, &format!("{reason}. To start from it, move {folder} away"));
        }
        if !parts.is_empty() {
            if single.is_file() {
                log_unloaded(&single, "the parts that the manifest names come first");
            }
            return Ok(folder);
        }
        let folder = self.write_base_now(loader.txn)?;
        if single.is_file() {
            fs::remove_file(single)?;
        }
        Ok(folder)
    }

    /// If the snapshot names its place in the replication stream, this server goes on from there:
    /// as a replica it can resume, and as a primary its replicas can.
    fn start_from_dump(&self, loader: &mut Loader, config: &Config) -> io::Result<()> {
        let (path, journal) = (dump_path(config), &self.keyspace.journal);
        if config.snapshot_file().is_none() || !path.try_exists().unwrap_or(true) {
            return Ok(());
        }
        tracing::info!("Loading {}", path.display());
        let is_replica = self.keyspace.gates.has_any(Gate::REPLICA);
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
            journal.append(&mut effects, None);
        }
        Ok(())
    }
}

fn load_aof(loader: &mut Loader, parts: &[PathBuf]) -> io::Result<()> {
    parts.iter().for_each(|path| tracing::info!("Loading {}", path.display()));
    loader.load_aof(parts)
}

fn log_unloaded(path: &Path, reason: &str) {
    tracing::warn!("{} is not loaded, since {reason}. It will be kept.", path.display());
}
