//! Writes records, and keeps track of the oldest version that holds them.

use std::io::{self, Seek, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use crate::clock::UnixMillis;
use crate::config::{Config, Victims};
use crate::journal::Recreation;
use crate::keyspace::Entry;
use crate::rdb::format::opcode;
use crate::rdb::{Output, Version, Writer};

/// Many threads may share one. It only appends to the buffers that it is handed.
pub struct Encoder {
    /// What the records so far need.
    version: AtomicU16,
    config: Arc<Config>,
}

impl Encoder {
    pub fn new(config: Arc<Config>) -> Self {
        Self { version: AtomicU16::new(Version::REDIS_5_0.0), config }
    }

    pub fn select(&self, database: usize, out: &mut Vec<u8>) {
        self.record(out, |out| {
            out.byte(opcode::SELECT);
            out.count(database);
        });
    }

    /// A hint of the selected database's size.
    pub fn resize(&self, keys: usize, expiring: usize, out: &mut Vec<u8>) {
        self.record(out, |out| {
            out.byte(opcode::RESIZE);
            out.count(keys);
            out.count(expiring);
        });
    }

    pub fn aux(&self, name: &str, value: &[u8], out: &mut Vec<u8>) {
        self.record(out, |out| {
            out.byte(opcode::AUX);
            out.string(name.as_bytes());
            out.string(value);
        });
    }

    pub fn function(&self, code: &[u8], out: &mut Vec<u8>) {
        self.record(out, |out| put_function(code, out));
    }

    pub fn entry(&self, entry: &Entry, now: UnixMillis, out: &mut Vec<u8>) {
        let eviction = &self.config.eviction;
        self.record(out, |out| {
            if let Some(deadline) = entry.deadline() {
                out.byte(opcode::DEADLINE_MILLIS);
                out.millis(deadline);
            }
            match eviction.victims {
                Some(Victims::LeastFrequentlyUsed) => {
                    out.array([opcode::FREQUENCY, entry.usage().frequency(now, eviction)]);
                }
                Some(Victims::LeastRecentlyUsed | Victims::LeastRecentlyModified) => {
                    out.byte(opcode::IDLE_SECONDS);
                    out.length(entry.usage().idle_seconds(now).into());
                }
                _ => {}
            }
            out.byte_before(|out| {
                out.string(entry.key());
                entry.encode(out, &self.config)
            });
        });
    }

    /// Ends a file of these records.
    pub fn finish<W: Write + Seek>(&self, file: Writer<W>) -> io::Result<W> {
        let version = Version(self.version.load(Ordering::Relaxed));
        file.finish(version, self.config.persistence.checksums)
    }

    #[inline]
    fn record(&self, out: &mut Vec<u8>, write: impl FnOnce(&mut Output)) {
        let mut out = Output::new(out, self.config.persistence.compresses);
        write(&mut out);
        if out.version().0 > self.version.load(Ordering::Relaxed) {
            self.version.fetch_max(out.version().0, Ordering::Relaxed);
        }
    }
}

pub(super) fn put_function(code: &[u8], out: &mut Output) {
    out.require(Version::REDIS_7_0);
    out.byte(opcode::FUNCTION);
    out.string(code);
}

/// Appends an entry as commands instead, which expect that its key does not exist.
pub fn recreate(entry: &Entry, out: &mut Vec<u8>) {
    Recreation::append(out, entry.key(), |commands| {
        entry.recreate(commands);
        if let Some(deadline) = entry.deadline() {
            commands.command("PEXPIREAT", |command| command.number(deadline));
        }
    });
}
