//! Input past a limit is refused at once, and changes nothing.

use std::io::Write;
use std::net::Shutdown;

use crate::support::wire::{Client, encode};
use crate::support::{eventually, start};

#[track_caller]
fn assert_protocol_error(settings: &str, input: &[u8], problem: &str) {
    let server = start(settings);
    let mut client = Client::of(&server);
    client.send_bytes(input);
    assert_eq!(
        String::from_utf8_lossy(&client.read_to_close()),
        format!("-ERR Protocol error: {problem}\r\n")
    );
    let mut other = Client::of(&server);
    other.ask("AUTH secret");
    assert_eq!(other.ask("DBSIZE").integer(), 0);
}

#[test]
fn a_malformed_request_ends_the_connection() {
    let endless = |start: &str| start.to_owned() + &"1".repeat(64 * 1024 + 1);
    for (input, problem) in [
        ("*2147483648\r\n", "invalid multibulk length"),
        ("*x\r\n", "invalid multibulk length"),
        ("*1\r\n$536870913\r\n", "invalid bulk length"),
        ("*1\r\n$-1\r\n", "invalid bulk length"),
        ("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$1\r\nvalue\r\n", "bulk data is not followed by CRLF"),
        ("*1\r\n*1\r\n", "expected '$', got '*'"),
        ("SET k \"v\r\n", "unbalanced quotes in request"),
        (&endless(""), "too big inline request"),
        (&endless("*"), "too big mbulk count string"),
        (&endless("*1\r\n$"), "too big bulk count string"),
    ] {
        assert_protocol_error("", input.as_bytes(), problem);
    }
}

#[test]
fn a_stranger_may_send_only_small_requests() {
    assert_protocol_error("requirepass secret", b"*11\r\n", "unauthenticated multibulk length");
    assert_protocol_error("requirepass secret", b"*1\r\n$16385\r\n", "unauthenticated bulk length");

    let server = start("requirepass secret");
    let mut client = Client::of(&server);
    client.send_bytes(&[encode(&["AUTH", "secret"]), encode(&["DEL"; 20])].concat());
    assert_eq!([client.receive().to_string(), client.receive().to_string()], ["OK", "0"]);
}

#[test]
fn requests_before_a_malformed_one_are_answered() {
    let server = start("");
    let mut client = Client::of(&server);
    client.send_bytes(b"*0\r\n*-1\r\nPING\r\n*x\r\nPING\r\n");
    assert_eq!(
        client.read_to_close(),
        b"+PONG\r\n-ERR Protocol error: invalid multibulk length\r\n"
    );
}

#[test]
fn inline_commands_may_end_in_bare_newlines_and_arrive_in_pieces() {
    let server = start("");
    let mut client = Client::of(&server);
    client.send_bytes(b"set colour 'dark red'\nset size 12\n\r\n\nget   colour\r\nincr si");
    assert_eq!([(); 3].map(|()| client.receive().text()), ["OK", "OK", "dark red"]);
    client.send_bytes(b"ze\n");
    assert_eq!(client.receive().integer(), 13);
}

#[test]
fn an_announced_length_costs_no_memory() {
    let server = start("");
    let (mut client, mut observer) = (Client::of(&server), Client::of(&server));
    client.send_bytes(b"PING\r\n*2147483647\r\n$536870912\r\n");
    client.receive();
    assert!(observer.info("used_memory").parse::<usize>().unwrap() < 100_000);
}

#[test]
fn a_pipeline_may_be_written_whole_before_any_reply_is_read() {
    let server = start("");
    let (mut client, message) = (Client::of(&server), "m".repeat(10_000));
    client.send_bytes(&encode(&["ECHO", &message]).repeat(3000));
    client.0.get_ref().shutdown(Shutdown::Write).unwrap();
    assert!(client.read_to_close() == format!("$10000\r\n{message}\r\n").repeat(3000).as_bytes());
}

/// Sends `flood`, never reads, and expects to be closed for the reason that INFO counts as `stat`.
#[track_caller]
fn assert_cut_off(settings: &str, flood: &[u8], stat: &str) {
    let server = start(settings);
    let (mut client, mut observer) = (Client::of(&server), Client::of(&server));
    observer.ask("AUTH secret");
    // The server may close the connection before all is written.
    let _ = client.0.get_mut().write_all(flood);
    eventually("the client is closed", || observer.info("connected_clients") == "1");
    assert_eq!((&*observer.info(stat), observer.ask("EXISTS k").integer()), ("1", 0));
}

#[test]
fn too_much_unexecuted_input_closes_the_connection() {
    let (settings, stat) =
        ("client-query-buffer-limit 1mb", "client_query_buffer_limit_disconnections");
    assert_cut_off(settings, &encode(&["SET", "k", &"v".repeat(5 << 20)]), stat);
    let queued = encode(&["SET", "k", &"v".repeat(1000)]).repeat(5000);
    assert_cut_off(settings, &[b"MULTI\r\n", &queued[..], b"EXEC\r\n"].concat(), stat);
}

#[test]
fn too_many_unread_replies_close_the_connection() {
    let stat = "client_output_buffer_limit_disconnections";
    let reads = ["SETRANGE big 99999 x\r\n", &"GET big\r\n".repeat(1000)].concat();
    assert_cut_off("client-output-buffer-limit normal 1mb 0 0", reads.as_bytes(), stat);
    assert_cut_off("client-output-buffer-limit normal 0 1mb 0", reads.as_bytes(), stat);
    assert_cut_off("requirepass secret", "PING\r\n".repeat(1 << 20).as_bytes(), stat);
}

#[test]
fn a_subscriber_that_does_not_read_is_closed() {
    let server = start("client-output-buffer-limit pubsub 1mb 0 0");
    let (mut subscriber, mut publisher) = (Client::of(&server), Client::of(&server));
    subscriber.ask("SUBSCRIBE c");
    let message = "m".repeat(100_000);
    eventually("the subscriber is closed", || {
        publisher.call(&["PUBLISH", "c", &message]).integer() == 0
    });
}

#[test]
fn clients_beyond_maxclients_are_turned_away() {
    let server = start("maxclients 1");
    let mut first = Client::of(&server);
    first.ask("PING");
    assert_eq!(Client::of(&server).read_to_close(), b"-ERR max number of clients reached\r\n");
    assert_eq!(first.info("rejected_connections"), "1");
}
