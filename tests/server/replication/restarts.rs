//! Replication across restarts, and with disks that fail.

use std::fs;

use crate::persistence::limit_file_size;
use crate::support::eventually;
use crate::support::process::Process;
use crate::support::wire::encode;

fn replica_of(primary: &Process, flags: &str) -> Process {
    let replica =
        Process::ruddle(&format!("--replicaof 127.0.0.1 {} {flags}", primary.address.port()));
    replica.client().await_info("master_link_status", "up");
    replica
}

#[track_caller]
fn await_reply(server: &Process, line: &str, reply: &str) {
    eventually(&format!("{line} -> {reply}"), || server.client().ask(line).to_string() == reply);
}

/// The counts of full and of partial synchronizations that a server has served.
fn syncs(primary: &Process) -> [String; 2] {
    ["sync_full", "sync_partial_ok"].map(|field| primary.client().info(field))
}

fn stop(server: &mut Process) {
    server.client().send("SHUTDOWN SAVE");
    assert!(server.child.wait().unwrap().success());
}

#[test]
fn a_restarted_replica_resumes_in_the_database_where_the_stream_was() {
    let primary = Process::ruddle("");
    let (mut replica, mut writer) = (replica_of(&primary, ""), primary.client());
    writer.expect("SELECT 3", "OK");
    writer.expect("RPUSH list a", "1");
    writer.expect("WAIT 1 0", "1");
    stop(&mut replica);
    writer.expect("RPUSH list b", "2");
    replica.restart();
    writer.expect("WAIT 1 0", "1");
    let mut reader = replica.client();
    reader.expect("SELECT 3", "OK");
    reader.expect("LRANGE list 0 -1", r#"["a", "b"]"#);
    assert_eq!(syncs(&primary), ["1", "1"]);
}

#[test]
fn a_restarted_primary_lets_its_replica_resume_and_tells_it_what_expired_meanwhile() {
    let mut primary = Process::ruddle("--enable-debug-command yes");
    let (replica, mut writer) = (replica_of(&primary, ""), primary.client());
    for line in ["DEBUG SET-ACTIVE-EXPIRE 0", "SET kept v", "SET gone v PX 1"] {
        writer.expect(line, "OK");
    }
    await_reply(&replica, "DBSIZE", "2");
    await_reply(&replica, "EXISTS gone", "0");
    stop(&mut primary);
    primary.restart();
    await_reply(&replica, "DBSIZE", "1");
    assert_eq!(syncs(&primary), ["0", "1"]);
}

#[test]
fn a_replica_that_is_ahead_of_a_restarted_primary_takes_a_full_copy() {
    let mut primary = Process::ruddle("");
    let (replica, mut writer) = (replica_of(&primary, ""), primary.client());
    ["SET k saved", "SAVE", "SET k lost"].iter().for_each(|line| writer.expect(line, "OK"));
    writer.expect("WAIT 1 0", "1");
    primary.restart();
    await_reply(&replica, "GET k", r#""saved""#);
    assert_eq!(syncs(&primary), ["1", "0"]);
}

#[test]
fn the_snapshot_that_flushall_writes_names_no_place_in_the_stream() {
    let primary = Process::ruddle("--save 3600 1");
    let _replica = replica_of(&primary, "");
    let names_place = || {
        let dump = fs::read(primary.path("dump.rdb")).unwrap();
        dump.windows(7).any(|window| window == b"repl-id")
    };
    primary.client().expect("SAVE", "OK");
    assert!(names_place());
    primary.client().expect("FLUSHALL", "OK");
    assert!(!names_place());
}

#[test]
fn a_full_copy_needs_no_writable_directory_at_either_end() {
    let primary = Process::ruddle("--dir /proc --logfile /dev/null");
    primary.client().expect("SET k v", "OK");
    let replica = replica_of(&primary, "--dir /proc --logfile /dev/null");
    replica.client().expect("GET k", r#""v""#);
}

#[test]
fn a_replica_whose_disk_is_full_drops_its_link_and_resumes_afterwards() {
    let primary = Process::ruddle("");
    let (replica, mut writer) = (replica_of(&primary, "--appendonly yes"), primary.client());
    writer.expect("SET k old", "OK");
    writer.expect("WAITAOF 0 1 0", "[0, 1]");
    writer.expect("CONFIG SET min-replicas-to-write 1", "OK");
    limit_file_size(&replica, Some(4000));
    writer.expect(&format!("SET big {}", "x".repeat(5000)), "OK");

    replica.client().await_info("master_link_status", "down");
    assert!(replica.client().info("master_link_error").contains("File too large"));
    replica.client().expect("GET k", "-MISCONF Errors writing to the AOF file...");
    await_reply(&primary, "SET other v", "-NOREPLICAS Not enough good replicas to write.");

    limit_file_size(&replica, None);
    await_reply(&primary, "SET k new", "OK");
    await_reply(&replica, "GET k", r#""new""#);
    assert_eq!(syncs(&primary), ["1", "1"]);
}

#[test]
fn a_replica_can_be_told_to_ignore_its_disk() {
    let primary = Process::ruddle("");
    let replica = replica_of(&primary, "--appendonly yes --replica-ignore-disk-write-errors yes");
    let mut writer = primary.client();
    writer.expect("SET k old", "OK");
    writer.expect("WAITAOF 0 1 0", "[0, 1]");
    limit_file_size(&replica, Some(4000));
    writer.expect(&format!("SET big {}", "x".repeat(5000)), "OK");
    replica.client().await_info("aof_last_write_status", "err");
    writer.expect("SET k new", "OK");
    await_reply(&replica, "GET k", r#""new""#);
}

#[test]
fn an_empty_filter_gives_an_empty_snapshot_and_then_the_stream() {
    let primary = Process::ruddle("");
    primary.client().expect("SET secret v", "OK");
    let mut tap = primary.client();
    tap.expect(r#"REPLCONF rdb-filter-only """#, "OK");
    tap.send("SYNC");
    primary.client().await_info("connected_slaves", "1");
    primary.client().expect("SET k v", "OK");
    let (mut received, effect) = (Vec::new(), encode(&["SET", "k", "v"]));
    while !received.ends_with(&effect) {
        assert_ne!(std::io::BufRead::read_until(&mut tap.0, b'\n', &mut received).unwrap(), 0);
    }
    let received = String::from_utf8_lossy(&received);
    assert!(received.contains("REDIS0009") && !received.contains("secret"), "{received}");
}
