//! Writing all the data to a file: at once under all locks, or in the background from a
//! [cut](crate::keyspace::Transaction::cut).

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use super::records::{Encoder, recreate};
use crate::clock::UnixMillis;
use crate::config::Config;
use crate::journal::{write_select, write_timestamp};
use crate::keyspace::{Database, Entry, Gate, Gates, Keyspace, Sink, Transaction, Walk};
use crate::rdb;
use crate::resp::Reply;

/// Encoding this much holds a shard for some tens of microseconds.
const STEP_BYTES: usize = 16 * 1024;
const WRITE_BYTES: usize = 256 * 1024;
/// With more of their copies waiting for the disk than this, writers wait too.
const MOST_SPOOLED_BYTES: usize = 8 << 20;
/// A saver that has been told to dawdle still looks up this often.
const LONGEST_NAP: Duration = Duration::from_millis(10);

/// What a file is to hold besides the keys, and in which form.
pub struct Contents {
    /// `None` for the base of an append-only file that is written as commands.
    encoder: Option<Encoder>,
    now: UnixMillis,
    preamble: Vec<u8>,
    key_count: usize,
}

impl Contents {
    /// All locks must be held.
    pub fn rdb(
        txn: &Transaction,
        config: &Config,
        fields: &[(&str, String)],
        libraries: &[Vec<u8>],
    ) -> Self {
        let (encoder, mut preamble) = (Encoder::new(config.clone().into()), Vec::new());
        let common = [
            ("redis-ver", crate::REDIS_VERSION.to_string()),
            ("redis-bits", usize::BITS.to_string()),
            ("ctime", (txn.now() / 1000).to_string()),
        ];
        for (name, value) in common.iter().chain(fields) {
            encoder.aux(name, value.as_bytes(), &mut preamble);
        }
        libraries.iter().for_each(|code| encoder.function(code, &mut preamble));
        let mut key_count = 0;
        for (database, count) in txn.key_counts() {
            encoder.select(database.into(), &mut preamble);
            encoder.resize(count.keys as usize, count.with_deadline as usize, &mut preamble);
            key_count += count.keys as usize;
        }
        Self { encoder: Some(encoder), now: txn.now(), preamble, key_count }
    }

    pub fn commands(txn: &Transaction, libraries: &[Vec<u8>]) -> Self {
        let mut preamble = Reply::default();
        if txn.config().persistence.aof.has_timestamps {
            write_timestamp(txn.now() / 1000, preamble.buffer());
        }
        libraries.iter().for_each(|code| preamble.bulks([b"FUNCTION", &b"LOAD"[..], code]));
        let key_count = txn.key_counts().map(|(_, count)| count.keys as usize).sum();
        Self {
            encoder: None,
            now: txn.now(),
            preamble: std::mem::take(preamble.buffer()),
            key_count,
        }
    }

    pub fn is_rdb(&self) -> bool {
        self.encoder.is_some()
    }

    /// Writes these keys, and nothing else changes meanwhile.
    pub fn write<'a>(
        &self,
        entries: impl Iterator<Item = (Database, &'a Entry)>,
        file: &File,
    ) -> io::Result<()> {
        let (mut output, mut chunk) = (Destination::begin(self, file)?, Chunk::default());
        for (database, entry) in entries {
            self.select(database, &mut chunk);
            self.encode(entry, &mut chunk.bytes);
            if chunk.bytes.len() >= WRITE_BYTES {
                output.write(&mut chunk)?;
            }
        }
        output.write(&mut chunk)?;
        output.finish()
    }

    fn select(&self, database: Database, chunk: &mut Chunk) {
        if chunk.database.replace(database) != Some(database) {
            match &self.encoder {
                Some(encoder) => encoder.select(database.into(), &mut chunk.bytes),
                None => write_select(database, &mut chunk.bytes),
            }
        }
    }

    fn encode(&self, entry: &Entry, out: &mut Vec<u8>) {
        match &self.encoder {
            Some(encoder) => encoder.entry(entry, self.now, out),
            None => recreate(entry, out),
        }
    }
}

/// Some keys. It begins by selecting their database, so chunks can be written in any order.
#[derive(Default)]
struct Chunk {
    bytes: Vec<u8>,
    database: Option<Database>,
}

enum Destination<'a> {
    Rdb(rdb::Writer<&'a File>, &'a Encoder),
    Commands(&'a File),
}

impl<'a> Destination<'a> {
    fn begin(contents: &'a Contents, file: &'a File) -> io::Result<Self> {
        let mut output = match &contents.encoder {
            Some(encoder) => Self::Rdb(rdb::Writer::new(file)?, encoder),
            None => Self::Commands(file),
        };
        output.write(&mut Chunk { bytes: contents.preamble.clone(), database: None })?;
        Ok(output)
    }

    fn write(&mut self, chunk: &mut Chunk) -> io::Result<()> {
        match self {
            Self::Rdb(writer, _) => writer.write(&chunk.bytes)?,
            Self::Commands(file) => file.write_all(&chunk.bytes)?,
        }
        chunk.bytes.clear();
        chunk.database = None;
        Ok(())
    }

    fn finish(self) -> io::Result<()> {
        match self {
            Self::Rdb(writer, encoder) => encoder.finish(writer).map(drop),
            Self::Commands(_) => Ok(()),
        }
    }
}

/// What a background snapshot shares with the writers, and with those who watch or cancel it.
pub struct Spool {
    contents: Contents,
    copies: Mutex<Chunk>,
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

    fn take_copies(&self) -> Chunk {
        let mut copies = self.copies.lock();
        self.gates.set(Gate::BACKLOGGED, false);
        std::mem::take(&mut copies)
    }
}

impl Sink for Spool {
    fn keep(&self, database: Database, entry: &Entry) {
        if self.is_cancelled() {
            return;
        }
        let mut encoded = Vec::new();
        self.contents.encode(entry, &mut encoded);
        self.saved_keys.fetch_add(1, Ordering::Relaxed);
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
}

impl Snapshot {
    /// All locks must be held. From now on the snapshot must be [ended](Self::end).
    pub fn cut(keyspace: &Keyspace, txn: &mut Transaction, contents: Contents) -> Self {
        let spool = Arc::new(Spool {
            contents,
            copies: Mutex::default(),
            gates: keyspace.gates.clone(),
            is_cancelled: AtomicBool::new(false),
            saved_keys: AtomicUsize::new(0),
        });
        let walk = txn.cut(&(spool.clone() as Arc<dyn Sink>));
        Self { spool, walk, delay_per_key: txn.config().persistence.save_delay }
    }

    /// Blocks until all is written. No lock is held while the file is.
    pub fn write(&mut self, keyspace: &Keyspace, file: &File) -> io::Result<()> {
        let (spool, contents) = (&*self.spool, &self.spool.contents);
        let (mut output, mut chunk) = (Destination::begin(contents, file)?, Chunk::default());
        let (mut has_more, mut owed_delay) = (true, Duration::ZERO);
        while has_more || !owed_delay.is_zero() {
            if owed_delay.is_zero() {
                let (enough, mut keys) = (chunk.bytes.len() + STEP_BYTES, 0);
                has_more = self.walk.step(keyspace, |database, entry| {
                    contents.select(database, &mut chunk);
                    contents.encode(entry, &mut chunk.bytes);
                    keys += 1;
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
            if spool.copies.lock().bytes.len() >= WRITE_BYTES || !has_more {
                output.write(&mut spool.take_copies())?;
            }
            if spool.is_cancelled() {
                return Err(io::ErrorKind::Interrupted.into());
            }
        }
        output.finish()
    }

    /// Finishes the walk if writing did not, so that the next snapshot can be cut.
    pub fn end(mut self, keyspace: &Keyspace) {
        self.spool.cancel();
        while self.walk.step(keyspace, |_, _| false) {}
    }
}
