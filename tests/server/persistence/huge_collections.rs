//! A background save takes huge collections in steps, and still holds them as they were at its start.

use crate::support::process::Process;
use crate::support::wire::Client;

const FILL: &str = "for i = 1, 12000 do local item = 'some text and the number ' .. i \
    redis.call('SADD', 'set', item) redis.call('HSET', 'hash', item, i) redis.call('RPUSH', 'list', item) \
    redis.call('ZADD', 'zset', i, item) redis.call('XADD', 'stream', i, 'field', item) end";
const EDITS: [&str; 5] = [
    "SPOP set 50",
    "HSET hash new 1",
    "LPOP list 500",
    "ZPOPMIN zset 9",
    "XTRIM stream MAXLEN 9000",
];

/// Runs the lines in one go with BGSAVE, while the saver is still dawdling over a first key.
fn assert_saved_despite(lines: &[&str]) {
    let mut server = Process::ruddle("--enable-debug-command yes --rdb-key-save-delay 20000");
    let mut client = server.client();
    assert!(!client.call(&["EVAL", FILL, "0"]).is_error());
    client.expect("DEBUG POPULATE 5", "OK");
    let digest = |client: &mut Client| client.ask("DEBUG DIGEST").text();
    let before = digest(&mut client);

    let lines = [&["BGSAVE"], &EDITS[..], lines].concat();
    client.send_bytes((lines.join("\r\n") + "\r\n").as_bytes());
    lines.iter().for_each(|line| assert!(!client.receive().is_error(), "{line}"));
    client.await_info("rdb_bgsave_in_progress", "0");
    assert_ne!(digest(&mut client), before);
    server.kill();
    server.restart();
    assert_eq!(digest(&mut server.client()), before);
}

#[test]
fn when_they_are_edited_renamed_and_moved() {
    assert_saved_despite(&[
        "RENAME set other",
        "SPOP other 9",
        "MOVE hash 1",
        "EXPIRE list 99",
        "COPY zset copy",
        "SWAPDB 0 2",
    ]);
}

#[test]
fn when_they_are_deleted_and_overwritten() {
    assert_saved_despite(&[
        "DEL set",
        "SET hash text",
        "LTRIM list 0 1",
        "RENAME zset stream",
        "ZPOPMAX stream 20000",
    ]);
}

#[test]
fn when_they_are_flushed() {
    assert_saved_despite(&["MOVE list 1", "FLUSHDB", "SADD set new"]);
}
