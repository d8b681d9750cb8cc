//! The append-only file: its layout, rewrites, and faults.

use std::fs;
use std::io::Write;

use super::{await_background_work, limit_file_size};
use crate::script::Conversation;
use crate::support::eventually;
use crate::support::process::Process;
use crate::support::wire::{Client, encode};

const INCREMENT: &str = "appendonlydir/appendonly.aof.1.incr.aof";

fn manifest(server: &Process) -> String {
    fs::read_to_string(server.path("appendonlydir/appendonly.aof.manifest")).unwrap()
}

fn append(server: &Process, bytes: &[u8]) {
    fs::File::options()
        .append(true)
        .open(server.path(INCREMENT))
        .unwrap()
        .write_all(bytes)
        .unwrap();
}

#[test]
fn a_rewrite_replaces_every_part() {
    for (preamble, ending) in [("yes", "rdb"), ("no", "aof")] {
        let mut server =
            Process::ruddle(&format!("--appendonly yes --aof-use-rdb-preamble {preamble}"));
        let mut client = server.client();
        client.expect("RPUSH list before", "1");
        client.expect("BGREWRITEAOF", "Background append only file rewriting started");
        client.expect("RPUSH list after", "2");
        await_background_work(&mut client);
        assert_eq!(
            manifest(&server),
            format!(
                "file appendonly.aof.2.base.{ending} seq 2 type b\nfile appendonly.aof.2.incr.aof seq 2 type i\n"
            )
        );
        assert_eq!(fs::read_dir(server.path("appendonlydir")).unwrap().count(), 3);
        server.restart();
        server.client().expect("LRANGE list 0 -1", r#"["before", "after"]"#);
    }
}

#[test]
fn it_is_rewritten_once_it_has_grown() {
    let server = Process::ruddle("--appendonly yes --auto-aof-rewrite-min-size 2000");
    let mut client = server.client();
    (1..=200).for_each(|count| client.expect("INCR n", &count.to_string()));
    eventually("it is rewritten", || {
        client.info("aof_current_size").parse::<u32>().unwrap() <= 2000
    });
}

#[test]
fn it_can_be_switched_on_and_off() {
    let mut server = Process::ruddle("--save");
    let mut client = server.client();
    ["SET before 1", "CONFIG SET appendonly yes", "SET after 1"]
        .iter()
        .for_each(|line| client.expect(line, "OK"));
    client.expect("WAITAOF 1 0 0", "[1, 0]");
    ["CONFIG SET appendonly no", "SET off 1"].iter().for_each(|line| client.expect(line, "OK"));
    client.expect(
        "WAITAOF 1 0 0",
        "-ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.",
    );
    server.add_flags("--appendonly yes");
    server.restart();
    server.client().expect("MGET before after off", r#"["1", "1", nil]"#);
}

#[test]
fn an_unfinished_first_base_leaves_the_older_file_whole() {
    let mut server = Process::ruddle("--appendonly yes --save");
    let mut client = server.client();
    for line in [
        "SET k old",
        "CONFIG SET appendonly no rdb-key-save-delay 100000000",
        "CONFIG SET appendonly yes",
        "SET k new",
    ] {
        client.expect(line, "OK");
    }
    server.restart();
    server.client().expect("GET k", r#""old""#);
}

#[test]
fn stopping_writes_a_first_base_that_is_unfinished_or_waits_its_turn() {
    for earlier in ["PING", "BGSAVE"] {
        let mut server = Process::ruddle("--appendonly yes --save");
        let mut client = server.client();
        client.expect("CONFIG SET appendonly no rdb-key-save-delay 100000000", "OK");
        client.expect("SET k new", "OK");
        client.ask(earlier);
        client.expect("CONFIG SET appendonly yes", "OK");
        client.send("SHUTDOWN");
        assert!(server.child.wait().unwrap().success());
        server.restart();
        server.client().expect("GET k", r#""new""#);
    }
}

#[test]
fn a_replay_does_not_depend_on_the_users_the_limits_or_the_timers_of_the_moment() {
    Conversation::new("appendonly yes").play(
        r#"
        RPUSH l 2 1                              -> 2
        SORT l GET # STORE sorted                -> 2
        SETRANGE long 2000000 x                  -> 2000001
        XADD x * f v                             -> "1800000000000-0"
        XCFGSET x IDMP-DURATION 1                -> OK
        XADD x IDMP producer message * f v       -> "1800000000000-1"
        DEBUG SET-ACTIVE-EXPIRE 0                -> OK
        SET k v PX 10                            -> OK
        after 3000ms
        EVAL "redis.set_repl(redis.REPL_NONE) return redis.call('GET', 'k')" 0 -> nil
        RPUSH k item                             -> 1
        DEBUG SET-ACTIVE-EXPIRE 1                -> OK
        after 1ms
        XADD x IDMP producer message * f v       -> "1800000003001-0"
        CONFIG SET proto-max-bulk-len 1mb        -> OK
        ACL SETUSER default -sort                -> OK
        DEBUG LOADAOF                            -> OK
        LRANGE sorted 0 -1                       -> ["1", "2"]
        STRLEN long                              -> 2000001
        TYPE k                                   -> list
        XADD x IDMP producer message * f v       -> "1800000003001-0"
    "#,
    );
}

#[test]
fn the_ties_in_sorting_a_set_fall_the_same_way_after_a_restart() {
    let mut server = Process::ruddle("--appendonly yes");
    let mut client = server.client();
    (0..300).for_each(|number| client.expect(&format!("SADD s m{number}"), "1"));
    client.expect("SORT s BY missing:* ALPHA LIMIT 0 5 STORE d", "5");
    let sorted = client.ask("LRANGE d 0 -1");
    server.restart();
    assert_eq!(server.client().ask("LRANGE d 0 -1"), sorted);
}

#[test]
fn its_folder_is_not_left_behind_or_overwritten() {
    let mut server = Process::ruddle("--appendonly yes --enable-protected-configs yes");
    server.client().expect("SET k v", "OK");
    server.client().expect(
        "CONFIG SET dir /",
        "-ERR CONFIG SET failed (possibly related to argument 'dir') - switch appendonly off...",
    );
    fs::remove_file(server.path("appendonlydir/appendonly.aof.manifest")).unwrap();
    assert!(
        server.refusal_to_restart().contains("manifest: it is missing, but its parts are there")
    );
    assert!(fs::metadata(server.path(INCREMENT)).unwrap().len() > 0);
}

#[test]
fn a_scheduled_rewrite_that_cannot_begin_is_tried_once() {
    let server = Process::ruddle("");
    fs::create_dir(server.path("appendonlydir")).unwrap();
    fs::write(server.path("appendonlydir/appendonly.aof.manifest"), "damaged").unwrap();
    let mut client = server.client();
    ["MULTI", "BGREWRITEAOF", "EXEC"].iter().for_each(|line| drop(client.ask(line)));
    await_background_work(&mut client);
    assert_eq!(client.info("aof_rewrites_consecutive_failures"), "1");
}

#[test]
fn without_a_manifest_it_starts_from_the_snapshot_or_the_single_file() {
    let mut server = Process::ruddle("");
    ["SET from dump", "SAVE"].iter().for_each(|line| server.client().expect(line, "OK"));
    server.add_flags("--appendonly yes");
    for expected in [r#""dump""#, r#""single""#] {
        // The second start reads the base that the first wrote.
        for _ in 0..2 {
            server.restart();
            server.client().expect("GET from", expected);
        }
        assert!(!server.path("appendonly.aof").exists());
        fs::remove_dir_all(server.path("appendonlydir")).unwrap();
        fs::write(server.path("appendonly.aof"), encode(&["SET", "from", "single"])).unwrap();
    }
}

#[test]
fn a_replay_finds_keys_alive_that_have_expired_since() {
    let mut conversation = Conversation::new("appendonly yes");
    conversation.play(
        r#"
        SET kept 1 PX 100    -> OK
        INCR kept            -> 2
        PERSIST kept         -> 1
        HSETEX h PX 100 FIELDS 1 f 1 -> 1
        HINCRBY h f 1        -> 2
        HPERSIST h FIELDS 1 f -> [1]
        SET gone 1 PX 100    -> OK
        INCR gone            -> 2
        after 1000ms
        DEBUG LOADAOF        -> OK
        MGET kept gone       -> ["2", nil]
        HGET h f             -> "2"
        DEBUG LOADAOF        -> OK
        DBSIZE               -> 2
    "#,
    );
}

#[test]
fn a_torn_end_is_cut_back_to_before_its_transaction() {
    let torn_ends = [
        b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$4\r\nto".to_vec(),
        [encode(&["MULTI"]), encode(&["SET", "k", "torn"])].concat(),
        [encode(&["MULTI"]), encode(&["SET", "k", "torn"]), b"*1\r\n$4\r\nEX".to_vec()].concat(),
        vec![0; 100],
    ];
    let mut server = Process::ruddle("--appendonly yes");
    server.client().expect("SET k whole", "OK");
    for (round, torn) in torn_ends.iter().enumerate() {
        server.kill();
        append(&server, b"#TS:1700000000\r\n");
        let whole = fs::read(server.path(INCREMENT)).unwrap();
        append(&server, torn);
        server.restart();
        assert_eq!(fs::read(server.path(INCREMENT)).unwrap(), whole);
        assert_eq!(&fs::read(server.path(&format!("{INCREMENT}.torn"))).unwrap(), torn);
        server.client().expect("GET k", r#""whole""#);
        server.client().expect("INCR later", &(round + 1).to_string());
    }
    for (name, torn) in ["torn.2", "torn.3", "torn.4"].iter().zip(&torn_ends) {
        assert_eq!(&fs::read(server.path(&format!("{INCREMENT}.{name}"))).unwrap(), torn);
    }
    append(&server, &torn_ends[0]);
    server.add_flags("--aof-load-truncated no");
    assert!(server.refusal_to_restart().contains("'aof-load-truncated' is off"));
}

#[test]
fn other_damage_stops_start_up_and_names_file_and_offset() {
    let mut server = Process::ruddle("--appendonly yes");
    server.client().expect("SET k v", "OK");
    server.kill();
    let whole = fs::read(server.path(INCREMENT)).unwrap();
    for (damage, problem) in [
        (b"*1\r\n:1\r\n".to_vec(), "Protocol error"),
        (encode(&["GRAPH.DELETE", "k"]), "unknown command 'GRAPH.DELETE'"),
        (encode(&["SET", "k"]), "wrong number of arguments for 'SET'"),
        (encode(&["SELECT", "99"]), "select failed: ERR DB index is out of range"),
        (b"*2\r\n$3\r\nDEL\r\n$9000\r\nk\r\n".to_vec(), "a length is damaged"),
    ] {
        let damaged = [&whole[..], &damage, &encode(&["SET", "later", "v"])].concat();
        fs::write(server.path(INCREMENT), &damaged).unwrap();
        let refusal = server.refusal_to_restart();
        assert!(
            refusal.contains(&format!("1.incr.aof: offset {}: ", whole.len()))
                && refusal.contains(problem),
            "{refusal}"
        );
        assert_eq!(fs::read(server.path(INCREMENT)).unwrap(), damaged);
    }
    fs::remove_file(server.path(INCREMENT)).unwrap();
    assert!(server.refusal_to_restart().contains("1.incr.aof: No such file"));
}

#[test]
fn damage_is_cut_off_only_if_the_settings_give_up_that_much() {
    let mut server = Process::ruddle("--appendonly yes");
    server.client().expect("SET k whole", "OK");
    server.kill();
    let damage = [&b"*1\r\n:1\r\n"[..], &encode(&["SET", "k", "later"])].concat();
    append(&server, &damage);
    server.add_flags(&format!("--aof-load-corrupt-tail-max-size {}", damage.len() - 1));
    let advice = format!("'aof-load-corrupt-tail-max-size {}'", damage.len());
    assert!(server.refusal_to_restart().contains(&advice));
    server.add_flags(&format!("--aof-load-corrupt-tail-max-size {}", damage.len()));
    server.restart();
    server.client().expect("GET k", r#""whole""#);
    assert_eq!(fs::read(server.path(&format!("{INCREMENT}.torn"))).unwrap(), damage);
}

#[test]
fn a_torn_end_that_cannot_be_kept_is_not_cut() {
    let mut server = Process::ruddle("--appendonly yes");
    server.kill();
    append(&server, b"*2\r\n$3\r\nDEL");
    std::os::unix::fs::symlink("missing/file", server.path(&format!("{INCREMENT}.torn"))).unwrap();
    assert!(server.refusal_to_restart().contains("it cannot be kept"));
    assert!(fs::read(server.path(INCREMENT)).unwrap().ends_with(b"DEL"));
}

#[test]
fn a_command_that_fails_in_the_replay_is_skipped_unless_the_settings_say_to_stop() {
    let mut server = Process::ruddle("--appendonly yes");
    let mut client = server.client();
    client.expect(r#"EVAL "redis.set_repl(redis.REPL_NONE) redis.call('SET', 'a', 1)" 0"#, "nil");
    ["RENAME a b", "SET later v"].iter().for_each(|line| client.expect(line, "OK"));
    server.add_flags("--propagation-error-behavior panic-on-replicas");
    server.restart();
    server.client().expect("MGET b later", r#"[nil, "v"]"#);
    assert_eq!(server.client().info("unexpected_error_replies"), "1");
    let log = fs::read_to_string(server.path("log")).unwrap();
    assert!(log.contains("from the append-only file: rename failed: ERR no such key"), "{log}");
    server.add_flags("--propagation-error-behavior panic");
    assert!(server.refusal_to_restart().contains("rename failed: ERR no such key"));
    server.add_flags("--hide-user-data-from-log yes");
    assert!(server.refusal_to_restart().ends_with("rename failed: ERR\n"));
}

#[test]
fn a_request_that_fails_half_way_is_journaled_as_what_it_left() {
    let mut server = Process::ruddle("--appendonly yes --propagation-error-behavior panic");
    let mut client = server.client();
    let elements = Vec::from_iter((0..3000).map(|number| number.to_string())).join(" ");
    client.expect("PFADD h", "1");
    client.expect("APPEND h xyz", "21");
    client.expect(&format!("PFADD h {elements}"), "-INVALIDOBJ...");
    let left = client.ask("GET h");
    server.restart();
    assert_eq!(server.client().ask("GET h"), left);
}

#[test]
fn it_notes_each_second_that_has_a_write() {
    let mut conversation = Conversation::new("appendonly yes\naof-timestamp-enabled yes");
    conversation.play("SET a 1 -> OK \n after 999ms \n DEL a -> 1 \n after 1ms \n SET b 2 -> OK");
    let expected = [
        b"#TS:1800000000\r\n".to_vec(),
        [encode(&["SELECT", "0"]), encode(&["SET", "a", "1"]), encode(&["del", "a"])].concat(),
        b"#TS:1800000001\r\n".to_vec(),
        encode(&["SET", "b", "2"]),
    ];
    let file = fs::read(conversation.server.instance().config().dir.join(INCREMENT)).unwrap();
    assert_eq!(file.escape_ascii().to_string(), expected.concat().escape_ascii().to_string());
    conversation.play("DEBUG LOADAOF -> OK \n DBSIZE -> 1");
}

/// A server whose file cannot take a value of 5000 bytes, a client, and that value.
fn with_full_disk(fsync: &str) -> (Process, Client, String) {
    let server = Process::ruddle(&format!("--appendonly yes --appendfsync {fsync}"));
    let mut client = server.client();
    client.expect("SET old v", "OK");
    limit_file_size(&server, Some(4000));
    (server, client, "x".repeat(5000))
}

#[test]
fn under_everysec_a_full_disk_refuses_later_writes_and_retries_the_last() {
    let (mut server, mut client, value) = with_full_disk("everysec");
    client.expect(&format!("SET big {value}"), "OK");
    client.expect("SET k v", "-MISCONF Errors writing to the AOF file: File too large...");
    client.expect("GET old", r#""v""#);
    assert_eq!(client.info("aof_last_write_status"), "err");
    limit_file_size(&server, None);
    eventually("writes resume", || !client.ask("SET k v").is_error());
    server.restart();
    server.client().expect("STRLEN big", "5000");
    server.client().expect("GET k", r#""v""#);
}

#[test]
fn under_always_a_write_is_not_acknowledged_until_the_disk_takes_it() {
    let (mut server, mut writer, value) = with_full_disk("always");
    writer.send(&format!("SET big {value}"));
    let mut other = server.client();
    other.await_info("aof_last_write_status", "err");
    other.expect("SET k v", "-MISCONF...");
    writer.0.get_ref().set_nonblocking(true).unwrap();
    assert!(writer.0.get_ref().peek(&mut [0]).is_err(), "the write was answered");
    writer.0.get_ref().set_nonblocking(false).unwrap();

    limit_file_size(&server, None);
    assert_eq!(writer.receive().text(), "OK");
    server.restart();
    server.client().expect("STRLEN big", "5000");
}
