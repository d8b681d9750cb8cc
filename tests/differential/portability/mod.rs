//! Data goes from Ruddle to each peer and from each peer to Ruddle, and arrives as it would have
//! been made there.

mod data;
mod files;

use std::path::Path;
use std::process::Command;

use crate::contents::{Detail, Fact, contents, first_difference, swap_payloads};
use crate::support::process::{Process, RUDDLE, peer_program};
use crate::support::wire::Client;

struct Peer {
    /// As `.ci/install-peers` knows it.
    name: &'static str,
    version: &'static str,
    dialect: &'static str,
    /// What it can hold besides [`data::ordinary`].
    extras: &'static [&'static str],
}

const REDIS: Peer = Peer {
    name: "redis",
    version: "v=8.8.",
    dialect: "redis",
    extras: &[data::NEWER_STREAMS, data::FIELD_DEADLINES, data::PRODUCERS_AND_RELEASES],
};
const VALKEY: Peer = Peer {
    name: "valkey",
    version: "v=9.1.",
    dialect: "valkey",
    extras: &[data::NEWER_STREAMS, data::FIELD_DEADLINES],
};
const DEBIAN: Peer = Peer { name: "debian", version: "v=7.0.", dialect: "redis", extras: &[] };

/// Ruddle and a peer, in that order.
type Pair<T> = [T; 2];

impl Peer {
    fn start(&self, directories: Pair<&Path>, settings: &[&str]) -> Pair<Process> {
        let (mut ours, theirs) = (Command::new(RUDDLE), peer_program(self.name, "redis-server"));
        let version = Command::new(&theirs).arg("--version").output().unwrap().stdout;
        assert!(String::from_utf8_lossy(&version).contains(self.version));
        ours.args(["--rdb-dialect", self.dialect]);
        [(ours, directories[0]), (Command::new(theirs), directories[1])].map(
            |(mut command, directory)| {
                command
                    .args(["--enable-debug-command", "yes", "--dir"])
                    .arg(directory)
                    .args(settings);
                Process::start(&mut command)
            },
        )
    }

    fn fill(&self, client: &mut Client) {
        let extras = self.extras.iter().flat_map(|lines| lines.lines().map(String::from));
        for line in
            data::ordinary().into_iter().chain(extras).filter(|line| !line.trim().is_empty())
        {
            let reply = client.ask(&line);
            assert!(!reply.is_error(), "{line}: {reply}");
        }
    }
}

fn new_directories() -> Pair<tempfile::TempDir> {
    [(); 2].map(|()| tempfile::tempdir().unwrap())
}

fn all_contents(client: &mut Client, detail: Detail) -> Vec<Fact> {
    let mut facts = contents(client, detail);
    facts.push((vec!["FUNCTION".into()], client.ask("FUNCTION LIST WITHCODE").sorted()));
    facts
}

#[track_caller]
fn assert_contents(
    servers: &Pair<Process>,
    expected: &Pair<Vec<Fact>>,
    detail: Detail,
    what: &str,
) {
    for ((server, expected), side) in servers.iter().zip(expected).zip(["Ruddle", "the peer"]) {
        let actual = all_contents(&mut server.client(), detail);
        if let Some((expected, actual)) = first_difference(expected, &actual) {
            panic!("in {side}, with {what}\n  expected: {expected:?}\n  actual:   {actual:?}");
        }
    }
}

#[test]
fn payloads_go_both_ways() {
    for peer in [REDIS, VALKEY, DEBIAN] {
        let directories = new_directories();
        let servers = peer.start(directories.each_ref().map(AsRef::as_ref), &[]);
        let mut clients = servers.each_ref().map(Process::client);
        clients.iter_mut().for_each(|client| peer.fill(client));
        let expected = clients.each_mut().map(|client| all_contents(client, Detail::Stored));

        let [ours, theirs] = &mut clients;
        swap_payloads(ours, theirs).unwrap();
        let libraries = [theirs.ask("FUNCTION DUMP"), ours.ask("FUNCTION DUMP")];
        for (client, payload) in clients.iter_mut().zip(libraries) {
            let reply = client.call(&[b"FUNCTION", &b"RESTORE"[..], payload.bytes(), b"FLUSH"]);
            assert_eq!(reply.text(), "OK");
        }
        assert_contents(&servers, &expected, Detail::Stored, peer.name);
    }
}

#[test]
fn migrate_goes_both_ways() {
    for peer in [REDIS, VALKEY] {
        let directories = new_directories();
        let servers = peer.start(directories.each_ref().map(AsRef::as_ref), &[]);
        let [mut ours, mut theirs] = servers.each_ref().map(Process::client);
        let [here, there] = servers.each_ref().map(|server| server.address.port());
        ours.ask("HSETEX h EX 1000 FIELDS 1 f v");
        assert_eq!(ours.ask(&format!("MIGRATE 127.0.0.1 {there} h 0 9000")).text(), "OK");
        assert_eq!([ours.ask("DBSIZE").integer(), theirs.ask("DBSIZE").integer()], [0, 1]);
        assert_eq!(theirs.ask(&format!("MIGRATE 127.0.0.1 {here} h 0 9000")).text(), "OK");
        assert!(ours.ask("HTTL h FIELDS 1 f").items()[0].integer() > 900);
    }
}
