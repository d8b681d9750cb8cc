//! Ruddle and a peer each write their files, and then each starts on the other's.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use super::{
    DEBIAN, Pair, Peer, REDIS, VALKEY, all_contents, assert_contents, data, new_directories,
};
use crate::contents::Detail;
use crate::reloads::rewrite_aof;
use crate::support::process::{Process, peer_program};
use crate::support::wire::Client;

const PEERS: [Peer; 3] = [REDIS, VALKEY, DEBIAN];

/// `write` runs on each server once it holds the data. `checker` must accept Ruddle's `file`.
fn swap_directories(
    peer: &Peer,
    settings: &[&str],
    write: fn(&mut Client),
    (checker, file): (&str, &str),
    detail: Detail,
) {
    // A peer loses some facts in its own commands. They are left out of its data, and so of what
    // Ruddle is expected to find there, but Ruddle's files must bring them to the peer.
    let simplification = if detail < Detail::Stored { data::WHAT_PEERS_CAN_JOURNAL } else { &[] };
    let produce = |directories: &Pair<TempDir>, last_lines: Pair<&[&str]>| {
        let servers = peer.start(directories.each_ref().map(AsRef::as_ref), settings);
        let mut last_lines = last_lines.into_iter();
        servers.map(|server| {
            let mut client = server.client();
            peer.fill(&mut client);
            last_lines
                .next()
                .unwrap()
                .iter()
                .for_each(|line| assert!(!client.ask(line).is_error()));
            write(&mut client);
            let facts = all_contents(&mut client, detail);
            shut_down(server);
            facts
        })
    };
    // Side by side, since the data has the times at which its streams were read.
    let directories = new_directories();
    let expected = std::thread::scope(|scope| {
        scope.spawn(|| produce(&directories, [&[], simplification]));
        produce(&new_directories(), [simplification, &[]])
    });

    let [ours, theirs] = directories.each_ref().map(TempDir::path);
    assert_accepted(&peer_program(peer.name, checker), &ours.join(file));
    assert_contents(&peer.start([theirs, ours], settings), &expected, detail, peer.name);
}

fn shut_down(mut server: Process) {
    server.client().send("SHUTDOWN NOSAVE");
    assert!(server.child.wait().unwrap().success());
}

fn assert_accepted(checker: &Path, file: &Path) {
    let output = Command::new(checker).arg(file).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

const MANIFEST: (&str, &str) = ("redis-check-aof", "appendonlydir/appendonly.aof.manifest");

fn rewrite_and_go_on(client: &mut Client) {
    rewrite_aof(client);
    client.ask("SET written afterwards");
}

#[test]
fn snapshots_go_both_ways() {
    let save = |client: &mut Client| assert_eq!(client.ask("SAVE").text(), "OK");
    for (peer, policy) in PEERS.iter().zip(["allkeys-lru", "allkeys-lfu", "noeviction"]) {
        let settings = ["--maxmemory-policy", policy];
        swap_directories(peer, &settings, save, ("redis-check-rdb", "dump.rdb"), Detail::Stored);
    }
}

#[test]
fn append_only_files_go_both_ways() {
    for peer in &PEERS {
        swap_directories(peer, &["--appendonly", "yes"], |_| {}, MANIFEST, Detail::Journaled);
    }
}

#[test]
fn rewritten_append_only_files_go_both_ways() {
    // Valkey's checker of append-only files rejects version 80, in Valkey's own too.
    let base = ("redis-check-rdb", "appendonlydir/appendonly.aof.2.base.rdb");
    for (peer, check) in PEERS.iter().zip([MANIFEST, base, MANIFEST]) {
        swap_directories(peer, &["--appendonly", "yes"], rewrite_and_go_on, check, Detail::Stored);
    }
}

#[test]
fn append_only_files_without_a_preamble_go_both_ways() {
    let settings = ["--appendonly", "yes", "--aof-use-rdb-preamble", "no"];
    for peer in &PEERS {
        swap_directories(peer, &settings, rewrite_and_go_on, MANIFEST, Detail::Recreated);
    }
}
