//! What every type of value must live through. A module's type brings its own example.

use ruddle::internals::{Kind, module_types};

use crate::support::eventually;
use crate::support::process::Process;
use crate::support::wire::{Client, Value};

/// Commands that make a value under the key `k`.
fn example(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::String => &["SET k text"],
        Kind::List => &["RPUSH k a 1 b"],
        Kind::Set => &["SADD k a 1 b"],
        Kind::SortedSet => &["ZADD k 1.5 a -inf b"],
        Kind::Hash => &["HSET k a 1 b 2", "HPEXPIREAT k 9000000000000 FIELDS 1 b"],
        Kind::Stream => &["XADD k 1-1 a 1", "XADD k 2-1 b 2", "XGROUP CREATE k group 1-1"],
        Kind::Array => &["ARINSERT k a 1 2.5", "ARSET k 18446744073709551614 last"],
        Kind::Module(module_type) => module_type.example,
    }
}

fn all_kinds() -> impl Iterator<Item = Kind> {
    Kind::OWN.into_iter().chain(module_types().into_iter().map(Kind::Module))
}

/// Runs `test` once for each type, with a value in `k` of a new server, and that value's payload.
fn for_each_type(flags: &str, test: impl Fn(&mut Process, &mut Client, &Value)) {
    for kind in all_kinds() {
        println!("The type is {}", kind.name());
        let mut server = Process::ruddle(flags);
        let mut client = server.client();
        for command in example(kind) {
            assert!(!client.ask(command).is_error(), "{command}");
        }
        assert_eq!(client.ask("TYPE k").text(), kind.name());
        let payload = client.ask("DUMP k");
        test(&mut server, &mut client, &payload);
    }
}

#[test]
fn it_is_copied_renamed_restored_and_expired() {
    for_each_type("--enable-clock-command yes", |_, client, payload| {
        let type_name = client.ask("TYPE k").text();
        match client.ask("COPY k copy") {
            refusal if refusal.is_error() => {
                assert_eq!(refusal.text(), "ERR not supported for this module key");
                assert!(module_types().iter().any(|it| it.name == type_name));
                client.expect("EXISTS copy", "0");
            }
            _ => assert_eq!(client.ask("DUMP copy"), *payload),
        }
        client.call(&[b"RESTORE", &b"restored"[..], b"0", payload.bytes()]);
        assert_eq!(client.ask("DUMP restored"), *payload);

        client.expect("EXPIRE k 100", "1");
        client.expect("RENAME k a-key-with-a-longer-name", "OK");
        assert_eq!(client.ask("DUMP a-key-with-a-longer-name"), *payload);
        client.ask("CLOCK ADVANCE 101000");
        client.expect("EXISTS k a-key-with-a-longer-name", "0");
        assert_eq!(client.info("expired_keys"), "1");

        client.ask(&format!("DELMATCH * TYPE {type_name}"));
        client.expect("DBSIZE", "0");
    });
}

#[test]
fn it_comes_back_from_a_snapshot() {
    for_each_type("", |server, client, payload| {
        client.expect("PEXPIREAT k 9000000000000", "1");
        client.expect("SAVE", "OK");
        assert_survives_a_crash(server, payload);
    });
}

#[test]
fn it_comes_back_from_an_append_only_file_before_and_after_a_rewrite_as_commands() {
    for_each_type("--appendonly yes --aof-use-rdb-preamble no", |server, client, payload| {
        client.expect("PEXPIREAT k 9000000000000", "1");
        assert_survives_a_crash(server, payload);
        let mut client = server.client();
        client.ask("BGREWRITEAOF");
        client.await_info("aof_rewrites", "1");
        client.await_info("aof_rewrite_in_progress", "0");
        assert_survives_a_crash(server, payload);
    });
}

#[test]
fn it_reaches_a_replica_in_the_full_copy_and_in_the_stream() {
    for_each_type("--repl-diskless-sync-delay 0", |server, client, payload| {
        let replica = Process::ruddle("");
        let mut reader = replica.client();
        reader.expect(&format!("REPLICAOF 127.0.0.1 {}", server.address.port()), "OK");
        reader.await_info("master_link_status", "up");
        assert_eq!(reader.ask("DUMP k"), *payload);

        let name = client.ask("TYPE k").text();
        client.expect("SELECT 1", "OK");
        reader.expect("SELECT 1", "OK");
        for command in example(all_kinds().find(|kind| kind.name() == name).unwrap()) {
            client.ask(command);
        }
        eventually("the value arrives", || reader.ask("DUMP k") == *payload);
    });
}

#[track_caller]
fn assert_survives_a_crash(server: &mut Process, payload: &Value) {
    server.kill();
    server.restart();
    let mut client = server.client();
    assert_eq!(client.ask("DUMP k"), *payload);
    client.expect("PEXPIRETIME k", "9000000000000");
}
