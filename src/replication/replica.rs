//! A replica as its primary sees it: an ordinary connection, whose output is topped up from a
//! snapshot's file and then from the backlog. So a slow one holds up nobody.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::valkey;
use crate::client::Client;
use crate::config::{Address, Dialect};
use crate::journal::Journal;
use crate::resp::{Error, Result, words};

/// A connection's output is topped up to this much.
const FEED_BYTES: usize = 128 * 1024;

/// What a connection has said of itself with REPLCONF.
#[derive(Clone, Default)]
pub struct Introduction {
    pub host: Option<String>,
    pub port: u16,
    pub knows_psync2: bool,
    /// Only Valkey gives its version, and Ruddle, in order to follow Valkey.
    pub version: Option<valkey::Release>,
    pub reads_redis_files: bool,
    pub wants_only_snapshot: bool,
    pub filter: Option<Filter>,
}

/// What a snapshot holds for a replica that wants no keys.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Filter {
    Nothing,
    Functions,
}

impl Introduction {
    pub fn valkey_release(&self) -> Option<valkey::Release> {
        self.version.filter(|_| !self.reads_redis_files)
    }

    pub fn dialect(&self) -> Dialect {
        if self.valkey_release().is_some() { Dialect::Valkey } else { Dialect::Redis }
    }
}

impl Filter {
    pub fn parse(text: &[u8]) -> Result<Self> {
        let parts =
            words::split(text).map_err(|_| Error::new("ERR Missing rdb-filter-only values"))?;
        match parts.iter().find(|part| !part.eq_ignore_ascii_case(b"functions")) {
            Some(part) => Err(Error::quoting("ERR Unsupported rdb-filter-only option: ", part, "")),
            None if parts.is_empty() => Ok(Self::Nothing),
            None => Ok(Self::Functions),
        }
    }
}

pub struct Replica {
    pub client: Arc<Client>,
    /// Where it says that it listens.
    pub address: Address,
    pub(super) introduction: Introduction,
    /// False after the old SYNC, which has no offsets.
    pub(super) uses_psync: bool,
    pub(super) status: Mutex<Status>,
}

pub(super) struct Status {
    pub phase: Phase,
    /// Lines of the handshake that are still to be sent.
    pub preface: Vec<u8>,
    pub applied: Option<u64>,
    /// What it has in its own append-only file, synced.
    pub synced: Option<u64>,
    pub last_heard: Instant,
    /// Set if the replica is a Valkey.
    pub valkey: Option<valkey::Guard>,
}

pub(super) enum Phase {
    /// For a snapshot to be cut.
    Waiting,
    Saving,
    Sending {
        file: Arc<File>,
        unsent: std::ops::Range<u64>,
    },
    Online,
}

impl Replica {
    /// Tops up the output, and says whether there is more that did not fit.
    pub fn feed(&self, journal: &Journal, out: &mut Vec<u8>) -> io::Result<bool> {
        let status = &mut *self.status.lock();
        out.append(&mut status.preface);
        if let Phase::Sending { file, unsent } = &mut status.phase {
            let (start, room) = (out.len(), FEED_BYTES.saturating_sub(out.len()) as u64);
            out.resize(start + room.min(unsent.end - unsent.start) as usize, 0);
            file.read_exact_at(&mut out[start..], unsent.start)?;
            unsent.start += (out.len() - start) as u64;
            if room > 0 {
                status.last_heard = Instant::now();
            }
            if !unsent.is_empty() {
                return Ok(true);
            }
            tracing::info!("Synchronization with replica {} succeeded", self.address);
            status.phase = Phase::Online;
        }
        if !matches!(status.phase, Phase::Online) {
            return Ok(false);
        }
        let start = out.len();
        let has_more = journal.replication_log(|log| log.read(self.client.id, out, FEED_BYTES));
        if let Some(name) = status.valkey.as_mut().and_then(|guard| guard.inspect(&out[start..])) {
            tracing::warn!(
                "Dropping replica {}: Valkey does not know this {name}, so it needs a full copy.",
                self.address
            );
            journal.replication_log(|log| log.bar_valkey_before(self.client.id));
            out.truncate(start);
            return Err(io::Error::other("Valkey cannot follow the stream"));
        }
        Ok(has_more)
    }

    /// Whether it has been given all that it asked for, which was only the snapshot.
    pub fn is_done(&self) -> bool {
        self.introduction.wants_only_snapshot && self.is_online()
    }

    pub(super) fn is_waiting(&self) -> bool {
        matches!(self.status.lock().phase, Phase::Waiting)
    }

    pub(super) fn is_online(&self) -> bool {
        matches!(self.status.lock().phase, Phase::Online)
    }

    pub(super) fn acknowledges(&self) -> bool {
        self.uses_psync && self.is_online()
    }

    pub(super) fn has_applied(&self, offset: u64) -> bool {
        self.status.lock().applied >= Some(offset)
    }

    pub(super) fn has_synced(&self, offset: u64) -> bool {
        self.status.lock().synced >= Some(offset)
    }

    /// The seconds since it last acknowledged, once it is online.
    pub(super) fn lag(&self) -> Option<u64> {
        self.is_online().then(|| self.status.lock().last_heard.elapsed().as_secs())
    }

    /// Says false if it has been silent for too long.
    pub(super) fn keep_alive(&self, timeout: Duration) -> bool {
        let mut status = self.status.lock();
        match status.phase {
            Phase::Waiting | Phase::Saving => {
                status.preface.push(b'\n');
                self.client.wake();
                true
            }
            Phase::Online if !self.uses_psync => true,
            Phase::Sending { .. } | Phase::Online => status.last_heard.elapsed() <= timeout,
        }
    }
}
