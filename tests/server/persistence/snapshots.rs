//! When the snapshot file is written and read, and what happens when either fails.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

use super::{await_background_work, limit_file_size};
use crate::script::{Conversation, converse};
use crate::support::eventually;
use crate::support::process::Process;
use crate::support::wire::Client;

fn terminate(server: &mut Process) {
    kill_process(Pid::from_child(&server.child), Signal::TERM).unwrap();
    assert!(server.child.wait().unwrap().success());
}

#[test]
fn a_server_with_the_default_settings_saves_when_it_stops() {
    let mut server = Process::ruddle("");
    server.client().expect("SET by signal", "OK");
    terminate(&mut server);
    server.restart();
    for (shutdown, expected) in
        [("SHUTDOWN NOSAVE", r#"["signal", nil]"#), ("SHUTDOWN", r#"["signal", "1"]"#)]
    {
        let mut client = server.client();
        client.expect("SET k 1", "OK");
        client.send(shutdown);
        assert!(server.child.wait().unwrap().success());
        server.restart();
        server.client().expect("MGET by k", expected);
    }
}

#[test]
fn no_write_is_acknowledged_after_the_last_save() {
    let mut server = Process::ruddle("");
    let mut client = server.client();
    client.expect("INCR n", "1");
    let counting = std::thread::spawn(move || {
        std::iter::from_fn(|| client.try_call(&["INCR", "n"]).ok())
            .last()
            .map_or(1, |last| last.integer())
    });
    eventually("it counts", || server.client().ask("GET n").text().len() > 1);
    terminate(&mut server);
    let acknowledged = counting.join().unwrap();
    server.restart();
    assert!(server.client().ask("GET n").text().parse::<i64>().unwrap() >= acknowledged);
}

#[test]
fn a_save_point_needs_both_its_time_and_its_changes() {
    let mut conversation = Conversation::new("");
    conversation.play(
        "SAVE -> OK
        CONFIG SET save '60 2' -> OK
        MSET a 1 b 2 -> OK
        LASTSAVE -> 1800000000
        after 60000ms",
    );
    conversation.client('1').await_info("rdb_changes_since_last_save", "0");
    conversation.play("LASTSAVE -> 1800000060");
}

#[test]
fn one_snapshot_runs_at_a_time() {
    converse(
        r#"
        CONFIG SET rdb-key-save-delay 100000000 -> OK
        SET k v          -> OK
        BGSAVE           -> Background saving started
        BGSAVE           -> -ERR Background save already in progress
        SAVE             -> -ERR Background save already in progress
        BGREWRITEAOF     -> Background append only file rewriting scheduled
        CONFIG SET rdb-key-save-delay 0 -> OK
        FLUSHALL         -> OK
    "#,
    );
}

#[test]
fn a_reload_keeps_functions_and_drops_overdue_keys() {
    converse(
        r##"
        FUNCTION LOAD "#!lua name=lib\nredis.register_function('one', function() return 1 end)" -> "lib"
        SET brief v PX 10 -> OK
        SET lasting v EX 10 -> OK
        SAVE              -> OK
        after 1000ms
        DEBUG RELOAD NOSAVE -> OK
        KEYS *            -> ["lasting"]
        TTL lasting       -> 9
        FCALL one 0       -> 1
    "##,
    );
}

#[test]
fn flushall_empties_the_file_too() {
    let mut server = Process::ruddle("");
    for command in ["SET k v", "SAVE", "FLUSHALL"] {
        server.client().expect(command, "OK");
    }
    server.restart();
    server.client().expect("DBSIZE", "0");
}

#[test]
fn a_full_disk_keeps_the_last_good_file_and_stops_writes_until_it_clears() {
    let mut server = Process::ruddle("--enable-debug-command yes");
    let mut client = server.client();
    client.expect("SET old v", "OK");
    client.expect("SAVE", "OK");
    let good = fs::read(server.path("dump.rdb")).unwrap();
    client.expect("DEBUG POPULATE 10000", "OK");
    limit_file_size(&server, Some(20_000));
    client.expect("BGSAVE", "Background saving started");
    client.await_info("rdb_last_bgsave_status", "err");
    client.expect("SET k v", "-MISCONF Redis is configured to save RDB snapshots...");
    client.expect("GET old", r#""v""#);
    client.expect("SHUTDOWN", "-ERR Errors trying to SHUTDOWN. Check logs.");
    assert_eq!(fs::read(server.path("dump.rdb")).unwrap(), good);
    assert_eq!(
        fs::read_dir(&server.directory).unwrap().count(),
        2,
        "a temporary file was left behind"
    );

    limit_file_size(&server, None);
    eventually("writes resume", || !client.ask("SET k v").is_error());
    await_background_work(&mut client);
    server.restart();
    server.client().expect("DBSIZE", "10001");
}

#[test]
fn a_damaged_file_stops_start_up_and_is_left_as_it_is() {
    let mut server = Process::ruddle("");
    server.client().expect("SET key value", "OK");
    server.client().expect("SAVE", "OK");
    let whole = fs::read(server.path("dump.rdb")).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() - 12] ^= 1;
    for damaged in [&whole[..whole.len() - 3], &flipped, b""] {
        fs::write(server.path("dump.rdb"), damaged).unwrap();
        let refusal = server.refusal_to_restart();
        assert!(refusal.contains("dump.rdb") && refusal.contains("offset"), "{refusal}");
        assert_eq!(fs::read(server.path("dump.rdb")).unwrap(), damaged);
    }
}

#[test]
fn a_key_beyond_the_databases_stops_start_up() {
    let mut server = Process::ruddle("");
    let mut client = server.client();
    ["SELECT 9", "SET k v", "SAVE"].iter().for_each(|command| client.expect(command, "OK"));
    server.add_flags("--databases 4");
    assert!(
        server
            .refusal_to_restart()
            .contains("there is data for database 9, but 'databases' allows only 4")
    );
}

#[test]
fn clients_get_loading_meanwhile_and_a_stop_then_saves_nothing() {
    let mut server = Process::ruddle("--enable-debug-command yes");
    server.client().expect("DEBUG POPULATE 2000", "OK");
    server.client().expect("SAVE", "OK");
    server.add_flags("--key-load-delay 50000");
    server.restart_without_waiting();
    eventually("it listens", || Client::connect(server.address).is_ok());
    let mut client = server.client();
    client.expect("GET key:1", "-LOADING Redis is loading the dataset in memory");
    assert_eq!(client.info("loading"), "1");
    eventually("INFO shows progress", || client.info("loading_loaded_bytes") != "0");
    terminate(&mut server);

    server.add_flags("--key-load-delay 0");
    server.restart();
    server.client().expect("DBSIZE", "2000");
}
