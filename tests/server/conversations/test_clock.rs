//! CLOCK.

use std::time::SystemTime;

use crate::script::{Conversation, converse, converse_with};
use crate::support::wire::Client;
use crate::support::{eventually, start};

const ON: &str = "enable-clock-command yes";

#[test]
fn it_is_off_unless_the_server_started_with_it() {
    converse(
        "CLOCK FREEZE     -> -ERR CLOCK is only for tests, and needs the server to start with 'enable-clock-command yes'...
         CLOCK ADVANCE 1  -> -ERR CLOCK is only for tests...
         CLOCK SET 1      -> -ERR CLOCK is only for tests...
         CLOCK RESET      -> -ERR CLOCK is only for tests...
         CONFIG SET enable-clock-command yes -> -ERR CONFIG SET failed...",
    );
}

#[test]
fn deadlines_ids_and_idle_times_follow_it() {
    converse_with(
        ON,
        r#"SET k v EX 3600        -> OK
        HSETEX h EX 60 FIELDS 1 f v -> 1
        CLOCK ADVANCE 3599000     -> OK
        DBSIZE                    -> 1
        TIME                      -> ["1800003599", "0"]
        PTTL k                    -> 1000
        OBJECT IDLETIME k         -> 3599
        CLOCK ADVANCE 999         -> OK
        PTTL k                    -> 1
        CLOCK ADVANCE 1           -> OK
        DBSIZE                    -> 0
        XADD s * f v              -> "1800003600000-0""#,
    );
}

#[test]
fn events_come_in_the_order_of_their_deadlines_and_before_the_reply() {
    let mut conversation = Conversation::new(&format!("{ON}\nnotify-keyspace-events Ex"));
    let client = conversation.client('1');
    client.ask("HELLO 3");
    client.ask("SUBSCRIBE __keyevent@0__:expired");
    for seconds in (1..=300).rev() {
        client.ask(&format!("SET {seconds} v EX {seconds}"));
    }
    client.send("CLOCK ADVANCE 300000");
    for seconds in 1..=300 {
        assert_eq!(client.receive().items()[2].integer(), seconds);
    }
    assert_eq!(client.receive().text(), "OK");
}

#[test]
fn waits_and_idle_clients_have_ended_when_it_replies() {
    converse_with(
        &format!("{ON}\ntimeout 7200"),
        "2: BLPOP q 60       -> blocks
         3: BLPOP q 120      -> blocks
         4: PING             -> PONG
         CLOCK ADVANCE 60000 -> OK
         RPUSH q x           -> 1
         2:                  -> nil-array
         3:                  -> [\"q\", \"x\"]
         CLOCK ADVANCE 7140000 -> OK
         CLIENT KILL ID 3    -> 0
         4:                  -> closed
         2: PING             -> PONG",
    );
}

#[test]
fn a_reader_claims_an_entry_once_it_has_been_idle_for_long_enough() {
    converse_with(
        ON,
        r#"XGROUP CREATE s g $ MKSTREAM -> OK
        XADD s 1 f v                    -> "1-0"
        XREADGROUP GROUP g a STREAMS s > -> [["s", [["1-0", ["f", "v"]]]]]
        2: XREADGROUP GROUP g b BLOCK 0 CLAIM 5000 STREAMS s > -> blocks
        CLOCK ADVANCE 4999              -> OK
        XPENDING s g - + 1              -> [["1-0", "a", 4999, 1]]
        CLOCK ADVANCE 1                 -> OK
        XPENDING s g - + 1              -> [["1-0", "b", 0, 2]]"#,
    );
}

#[test]
fn it_can_end_a_pause() {
    converse_with(
        ON,
        "SET k v PX 10       -> OK
         CLIENT PAUSE 1000   -> OK
         CLOCK ADVANCE 999   -> OK
         CLOCK ADVANCE 1     -> OK
         DBSIZE              -> 0
         SET k v             -> OK",
    );
}

#[test]
fn it_stands_while_frozen_and_runs_on_from_there() {
    let server = start(ON);
    let mut client = Client::of(&server);
    let micros = |client: &mut Client| {
        client.ask("TIME").items().iter().fold(0, |sum, part| sum * 1_000_000 + part.integer())
    };
    client.ask("CLOCK FREEZE");
    let frozen = micros(&mut client);
    client.ask("CLOCK ADVANCE 86400000");
    let tomorrow = micros(&mut client);
    assert_eq!(tomorrow, frozen + 86_400_000_000);
    client.ask("CLOCK RESUME");
    assert!(micros(&mut client) >= tomorrow);
    eventually("the clock runs", || micros(&mut client) > tomorrow);
    client.ask("CLOCK ADVANCE 86400000");
    assert!(micros(&mut client) > tomorrow + 86_400_000_000);
}

#[test]
fn setting_it_forward_ends_what_falls_due() {
    converse_with(
        ON,
        r#"SET k v EX 10          -> OK
        2: BLPOP q 10             -> blocks
        CLOCK SET 1800000010000   -> OK
        DBSIZE                    -> 0
        2:                        -> nil-array
        TIME                      -> ["1800000010", "0"]"#,
    );
}

#[test]
fn after_going_back_old_and_new_deadlines_fire_on_time() {
    converse_with(
        ON,
        r#"SET gone v EX 1        -> OK
        SET old v EX 100          -> OK
        HSETEX h EX 100 FIELDS 1 f v -> 1
        CLOCK ADVANCE 50000       -> OK
        CLOCK SET 1700000000000   -> OK
        TIME                      -> ["1700000000", "0"]
        EXISTS gone               -> 0
        TTL old                   -> 100000100
        SET new v EX 10           -> OK
        PEXPIRETIME new           -> 1700000010000
        CLOCK ADVANCE 9999        -> OK
        DBSIZE                    -> 3
        CLOCK ADVANCE 1           -> OK
        DBSIZE                    -> 2
        CLOCK SET 1800000099999   -> OK
        DBSIZE                    -> 2
        CLOCK ADVANCE 1           -> OK
        DBSIZE                    -> 0"#,
    );
}

#[test]
fn going_back_keeps_stream_ids_rising_and_counts_of_use() {
    converse_with(
        &format!("{ON}\nmaxmemory-policy allkeys-lfu"),
        r#"XADD s * f v           -> "1800000000000-0"
        SET k v                   -> OK
        CLOCK SET 0               -> OK
        XADD s * f v              -> "1800000000000-1"
        XADD fresh * f v          -> "0-1"
        OBJECT FREQ k             -> 5"#,
    );
}

#[test]
fn going_back_keeps_the_idle_time_of_every_key() {
    let mut conversation = Conversation::new(ON);
    let client = conversation.client('1');
    for line in ["DEBUG POPULATE 20000", "CLOCK ADVANCE 7000", "CLOCK SET 1799999000000"] {
        client.expect(line, "OK");
    }
    let count_others = "local others = 0 for i = 0, 19999 do \
        if redis.call('OBJECT', 'IDLETIME', 'key:' .. i) ~= 7 then others = others + 1 end end \
        return others";
    assert_eq!(client.call(&["EVAL", count_others, "0"]).integer(), 0);
}

#[test]
fn going_back_ends_time_outs_and_pauses_but_not_endless_waits() {
    converse_with(
        ON,
        r#"2: BLPOP q 60          -> blocks
        3: BLPOP q 0              -> blocks
        CLIENT PAUSE 1000         -> OK
        CLOCK ADVANCE 1000        -> OK
        CLOCK SET 1700000000000   -> OK
        2:                        -> nil-array
        RPUSH q x                 -> 1
        3:                        -> ["q", "x"]
        2: BLPOP q 5              -> blocks
        CLOCK ADVANCE 5000        -> OK
        2:                        -> nil-array"#,
    );
}

#[test]
fn info_shows_a_moved_clock_until_it_is_reset() {
    let server = start(ON);
    let mut client = Client::of(&server);
    let shown = |client: &mut Client| ["clock_frozen", "clock_offset_ms"].map(|f| client.info(f));
    assert_eq!(shown(&mut client), ["", ""]);
    client.expect("CLOCK ADVANCE 86400000", "OK");
    assert_eq!(shown(&mut client), ["0", "86400000"]);
    client.expect("CLOCK FREEZE", "OK");
    assert_eq!(client.info("clock_frozen"), "1");
    client.expect("CLOCK RESET", "OK");
    assert_eq!(shown(&mut client), ["", ""]);

    let system_seconds = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64;
    let earliest = system_seconds();
    let seconds = client.ask("TIME").items()[0].integer();
    assert!((earliest..=system_seconds()).contains(&seconds));

    client.expect("CLOCK SET 1000", "OK");
    assert_eq!(client.info("clock_frozen"), "0");
    assert!(client.info("clock_offset_ms").starts_with('-'));
    client.expect("SET k v EX 3600", "OK");
    client.expect("CLOCK RESET", "OK");
    client.expect("DBSIZE", "0");
}

#[test]
fn bad_uses_are_refused() {
    converse_with(
        ON,
        r#"CLOCK ADVANCE -1       -> -ERR value is out of range...
        CLOCK ADVANCE 9223372036854775807 -> -ERR the clock cannot pass the year 9999
        CLOCK SET -1              -> -ERR value is out of range...
        CLOCK SET 253402300800000 -> -ERR value is out of range...
        EVAL "return redis.call('clock', 'freeze')" 0 -> -ERR This Redis command is not allowed from script...
        TIME                      -> ["1800000000", "0"]
        MULTI                     -> OK
        CLOCK FREEZE              -> -ERR Command not allowed inside a transaction"#,
    );
}
