//! What the commands, jobs and tasks of persistence share.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::aof::Aof;
use super::contents::Contents;
use super::dump_file::OwnDumps;
use super::scratch::Scratch;
use super::snapshot::{Snapshot, Spool};
use crate::clock::UnixMillis;
use crate::engine::Instance;
use crate::keyspace::{Gate, Transaction};

/// The service.
pub struct Persistence {
    pub aof: Aof,
    pub scratch: Scratch,
    pub(super) full_copies: FullCopies,
    pub(super) own_dumps: OwnDumps,
    pub(super) state: Mutex<State>,
    /// Held from a job's last look at whether it is cancelled until its file is in place.
    pub(super) publishing: Mutex<()>,
    /// Wakes the task that starts what is due.
    pub(super) has_news: Notify,
    /// How much has been read of the files that are being loaded.
    pub(super) loaded_bytes: AtomicUsize,
}

/// Where a background snapshot goes.
pub trait Target: Send {
    /// The file that it writes first, which is removed if the job is cancelled.
    fn temp_path(&self) -> Option<PathBuf>;

    /// Writes the snapshot, and puts it to use. It runs on the job's own thread.
    fn write(self: Box<Self>, instance: &Instance, snapshot: &mut Snapshot) -> io::Result<()>;
}

/// Says what a snapshot is to hold and where it goes. It runs at the cut, under all locks.
pub type Prepare = fn(&Instance, &Transaction) -> io::Result<(Contents, Box<dyn Target>)>;

/// How replication takes its turn, since only one snapshot runs at a time.
pub struct FullCopies {
    pub are_wanted: fn(&Instance) -> bool,
    pub prepare: Prepare,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Save,
    /// A new base for the append-only file.
    Rewrite,
    /// A full copy for replicas.
    Sync,
}

#[derive(Default)]
pub struct State {
    pub job: Option<Job>,
    pub saves: Attempts,
    pub rewrites: Attempts,
    pub last_save: UnixMillis,
    /// The count of changes at the last snapshot's cut.
    pub saved_changes: i64,
    pub loading: Option<Progress>,
    pub last_load: LoadedKeys,
    /// The folder of the append-only file that this server has loaded or written.
    pub own_aof: Option<PathBuf>,
}

/// A background snapshot that is running.
pub struct Job {
    pub purpose: Purpose,
    pub started: Instant,
    pub spool: Arc<Spool>,
    pub temp_path: Option<PathBuf>,
}

#[derive(Default)]
pub struct Attempts {
    pub is_scheduled: bool,
    pub count: u64,
    pub failures_in_a_row: u32,
    pub last_duration: Option<Duration>,
    pub last_end: Option<Instant>,
}

pub struct Progress {
    pub started: Instant,
    pub started_at: UnixMillis,
    pub total_bytes: u64,
}

#[derive(Clone, Copy, Default)]
pub struct LoadedKeys {
    pub loaded: u64,
    pub expired: u64,
}

impl State {
    pub fn attempts(&mut self, purpose: Purpose) -> Option<&mut Attempts> {
        match purpose {
            Purpose::Save => Some(&mut self.saves),
            Purpose::Rewrite => Some(&mut self.rewrites),
            Purpose::Sync => None,
        }
    }
}

impl Persistence {
    pub fn new(full_copies: FullCopies) -> Self {
        Self {
            aof: Aof::default(),
            scratch: Scratch::default(),
            full_copies,
            own_dumps: OwnDumps::default(),
            state: Mutex::default(),
            publishing: Mutex::default(),
            has_news: Notify::new(),
            loaded_bytes: AtomicUsize::new(0),
        }
    }

    pub fn running(&self) -> Option<Purpose> {
        self.state.lock().job.as_ref().map(|job| job.purpose)
    }

    pub fn last_save(&self) -> UnixMillis {
        self.state.lock().last_save
    }

    /// Has a save or a rewrite begin as soon as it can.
    pub fn schedule(&self, purpose: Purpose) {
        if let Some(attempts) = self.state.lock().attempts(purpose) {
            attempts.is_scheduled = true;
        }
        self.wake();
    }

    /// Makes sure that a background snapshot will not replace any file.
    pub fn cancel(&self, purposes: &[Purpose]) {
        let _not_publishing = self.publishing.lock();
        let state = self.state.lock();
        if let Some(job) = state.job.as_ref().filter(|job| purposes.contains(&job.purpose)) {
            job.spool.cancel();
            // The process may end before the job's thread has removed it.
            job.temp_path.iter().for_each(|path| drop(std::fs::remove_file(path)));
        }
    }

    /// For when the data that it would save has been replaced, or the server is stopping.
    pub fn cancel_any(&self) {
        self.cancel(&[Purpose::Save, Purpose::Rewrite, Purpose::Sync]);
    }

    /// Has what is due started soon.
    pub fn wake(&self) {
        self.has_news.notify_one();
    }
}

/// Whether the data may replace a file: it is not half loaded, and holds no half transaction.
pub fn has_whole_data(instance: &Instance) -> bool {
    !instance.keyspace.gates.has_any(Gate::LOADING | Gate::TORN)
}
