//! The append-only file: the journal's stream on its way to the disk.
//!
//! One task writes for all connections, so one write and one fsync serve many commands. A connection
//! sends nothing until all that it could have seen is [safe](Aof::until_safe).

mod folder;
mod increment;
mod manifest;
mod strays;
pub mod tail;
mod writer;

use std::io;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio::sync::Notify;

pub use folder::{Folder, Rebase};
pub use manifest::Manifest;
use writer::Writer;

use crate::journal::{Journal, Mark};
use crate::keyspace::{Gate, Keyspace};

#[derive(Default)]
pub struct Aof {
    is_on: AtomicBool,
    /// The offset in the journal up to which replies may go out.
    safe: AtomicU64,
    /// Held during I/O.
    writer: Mutex<Option<Writer>>,
    status: Mutex<Status>,
    /// Signalled after each write and each fsync, whether or not it worked.
    pub progress: Notify,
}

#[derive(Clone, Default)]
pub struct Status {
    /// False from when the file is switched on until its first base is written.
    pub is_complete: bool,
    pub written: Mark,
    pub synced: Mark,
    pub base_bytes: u64,
    pub bytes: u64,
    pub write_error: Option<String>,
    /// After a failed fsync the system may have dropped what it could not write. So this stays
    /// until a rewrite has replaced the part.
    pub sync_error: Option<String>,
}

impl Status {
    pub fn error(&self) -> Option<&str> {
        self.write_error.as_deref().or(self.sync_error.as_deref())
    }

    /// Whether the files will hold all the data once the journal is flushed.
    pub fn is_whole(&self) -> bool {
        self.is_complete && self.sync_error.is_none()
    }
}

impl Aof {
    #[inline]
    pub fn is_on(&self) -> bool {
        self.is_on.load(Ordering::Acquire)
    }

    pub fn status(&self) -> Status {
        self.status.lock().clone()
    }

    /// How much of the journal would outlast a power cut, if the file is on and complete.
    pub fn synced(&self, journal: &Journal) -> Option<Mark> {
        let (status, end) = (self.status(), journal.end());
        let synced = if status.synced.file == end.file { end } else { status.synced };
        (self.is_on() && status.is_complete).then_some(synced)
    }

    /// Goes on with a file that holds all the data. All locks must be held.
    pub fn resume(&self, keyspace: &Keyspace, folder: Folder) -> io::Result<()> {
        let sizes = folder.sizes();
        self.start(keyspace, Writer::resuming(folder)?);
        self.complete(keyspace, sizes);
        Ok(())
    }

    /// Begins a file whose base is still to be written. All locks must be held.
    pub fn begin(&self, keyspace: &Keyspace, folder: Folder) {
        self.start(keyspace, Writer::beginning(folder));
    }

    /// Puts a new base in place of all that came before the journal's last [seal](Journal::seal).
    pub fn rebase(&self, keyspace: &Keyspace, rebase: Rebase) -> io::Result<()> {
        let mut writer = self.writer.lock();
        let writer = writer.as_mut().ok_or(io::ErrorKind::Interrupted)?;
        self.write_with(keyspace, writer)?;
        let sizes = writer.rebase(rebase)?;
        self.update(keyspace, |status| status.sync_error = writer.sync_error());
        self.complete(keyspace, sizes);
        Ok(())
    }

    /// Writes and syncs what it can, and stops.
    pub fn stop(&self, keyspace: &Keyspace) {
        let _ = self.flush(keyspace);
        let mut writer = self.writer.lock();
        keyspace.journal.stop();
        *writer = None;
        self.is_on.store(false, Ordering::Release);
        self.update(keyspace, |status| *status = Status::default());
    }

    pub fn flush(&self, keyspace: &Keyspace) -> io::Result<()> {
        self.write(keyspace).and_then(|_| self.sync(keyspace))
    }

    /// Writes what the journal holds, and returns its end. What fails is kept for the next time.
    pub fn write(&self, keyspace: &Keyspace) -> io::Result<Mark> {
        self.writer
            .lock()
            .as_mut()
            .map_or(Ok(Mark::default()), |writer| self.write_with(keyspace, writer))
    }

    /// Forces what has been written to the disk. Writing can go on meanwhile.
    pub fn sync(&self, keyspace: &Keyspace) -> io::Result<()> {
        let (increment, status) = match &*self.writer.lock() {
            Some(writer) => (writer.increment(), self.status()),
            None => return Ok(()),
        };
        if let Some(error) = status.sync_error {
            return Err(io::Error::other(error));
        }
        let outcome = increment.map_or(Ok(()), |increment| increment.sync());
        if outcome.is_ok() {
            self.update(keyspace, |now| {
                if status.written.file >= now.synced.file {
                    now.synced = status.written;
                }
            });
        } else if let Some(writer) = &*self.writer.lock() {
            // A rewrite may have replaced that increment meanwhile, so the writer is asked.
            self.update(keyspace, |status| status.sync_error = writer.sync_error());
        }
        outcome
    }

    /// Lets out the replies that depend on no more than this.
    pub fn release(&self, mark: Mark) {
        self.safe.fetch_max(mark.file, Ordering::AcqRel);
        self.progress.notify_waiters();
    }

    /// Completes once the journal is safe up to `offset`, or the file has failed and the caller
    /// does not insist.
    pub async fn until_safe(&self, keyspace: &Keyspace, offset: u64, insists: bool) {
        let may_go = || {
            self.safe.load(Ordering::Acquire) >= offset
                || !self.is_on()
                || (!insists && keyspace.gates.has_any(Gate::AOF_FAILED))
        };
        while !may_go() {
            let progress = pin!(self.progress.notified());
            if !may_go() {
                progress.await;
            }
        }
    }

    fn start(&self, keyspace: &Keyspace, writer: Writer) {
        let mut current = self.writer.lock();
        keyspace.journal.start();
        *current = Some(writer);
        let end = keyspace.journal.end();
        self.update(keyspace, |status| {
            *status = Status { written: end, synced: end, ..Status::default() }
        });
        self.release(end);
        self.is_on.store(true, Ordering::Release);
    }

    fn complete(&self, keyspace: &Keyspace, [base_bytes, bytes]: [u64; 2]) {
        self.update(keyspace, |status| {
            status.is_complete = true;
            (status.base_bytes, status.bytes) = (base_bytes, bytes);
        });
    }

    fn write_with(&self, keyspace: &Keyspace, writer: &mut Writer) -> io::Result<Mark> {
        let outcome = writer.write(&keyspace.journal);
        self.update(keyspace, |status| {
            status.write_error = outcome.as_ref().err().map(io::Error::to_string);
            status.sync_error = writer.sync_error();
            if let Ok(end) = outcome {
                status.bytes += end.file - status.written.file;
                status.written = end;
            }
        });
        outcome
    }

    fn update(&self, keyspace: &Keyspace, change: impl FnOnce(&mut Status)) {
        let mut status = self.status.lock();
        let was_failing = status.error().is_some();
        change(&mut status);
        match (was_failing, status.error()) {
            (false, Some(error)) => tracing::warn!("Error writing to the AOF file: {error}"),
            (true, None) => {
                tracing::warn!("AOF write error looks solved, writes are accepted again.")
            }
            _ => {}
        }
        keyspace.gates.set_for(Gate::AOF_FAILED, status.error());
        drop(status);
        self.progress.notify_waiters();
    }
}
