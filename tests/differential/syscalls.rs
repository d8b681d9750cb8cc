//! The order of writes, fsyncs, renames and replies, as strace sees it. kill -9 cannot reveal a
//! missing fsync, since the system's cache outlives the process.

use std::process::Command;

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
    crate::support::eventually("the trace is whole", || read().contains(r"over\r\n"));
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
