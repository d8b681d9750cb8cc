//! Memory that is not data: replies that wait, and what clients have the server keep for them.

use crate::support::process::Process;
use crate::support::wire::{Client, encode};
use crate::support::{eventually, start};

const MEGABYTE: usize = 1 << 20;

fn figure(client: &mut Client, name: &str) -> usize {
    client.info(name).parse().unwrap()
}

/// The most memory that the process has had.
fn peak_resident_bytes(server: &Process) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.child.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<usize>().unwrap() * 1024
}

/// A string `string`, and a hash `hash` with a field `f`, of a megabyte each.
fn add_large_values(client: &mut Client) {
    let value = "x".repeat(MEGABYTE);
    client.call(&["SET", "string", &value]);
    client.call(&["HSET", "hash", "f", &value]);
}

#[test]
fn replies_that_nobody_reads_evict_nothing() {
    let server = start("maxmemory 8mb\nmaxmemory-policy allkeys-lru");
    let mut client = Client::of(&server);
    add_large_values(&mut client);
    for (request, is_shared) in [("GET string\r\n", true), ("HGET hash f\r\n", false)] {
        let (mut idler, calls) = (Client::of(&server), figure(&mut client, "keyspace_hits"));
        idler.send_bytes(request.repeat(60).as_bytes());
        client.await_info("keyspace_hits", &(calls + 60).to_string());
        eventually("the replies are counted", || {
            (figure(&mut client, "mem_not_counted_for_evict") > 30 * MEGABYTE) != is_shared
        });
        client.expect("SET other v", "OK");
        assert_eq!(client.info("evicted_keys"), "0");
        assert_eq!(figure(&mut client, "used_memory") < 8 * MEGABYTE, is_shared);
    }
}

#[test]
fn a_waiting_reply_keeps_the_value_as_it_was_and_that_is_counted() {
    let server = start("");
    let (mut client, mut reader) = (Client::of(&server), Client::of(&server));
    client.expect("SETRANGE k 39999999 x", "40000000");
    reader.send("GET k");
    client.await_info("keyspace_hits", "1");
    client.expect("SETRANGE k 39999999 y", "40000000");
    assert!(figure(&mut client, "used_memory") > 80_000_000);
    assert!(reader.receive().bytes().ends_with(b"\0x"));
    eventually("the old value is freed", || figure(&mut client, "used_memory") < 41_000_000);
    client.expect("GETRANGE k -1 -1", r#""y""#);
}

#[test]
fn a_pipeline_of_large_reads_is_not_held_in_memory_all_at_once() {
    let server = Process::ruddle("");
    let mut client = server.client();
    add_large_values(&mut client);
    let before = peak_resident_bytes(&server);
    for request in ["GET string\r\n", "HGET hash f\r\n"] {
        client.send_bytes(request.repeat(300).as_bytes());
        (0..300).for_each(|_| assert_eq!(client.receive().bytes().len(), MEGABYTE));
    }
    assert!(peak_resident_bytes(&server) < before + 150 * MEGABYTE);
}

#[test]
fn one_reply_meets_the_limit_while_it_is_built_and_the_log_names_the_client() {
    let server = Process::ruddle("--client-output-buffer-limit normal 8mb 0 0");
    add_large_values(&mut server.client());
    let before = peak_resident_bytes(&server);
    for request in [[&["MGET"][..], &["string"; 200]], [&["HMGET", "hash"], &["f"; 200]]] {
        let mut client = server.client();
        client.expect("CLIENT SETNAME greedy", "OK");
        client.send_bytes(&[encode(&request.concat()), encode(&["SET", "later", "v"])].concat());
        assert_eq!(client.read_to_close(), b"");
    }
    assert!(peak_resident_bytes(&server) < before + 50 * MEGABYTE);
    server.client().expect("EXISTS later", "0");
    let log = std::fs::read_to_string(server.path("log")).unwrap();
    assert!(log.contains("name=greedy cmd=hmget user=default"), "{log}");
}

#[test]
fn a_silenced_reply_does_not_count_against_the_limit() {
    let server = start("client-output-buffer-limit normal 100kb 0 0");
    let mut client = Client::of(&server);
    add_large_values(&mut client);
    client.send_bytes(b"CLIENT REPLY SKIP\r\nHGET hash f\r\nCLIENT REPLY SKIP\r\nGET string\r\n");
    client.expect("PING", "PONG");
}

#[test]
fn what_a_client_has_the_server_keep_is_counted_until_it_leaves() {
    let server = start("");
    let mut observer = Client::of(&server);
    let names = Vec::from_iter((0..4000).map(|number| format!("{number:01000}"))).join(" ");
    let name = "n".repeat(4_000_000);
    for lines in [
        format!("CLIENT TRACKING ON\nMGET {names}"),
        format!("CLIENT TRACKING ON BCAST PREFIX {name}"),
        format!("WATCH {names}"),
        format!("SUBSCRIBE {name}"),
        format!("CLIENT SETNAME {name}"),
    ] {
        let mut client = Client::of(&server);
        lines.lines().for_each(|line| client.send(line));
        eventually("it is counted, and its request is not", || {
            let clients = observer.ask("CLIENT LIST").text();
            let last = clients.lines().nth(1).unwrap_or_default();
            let is_read = !last.contains("cmd=NULL") && last.contains("qbuf=0 ");
            is_read && figure(&mut observer, "used_memory") > 4_000_000
        });
        drop(client);
        eventually("it is freed", || figure(&mut observer, "used_memory") < 500_000);
    }
    assert_eq!(observer.info("tracking_total_keys"), "0");
}

#[test]
fn scripts_count_toward_the_limit_and_their_garbage_is_freed() {
    let server = start("maxmemory 8mb");
    let mut client = Client::of(&server);
    client.expect(r#"EVAL "return #string.rep('x', 20000000)" 0"#, "20000000");
    client.expect("SET k v", "OK");
    eventually("the garbage is freed", || figure(&mut client, "used_memory") < MEGABYTE);

    for number in 0..10 {
        client.call(&["SCRIPT", "LOAD", &format!("return '{number}{}'", "x".repeat(MEGABYTE))]);
    }
    assert!(figure(&mut client, "used_memory") > 10 * MEGABYTE);
    eventually("writes are refused", || client.ask("SET k v").is_error());
    client.expect("SCRIPT FLUSH", "OK");
    eventually("writes are accepted", || !client.ask("SET k v").is_error());
}
