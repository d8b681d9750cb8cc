//! `ruddle healthcheck`. Each check names its server's place, since other tests run servers too.

use std::process::Command;

use crate::support::eventually;
use crate::support::process::{Process, RUDDLE};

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
