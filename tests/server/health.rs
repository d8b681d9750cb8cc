//! `ruddle healthcheck`. Each check names its server's place, since other tests run servers too.

use std::process::{Command, Stdio};

use crate::metrics::request;
use crate::support::eventually;
use crate::support::process::{Process, RUDDLE, free_address};

/// What it complains of, if it fails.
fn check(arguments: &[&str], variables: &[(&str, &str)]) -> Result<(), String> {
    let mut command = Command::new(RUDDLE);
    let output = command
        .arg("healthcheck")
        .args(arguments)
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    output.status.success().then_some(()).ok_or_else(|| String::from_utf8(output.stderr).unwrap())
}

#[test]
fn it_needs_no_password_and_fails_once_the_server_is_gone() {
    let directory = tempfile::tempdir().unwrap();
    let socket = directory.path().join("socket").display().to_string();
    let server =
        Process::start(Command::new(RUDDLE).args(["--requirepass", "x", "--unixsocket", &socket]));
    let port = server.address.port().to_string();
    eventually("it is healthy", || check(&["--port", &port], &[]).is_ok());
    assert_eq!(check(&[], &[("RUDDLE_PORT", &port)]), Ok(()));
    assert_eq!(check(&["--unixsocket", &socket], &[]), Ok(()));
    assert!(check(&["--unixsocket", "/another"], &[]).unwrap_err().contains("no server"));
    drop(server);
    assert!(check(&["--unixsocket", &socket], &[]).unwrap_err().contains("no server"));
}

#[test]
fn a_server_that_is_busy_with_a_script_is_not_healthy() {
    let server = Process::start(Command::new(RUDDLE).args(["--busy-reply-threshold", "1"]));
    let (mut runner, mut other) = (server.client(), server.client());
    let arguments = ["--port", &server.address.port().to_string()];
    eventually("it is healthy", || check(&arguments, &[]).is_ok());
    runner.send(r#"EVAL "while true do end" 0"#);
    eventually("the script is busy", || other.ask("PING").is_error());
    assert_eq!(
        check(&arguments, &[]).unwrap_err(),
        "ruddle: the server is not ready: busy with a script\n"
    );
    other.ask("SCRIPT KILL");
    assert!(runner.receive().is_error());
    assert_eq!(check(&arguments, &[]), Ok(()));
}

#[test]
fn a_server_that_is_loading_is_not_healthy() {
    let mut server = Process::start(&mut Command::new(RUDDLE));
    server.client().ask("MSET a 1 b 2");
    server.client().send("SHUTDOWN SAVE");
    server.child.wait().unwrap();

    let (metrics, port) = (free_address(), server.address.port().to_string());
    let mut command = Command::new(RUDDLE);
    command.args(["--bind", "127.0.0.1", "--port", &port, "--requirepass", "x"]);
    command.args(["--metrics-port", &metrics.port().to_string(), "--key-load-delay", "1000000000"]);
    server.child = command.current_dir(&server.directory).stdout(Stdio::null()).spawn().unwrap();
    let loading = Err("ruddle: the server is not ready: loading\n".into());
    eventually("it is loading", || check(&["--port", &port], &[]) == loading);
    assert_eq!(request(metrics, "GET /healthz"), (503, "loading\n".into()));
    assert!(request(metrics, "GET /metrics").1.contains("\nredis_loading_dump_file 1\n"));
}

#[cfg(feature = "portable")]
#[test]
fn socket_files_are_kept_private_and_do_not_pile_up() {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;

    let temporary = tempfile::tempdir().unwrap();
    let variables = [("TMPDIR", temporary.path().to_str().unwrap())];
    let mut server = Process::start(Command::new(RUDDLE).envs(variables));
    eventually("it is healthy", || check(&[], &variables).is_ok());
    server.restart();
    eventually("it is healthy again", || check(&[], &variables).is_ok());
    let folder = temporary.path().read_dir().unwrap().next().unwrap().unwrap().path();
    assert_eq!(folder.read_dir().unwrap().count(), 1);

    fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();
    assert!(check(&[], &variables).unwrap_err().contains("is not private"));
}
