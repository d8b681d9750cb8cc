//! The files that a server finds and does not load: which are kept, and which removed.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::await_background_work;
use crate::support::eventually;
use crate::support::process::{Process, RUDDLE};
use crate::support::wire::encode;

fn files(server: &Process, directory: &str) -> Vec<String> {
    let files = fs::read_dir(server.path(directory)).unwrap();
    let mut names =
        Vec::from_iter(files.map(|file| file.unwrap().file_name().display().to_string()));
    names.sort();
    names
}

fn backup() -> Vec<u8> {
    let server = Process::ruddle("");
    ["SET from backup", "SAVE"].iter().for_each(|line| server.client().expect(line, "OK"));
    fs::read(server.path("dump.rdb")).unwrap()
}

#[test]
fn a_snapshot_that_the_append_only_file_overrules_is_named_in_the_log_and_kept() {
    let (mut server, backup) = (Process::ruddle("--appendonly yes"), backup());
    ["SET from aof", "SAVE"].iter().for_each(|line| server.client().expect(line, "OK"));
    server.restart();
    server.client().expect("SAVE", "OK");
    assert_eq!(files(&server, "."), ["appendonlydir", "dump.rdb", "log"]);

    server.kill();
    fs::write(server.path("dump.rdb"), &backup).unwrap();
    server.restart();
    server.client().expect("GET from", r#""aof""#);
    let log = fs::read_to_string(server.path("log")).unwrap();
    assert!(log.contains("appendonly.aof.1.incr.aof") && log.contains("dump.rdb is not loaded"));
    (0..2).for_each(|_| server.client().expect("SAVE", "OK"));
    assert_eq!(files(&server, "."), ["appendonlydir", "dump.rdb", "dump.rdb.not-loaded", "log"]);
    assert_eq!(fs::read(server.path("dump.rdb.not-loaded")).unwrap(), backup);
}

#[test]
fn a_snapshot_that_is_copied_in_while_the_server_runs_is_kept() {
    let (server, backup) = (Process::ruddle(""), backup());
    let mut client = server.client();
    for kept in ["dump.rdb.not-loaded", "dump.rdb.not-loaded.2"] {
        fs::write(server.path("dump.rdb"), &backup).unwrap();
        client.expect("BGSAVE", "Background saving started");
        await_background_work(&mut client);
        assert_eq!(fs::read(server.path(kept)).unwrap(), backup);
    }
}

#[test]
fn an_append_only_file_that_was_not_loaded_is_kept_when_a_new_one_begins() {
    let mut server = Process::ruddle("--appendonly yes");
    server.client().expect("SET k v", "OK");
    server.add_flags("--appendonly no");
    server.restart();
    server.client().expect("CONFIG SET appendonly yes", "OK");
    await_background_work(&mut server.client());

    server.add_flags("--appendonly yes --dir appendonlydir --appenddirname not-loaded");
    server.restart();
    server.client().expect("GET k", r#""v""#);
}

#[test]
fn the_drafts_of_a_killed_server_are_removed() {
    for (command, directory) in [("BGSAVE", "."), ("BGREWRITEAOF", "appendonlydir")] {
        let mut server = Process::ruddle("--appendonly yes --rdb-key-save-delay 100000000");
        server.client().expect("SET k v", "OK");
        server.client().expect(command, "Background...");
        let has_temp_file = |server: &Process| {
            files(server, directory)
                .iter()
                .any(|name| name.ends_with(".rewrite") || name.contains("bgsave"))
        };
        eventually("there is a temporary file", || has_temp_file(&server));

        // A second server in the same directory leaves a temporary file alone while it is being written.
        Process::ruddle(&format!("--dir {}", server.path(".").display()));
        assert!(has_temp_file(&server));
        server.restart();
        assert!(!has_temp_file(&server));
        server.client().expect("GET k", r#""v""#);
    }
}

#[test]
fn stray_parts_are_removed_unless_they_may_hold_data_that_is_nowhere_else() {
    let mut server = Process::ruddle("--appendonly yes");
    server.client().expect("BGREWRITEAOF", "Background...");
    await_background_work(&mut server.client());
    let named = files(&server, "appendonlydir");
    let plant = |server: &Process, name: &str| {
        let path = server.path(&format!("appendonlydir/appendonly.aof.{name}"));
        fs::write(path, encode(&["SET", "k", "stray"])).unwrap();
    };
    ["1.base.rdb", "1.incr.aof", "3.base.rdb"].iter().for_each(|name| plant(&server, name));
    server.restart();
    assert_eq!(files(&server, "appendonlydir"), named);

    ["3.base.aof", "3.incr.aof"].iter().for_each(|name| plant(&server, name));
    server.restart();
    server.client().expect("DBSIZE", "0");
    assert_eq!(
        files(&server, "appendonlydir/not-loaded"),
        ["appendonly.aof.3.base.aof", "appendonly.aof.3.incr.aof"]
    );
}

#[test]
fn replaced_parts_stay_while_automatic_removal_is_off() {
    let mut server = Process::ruddle("--appendonly yes --aof-disable-auto-gc yes");
    server.client().expect("RPUSH l once", "1");
    server.client().expect("BGREWRITEAOF", "Background...");
    await_background_work(&mut server.client());
    server.restart();
    server.client().expect("LLEN l", "1");
    assert_eq!(files(&server, "appendonlydir").len(), 5);
    server.add_flags("--aof-disable-auto-gc no");
    server.restart();
    assert_eq!(files(&server, "appendonlydir").len(), 3);
}

#[test]
fn no_file_of_data_is_writable_by_others_under_umask_0() {
    let mut command = Command::new("sh");
    command.args(["-c", r#"umask 0 && exec "$0" "$@""#, RUDDLE, "--appendonly", "yes"]);
    let server = Process::start(&mut command);
    server.client().expect("SAVE", "OK");
    assert_eq!(files(&server, "."), ["appendonlydir", "dump.rdb"]);
    for directory in [".", "appendonlydir"] {
        for name in files(&server, directory) {
            let file = fs::metadata(server.path(directory).join(&name)).unwrap();
            assert_eq!(file.permissions().mode() & 0o022, 0, "{name}");
        }
    }
}
