//! Each subcommand's `--help`, and `ruddle check`. The tools that talk to Redis and Valkey are in
//! the differential tests.

use std::fs;
use std::path::Path;

use crate::support::process::{Process, run_ruddle};

fn check(path: &Path, flags: &str) -> (bool, String) {
    run_ruddle(&format!("check {} {flags}", path.display()))
}

#[track_caller]
fn expect((is_sound, output): (bool, String), should_be_sound: bool, words: &str) {
    assert!(is_sound == should_be_sound && output.contains(words), "{output}");
}

#[test]
fn each_subcommand_has_its_own_help() {
    for name in ["check", "cluster", "doctor", "healthcheck", "migrate"] {
        expect(run_ruddle("--help"), true, &format!("\n  {name} "));
        for flag in ["--help", "-h"] {
            expect(run_ruddle(&format!("{name} {flag}")), true, &format!("Usage: ruddle {name}"));
        }
    }
}

#[test]
fn a_mistaken_command_line_shows_no_password() {
    for line in [
        "migrate redis://:hunter2@127.0.0.1:1",
        "migrate --from redis://ada:hunter2 --to 127.0.0.1:1",
        "migrate --check=redis://:hunter2@127.0.0.1:1",
        "doctor 127.0.0.1:1 hunter2",
        "doctor 127.0.0.1:1 --password=hunter2",
        "doctor 127.0.0.1:1 --password-file hunter2",
        "doctor http://:hunter2@127.0.0.1:1",
    ] {
        let (has_succeeded, output) = run_ruddle(line);
        assert!(!has_succeeded && !output.is_empty() && !output.contains("hunter2"), "{output}");
    }
}

#[test]
fn a_config_is_checked_and_nothing_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("redis.conf");
    for (text, is_sound, words) in [
        ("appendonly yes\ncluster-enabled yes\nlogfile log", true, "a valid config"),
        ("activerehashing no", true, "'activerehashing' is accepted, but has no effect"),
        ("maxmemory plenty", false, "line 2"),
        ("user ada on +no-such-command", false, "ada"),
        ("tls-port 6380", false, "tls-"),
    ] {
        fs::write(&path, format!("dir {:?}\n{text}\n", folder.path())).unwrap();
        expect(check(&path, ""), is_sound, words);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
    expect(check(&folder.path().join("absent"), ""), false, "absent");
}

#[test]
fn data_is_checked_and_damage_is_left_as_it_is() {
    let server = Process::ruddle("--appendonly yes --appendfsync always --databases 32");
    let mut client = server.client();
    for line in ["SET a 1", "SELECT 20", "SET b 2", "SAVE"] {
        client.expect(line, "OK");
    }
    let (dump, folder) = (server.path("dump.rdb"), server.path("appendonlydir"));
    expect(check(&dump, "--databases 32"), true, "a valid snapshot, keys: 2");
    expect(check(&dump, ""), false, "database 20");
    expect(check(&folder, "--databases 32"), true, "a valid append-only file, keys: 2");

    let snapshot = fs::read(&dump).unwrap();
    for (name, bytes, words) in [
        ("short.rdb", &snapshot[..snapshot.len() - 3], "offset"),
        ("empty.rdb", b"", "offset"),
        ("torn.aof", b"*1\r\n$4\r\nPING\r\n*3\r\n$3\r\nSET\r\n", "offset 14"),
        ("unknown.aof", b"*1\r\n$4\r\nNOPE\r\n", "NOPE"),
    ] {
        fs::write(server.path(name), bytes).unwrap();
        expect(check(&server.path(name), "--databases 32"), false, words);
        assert_eq!(fs::read(server.path(name)).unwrap(), bytes);
    }
}
