//! The order of writes, fsyncs, renames and replies, as strace sees it. kill -9 cannot reveal a
//! missing fsync, since the system's cache outlives the process. And what follows one that fails.

use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::support::eventually;
use crate::support::process::{Process, RUDDLE, peer_program};
use crate::support::wire::Client;

/// The calls that a server makes, in the order in which they end, from its first PING on.
fn trace(flags: &[&str], work: impl FnOnce(&mut Client)) -> Vec<String> {
    let mut command = Command::new(peer_program("debian", "strace"));
    // Detached, so that the child is the server and can be killed.
    command.args(["-D", "-f", "-z", "-y", "-s", "80", "-o", "trace", "-e"]);
    command.arg("trace=write,sendto,fsync,fdatasync,rename,renameat,renameat2,unlink,unlinkat");
    let server = Process::start(command.arg(RUDDLE).args(flags));
    let mut client = server.client();
    work(&mut client);
    client.expect("ECHO over", r#""over""#);
    let read = || std::fs::read_to_string(server.path("trace")).unwrap();
    eventually("the trace is whole", || read().contains(r"over\r\n"));
    read().lines().skip_while(|line| !line.contains("+PONG")).map(String::from).collect()
}

/// Each step is some words that one call must have.
#[track_caller]
fn assert_order(calls: &[String], steps: &[&str]) {
    let mut rest = calls.iter();
    for step in steps {
        let is_found = rest.any(|call| step.split(' ').all(|word| call.contains(word)));
        assert!(is_found, "'{step}' is missing or out of order in:\n{}", calls.join("\n"));
    }
}

#[test]
fn under_always_the_reply_follows_the_fsync() {
    let calls = trace(&["--appendonly", "yes", "--appendfsync", "always"], |client| {
        client.expect("SET k v", "OK")
    });
    assert_order(&calls, &["write( incr.aof> SET", "fdatasync( incr.aof>", "sendto( +OK"]);
}

#[test]
fn under_everysec_the_reply_follows_the_write_and_waitaof_the_fsync() {
    let calls = trace(&["--appendonly", "yes"], |client| {
        client.expect("SET k v", "OK");
        client.expect("WAITAOF 1 0 0", "[1, 0]");
    });
    assert_order(&calls, &["write( incr.aof> SET", "sendto( +OK"]);
    assert_order(&calls, &["write( incr.aof> SET", "fdatasync( incr.aof>", r"sendto( *2\r\n:1"]);
}

#[test]
fn a_snapshot_is_synced_then_renamed_and_then_its_folder_is_synced() {
    let steps = ["write( /temp-", "fsync( /temp-", "rename /temp- dump.rdb", "fsync("];
    assert_order(
        &trace(&[], |client| client.expect("SAVE", "OK")),
        &[&steps[..], &["sendto( +OK"]].concat(),
    );
    let in_background = trace(&[], |client| {
        client.expect("BGSAVE", "Background saving started");
        client.await_info("rdb_bgsave_in_progress", "0");
    });
    assert_order(&in_background, &steps);
}

#[test]
fn a_rewrite_deletes_old_parts_only_once_the_new_manifest_lasts() {
    let calls = trace(&["--appendonly", "yes"], |client| {
        client.expect("BGREWRITEAOF", "Background append only file rewriting started");
        client.await_info("aof_rewrite_in_progress", "0");
    });
    let new_manifest =
        ["fsync( temp-appendonly.aof.manifest", "rename aof.manifest", "fsync( appendonlydir>"];
    let new_base = ["rename 2.base.rdb", "fsync( appendonlydir>"];
    assert_order(
        &calls,
        &[
            &["fdatasync( 1.incr.aof"][..],
            &new_manifest,
            &new_base,
            &new_manifest,
            &["unlink 1.base.rdb"],
        ]
        .concat(),
    );
    assert_order(&calls, &["fsync( temp-appendonly.aof.rewrite", "rename 2.base.rdb"]);
}

/// A server whose next fdatasync can be [made to fail](fail_next_fsync). Its rewrites are slow, so
/// that a reply which comes too early is seen.
fn with_faulty_disk(fsync: &str) -> Process {
    static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
        let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("failing_fsync.so");
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/differential/failing_fsync.c");
        let mut compiler = Command::new("cc");
        compiler.args(["-shared", "-fPIC", "-Wall", "-Werror", source, "-o"]).arg(&library);
        assert!(compiler.status().unwrap().success());
        library
    });
    let flags = ["--appendonly", "yes", "--appendfsync", fsync, "--rdb-key-save-delay", "400000"];
    let server = Process::start(Command::new(RUDDLE).env("LD_PRELOAD", &*LIBRARY).args(flags));
    server.client().expect("SET old v", "OK");
    server
}

fn fail_next_fsync(server: &Process) {
    std::fs::write(server.path("fail-next-fsync"), "").unwrap();
}

#[track_caller]
fn await_failing_fsync(server: &Process) {
    eventually("the fsync has begun", || !server.path("fail-next-fsync").exists());
}

/// The reply to a write whose fsync has failed may come only from the rewritten file.
#[track_caller]
fn assert_acknowledged_after_a_rewrite(server: &Process, writer: &mut Client, reply: &str) {
    assert_eq!(writer.receive().to_string(), reply);
    let manifest = server.path("appendonlydir/appendonly.aof.manifest");
    let manifest = std::fs::read_to_string(manifest).unwrap();
    assert!(!manifest.contains("1.incr.aof"), "{manifest}");
}

#[test]
fn a_failed_fsync_at_the_start_of_a_rewrite_refuses_writes_until_the_rewrite_is_over() {
    let server = with_faulty_disk("no");
    let mut client = server.client();
    fail_next_fsync(&server);
    client.expect("BGREWRITEAOF", "Background append only file rewriting started");
    client.await_info("aof_last_write_status", "err");
    eventually("writes are accepted again", || !client.ask("SET k v").is_error());
    client.send("PING");
    assert_acknowledged_after_a_rewrite(&server, &mut client, "PONG");
}

#[test]
fn a_write_is_not_acknowledged_because_another_thread_has_been_told_of_the_failure() {
    let server = with_faulty_disk("everysec");
    let mut client = server.client();
    client.expect("WAITAOF 1 0 0", "[1, 0]");
    fail_next_fsync(&server);
    client.expect("SET first v", "OK");
    // The fsync of each second is now failing, while this write begins one of its own.
    await_failing_fsync(&server);
    client.expect("CONFIG SET appendfsync always", "OK");
    client.send("SET second v");
    let reply = client.0.fill_buf().unwrap()[0];
    // On a slow machine the failure may be known already.
    if reply != b'-' {
        assert_acknowledged_after_a_rewrite(&server, &mut client, "OK");
    }
}

#[test]
fn under_always_a_write_whose_fsync_failed_is_acknowledged_by_the_next_rewrite() {
    let server = with_faulty_disk("always");
    let mut client = server.client();
    fail_next_fsync(&server);
    client.send("SET k v");
    assert_acknowledged_after_a_rewrite(&server, &mut client, "OK");
}
