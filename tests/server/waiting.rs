//! What goes on while one key is held for long.

use std::io::Read;
use std::net::{TcpListener, TcpStream};

use ruddle::internals::Server;

use crate::support::wire::Client;
use crate::support::{eventually, start};

/// Holds the shard of `slow` until the stream is dropped, by migrating the key to a silent server.
fn hold_slow_key(server: &Server) -> (Client, TcpStream) {
    let (mut client, silent) = (Client::of(server), TcpListener::bind("127.0.0.1:0").unwrap());
    client.expect("SET slow value EX 1000", "OK");
    client.send(&format!("MIGRATE 127.0.0.1 {} slow 0 60000", silent.local_addr().unwrap().port()));
    let (mut stream, _) = silent.accept().unwrap();
    stream.read_exact(&mut [0]).unwrap();
    (client, stream)
}

fn send_from_new_client(server: &Server, line: &str) -> Client {
    let mut client = Client::of(server);
    client.send(line);
    client
}

#[test]
fn those_who_wait_for_a_key_hold_up_neither_a_worker_nor_the_token() {
    for settings in ["worker-threads 1", "worker-threads 0"] {
        let server = start(settings);
        let hold = hold_slow_key(&server);
        let lines = ["GET slow", "MGET a b slow c", "SCAN 0", "RANDOMKEY"];
        let waiting =
            Vec::from_iter(lines.repeat(5).iter().map(|it| send_from_new_client(&server, it)));

        let mut other = Client::of(&server);
        for _ in 0..50 {
            other.expect("EVAL 'return 7' 0", "7");
            other.expect("DBSIZE", "1");
        }
        drop(hold);
        for mut client in waiting {
            let reply = client.receive().to_string();
            assert!(reply.contains("value") || reply.contains("slow"), "{reply}");
        }
        // One that starts again is still one call.
        assert!(other.ask("INFO commandstats").text().contains("cmdstat_scan:calls=5,"));
    }
}

#[test]
fn dbsize_and_info_need_no_token() {
    let server = start("");
    let hold = hold_slow_key(&server);
    let mut script = send_from_new_client(&server, "EVAL \"return redis.call('GET', 'slow')\" 0");
    let mut other = Client::of(&server);
    eventually("the script runs", || other.info("number_of_cached_scripts") == "1");
    other.expect("DBSIZE", "1");
    assert!(other.info("db0").starts_with("keys=1,expires=1,"));
    drop(hold);
    assert_eq!(script.receive().text(), "value");
}

#[test]
fn the_counts_of_keys_follow_every_way_of_changing_them() {
    let server = start("");
    let mut client = Client::of(&server);
    for line in [
        "MSET a 1 b 2 c 3",
        "EXPIRE a 100",
        "HSETEX h EX 100 FIELDS 1 f v",
        "MOVE a 1",
        "RENAME b c",
        "SWAPDB 0 1",
    ] {
        assert!(!client.ask(line).is_error());
    }
    assert!(client.info("db0").starts_with("keys=1,expires=1,avg_ttl="));
    assert_eq!(client.info("db1"), "keys=2,expires=0,avg_ttl=0,subexpiry=1");
    let script = "redis.call('SET', 'n', 1) local n = redis.call('DBSIZE') redis.call('FLUSHDB') \
                  return {n, redis.call('DBSIZE')}";
    assert_eq!(client.call(&["EVAL", script, "0"]).to_string(), "[2, 0]");
    client.expect("FLUSHALL", "OK");
    assert!(!client.ask("INFO keyspace").text().contains("db"));
}
