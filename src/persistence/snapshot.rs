//! Writing all the data to a file in the background, from a [cut](Transaction::cut).

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use super::contents::{Chunk, Contents, Destination, WRITE_BYTES};
use crate::keyspace::{Database, Entry, Gate, Gates, Keyspace, Sink, Transaction, Walk};
use crate::sys;
use crate::values::stepwise::Transfer;

/// Encoding this much holds a shard for some tens of microseconds.
const STEP_BYTES: usize = 16 * 1024;
/// With more of their copies waiting for the disk than this, writers wait too.
const MOST_SPOOLED_BYTES: usize = 8 << 20;
/// A saver that has been told to dawdle still looks up this often.
const LONGEST_NAP: Duration = Duration::from_millis(10);

/// What a background snapshot shares with the writers, and with those who watch or cancel it.
pub struct Spool {
    contents: Contents,
    copies: Mutex<Chunk>,
    /// Of the huge collections that have been begun, each with the start of its record.
    transfers: Mutex<VecDeque<(Chunk, Arc<dyn Transfer>)>>,
    gates: Arc<Gates>,
    is_cancelled: AtomicBool,
    saved_keys: AtomicUsize,
}

impl Spool {
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Release);
        self.take_copies();
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Acquire)
    }

    /// The keys saved so far, and all that there are.
    pub fn progress(&self) -> [usize; 2] {
        [self.saved_keys.load(Ordering::Relaxed), self.contents.key_count]
    }

    /// Says whether the entry is a huge collection, which is then saved in steps.
    fn begin_transfer(&self, database: Database, entry: &mut Entry) -> bool {
        let begun = self.contents.begin_transfer(database, entry);
        begun.map(|begun| self.transfers.lock().push_back(begun)).is_some()
    }

    fn check_not_cancelled(&self) -> io::Result<()> {
        if self.is_cancelled() { Err(io::ErrorKind::Interrupted.into()) } else { Ok(()) }
    }

    fn take_copies(&self) -> Chunk {
        let mut copies = self.copies.lock();
        self.gates.set(Gate::BACKLOGGED, false);
        std::mem::take(&mut copies)
    }
}

impl Sink for Spool {
    fn keep(&self, database: Database, entry: &mut Entry) {
        if self.is_cancelled() {
            return;
        }
        self.saved_keys.fetch_add(1, Ordering::Relaxed);
        if self.begin_transfer(database, entry) {
            return;
        }
        let mut encoded = Vec::new();
        self.contents.encode(entry, &mut encoded);
        let mut copies = self.copies.lock();
        self.contents.select(database, &mut copies);
        copies.bytes.append(&mut encoded);
        if copies.bytes.len() > MOST_SPOOLED_BYTES && !self.is_cancelled() {
            self.gates.set(Gate::BACKLOGGED, true);
        }
    }
}

/// The data as it was at a cut, not yet written.
pub struct Snapshot {
    pub spool: Arc<Spool>,
    walk: Walk,
    delay_per_key: Duration,
    directory: PathBuf,
}

impl Snapshot {
    /// All locks must be held. From now on the snapshot must be [ended](Self::end).
    pub fn cut(keyspace: &Keyspace, txn: &mut Transaction, contents: Contents) -> Self {
        let spool = Arc::new(Spool {
            contents,
            copies: Mutex::default(),
            transfers: Mutex::default(),
            gates: keyspace.gates.clone(),
            is_cancelled: AtomicBool::new(false),
            saved_keys: AtomicUsize::new(0),
        });
        let walk = txn.cut(&(spool.clone() as Arc<dyn Sink>));
        Self {
            spool,
            walk,
            delay_per_key: txn.config().persistence.save_delay,
            directory: txn.config().dir.clone(),
        }
    }

    /// Blocks until all is written. No lock is held while the file is.
    pub fn write(&mut self, keyspace: &Keyspace, file: &File) -> io::Result<()> {
        let (spool, contents) = (&*self.spool, &self.spool.contents);
        let (mut output, mut chunk) = (Destination::begin(contents, file)?, Chunk::default());
        let (mut has_more, mut owed_delay) = (true, Duration::ZERO);
        let mut set_aside = None;
        while has_more || !owed_delay.is_zero() {
            if owed_delay.is_zero() {
                let (enough, mut keys) = (chunk.bytes.len() + STEP_BYTES, 0);
                has_more = self.walk.step(keyspace, |database, entry| {
                    keys += 1;
                    if spool.begin_transfer(database, entry) {
                        return true;
                    }
                    contents.select(database, &mut chunk);
                    contents.encode(entry, &mut chunk.bytes);
                    chunk.bytes.len() >= enough
                });
                spool.saved_keys.fetch_add(keys as usize, Ordering::Relaxed);
                owed_delay = self.delay_per_key * keys;
            } else {
                std::thread::sleep(owed_delay.min(LONGEST_NAP));
                owed_delay = owed_delay.saturating_sub(LONGEST_NAP);
            }
            if chunk.bytes.len() >= WRITE_BYTES || !has_more {
                output.write(&mut chunk)?;
            }
            let next_transfer = || spool.transfers.lock().pop_front();
            while let Some((head, transfer)) = next_transfer() {
                self.write_transfer(keyspace, head, &*transfer, &mut output, &mut set_aside)?;
            }
            if spool.copies.lock().bytes.len() >= WRITE_BYTES || !has_more {
                output.write(&mut spool.take_copies())?;
            }
            spool.check_not_cancelled()?;
        }
        if let Some(mut copies) = set_aside {
            copies.rewind()?;
            let mut copies = BufReader::with_capacity(WRITE_BYTES, copies);
            while let piece @ [_, ..] = copies.fill_buf()? {
                let len = piece.len();
                output.write_bytes(piece)?;
                copies.consume(len);
            }
        }
        output.finish()
    }

    /// A record must lie in one piece. So the writers' copies that come meanwhile, which they would
    /// otherwise have to wait for, go to a file of their own, `set_aside`.
    fn write_transfer(
        &self,
        keyspace: &Keyspace,
        mut record: Chunk,
        transfer: &dyn Transfer,
        output: &mut Destination,
        set_aside: &mut Option<File>,
    ) -> io::Result<()> {
        while self.walk.continue_transfer(keyspace, transfer, &mut record.bytes) {
            if record.bytes.len() >= WRITE_BYTES {
                output.write(&mut record)?;
            }
            if self.spool.copies.lock().bytes.len() >= WRITE_BYTES {
                let file = match &mut *set_aside {
                    Some(file) => file,
                    none @ None => none.insert(
                        tempfile::tempfile_in(&self.directory).or_else(|_| sys::spare_file())?,
                    ),
                };
                file.write_all(&self.spool.take_copies().bytes)?;
            }
            self.spool.check_not_cancelled()?;
        }
        output.write(&mut record)
    }

    /// Finishes the walk if writing did not, so that the next snapshot can be cut.
    pub fn end(mut self, keyspace: &Keyspace) {
        self.spool.cancel();
        while self.walk.step(keyspace, |_, _| false) {}
        self.spool.transfers.lock().clear();
    }
}
