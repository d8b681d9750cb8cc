//! Directives from the environment.

use std::fs;
use std::process::Command;

use crate::support::eventually;
use crate::support::process::{Process, RUDDLE, free_address};
use crate::support::wire::Client;

fn setting(client: &mut Client, name: &str) -> String {
    client.call(&["CONFIG", "GET", name]).items()[1].text()
}

#[test]
fn flags_beat_variables_which_beat_the_file_which_beats_changed_defaults() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "timeout 200\nmaxclients 200\nmaxmemory 200").unwrap();
    let server =
        Process::start(Command::new(RUDDLE).arg(file.path()).args(["--maxmemory", "4gb"]).envs([
            ("RUDDLE_DEFAULT_PROTECTED_MODE", "no"),
            ("RUDDLE_DEFAULT_TIMEOUT", "100"),
            ("RUDDLE_MAXCLIENTS", "300"),
            ("RUDDLE_MAXMEMORY", "300"),
            ("RUDDLE_CLIENT_OUTPUT_BUFFER_LIMIT", "normal 1gb 0 0"),
        ]));
    let client = &mut server.client();
    let values =
        ["protected-mode", "timeout", "maxclients", "maxmemory"].map(|name| setting(client, name));
    assert_eq!(values, ["no", "200", "300", "4294967296"]);
    assert!(setting(client, "client-output-buffer-limit").starts_with("normal 1073741824 0 0"));
}

#[test]
fn secrets_and_users_come_from_files() {
    let directory = tempfile::tempdir().unwrap();
    let [password, users] = ["password", "users"].map(|name| directory.path().join(name));
    fs::write(&password, "with \"any' #text\r\n").unwrap();
    fs::write(&users, "ada on >a +ping\n\nbob on >b +ping\n").unwrap();
    let variables = [("RUDDLE_REQUIREPASS_FILE", password), ("RUDDLE_USER_FILE", users)];
    let server = Process::start(Command::new(RUDDLE).envs(variables));
    let mut client = server.client();
    assert!(client.ask("PING").is_error());
    assert_eq!(client.call(&["AUTH", "with \"any' #text"]).text(), "OK");
    assert_eq!(client.ask("ACL USERS").to_string(), r#"["ada", "bob", "default"]"#);
}

#[test]
fn users_from_a_variable_and_a_flag_override_those_that_a_rewrite_has_put_in_the_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new(RUDDLE);
    command.arg(file.path()).args(["--user", "bob", "on", ">b"]).env("RUDDLE_USER", "ada on >a");
    let mut server = Process::start(&mut command);
    server.client().expect("CONFIG REWRITE", "OK");
    server.command.env("RUDDLE_USER", "ada on >new");
    server.restart();
    assert!(server.client().ask("AUTH ada a").is_error());
    server.client().expect("AUTH ada new", "OK");
    server.client().expect("AUTH bob b", "OK");
}

#[test]
fn other_variables_do_not_stop_it_and_only_the_suspect_are_logged() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let server = Process::start(Command::new(RUDDLE).env("RUDDLE_LOGFILE", log.path()).envs([
        ("RUDDLE_SERVICE_HOST", "192.0.2.1"),
        ("RUDDLE_PORT", "tcp://192.0.2.1:6379"),
        ("RUDDLE_PORT_6379_TCP_PORT", "6379"),
        ("RUDDLE_METRICS_PORT", "tcp://192.0.2.1:9121"),
        ("RUDDLE_REQUIREPAS", "hunter2"),
        ("REDIS_PASSWORD", "ignored"),
    ]));
    assert_eq!(server.client().ask("PING").text(), "PONG");
    let log = fs::read_to_string(&log).unwrap();
    assert!(log.contains("Ignoring RUDDLE_REQUIREPAS, which names no directive"));
    assert!(log.matches("Ignoring").count() == 1 && !log.contains("hunter2"));
}

#[test]
fn a_bad_variable_stops_start_up_by_name() {
    let cases: [(&[(&str, &str)], &str); 5] = [
        (
            &[("RUDDLE_MAXMEMORY", "lots")],
            "RUDDLE_MAXMEMORY: 'maxmemory': argument must be a memory",
        ),
        (&[("RUDDLE_REQUIREPASS", "")], "RUDDLE_REQUIREPASS: 'requirepass': it needs a value"),
        (&[("RUDDLE_REQUIREPASS_FILE", "/no/such")], "RUDDLE_REQUIREPASS_FILE: /no/such: No such"),
        (&[("RUDDLE_HZ", "1"), ("RUDDLE_HZ_FILE", "x")], "RUDDLE_HZ: RUDDLE_HZ_FILE is set too"),
        (&[("RUDDLE_CLUSTER_ENABLED", "maybe")], "must be 'yes', 'no' or 'single'"),
    ];
    for (variables, problem) in cases {
        let mut command = Command::new(RUDDLE);
        let output =
            command.args(["--port", "0"]).envs(variables.iter().copied()).output().unwrap();
        let complaint = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && complaint.contains(problem), "{complaint}");
    }
}

#[test]
fn save_points_replace_those_of_the_file() {
    let (directory, address) = (tempfile::tempdir().unwrap(), free_address());
    let lines = format!("bind 127.0.0.1\nport {}\nsave 100 1\nlogfile log", address.port());
    fs::write(directory.path().join("redis.conf"), lines).unwrap();
    let mut command = Command::new(RUDDLE);
    command.arg("redis.conf").env("RUDDLE_SAVE", "200 2 300 3").current_dir(&directory);
    let server = Process { child: command.spawn().unwrap(), address, directory, command };
    eventually("the server listens", || Client::connect(address).is_ok());
    assert_eq!(setting(&mut server.client(), "save"), "200 2 300 3");
}

const OPEN_DEFAULT_USER: &str = "user default on nopass sanitize-payload ~* &* +@all -keys\n";

/// Which of the passwords `old` and `new` let a client in. An open server takes both.
fn passwords_of(server: &Process) -> Vec<&'static str> {
    let works = |password: &&str| !server.client().call(&["AUTH", "default", password]).is_error();
    ["old", "new"].into_iter().filter(works).collect()
}

#[test]
fn a_password_from_a_variable_or_a_flag_closes_a_server_that_the_file_leaves_open() {
    let with_password = "user default on >old ~* +@all";
    for (lines, is_flag, expected) in [
        (OPEN_DEFAULT_USER, false, "new"),
        (OPEN_DEFAULT_USER, true, "new"),
        (with_password, false, "new"),
        (with_password, true, "old"),
    ] {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, lines).unwrap();
        for is_acl_file in [false, true] {
            let mut command = Command::new(RUDDLE);
            command.args(is_acl_file.then_some("--aclfile")).arg(file.path());
            match is_flag {
                true => command.args(["--requirepass", "new"]),
                false => command.env("RUDDLE_REQUIREPASS", "new"),
            };
            let server = Process::start(&mut command);
            let mut client = server.client();
            client.expect("PING", "-NOAUTH...");
            client.expect(&format!("AUTH {expected}"), "OK");
            assert_eq!(client.ask("KEYS *").is_error(), lines == OPEN_DEFAULT_USER);
            assert_eq!(client.ask("ACL LOAD").is_error(), !is_acl_file);
            assert_eq!(passwords_of(&server), [expected]);
        }
    }
}

#[test]
fn a_rewrite_copies_no_secret_from_a_file() {
    for prefix in ["RUDDLE", "RUDDLE_DEFAULT"] {
        let directory = tempfile::tempdir().unwrap();
        let [file, password, users] =
            ["redis.conf", "password", "users"].map(|name| directory.path().join(name));
        fs::write(&file, OPEN_DEFAULT_USER).unwrap();
        fs::write(&password, "old").unwrap();
        fs::write(&users, "ada on >a +ping").unwrap();
        let variables = [("REQUIREPASS", &password), ("MASTERAUTH", &password), ("USER", &users)]
            .map(|(name, path)| (format!("{prefix}_{name}_FILE"), path));
        let mut server = Process::start(Command::new(RUDDLE).arg(&file).envs(variables));
        let mut client = server.client();
        client.expect("AUTH old", "OK");
        client.expect("CONFIG REWRITE", "OK");
        let text = fs::read_to_string(&file).unwrap();
        assert!(text.ends_with("\nuser default on sanitize-payload ~* &* +@all -keys\n"), "{text}");
        assert!(["requirepass", "masterauth", "ada"].iter().all(|word| !text.contains(word)));

        client.expect("CONFIG SET masterauth typed", "OK");
        client.expect("CONFIG REWRITE", "OK");
        assert!(fs::read_to_string(&file).unwrap().contains("\nmasterauth typed\n"));
        fs::write(&password, "new").unwrap();
        server.restart();
        assert_eq!(passwords_of(&server), ["new"]);
        server.client().expect("AUTH ada a", "OK");
    }
}
