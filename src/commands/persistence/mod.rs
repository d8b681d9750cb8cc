//! When the data goes to disk and comes back: the state that its commands, jobs and tasks share.

mod handlers;
mod job;
mod load;
mod report;
mod start;
mod tasks;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;

pub use handlers::{after_flushall, commands, reload, reload_aof};
pub use job::{Purpose, libraries};
pub use load::{ExpiredKeys, Loader, check_snapshot};
pub use report::report;
pub use tasks::{schedule_forever, sync_forever, write_forever};

use super::Instance;
use super::call::{Call, Origin};
use crate::clock::UnixMillis;
use crate::config::Config;
use crate::keyspace::{Gate, Transaction};
use crate::persist::aof::{Aof, Folder, Rebase};
use crate::persist::dump_file::{self, OwnDumps};
use crate::persist::scratch::Scratch;
use crate::persist::temp_file::TempFile;
use crate::stats::Stat;
use job::Job;

#[derive(Default)]
pub struct Persistence {
    pub aof: Aof,
    pub scratch: Scratch,
    own_dumps: OwnDumps,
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
    /// The folder of the append-only file that this server has loaded or written.
    own_aof: Option<PathBuf>,
}

#[derive(Default)]
struct Attempts {
    is_scheduled: bool,
    count: u64,
    failures_in_a_row: u32,
    last_duration: Option<Duration>,
    last_end: Option<Instant>,
}

impl State {
    fn attempts(&mut self, purpose: Purpose) -> Option<&mut Attempts> {
        match purpose {
            Purpose::Save => Some(&mut self.saves),
            Purpose::Rewrite => Some(&mut self.rewrites),
            Purpose::Sync => None,
        }
    }
}

impl Persistence {
    fn running(&self) -> Option<Purpose> {
        self.state.lock().job.as_ref().map(|job| job.purpose)
    }

    fn schedule(&self, purpose: Purpose) {
        self.state
            .lock()
            .attempts(purpose)
            .into_iter()
            .for_each(|attempts| attempts.is_scheduled = true);
        self.wake();
    }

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

    fn show_progress(&self, bytes: u64) {
        self.loaded_bytes.store(bytes as usize, Ordering::Relaxed);
    }
}

impl Instance {
    /// Writes the snapshot file from under all locks.
    pub(super) fn save_now(&self, txn: &Transaction) -> io::Result<()> {
        self.persistence.cancel(&[Purpose::Save]);
        let config = txn.config();
        let saved =
            TempFile::create(&dump_file::foreground_temp_path(&config.dir)).and_then(|temp_file| {
                job::dump_contents(self, txn).write(txn.all_entries(), temp_file.file())?;
                temp_file.file().sync_all()?;
                self.publish_dump(temp_file, &dump_path(config))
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
    pub(super) fn write_base_now(&self, txn: &Transaction) -> io::Result<Folder> {
        self.stop_aof();
        let (mut folder, contents) = (self.claim_aof(txn.config())?, job::base_contents(self, txn));
        let base = folder.temp_file("base")?;
        contents.write(txn.all_entries(), base.file())?;
        base.file().sync_all()?;
        folder.rebase(self.rebase_with(base, contents.is_rdb()), None)?;
        Ok(folder)
    }

    fn rebase_with(&self, base: TempFile, is_rdb: bool) -> Rebase {
        Rebase { base, is_rdb, keeps_replaced: self.config().persistence.aof.keeps_replaced_parts }
    }

    /// Opens the folder for a new base. An append-only file that this server has never loaded is
    /// moved out of the way, since its data may be nowhere else.
    fn claim_aof(&self, config: &Config) -> io::Result<Folder> {
        let mut folder = Folder::open(config)?;
        if self.persistence.state.lock().own_aof.as_deref() != Some(folder.path()) {
            folder.set_aside()?;
            self.persistence.state.lock().own_aof = Some(folder.path().into());
        }
        Ok(folder)
    }

    fn publish_dump(&self, temp_file: TempFile, path: &Path) -> io::Result<()> {
        self.persistence.own_dumps.publish(temp_file, path)?;
        self.record_own_dump();
        Ok(())
    }

    /// Lets the next start, which will load the append-only file, know that the snapshot file is
    /// this server's and may be replaced.
    fn record_own_dump(&self) {
        let (Persistence { aof, own_dumps, .. }, config) = (&self.persistence, self.config());
        if let Some(dump) = own_dumps.get(&dump_path(&config)).filter(|_| aof.status().is_whole()) {
            let _ = Folder::open(&config).and_then(|folder| folder.record_own_dump(dump));
        }
    }

    /// Whether the data may replace a file: it is not half loaded, and holds no half transaction.
    pub fn has_whole_data(&self) -> bool {
        !self.keyspace.gates.has_any(Gate::LOADING | Gate::TORN)
    }

    /// For when the data holds changes that the append-only file lacks.
    pub fn rewrite_aof_soon(&self) {
        if self.persistence.aof.is_on() {
            self.persistence.schedule(Purpose::Rewrite);
        }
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
        let (is_wanted, persistence) = (call.txn.config().persistence.aof.is_on, &self.persistence);
        if self.is_loading() || is_wanted == persistence.aof.is_on() {
            return;
        }
        if !is_wanted {
            self.stop_aof();
        } else if call.origin == Origin::Connection
            && persistence.running().is_none()
            && self.has_whole_data()
        {
            call.txn.lock_all_with_token();
            let _ = job::start(self, call.txn, Purpose::Rewrite);
        }
        persistence.wake();
    }

    pub fn stop_aof(&self) {
        self.persistence.cancel(&[Purpose::Rewrite]);
        self.persistence.aof.stop(&self.keyspace);
    }

    /// Starts a snapshot for the replicas that wait for one, now if none is running.
    pub(super) fn start_sync(&self, txn: &mut Transaction) {
        if self.persistence.running().is_none() {
            let _ = job::start(self, txn, Purpose::Sync);
        }
    }
}

pub fn saves_by_itself(config: &Config) -> bool {
    config.persistence.uses_files && !config.persistence.save_points.is_empty()
}

fn dump_path(config: &Config) -> PathBuf {
    config.dir.join(&config.persistence.file_name)
}
