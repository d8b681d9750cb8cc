//! Writes records, and keeps track of the oldest version that holds them.

use std::io::{self, Seek, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use crate::clock::UnixMillis;
use crate::config::{Config, Victims};
use crate::journal::Recreation;
use crate::keyspace::Entry;
use crate::rdb::format::opcode;
use crate::rdb::{Drain, Output, Version, Writer};
use crate::values::stepwise::Transfer;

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

    /// `drain` is given the buffer whenever that has grown long.
    pub fn entry<'a>(
        &self,
        entry: &Entry,
        now: UnixMillis,
        out: &'a mut Vec<u8>,
        drain: Option<Drain<'a>>,
    ) {
        self.record(out, |out| {
            drain.into_iter().for_each(|drain| out.drain_into(drain));
            self.label(entry, now, out);
            entry.encode_in_place(out, &self.config);
        });
    }

    /// Writes the start of a huge entry's record. The transfer gives the rest.
    pub fn begin_entry(
        &self,
        entry: &mut Entry,
        now: UnixMillis,
        out: &mut Vec<u8>,
    ) -> Arc<dyn Transfer> {
        self.record(out, |out| {
            self.label(entry, now, out);
            entry.begin_transfer(out, &self.config).expect("a huge entry has a large form")
        })
    }

    /// Ends a file of these records.
    pub fn finish<W: Write + Seek>(&self, file: Writer<W>) -> io::Result<W> {
        let version = Version(self.version.load(Ordering::Relaxed));
        file.finish(version, self.config.persistence.checksums)
    }

    /// All that comes before the value.
    #[inline]
    fn label(&self, entry: &Entry, now: UnixMillis, out: &mut Output) {
        if let Some(deadline) = entry.deadline() {
            out.byte(opcode::DEADLINE_MILLIS);
            out.millis(deadline);
        }
        let eviction = &self.config.eviction;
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
        out.reserve_layout();
        out.string(entry.key());
    }

    #[inline]
    pub fn record<'a, R>(
        &self,
        out: &'a mut Vec<u8>,
        write: impl FnOnce(&mut Output<'a>) -> R,
    ) -> R {
        let mut out = Output::new(out, self.config.persistence.compresses);
        let result = write(&mut out);
        if out.version().0 > self.version.load(Ordering::Relaxed) {
            self.version.fetch_max(out.version().0, Ordering::Relaxed);
        }
        result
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
