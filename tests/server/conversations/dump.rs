//! DUMP, RESTORE, MIGRATE, and their relatives for functions.

use std::io::Write;
use std::net::{SocketAddr, TcpListener};

use socket2::{Domain, Socket, Type};

use crate::script::{Conversation, converse};

/// A payload of version 9 without a checksum, quoted for a conversation.
fn payload(body: &str) -> String {
    format!(r#""{body}\x09\x00{}""#, r"\x00".repeat(8))
}

fn library(name: &str, function: &str) -> String {
    let code = format!("#!lua name={name}\nredis.register_function('{function}',function()end)");
    format!(r"\xf5\x{:02x}{}", code.len(), code.replace('\n', r"\n"))
}

#[test]
fn a_dump_is_in_the_oldest_version_and_one_from_redis_is_restored() {
    converse(
        r#"
        DUMP k -> nil
        RESTORE k 0 "\x00\x01v\x0e\x00\xe3S\x16\xcdJ\x0b\x9e\xbf" -> OK
        GET k  -> "v"
        DUMP k -> "\x00\x01v\t\x00...
        RESTORE j 0 "\x00\x01w\x0e\x00\xe3S\x16\xcdJ\x0b\x9e\xbf" -> -ERR DUMP payload version or checksum are wrong
        RESTORE j 0 "\x00\x01v\x0f\x00\x00\x00\x00\x00\x00\x00\x00\x00" -> -ERR DUMP payload version or checksum are wrong
        RESTORE j 0 short -> -ERR DUMP payload version or checksum are wrong
        "#,
    );
}

#[test]
fn restore_takes_a_lifetime_and_replaces_only_when_told() {
    let v = payload(r"\x00\x01v");
    converse(&format!(
        "
        RPUSH k item                              -> 1
        RESTORE k 0 {v}                           -> -BUSYKEY Target key name already exists.
        RESTORE k 1500 {v} REPLACE                -> OK
        PTTL k                                    -> 1500
        RESTORE-ASKING k 1800000000007 {v} REPLACE ABSTTL -> OK
        PTTL k                                    -> 7
        RESTORE k 1 {v} REPLACE ABSTTL            -> OK
        EXISTS k                                  -> 0
        RESTORE k -1 {v}                          -> -ERR Invalid TTL value, must be >= 0
        RESTORE k 9223372036854775807 {v}         -> -ERR invalid expire time in 'restore' command
        RESTORE k 0 {v} IDLETIME 1 FREQ 1         -> -ERR syntax error
        RESTORE k 0 {v} IDLETIME -1               -> -ERR Invalid IDLETIME value, must be >= 0
        RESTORE k 0 {v} FREQ 256                  -> -ERR Invalid FREQ value, must be >= 0 and <= 255
        RESTORE k 0 {v} IDLETIME 1000             -> OK
        OBJECT IDLETIME k                         -> 1000
        CONFIG SET maxmemory-policy allkeys-lfu   -> OK
        RESTORE k 0 {v} FREQ 100 REPLACE          -> OK
        OBJECT FREQ k                             -> 100
        "
    ));
}

#[test]
fn a_restored_value_serves_waiters_and_its_fields_expire() {
    let (list, hash) = (
        payload(r"\x01\x01\x01a"),
        payload(r"\x18\x05\x50\x5c\x18\xa3\x01\x00\x00\x01\x01\x01f\x01v"),
    );
    converse(&format!(
        r#"
        2: BLPOP l 0       -> blocks
        RESTORE l 0 {list} -> OK
        2:                 -> ["l", "a"]
        RESTORE h 0 {hash} -> OK
        HPTTL h FIELDS 1 f -> [5]
        after 6ms
        DBSIZE             -> 0
        "#
    ));
}

#[test]
fn a_value_that_breaks_its_rules_is_refused_and_replaces_nothing() {
    let node = |millis: u8| {
        let id = format!(r"{0}\x{millis:02x}{0}\x00", r"\x00".repeat(7));
        let entry = r"\x02\x01\x00\x01\x00\x01\x81b\x02\x04\x01";
        format!(
            r"\x10{id}\x1d\x1d\x00\x00\x00\x0a\x00\x01\x01\x00\x01\x01\x01\x81a\x02\x00\x01{entry}\xff"
        )
    };
    let stream = |first, second, rest| format!(r"\x0f\x02{}{}{rest}", node(first), node(second));
    let orphan = format!(r"\x02\x02\x00\x01\x01g\x00\x00\x01{}\x00", r"\x00".repeat(25));
    let damaged = [
        ("a member twice", r"\x02\x02\x01a\x01a".into()),
        ("an integer twice", r"\x02\x02\xc0\x01\x011".into()),
        ("a field twice", r"\x04\x02\x01a\x01b\x01a\x01c".into()),
        ("a scored member twice", r"\x03\x02\x01a\x011\x01a\x012".into()),
        ("a score that is NaN", r"\x05\x01\x01a\x00\x00\x00\x00\x00\x00\xf8\x7f".into()),
        ("a name without a value", r"\x10\x0a\x0a\x00\x00\x00\x01\x00\x81a\x02\xff".into()),
        ("no items", r"\x01\x00".into()),
        ("more items than bytes", r"\x01\x81\xff\xff\xff\xff\xff\xff\xff\xff\x01a".into()),
        ("a longer string than there is", r"\x00\x81\x7f\xff\xff\xff\xff\xff\xff\xffa".into()),
        ("compression beyond belief", r"\x00\xc3\x02\x80\x20\x00\x00\x00\x00a".into()),
        ("bytes after the value", r"\x00\x01vv".into()),
        ("an array that is cut short", r"\x1c\x00".into()),
        ("an index twice", r"\x1c\x02\x00\x05\x00\x01a\x05\x00\x01b".into()),
        ("an index too high", r"\x1c\x01\x00\x81\xff\xff\xff\xff\xff\xff\xff\xff\x00\x01a".into()),
        ("ids out of order", stream(2, 1, r"\x02\x02\x00\x00")),
        ("a wrong length", stream(1, 2, r"\x03\x02\x00\x00")),
        ("a last id below an entry's", stream(1, 2, r"\x02\x01\x00\x00")),
        ("a pending entry without a consumer", stream(1, 2, &orphan)),
    ];
    let mut conversation = Conversation::new("");
    conversation
        .play(&format!("RESTORE k 0 {} -> OK", payload(&stream(1, 2, r"\x02\x02\x00\x00"))));
    for (fault, body) in damaged {
        let reply =
            conversation.client('1').ask(&format!("RESTORE k 0 {} REPLACE", payload(&body)));
        assert_eq!(reply.to_string(), "-ERR Bad data format", "{fault}");
    }
    conversation.play("XLEN k -> 2");
}

#[test]
fn functions_are_restored_together_or_not_at_all() {
    let (a, b) = (library("a", "f"), library("b", "g"));
    let (just_a, both, clash) =
        (payload(&a), payload(&(b.clone() + &a)), payload(&(b + &library("c", "f"))));
    let (just_c, string) = (payload(&library("c", "f")), payload(r"\x00\x01v"));
    converse(&format!(
        r#"
        FUNCTION RESTORE {just_a}        -> OK
        FUNCTION DUMP                    -> "\xf57#!lua name=a\nredis...
        FUNCTION RESTORE {both}          -> -ERR Library a already exists
        FUNCTION RESTORE {clash} REPLACE -> -ERR Function f already exists
        FUNCTION RESTORE {string} FLUSH  -> -ERR given type is not a function
        FCALL g 0                        -> -ERR Function not found
        FCALL f 0                        -> nil
        FUNCTION RESTORE {both} REPLACE  -> OK
        FCALL g 0                        -> nil
        FUNCTION RESTORE {just_c} FLUSH  -> OK
        FCALL g 0                        -> -ERR Function not found
        FCALL f 0                        -> nil
        FUNCTION RESTORE x               -> -ERR DUMP payload version or checksum are wrong
        FUNCTION RESTORE x MERGE         -> -ERR Wrong restore policy given...
        "#
    ));
}

#[test]
fn migrate_deletes_just_the_keys_that_the_target_took() {
    let mut target = Conversation::new("requirepass secret");
    let port = target.server.addresses()[0].port();
    let (migrate, refusal) =
        (format!("MIGRATE 127.0.0.1 {port}"), "-ERR Target instance replied with error:");
    converse(&format!(
        r#"
        MSET a 1 b 2 c 3                                    -> OK
        PEXPIRE a 500                                       -> 1
        {migrate} none 0 9000                               -> NOKEY
        {migrate} a 0 9000                                  -> {refusal} NOAUTH...
        {migrate} a 0 9000 AUTH wrong                       -> {refusal} WRONGPASS...
        {migrate} a 99 9000 AUTH secret                     -> {refusal} ERR DB index is out of range
        {migrate} a 0 9000 KEYS b                           -> -ERR When using MIGRATE KEYS option...
        {migrate} b 3 9000 COPY AUTH2 default secret        -> OK
        {migrate} "" 3 9000 AUTH secret KEYS a none b c a   -> {refusal} BUSYKEY...
        KEYS *                                              -> ["b"]
        SET b 4                                             -> OK
        MIGRATE localhost {port} b 3 9000 REPLACE AUTH secret -> OK
        DBSIZE                                              -> 0
        "#
    ));
    target.play(
        r#"
        AUTH secret -> OK
        DBSIZE      -> 0
        SELECT 3    -> OK
        MGET a b c  -> ["1", "4", "3"]
        PTTL a      -> 500
        "#,
    );
}

#[test]
fn migrate_uses_its_connection_again_while_that_lives() {
    let (mut source, mut target) = (Conversation::new(""), Conversation::new(""));
    let port = target.server.addresses()[0].port();
    let migration = format!("SET k v -> OK \n MIGRATE 127.0.0.1 {port} k 0 9000 REPLACE -> OK");
    source.play(&migration);
    source.play(&migration);
    assert_eq!(source.client('1').info("migrate_cached_sockets"), "1");
    assert_eq!(target.client('1').info("total_connections_received"), "2");
    target.play("CLIENT KILL TYPE normal -> 1");
    source.play(&migration);
}

#[test]
fn migrate_keeps_the_key_if_the_target_is_absent_silent_or_no_redis() {
    let [silent, strange] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [silent_port, strange_port] = [&silent, &strange].map(|it| it.local_addr().unwrap().port());
    let stranger = std::thread::spawn(move || {
        let (mut socket, _) = strange.accept().unwrap();
        socket.write_all(&b"*1\r\n".repeat(1000)).unwrap();
        socket
    });
    let not_listening = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    not_listening.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    let absent_port = not_listening.local_addr().unwrap().as_socket().unwrap().port();
    converse(&format!(
        r#"
        SET k v                                    -> OK
        MIGRATE 127.0.0.1 {absent_port} k 0 9000   -> -IOERR error or timeout writing to target instance
        MIGRATE 127.0.0.1 {silent_port} k 0 200    -> -IOERR error or timeout reading to target instance
        MIGRATE 127.0.0.1 {strange_port} k 0 9000  -> -IOERR error or timeout reading to target instance
        GET k                                      -> "v"
        "#
    ));
    stranger.join().unwrap();
}

#[test]
fn migrate_shows_its_keys_but_not_its_password() {
    let mut conversation = Conversation::new("slowlog-log-slower-than 0");
    conversation.play(
        r#"
        COMMAND GETKEYS MIGRATE h 1 k 0 0 AUTH keys            -> ["k"]
        COMMAND GETKEYS MIGRATE h 1 "" 0 0 AUTH keys KEYS a b  -> ["a", "b"]
        MIGRATE 127.0.0.1 0 "" 0 0 AUTH2 me secret KEYS auth k -> NOKEY
        "#,
    );
    let logged = conversation.client('1').ask("SLOWLOG GET 1").to_string();
    assert!(
        logged.contains(r#""AUTH2", "(redacted)", "(redacted)", "KEYS", "auth", "k"]"#),
        "{logged}"
    );
}
