use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::net::TcpListener;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::certificates::Identity;
use super::{SECRET, Writer, run, send, start};
use crate::support::process::{Process, RUDDLE, free_address};

const DATA: &[&str] = &[
    r#"EVAL "for i = 1, 700 do redis.call('SET', 'k' .. i, i) redis.call('SADD', 's', 'm' .. i) end" 0"#,
    "SET expiring v PXAT 4102444800123",
    "ZADD z 0.1 a inf b",
    "HSET h a 1 b 2",
    "XADD x 1-1 a 1",
    "FUNCTION LOAD \"#!lua name=lib\\nredis.register_function('one', function() return 1 end)\"",
    "ACL SETUSER ada on >ada-s3cret ~k* +get (~h +hget)",
    "SELECT 3",
    r#"RPUSH "l\xff" a b"#,
    "SELECT 0",
];

fn filled(name: &str) -> Process {
    let server = start(name, "");
    send(&mut server.client(), DATA);
    server
}

fn line(from: &Process, to: &Process, flags: &str) -> String {
    format!("migrate --from {} --to {} {flags}", from.address, to.address)
}

#[track_caller]
fn expect_data(server: &Process) {
    let mut client = server.client();
    client.expect(&format!("AUTH ada ada-{SECRET}"), "OK");
    client.expect("GET k700", "\"700\"");
    client.expect("HGET h b", "\"2\"");
    client.expect("GET expiring", "-NOPERM...");
}

#[test]
fn a_switch_there_and_back_loses_no_acknowledged_write() {
    for (from, to) in
        [("redis", "ruddle"), ("valkey", "ruddle"), ("ruddle", "redis"), ("ruddle", "valkey")]
    {
        let (old, new) = (filled(from), start(to, ""));
        send(&mut old.client(), &[&format!("CONFIG SET requirepass {SECRET}")]);
        fs::write(old.path("password"), format!("{SECRET}\n")).unwrap();
        let password = format!("--from-password-file {}", old.path("password").display());
        let client = |server: &Process| {
            let mut client = server.client();
            client.expect(&format!("AUTH {SECRET}"), "OK");
            client
        };
        let writer = Writer::start(client(&old));
        run(&line(&old, &new, &format!("{password} --check")), true, &["Nothing stands"]);
        new.client().expect("DBSIZE", "0");
        run(&line(&old, &new, &password), true, &["Users copied: 2", ": 0 differ"]);
        writer.await_progress();
        run(&line(&old, &new, &format!("{password} --switch")), true, &["Switched"]);
        let written = writer.stop();
        assert_eq!(client(&new).ask("LLEN acknowledged").integer(), written, "{from} to {to}");
        client(&new).expect("FCALL one 0", "1");
        client(&old).expect("SET a b", "-READONLY...");
        expect_data(&new);
        run(&line(&old, &new, &format!("{password} --switch")), true, &["the primary already"]);
        run(&line(&old, &new, &format!("{password} --overwrite")), false, &["is a replica"]);

        let writer = Writer::start(client(&new));
        run(&line(&new, &old, &format!("{password} --switch")), true, &["Switched"]);
        let written = written + writer.stop();
        assert_eq!(client(&old).ask("LLEN acknowledged").integer(), written, "{to} to {from}");
    }
}

#[test]
fn it_reports_what_would_not_carry_over() {
    let (old, new) = (filled("redis"), start("valkey", "--databases 2"));
    send(&mut old.client(), &["ARSET array 0 a", "CONFIG SET timeout 77 replica-read-only no"]);
    let words = [
        "lacks the type array",
        "lacks the command arset",
        "lacks the module vectorset",
        "'timeout' is \"77\", but \"0\"",
        "database 3 is in use",
        "replica-read-only yes",
        "Nothing was changed",
    ];
    run(&line(&old, &new, "--switch"), false, &words);
    run(&line(&old, &old, "--overwrite"), false, &["the same server"]);
}

#[test]
fn a_target_with_data_is_overwritten_only_when_told() {
    for flags in ["", "--scan"] {
        let (old, new) = (filled("redis"), start("ruddle", ""));
        new.client().expect("SET mine 1", "OK");
        run(&line(&old, &new, flags), false, &["holds data"]);
        new.client().expect("KEYS *", "[\"mine\"]");
        run(&line(&old, &new, &format!("{flags} --overwrite")), true, &[": 0 differ"]);
        new.client().expect("EXISTS mine", "0");
    }
}

#[test]
fn a_wrong_copy_stops_the_switch() {
    let (old, new) = (filled("valkey"), start("ruddle", "--replica-read-only no"));
    let writer = Writer::start(old.client());
    run(&line(&old, &new, ""), true, &[]);
    send(&mut new.client(), &["SREM s m7", "DEL k1", "PERSIST expiring", "SELECT 5", "SET more 1"]);
    let words = ["db 0, s\n", "db 0, k1\n", "db 0, expiring\n", "db 5, more\n", ": 4 differ"];
    run(&line(&old, &new, "--switch"), false, &words);
    writer.await_progress();
    writer.stop();
}

#[test]
fn documents_are_compared_by_their_contents() {
    let (old, new) =
        (start("ruddle", ""), start("ruddle", "--replica-read-only no --rdbcompression no"));
    let document = format!("JSON.SET doc $ '[1, \"{}\"]'", "x".repeat(100));
    send(&mut old.client(), &[&document]);
    run(&line(&old, &new, ""), true, &[": 0 differ"]);
    send(&mut new.client(), &["JSON.SET doc $[0] 2"]);
    run(&line(&old, &new, ""), false, &["db 0, doc\n"]);
}

#[test]
fn a_source_that_forbids_replication_is_copied_by_scan() {
    for (name, flags) in [
        ("redis", "--rename-command psync hidden-psync --rename-command config hidden-config"),
        ("valkey", "--user default on nopass ~* &* +@all -psync"),
    ] {
        let (old, new) = (start(name, flags), start("ruddle", ""));
        send(&mut old.client(), DATA);
        run(&line(&old, &new, ""), false, &["forbids replication", "--scan"]);
        run(&line(&old, &new, "--scan"), true, &["not of one moment", "706 keys: 0 differ"]);
        expect_data(&new);
        new.client().expect("PEXPIRETIME expiring", "4102444800123");
        new.client().expect("FCALL one 0", "1");
        let writer = Writer::start(old.client());
        run(&line(&old, &new, "--scan --overwrite"), false, &["Differs: db 0, acknowledged"]);
        writer.stop();
    }
}

#[test]
fn a_switch_that_hangs_is_called_off_and_the_source_serves_on() {
    for name in ["redis", "valkey", "ruddle"] {
        // The source gets no answer at this port, so its FAILOVER does not end.
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let flags = format!("--replica-announce-port {}", silent.local_addr().unwrap().port());
        let (old, new) = (filled(name), start("ruddle", &flags));
        let writer = Writer::start(old.client());
        run(&line(&old, &new, "--switch --pause 1"), false, &["called off", "is serving"]);
        writer.await_progress();

        let mut command = Command::new(RUDDLE);
        command.args(line(&old, &new, "--switch --pause 15").split(' ')).stdout(Stdio::null());
        let tool = command.stderr(Stdio::piped()).spawn().unwrap();
        old.client().await_info("master_failover_state", "failover-in-progress");
        kill_process(Pid::from_child(&tool), Signal::INT).unwrap();
        let output = tool.wait_with_output().unwrap();
        assert!(!output.status.success());
        assert!(String::from_utf8(output.stderr).unwrap().contains("The source is serving"));
        writer.await_progress();

        // Only a link that is up is sure to be cut, and so to be announced anew.
        new.client().await_info("master_replid", &old.client().info("master_replid"));
        new.client().await_info("master_link_status", "up");
        let port = new.address.port();
        send(&mut new.client(), &[&format!("CONFIG SET replica-announce-port {port}")]);
        send(&mut old.client(), &["CLIENT KILL TYPE replica"]);
        run(&line(&old, &new, "--switch"), true, &["Switched"]);
        let written = writer.stop();
        assert_eq!(new.client().ask("LLEN acknowledged").integer(), written, "{name}");
    }
}

#[test]
fn a_second_run_goes_on_after_a_signal_at_any_step() {
    for signal in [Signal::TERM, Signal::KILL] {
        for step in ["From", "Users copied", "Replicating", "Compared", "Switching"] {
            let (old, new) = (filled("redis"), start("ruddle", ""));
            let (writer, line) = (Writer::start(old.client()), line(&old, &new, "--switch"));
            let mut command = Command::new(RUDDLE);
            command.args(line.split(' ')).stdout(Stdio::piped()).stderr(Stdio::piped());
            let mut tool = command.spawn().unwrap();
            let mut lines = BufReader::new(tool.stdout.take().unwrap()).lines();
            assert!(lines.any(|line| line.unwrap().starts_with(step)));
            kill_process(Pid::from_child(&tool), signal).unwrap();
            let mut advice = String::new();
            tool.stderr.take().unwrap().read_to_string(&mut advice).unwrap();
            let status = tool.wait().unwrap();
            assert!(signal == Signal::KILL || status.success() || !advice.is_empty());

            old.client().await_info("master_failover_state", "no-failover");
            run(&line, true, &["is the primary"]);
            let written = writer.stop();
            assert_eq!(new.client().ask("LLEN acknowledged").integer(), written, "{step}");
        }
    }
}

#[test]
fn it_works_over_tls() {
    let (folder, authority) = (tempfile::tempdir().unwrap(), Identity::authority());
    let own = authority.issue("server");
    let [trusted, certificate, key] = [
        ("ca", authority.certificate.to_pem()),
        ("cert", own.certificate.to_pem()),
        ("key", own.key.private_key_to_pem_pkcs8()),
    ]
    .map(|(name, text)| {
        fs::write(folder.path().join(name), text.unwrap()).unwrap();
        folder.path().join(name).display().to_string()
    });
    let files =
        format!("--tls-ca-cert-file {trusted} --tls-cert-file {certificate} --tls-key-file {key}");
    let [(old, from), (new, to)] = ["redis", "ruddle"].map(|name| {
        let address = free_address();
        let flags = format!("{files} --tls-port {} --requirepass {name}-{SECRET}", address.port());
        let server = start(name, &flags);
        let mut client = server.client();
        client.expect(&format!("AUTH {name}-{SECRET}"), "OK");
        ((server, client), format!("rediss://:{name}-{SECRET}@{address}"))
    });
    let ((_old, writer), (_new, mut client)) = (old, new);
    let writer = Writer::start(writer);
    let line = format!("migrate --from {from} --to {to} --cert {certificate} --key {key} --switch");
    run(&format!("{line} --any-name"), false, &["certificate verify failed"]);
    run(&format!("{line} --cacert {trusted}"), false, &["mismatch"]);
    let words = ["keeps its own, different user default", "Switched"];
    run(&format!("{line} --cacert {trusted} --any-name"), true, &words);
    let written = writer.stop();
    assert_eq!(client.ask("LLEN acknowledged").integer(), written);
    client.expect("CONFIG GET tls-replication", r#"["tls-replication", "yes"]"#);
}
