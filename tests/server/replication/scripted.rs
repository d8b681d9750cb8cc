//! A replica of a primary that misbehaves, or whose every byte the test chooses.

use std::io::BufReader;
use std::net::TcpListener;

use super::Node;
use crate::support::process::Process;
use crate::support::wire::{Client, PATIENCE, encode};

const ID: &str = "0123456789012345678901234567890123456789";
/// A snapshot with the string `k`, and no checksum.
const SNAPSHOT: &[u8] = b"REDIS0009\xfe\x00\x00\x01k\x01v\xff\0\0\0\0\0\0\0\0";

struct Primary(TcpListener);

impl Primary {
    fn of(replica: &mut Node) -> Self {
        Self::of_client(&mut replica.client)
    }

    fn of_client(replica: &mut Client) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        replica.expect(
            &format!("REPLICAOF 127.0.0.1 {}", listener.local_addr().unwrap().port()),
            "OK",
        );
        Self(listener)
    }

    /// Plays the handshake, and returns the link and the PSYNC that it ended with.
    fn accept(&self) -> (Client, String) {
        let (stream, _) = self.0.accept().unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut link = Client(BufReader::new(stream));
        loop {
            match link.receive().to_string() {
                request if request.starts_with(r#"["PSYNC""#) => return (link, request),
                _ => link.send_bytes(b"+OK\r\n"),
            }
        }
    }

    fn send_snapshot(&self, length: usize, snapshot: &[u8]) -> Client {
        let (mut link, _) = self.accept();
        link.send_bytes(
            &[format!("\n+FULLRESYNC {ID} 100\r\n\n${length}\r\n").as_bytes(), snapshot].concat(),
        );
        link
    }
}

#[test]
fn a_snapshot_may_come_between_two_marks() {
    let mut replica = Node::new("");
    let (mut link, request) = Primary::of(&mut replica).accept();
    assert_eq!(request, r#"["PSYNC", "?", "-1"]"#);
    let stream =
        [format!("+FULLRESYNC {ID} 100\r\n$EOF:{ID}\r\n").as_bytes(), SNAPSHOT, ID.as_bytes()]
            .concat();
    stream.chunks(7).for_each(|piece| link.send_bytes(piece));
    assert_eq!(link.receive().to_string(), r#"["REPLCONF", "ACK", "100"]"#);
    replica.expect("GET k", r#""v""#);
}

#[test]
fn an_acknowledgement_counts_pings_but_not_the_request_for_it() {
    let mut replica = Node::new("");
    let mut link = Primary::of(&mut replica).send_snapshot(SNAPSHOT.len(), SNAPSHOT);
    link.receive();
    link.send_bytes(&[encode(&["PING"]), encode(&["REPLCONF", "GETACK", "*"])].concat());
    let offsets = std::iter::repeat_with(|| link.receive().items()[2].text());
    assert_eq!(
        offsets.skip_while(|offset| offset == "100").take(2).collect::<Vec<_>>(),
        ["114", "151"]
    );
}

#[test]
fn half_a_transaction_is_never_applied_and_is_asked_for_again() {
    let mut replica = Node::new("");
    let primary = Primary::of(&mut replica);
    let mut link = primary.send_snapshot(SNAPSHOT.len(), SNAPSHOT);
    let whole = encode(&["SET", "k", "whole"]);
    link.send_bytes(&[whole.clone(), encode(&["MULTI"]), encode(&["SET", "k", "half"])].concat());
    replica.await_reply("GET k", r#""whole""#);
    drop(link);
    assert_eq!(primary.accept().1, format!(r#"["PSYNC", "{ID}", "{}"]"#, 101 + whole.len()));
    replica.expect("GET k", r#""whole""#);
}

#[test]
fn a_failed_synchronization_leaves_the_old_data() {
    let mut replica = Node::new("");
    replica.expect("SET old v", "OK");
    let primary = Primary::of(&mut replica);
    drop(primary.send_snapshot(SNAPSHOT.len(), &SNAPSHOT[..15]));
    let of_unknown_type = [&SNAPSHOT[..16], b"\x63\x01x\x01y", &SNAPSHOT[16..]].concat();
    primary.send_snapshot(of_unknown_type.len(), &of_unknown_type).read_to_close();
    replica.expect("KEYS *", r#"["old"]"#);
    assert_eq!(replica.client.info("master_link_status"), "down");
    replica.await_reply("PING", "-MISCONF This replica cannot follow its master: its snapshot is refused: at offset 19, in the key 'x': Ruddle does not support the type numbered 99");
}

#[test]
fn a_known_command_that_fails_is_skipped_and_counted() {
    for settings in ["", "replica-read-only no\npropagation-error-behavior panic"] {
        let mut replica = Node::new(settings);
        let mut link = Primary::of(&mut replica).send_snapshot(SNAPSHOT.len(), SNAPSHOT);
        let stream: [&[&str]; 6] = [
            &["LPUSH", "k", "x"],
            &["MULTI"],
            &["RENAME", "missing", "other"],
            &["XADD", "s", "MAXLEN", "=", "1", "LIMIT", "100", "1-1", "f", "v"],
            &["EXEC"],
            &["SET", "later", "v"],
        ];
        link.send_bytes(&stream.map(encode).concat());
        replica.await_reply("EXISTS k s later", "3");
        assert_eq!(replica.client.info("unexpected_error_replies"), "2");
        assert_eq!(replica.client.info("master_link_status"), "up");
    }
}

#[test]
fn a_command_that_cannot_be_skipped_stops_the_link_and_the_replica_looks_ill() {
    const WRONG_TYPE: &str =
        "lpush failed: WRONGTYPE Operation against a key holding the wrong kind of value";
    for (settings, command, reason) in [
        ("", &["GRAPH.DELETE", "g"][..], "unknown command 'GRAPH.DELETE'"),
        (
            "",
            &["RESTORE", "j", "0", "\x1c\x00\x0e\0\0\0\0\0\0\0\0\0"],
            "restore failed: ERR Bad data format",
        ),
        ("propagation-error-behavior panic", &["LPUSH", "k", "x"], WRONG_TYPE),
        ("propagation-error-behavior panic-on-replicas", &["LPUSH", "k", "x"], WRONG_TYPE),
    ] {
        let mut replica = Node::new(settings);
        let primary = Primary::of(&mut replica);
        let mut link = primary.send_snapshot(SNAPSHOT.len(), SNAPSHOT);
        link.send_bytes(&[encode(command), encode(&["SET", "later", "v"])].concat());
        replica.client.await_info("master_link_error", reason);
        link.read_to_close();
        assert_eq!(replica.client.info("master_link_status"), "down");
        assert_eq!(replica.client.info("slave_priority"), "0");
        replica
            .expect("PING", &format!("-MISCONF This replica cannot follow its master: {reason}"));
        assert!(
            replica
                .server
                .block_on(ruddle::internals::check_health(replica.server.instance()))
                .is_err()
        );
        replica.expect("EXISTS later", "0");

        replica.expect(
            &format!("REPLICAOF 127.0.0.1 {}", primary.0.local_addr().unwrap().port()),
            "OK",
        );
        assert_eq!(primary.accept().1, r#"["PSYNC", "?", "-1"]"#);
        replica.expect("PING", "PONG");
    }
}

#[test]
fn a_transaction_that_fails_half_way_is_neither_shown_nor_saved() {
    let mut replica = Process::ruddle("--databases 2 --save 3600 1");
    let primary = Primary::of_client(&mut replica.client());
    let mut link = primary.send_snapshot(SNAPSHOT.len(), SNAPSHOT);
    let mut client = replica.client();
    client.await_info("master_link_status", "up");
    client.expect("SAVE", "OK");
    let transaction: [&[&str]; 4] =
        [&["MULTI"], &["SET", "k", "half"], &["SELECT", "5"], &["EXEC"]];
    link.send_bytes(&transaction.map(encode).concat());
    client.await_info("master_link_error", "select failed: ERR DB index is out of range");
    client.expect("GET k", "-MASTERDOWN...");
    client.expect("CONFIG SET appendonly yes", "OK");
    client.send("SHUTDOWN SAVE");
    assert!(replica.child.wait().unwrap().success());
    replica.add_flags("--appendonly yes");
    replica.restart();
    replica.client().expect("GET k", r#""v""#);
}
