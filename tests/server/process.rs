//! The program, from its command line to its exit.

use std::fs;
use std::io::{BufReader, Write};
use std::net::{Ipv6Addr, TcpListener};
use std::os::unix::net::UnixStream;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};

use crate::support::eventually;
use crate::support::process::{Process, RUDDLE, free_address};
use crate::support::wire::{Client, Value};

/// What the program says as it exits with a failure.
fn complaint(arguments: &[&str]) -> String {
    let output = Command::new(RUDDLE).args(arguments).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn help_and_version_are_answered() {
    for (flag, expected) in
        [("--version", env!("CARGO_PKG_VERSION")), ("-v", "ruddle "), ("--help", "Usage: ruddle")]
    {
        let output = Command::new(RUDDLE).arg(flag).output().unwrap();
        assert!(
            output.status.success() && String::from_utf8_lossy(&output.stdout).contains(expected)
        );
    }
}

#[test]
fn a_start_that_fails_says_why() {
    assert_eq!(
        complaint(&["--prot", "1"]),
        "ruddle: command line: unknown directive 'prot'; the nearest is 'port'\n"
    );
    assert!(complaint(&["/no/such/redis.conf"]).contains("/no/such/redis.conf: No such file"));
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    assert!(
        complaint(&["--bind", "127.0.0.1", "--port", &port]).contains("Address already in use")
    );
}

#[test]
fn sigterm_and_shutdown_exit_cleanly() {
    let terminate =
        |server: &Process| kill_process(Pid::from_child(&server.child), Signal::TERM).unwrap();
    for stop in [terminate, |server: &Process| server.client().send("SHUTDOWN")] {
        let mut server = Process::start(Command::new(RUDDLE).args([
            "--pidfile",
            "pid",
            "--unixsocket",
            "socket",
            "--logfile",
            "log",
        ]));
        let [pid, socket, log] =
            ["pid", "socket", "log"].map(|name| server.directory.path().join(name));
        eventually("it is ready", || {
            fs::read_to_string(&log).unwrap().contains(" * Ready to accept connections unix\n")
        });
        assert_eq!(fs::read_to_string(&pid).unwrap().trim(), server.child.id().to_string());

        let mut stream = UnixStream::connect(&socket).unwrap();
        stream.write_all(b"PING\r\n").unwrap();
        assert_eq!(Value::read(&mut BufReader::new(stream)).unwrap().text(), "PONG");

        stop(&server);
        assert!(server.child.wait().unwrap().success());
        assert!(!pid.exists() && !socket.exists());
        assert!(
            fs::read_to_string(&log).unwrap().starts_with(&format!("{}:M ", server.child.id()))
        );
    }
}

#[test]
fn ipv6_is_served_where_the_machine_has_it() {
    let (address, has_ipv6) = (free_address(), TcpListener::bind("[::1]:0").is_ok());
    let arguments = [
        "--bind",
        "-::1",
        "127.0.0.1",
        "--port",
        &address.port().to_string(),
        "--loglevel",
        "nothing",
    ];
    let mut command = Command::new(RUDDLE);
    let child = command.args(arguments).spawn().unwrap();
    let _server = Process { child, address, directory: tempfile::tempdir().unwrap(), command };
    eventually("it listens", || Client::connect(address).is_ok());
    let reply = Client::connect((Ipv6Addr::LOCALHOST, address.port()).into())
        .map(|mut client| client.ask("PING").text());
    assert_eq!(reply.ok(), has_ipv6.then(|| "PONG".into()));
}

#[test]
fn a_rewritten_file_starts_a_server_with_the_same_settings() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "# the shop's cache\r\ntimeout 10\r\nactiverehashing no\r\nlogfile log\r\n")
        .unwrap();
    let server = Process::start(Command::new(RUDDLE).arg(file.path()));
    let (mut client, password) = (server.client(), "a \"b\"\nport 1 #\\");
    assert_eq!(
        client.call(&["CONFIG", "SET", "timeout", "20", "requirepass", password]).text(),
        "OK"
    );
    assert_eq!(client.ask("CONFIG REWRITE").text(), "OK");
    assert!(fs::read_to_string(&file).unwrap().starts_with("# the shop's cache\ntimeout 20\n"));
    let log = fs::read_to_string(server.directory.path().join("log")).unwrap();
    assert!(log.contains(" # 'activerehashing' is accepted, but has no effect in Ruddle\n"));

    let restarted = Process::start(Command::new(RUDDLE).arg(file.path()));
    let mut client = restarted.client();
    assert_eq!(client.call(&["AUTH", password]).text(), "OK");
    assert_eq!(client.ask("CONFIG GET timeout").to_string(), r#"["timeout", "20"]"#);
}

#[test]
fn shutdown_nosave_ends_a_script_that_cannot_be_killed() {
    let mut server = Process::start(Command::new(RUDDLE).args([
        "--worker-threads",
        "1",
        "--busy-reply-threshold",
        "5",
    ]));
    let (mut scripter, mut admin) = (server.client(), server.client());
    scripter.send("EVAL \"redis.call('SET', 'k', 'v') while true do end\" 0");
    eventually("the server is busy", || admin.ask("PING").is_error());
    assert!(admin.ask("SCRIPT KILL").text().starts_with("UNKILLABLE"));
    assert!(admin.ask("SHUTDOWN").text().starts_with("BUSY"));
    admin.send("SHUTDOWN NOSAVE");
    assert!(server.child.wait().unwrap().success());
}

#[test]
fn info_counts_the_workers_that_run_though_cores_are_taken_away() {
    let server = Process::start(Command::new(RUDDLE).args(["--save", ""]));
    let (mut client, mut one_core) = (server.client(), CpuSet::new());
    let workers = client.info("worker_threads");
    one_core.set(sched_getcpu());
    for thread in fs::read_dir(format!("/proc/{}/task", server.child.id())).unwrap() {
        let id = thread.unwrap().file_name().to_string_lossy().parse().unwrap();
        // It may have ended meanwhile.
        let _ = sched_setaffinity(Pid::from_raw(id), &one_core);
    }
    assert_eq!(client.info("worker_threads"), workers);
}

/// Only the program has an arena of its own, whose unused pages it gives up.
#[test]
fn data_stays_whole_while_the_heap_grows_rests_and_shrinks() {
    const KEYS: usize = 6000;
    let server = Process::start(Command::new(RUDDLE).args(["--save", "", "--worker-threads", "1"]));
    let mut client = server.client();
    // Up to 20 kB, so that blocks of several kinds are in use.
    let value = |key: usize| format!("{key:05}").repeat(1 + key * 7 % 4000);
    let set = |client: &mut Client, key: usize| {
        assert_eq!(client.call(&["SET", &key.to_string(), &value(key)]).text(), "OK");
    };
    let resident_bytes =
        |client: &mut Client| client.info("used_memory_rss").parse::<usize>().unwrap();
    (0..KEYS).for_each(|key| set(&mut client, key));

    let (full, deleted) = (resident_bytes(&mut client), KEYS / 8..KEYS);
    deleted.clone().for_each(|key| client.expect(&format!("DEL {key}"), "1"));
    eventually("memory has come back", || resident_bytes(&mut client) + (20 << 20) < full);
    // This takes zeroed memory from what has just been given back.
    client.expect("SETBIT bits 40000000 1", "0");
    client.expect("BITCOUNT bits", "1");
    deleted.for_each(|key| set(&mut client, key));
    (0..KEYS).for_each(|key| assert!(client.ask(&format!("GET {key}")).text() == value(key)));
}
