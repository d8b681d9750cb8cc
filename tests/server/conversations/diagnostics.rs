use crate::script::{Conversation, converse};
use crate::support::eventually;

#[test]
fn monitor_shows_each_command_on_one_line_without_its_secrets() {
    let mut conversation = Conversation::new("");
    conversation.play(
        r#"
        2: MONITOR                 -> OK
        SET k "a\r\n\"b"           -> OK
        AUTH default secret        -> OK
        CONFIG GET port            -> ["port"...
        EVAL "redis.call('del', 'k')" 0 -> nil
    "#,
    );
    for ending in [
        r#"] "SET" "k" "a\r\n\"b""#,
        r#"] "AUTH" "(redacted)" "(redacted)""#,
        r#"] "EVAL" "redis.call('del', 'k')" "0""#,
        r#"[0 lua] "del" "k""#,
    ] {
        let line = conversation.client('2').receive().text();
        assert!(line.starts_with("1800000000.000000 [0 ") && line.ends_with(ending), "{line}");
    }
}

#[test]
fn the_slow_log_keeps_short_copies_without_secrets() {
    let mut conversation = Conversation::new(
        "slowlog-log-slower-than 0\nslowlog-max-len 2\nslowlog-entry-max-argc 4\nslowlog-entry-max-string-len 12",
    );
    conversation.play(
        "PING -> PONG \n CONFIG SET masterauth secret -> OK \n DEL a 0123456789abcdef c d -> 0",
    );
    let entries = conversation.client('1').ask("SLOWLOG GET");
    let logged = Vec::from_iter(entries.items().iter().map(|entry| entry.items()[3].to_string()));
    assert_eq!(
        logged,
        [
            r#"["DEL", "a", "0123456789ab... (4 more bytes)", "... (2 more arguments)"]"#,
            r#"["CONFIG", "SET", "masterauth", "(redacted)"]"#
        ]
    );
}

#[test]
fn latency_records_spikes_and_counts_calls() {
    converse(
        r#"
        CONFIG SET latency-monitor-threshold 1 -> OK
        DEBUG SLEEP 0.002          -> OK
        LATENCY HISTORY command    -> [[1800000000,...
        LATENCY HISTOGRAM debug    -> ["debug", ["calls", 1, "histogram_usec", [...
        CONFIG SET latency-monitor-threshold 0 -> OK
        LATENCY RESET command      -> 1
        LATENCY HISTORY command    -> []
    "#,
    );
}

#[test]
fn a_pause_of_writes_lets_reads_through_and_holds_expiry() {
    let mut conversation = Conversation::new("");
    conversation.play("SET k old -> OK \n SET brief v PX 10 -> OK \n CLIENT PAUSE 1000 WRITE -> OK \n 2: SET k new -> nothing");
    eventually("the write is held", || conversation.client('1').info("blocked_clients") == "1");
    let clock = &conversation.server.instance().keyspace.clock;
    clock.freeze_at(clock.now() + 500);
    conversation.play(
        r#"
        MGET k brief               -> ["old", nil]
        DBSIZE                     -> 2
        after 500ms
        2:                         -> OK
        DBSIZE                     -> 1
    "#,
    );
}
