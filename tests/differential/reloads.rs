//! Whatever a sequence leaves behind comes back from each kind of file.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom};
use std::path::PathBuf;

use ruddle::internals::Server;

use crate::contents::{Detail, contents, first_difference};
use crate::generator::Step;
use crate::support::process::Process;
use crate::support::wire::{Client, encode};
use crate::support::{self, eventually};

/// No command of Ruddle's own journal may fail in a replay.
const SETTINGS: &str = "appendonly yes\nappendfsync no\npropagation-error-behavior panic";

/// A server of its own, since an append-only file takes the journal that the rig compares.
pub struct Reloader {
    pub client: Client,
    _server: Server,
    _directory: tempfile::TempDir,
}

impl Reloader {
    pub fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let server = support::start(&format!("dir {:?}\n{SETTINGS}", directory.path()));
        Self { client: Client::of(&server), _server: server, _directory: directory }
    }

    /// Runs the steps, and describes the first thing that a reload changes.
    pub fn difference(&mut self, steps: &[Step]) -> Option<String> {
        let requests = Vec::from_iter(steps.iter().flatten().map(|request| encode(request)));
        self.client.send_bytes(&requests.concat());
        requests.iter().for_each(|_| drop(self.client.receive()));
        self.change_by("a snapshot", "DEBUG RELOAD", Detail::Stored)
            .or_else(|| self.change_by("an AOF", "DEBUG LOADAOF", Detail::Journaled))
            .or_else(|| self.change_by_rewrite("yes", Detail::Stored))
            .or_else(|| self.change_by_rewrite("no", Detail::Recreated))
    }

    fn change_by_rewrite(&mut self, preamble: &str, detail: Detail) -> Option<String> {
        self.client.call(&["CONFIG", "SET", "aof-use-rdb-preamble", preamble]);
        rewrite_aof(&mut self.client);
        self.change_by(&format!("a rewritten AOF (preamble: {preamble})"), "DEBUG LOADAOF", detail)
    }

    fn change_by(&mut self, source: &str, reload: &str, detail: Detail) -> Option<String> {
        let before = contents(&mut self.client, detail);
        let reply = self.client.ask(reload);
        if reply.is_error() {
            return Some(format!("loading {source}: {reply}"));
        }
        let after = contents(&mut self.client, detail);
        let (before, after) = first_difference(&before, &after)?;
        Some(format!("the contents, from {source}\n  before: {before:?}\n  after:  {after:?}"))
    }
}

/// Returns once the new files are in place.
pub fn rewrite_aof(client: &mut Client) {
    assert!(!client.ask("BGREWRITEAOF").is_error());
    let mut report = String::new();
    eventually("the rewrite is over", || {
        report = client.ask("INFO persistence").text();
        report.contains("aof_rewrite_in_progress:0") && report.contains("aof_rewrite_scheduled:0")
    });
    assert!(report.contains("aof_last_bgrewrite_status:ok"));
}

/// Loads into Ruddle what Redis has written to its append-only file.
pub struct RedisJournal {
    /// Redis's, at the end of what has been taken.
    file: File,
    /// Ruddle's only part.
    part: PathBuf,
    pub client: Client,
    _server: Server,
}

impl RedisJournal {
    pub fn of(redis: &Process) -> Self {
        let mut client = redis.client();
        client
            .expect("CONFIG SET appendfsync no auto-aof-rewrite-percentage 0 appendonly yes", "OK");
        client.await_info("aof_rewrite_in_progress", "0");
        let file = File::open(redis.path("appendonlydir/appendonly.aof.1.incr.aof")).unwrap();
        let server = support::start("");
        let folder = server.instance().config().dir.join("appendonlydir");
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("appendonly.aof.manifest"), "file part seq 1 type i\n").unwrap();
        Self { file, part: folder.join("part"), client: Client::of(&server), _server: server }
    }

    /// Forgets what has been written so far. Redis must be in database 0.
    pub fn skip(&mut self) {
        self.file.seek(SeekFrom::End(0)).unwrap();
    }

    /// Loads what has been written since, and describes the first difference from Redis.
    pub fn difference(&mut self, steps: &[Step], redis: &mut Client) -> Option<String> {
        for request in steps.iter().flatten().filter(|request| request[0] == "CONFIG") {
            self.client.call(request);
        }
        let expected = contents(redis, Detail::Journaled);
        std::io::copy(&mut self.file, &mut File::create(&self.part).unwrap()).unwrap();
        let reply = self.client.ask("DEBUG LOADAOF");
        if reply.is_error() {
            return Some(format!("loading Redis's AOF: {reply}"));
        }
        let loaded = contents(&mut self.client, Detail::Journaled);
        let (ours, theirs) = first_difference(&loaded, &expected)?;
        Some(format!("the contents, from Redis's AOF\n  Ruddle: {ours:?}\n  Redis:  {theirs:?}"))
    }
}
