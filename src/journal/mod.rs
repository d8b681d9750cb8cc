//! The journal: every change to the data, in order, as commands that would make it again.
//!
//! An effect must not depend on when or where it is replayed. So deadlines are absolute, SPOP is
//! recorded as SREM, and a command with a condition as the plain command that it came to.
//!
//! It has two streams, each recorded only while it is wanted: one waits here to be written to the
//! append-only file, and the other is the [`ReplicationLog`] that replicas read.

mod backlog;
mod effects;
mod log;
mod recreation;
mod stage;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize, Ordering};

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;

use effects::Commit;
pub use effects::{Destinations, Effect, Effects, write_select, write_timestamp};
pub use log::{LogPosition, ReplicationLog, is_id, random_id};
pub use recreation::Recreation;
use stage::{StageBuffer, Stages};

const MOST_ROOM_BYTES: usize = 64 * 1024;

/// What every append writes lies together, and apart from what every command reads.
#[derive(Default)]
#[repr(C, align(128))]
pub struct Journal {
    /// How many bytes the file's stream has had. It changes under the lock.
    file_offset: AtomicU64,
    open_stages: AtomicUsize,
    streams: Mutex<Streams>,
    has_unwritten: Notify,
    _gap: [u64; 16],
    destinations: AtomicU8,
}

#[derive(Default)]
#[repr(C)]
struct Streams {
    file: Option<FileStream>,
    log: ReplicationLog,
    stages: Stages,
    last_thread: usize,
}

#[derive(Default)]
#[repr(C)]
struct FileStream {
    bytes: Vec<u8>,
    database: Option<u16>,
    /// The last time stamp in the current file.
    stamped_second: Option<i64>,
    /// Each is the last of its file.
    sealed: VecDeque<Unwritten>,
}

/// A moment in the journal, as an offset in each stream.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Mark {
    pub file: u64,
    pub replication: u64,
}

pub struct Appended {
    pub end: Mark,
    /// Whether another thread has been appending too.
    pub is_contended: bool,
}

/// A piece of the file's stream.
pub struct Unwritten {
    pub bytes: Vec<u8>,
    pub end: Mark,
    /// Whether what follows belongs in a new file.
    pub ends_file: bool,
}

impl Journal {
    /// The streams that take effects now.
    #[inline]
    pub fn destinations(&self) -> Destinations {
        Destinations::from_bits_retain(self.destinations.load(Ordering::Acquire))
    }

    /// Empties `effects` into the journal. Call it before releasing the locks under which they were
    /// made. `second` is their Unix time, if the file is to note it, and `thread` tells threads apart.
    pub fn append(&self, effects: &mut Effects, second: Option<i64>, thread: usize) -> Appended {
        let Streams { file, log, stages, last_thread } = &mut *self.lock();
        self.write(file, log, effects.whole(), second);
        effects.clear();
        let is_contended = std::mem::replace(last_thread, thread) != thread || !stages.is_empty();
        Appended { end: self.mark_of(log), is_contended }
    }

    pub fn open_stage(&self) -> Stage<'_> {
        let buffer = self.streams.lock().stages.open();
        self.open_stages.fetch_add(1, Ordering::AcqRel);
        Stage { journal: self, buffer, last_stamp: 0 }
    }

    pub fn end(&self) -> Mark {
        self.mark_of(&self.lock().log)
    }

    /// How many bytes the file's stream has had, with every effect that this thread can have seen.
    #[inline]
    pub fn file_offset(&self) -> u64 {
        match self.open_stages.load(Ordering::Acquire) {
            0 => self.file_offset.load(Ordering::Acquire),
            _ => self.end().file,
        }
    }

    /// The memory of what waits for the file, and of the replicas' backlog.
    pub fn heap_bytes(&self) -> usize {
        let Streams { file, log, .. } = &*self.lock();
        let sealed = file.iter().flat_map(|file| &file.sealed).map(|piece| &piece.bytes);
        let pieces = sealed.chain(file.iter().map(|file| &file.bytes));
        pieces.map(Vec::capacity).sum::<usize>() + log.heap_bytes()
    }

    /// Reads or changes the replicas' stream.
    pub fn replication_log<R>(&self, work: impl FnOnce(&mut ReplicationLog) -> R) -> R {
        self.change(|streams| work(&mut streams.log))
    }

    /// Starts the file's stream. All locks must be held, so that no command is half recorded.
    pub fn start(&self) {
        self.change(|streams| streams.file = Some(FileStream::default()));
    }

    pub fn stop(&self) {
        self.change(|streams| streams.file = None);
    }

    /// Marks the place at which a new file is to begin.
    pub fn seal(&self) {
        let Streams { file: Some(file), log, .. } = &mut *self.lock() else { return };
        let (bytes, end) = (std::mem::take(&mut file.bytes), self.mark_of(log));
        file.sealed.push_back(Unwritten { bytes, end, ends_file: true });
        (file.database, file.stamped_second) = (None, None);
        self.has_unwritten.notify_one();
    }

    /// Removes the oldest piece of the file's stream, which may be empty.
    pub fn take(&self) -> Unwritten {
        let Streams { file, log, .. } = &mut *self.lock();
        let open = |bytes| Unwritten { bytes, end: self.mark_of(log), ends_file: false };
        match file {
            None => open(Vec::new()),
            Some(file) => {
                // The next piece is likely to be as long, and should not grow under the lock.
                let room = Vec::with_capacity(file.bytes.len().min(MOST_ROOM_BYTES));
                file.sealed
                    .pop_front()
                    .unwrap_or_else(|| open(std::mem::replace(&mut file.bytes, room)))
            }
        }
    }

    /// Completes once there may be something to [take](Self::take).
    pub async fn until_unwritten(&self) {
        self.has_unwritten.notified().await;
    }

    /// With everything that has been staged so far.
    #[inline]
    fn lock(&self) -> MutexGuard<'_, Streams> {
        let mut streams = self.streams.lock();
        let Streams { file, log, stages, .. } = &mut *streams;
        if !stages.is_empty() {
            stages.empty(|commit, second| self.write(file, log, commit, second));
        }
        streams
    }

    #[inline]
    fn write(
        &self,
        file: &mut Option<FileStream>,
        log: &mut ReplicationLog,
        commit: Commit,
        second: Option<i64>,
    ) {
        if let Some(FileStream { bytes, database, stamped_second, .. }) = file {
            let old_len = bytes.len();
            if let Some(second) = second.filter(|_| second > *stamped_second) {
                *stamped_second = Some(second);
                write_timestamp(second, bytes);
            }
            commit.write_for(Destinations::FILE, database, |part| bytes.extend_from_slice(part));
            let offset = self.file_offset.load(Ordering::Relaxed) + (bytes.len() - old_len) as u64;
            self.file_offset.store(offset, Ordering::Release);
            if old_len == 0 {
                self.has_unwritten.notify_one();
            }
        }
        log.append(commit);
    }

    fn mark_of(&self, log: &ReplicationLog) -> Mark {
        Mark { file: self.file_offset.load(Ordering::Acquire), replication: log.offset() }
    }

    fn change<R>(&self, work: impl FnOnce(&mut Streams) -> R) -> R {
        let streams = &mut *self.lock();
        let result = work(streams);
        let mut destinations = Destinations::empty();
        destinations.set(Destinations::FILE, streams.file.is_some());
        destinations.set(Destinations::REPLICAS, streams.log.takes_effects());
        self.destinations.store(destinations.bits(), Ordering::Release);
        result
    }
}

/// One thread's [stage](stage). Dropping it appends what it holds.
pub struct Stage<'j> {
    journal: &'j Journal,
    buffer: Arc<StageBuffer>,
    last_stamp: u64,
}

impl Stage<'_> {
    pub fn last_stamp(&self) -> u64 {
        self.last_stamp
    }

    /// As [`Journal::append`].
    pub fn add(&mut self, effects: &mut Effects, stamp: u64, second: Option<i64>) {
        self.buffer.add(effects, stamp, second);
        self.last_stamp = stamp;
        effects.clear();
    }
}

impl Drop for Stage<'_> {
    fn drop(&mut self) {
        self.journal.lock().stages.close(&self.buffer);
        self.journal.open_stages.fetch_sub(1, Ordering::AcqRel);
    }
}
