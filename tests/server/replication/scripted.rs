//! A replica of a primary that misbehaves, or whose every byte the test chooses.

use std::io::BufReader;
use std::net::TcpListener;

use super::Node;
use crate::support::wire::{Client, PATIENCE, encode};

const ID: &str = "0123456789012345678901234567890123456789";
/// A snapshot with the string `k`, and no checksum.
const SNAPSHOT: &[u8] = b"REDIS0009\xfe\x00\x00\x01k\x01v\xff\0\0\0\0\0\0\0\0";

struct Primary(TcpListener);

impl Primary {
    fn of(replica: &mut Node) -> Self {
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
}

#[test]
fn a_command_that_cannot_be_applied_stops_the_link() {
    for (command, reason) in [
        (&["JSON.SET", "j", "$", "1"][..], "unknown command 'JSON.SET'"),
        (
            &["LPUSH", "k", "x"],
            "lpush failed: WRONGTYPE Operation against a key holding the wrong kind of value",
        ),
    ] {
        let mut replica = Node::new("");
        let primary = Primary::of(&mut replica);
        let mut link = primary.send_snapshot(SNAPSHOT.len(), SNAPSHOT);
        link.send_bytes(&[encode(command), encode(&["SET", "later", "v"])].concat());
        replica.client.await_info("master_link_error", reason);
        assert_eq!(replica.client.info("master_link_status"), "down");
        replica.expect("EXISTS later", "0");

        replica.expect(
            &format!("REPLICAOF 127.0.0.1 {}", primary.0.local_addr().unwrap().port()),
            "OK",
        );
        assert_eq!(primary.accept().1, r#"["PSYNC", "?", "-1"]"#);
    }
}

#[test]
fn a_transaction_that_fails_half_way_is_not_shown() {
    let mut replica = Node::new("databases 2");
    let mut link = Primary::of(&mut replica).send_snapshot(SNAPSHOT.len(), SNAPSHOT);
    let transaction: [&[&str]; 4] =
        [&["MULTI"], &["SET", "k", "half"], &["SELECT", "5"], &["EXEC"]];
    link.send_bytes(&transaction.map(encode).concat());
    replica.client.await_info("master_link_error", "select failed: ERR DB index is out of range");
    replica.expect("GET k", "-MASTERDOWN...");
}
