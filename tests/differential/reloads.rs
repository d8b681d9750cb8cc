//! Whatever a sequence leaves behind comes back from each kind of file.

use std::fs;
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

/// Loads Redis's append-only file into Ruddle, and into Redis itself. The second is the measure,
/// since that journal does not carry everything.
pub struct RedisJournal {
    /// Of Redis and of Ruddle.
    pub clients: [Client; 2],
    /// The only part with commands, in each server's folder.
    parts: [PathBuf; 2],
    _servers: (Process, Server),
}

impl RedisJournal {
    pub fn new() -> Self {
        let (mut redis, ruddle) = (crate::start_redis(), support::start(""));
        // Only a file that Redis opens at start-up is in append mode, and can be emptied under it.
        redis.add_flags("--appendonly yes --appendfsync no");
        redis.restart();
        let clients = [redis.client(), Client::of(&ruddle)];
        let folder = ruddle.instance().config().dir.join("appendonlydir");
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("appendonly.aof.manifest"), "file part seq 1 type i\n").unwrap();
        let parts = [redis.path("appendonlydir/appendonly.aof.1.incr.aof"), folder.join("part")];
        Self { clients, parts, _servers: (redis, ruddle) }
    }

    /// Runs the steps on Redis, which must be empty, and describes the first difference.
    pub fn difference(&mut self, steps: &[Step]) -> Option<String> {
        let [redis, ruddle] = &mut self.clients;
        fs::write(&self.parts[0], "").unwrap();
        for request in steps.iter().flatten() {
            redis.call(request);
            if request[0] == "CONFIG" {
                ruddle.call(request);
            }
        }
        fs::copy(&self.parts[0], &self.parts[1]).unwrap();
        redis.expect("DEBUG LOADAOF", "OK");
        let reply = ruddle.ask("DEBUG LOADAOF");
        if reply.is_error() {
            return Some(format!("loading Redis's AOF: {reply}"));
        }
        let [ours, theirs] = [ruddle, redis].map(|client| contents(client, Detail::Journaled));
        let (ours, theirs) = first_difference(&ours, &theirs)?;
        Some(format!("the contents, from Redis's AOF\n  Ruddle: {ours:?}\n  Redis:  {theirs:?}"))
    }
}
