//! `ruddle::Server`, the library's public interface.

use std::io::ErrorKind;
use std::time::Duration;

use ruddle::Server;

use crate::support::eventually;
use crate::support::wire::Client;

fn client(server: &Server) -> Client {
    Client::connect(server.address()).unwrap()
}

fn lives_and_stops() {
    let server = Server::start().unwrap();
    let mut client = client(&server);
    server.freeze_clock();
    client.ask("SET k v EX 3600");
    server.advance_clock(Duration::from_secs(3600));
    assert_eq!(client.ask("DBSIZE").integer(), 0);
    server.resume_clock();
    drop(server);
    assert_eq!(client.read_to_close(), b"");
}

#[test]
fn it_works_in_a_plain_test() {
    lives_and_stops();
}

#[tokio::test]
async fn it_works_in_an_async_test() {
    lives_and_stops();
}

#[tokio::test(flavor = "multi_thread")]
async fn it_works_in_an_async_test_with_workers() {
    tokio::spawn(async { lives_and_stops() }).await.unwrap();
}

#[test]
fn servers_share_no_data_limit_or_clock() {
    let servers = Vec::from_iter((0..20).map(|_| Server::with_config("maxmemory 1mb").unwrap()));
    let mut full = client(&servers[0]);
    full.ask("SETRANGE large 2000000 x");
    assert!(full.ask("SET k v").text().starts_with("OOM"));
    for server in &servers[1..] {
        assert_eq!(client(server).ask("SET k v NX EX 3600").text(), "OK");
    }
    servers[1].advance_clock(Duration::from_secs(7200));
    let keys = |index: usize| client(&servers[index]).ask("DBSIZE").integer();
    assert_eq!((keys(1), keys(2)), (0, 1));
}

#[test]
fn it_neither_reads_nor_writes_a_snapshot() {
    let directory = tempfile::tempdir().unwrap();
    let snapshot = directory.path().join("dump.rdb");
    std::fs::write(&snapshot, "not a snapshot").unwrap();
    let server = Server::with_config(&format!("dir {:?}", directory.path())).unwrap();
    assert_eq!(client(&server).ask("SET k v").text(), "OK");
    drop(server);
    assert_eq!(directory.path().read_dir().unwrap().count(), 1);
    assert_eq!(std::fs::read(&snapshot).unwrap(), b"not a snapshot");
}

#[test]
fn a_setting_that_it_cannot_honour_is_an_error() {
    for (lines, problem) in [
        ("\nmaxmemory lots", "the config, line 2: 'maxmemory': argument must be a memory value"),
        ("port 7000", "'port' cannot be set for an embedded server"),
        ("unixsocket s", "'unixsocket' cannot be set for an embedded server"),
        ("save 60 1", "'save' cannot be set for an embedded server"),
    ] {
        let error = Server::with_config(lines).unwrap_err();
        assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::InvalidInput, problem));
    }
}

#[test]
fn shutdown_ends_only_the_server() {
    let server = Server::start().unwrap();
    let mut bystander = client(&server);
    bystander.ask("PING");
    client(&server).send("SHUTDOWN");
    assert_eq!(bystander.read_to_close(), b"");
}

#[test]
fn an_endless_script_does_not_outlive_it() {
    let server = Server::with_config("busy-reply-threshold 1").unwrap();
    let (mut runner, mut other) = (client(&server), client(&server));
    runner.send(r#"EVAL "redis.call('set', 'k', 'v') while true do end" 0"#);
    eventually("the script is busy", || other.ask("PING").is_error());
    drop(server);
    // The connection could not close while its script ran.
    runner.read_to_close();
}
