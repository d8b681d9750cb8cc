//! What starts Redis starts Ruddle: under its name, its supervisors and its limits.

use std::fs;
use std::net::TcpStream;
#[cfg(not(feature = "portable"))]
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};

use crate::support::eventually;
use crate::support::process::{Process, RUDDLE, free_address};
use crate::support::wire::{Client, PATIENCE};

/// Ruddle, after a line of shell such as `umask 0`.
fn ruddle_after(line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!(r#"{line} && exec "$0" "$@""#), RUDDLE]);
    command
}

fn complaint(command: &mut Command) -> String {
    let directory = tempfile::tempdir().unwrap();
    let port = free_address().port().to_string();
    command.args(["--bind", "127.0.0.1", "--port", &port]).current_dir(&directory);
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(directory.path().read_dir().unwrap().count(), 0, "it left a file");
    String::from_utf8(output.stderr).unwrap()
}

fn terminate(server: &mut Process) {
    kill_process(Pid::from_child(&server.child), Signal::TERM).unwrap();
    assert!(server.child.wait().unwrap().success());
}

#[test]
fn the_version_is_in_the_words_of_the_name_that_it_is_called_by() {
    for (name, start) in [
        ("/usr/bin/redis-server", "Redis server v=8.8.0 sha=00000000:0 malloc="),
        ("valkey-server", "Valkey server v=9.1.0 sha="),
    ] {
        let output = Command::new(RUDDLE).arg0(name).arg("--version").output().unwrap();
        assert!(String::from_utf8(output.stdout).unwrap().starts_with(start));
    }
}

#[test]
fn systemd_hears_of_loading_readiness_and_stopping() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("notify").display().to_string();
    for (mode, name, address) in [
        ("systemd", path.clone(), SocketAddr::from_pathname(&path)),
        #[cfg(feature = "portable")]
        ("auto", format!("{path}2"), SocketAddr::from_pathname(format!("{path}2"))),
        #[cfg(not(feature = "portable"))]
        ("auto", format!("@{path}"), SocketAddr::from_abstract_name(&path)),
    ] {
        let systemd = UnixDatagram::bind_addr(&address.unwrap()).unwrap();
        systemd.set_read_timeout(Some(PATIENCE)).unwrap();
        let next = || {
            let mut message = [0; 100];
            let len = systemd.recv(&mut message).unwrap();
            String::from_utf8_lossy(&message[..len]).into_owned()
        };
        let flags = ["--supervised", mode, "--daemonize", "yes"];
        let mut server =
            Process::start(Command::new(RUDDLE).env("NOTIFY_SOCKET", name).args(flags));
        assert_eq!(next(), "STATUS=Loading the data\n");
        assert_eq!(next(), "STATUS=Ready to accept connections\nREADY=1\n");
        assert_eq!(server.client().info("process_id"), server.child.id().to_string());
        terminate(&mut server);
        assert_eq!(next(), "STOPPING=1\n");
    }
}

#[test]
fn under_upstart_it_stops_itself_once_it_is_ready() {
    let (address, directory) = (free_address(), tempfile::tempdir().unwrap());
    let mut command = Command::new(RUDDLE);
    command.args(["--supervised", "upstart", "--bind", "127.0.0.1"]).env("UPSTART_JOB", "redis");
    command.arg(format!("--port={}", address.port())).current_dir(&directory).stdout(Stdio::null());
    let server = Process { child: command.spawn().unwrap(), address, directory, command };
    let id = Pid::from_child(&server.child);
    assert!(waitpid(Some(id), WaitOptions::UNTRACED).unwrap().unwrap().1.stopped());
    kill_process(id, Signal::CONT).unwrap();
    server.client().expect("PING", "PONG");
}

#[test]
fn a_daemon_lets_go_of_its_parent_and_serves_from_a_session_of_its_own() {
    let (address, directory) = (free_address(), tempfile::tempdir().unwrap());
    let mut command = Command::new(RUDDLE);
    command.args(["--daemonize", "yes", "--bind", "127.0.0.1", "--pidfile", "pid"]);
    command.arg(format!("--port={}", address.port())).current_dir(&directory);
    // This waits until the output is closed, so the daemon must have given that up.
    assert!(command.output().unwrap().status.success());
    eventually("it listens", || Client::connect(address).is_ok());
    let mut client = Client::connect(address).unwrap();
    let id = Pid::from_raw(client.info("process_id").parse().unwrap());
    let session = rustix::process::getsid(id);
    client.send("SHUTDOWN NOSAVE");
    assert_eq!(session.ok(), id);
    assert!(client.read_to_close().is_empty());
}

#[test]
fn idle_clients_leave_descriptors_for_saving() {
    let metrics_port = free_address().port();
    let flags = ["--appendonly", "yes", "--metrics-port", &metrics_port.to_string()];
    let mut server = Process::start_with(&mut ruddle_after("ulimit -n 100"), &flags);
    let mut admin = server.client();
    admin.expect("CONFIG GET maxclients", r#"["maxclients", "37"]"#);
    let refusal = admin.ask("CONFIG SET maxclients 38").text();
    assert!(refusal.ends_with("not able to handle the specified number of clients, try with 37"));

    let ports = [[server.address.port(); 150].as_slice(), &[metrics_port; 50]].concat();
    let _idle = Vec::from_iter(ports.iter().map(|&port| TcpStream::connect(("127.0.0.1", port))));
    let refused = Client::connect(server.address).unwrap().read_to_close();
    assert_eq!(refused, b"-ERR max number of clients reached\r\n");
    admin.expect("SET k v", "OK");
    admin.expect("SAVE", "OK");
    admin.expect("BGREWRITEAOF", "Background append only file rewriting s...");
    eventually("it is rewritten", || {
        server.path("appendonlydir/appendonly.aof.2.base.rdb").exists()
    });
    terminate(&mut server);

    assert!(complaint(&mut ruddle_after("ulimit -n 20")).contains("Raise 'ulimit -n' to 47"));
}

#[test]
fn an_empty_dbfilename_names_no_file() {
    let mut server = Process::start(Command::new(RUDDLE).args(["--dbfilename", ""]));
    server.client().expect("SET k v", "OK");
    assert!(server.client().ask("SAVE").is_error());
    terminate(&mut server);
    assert_eq!(server.directory.path().read_dir().unwrap().count(), 0);
    for name in ["appendfilename", "appenddirname"] {
        let problem = complaint(Command::new(RUDDLE).arg(format!("--{name}=")));
        assert!(problem.contains(&format!("{name} can't be empty")));
    }
}

#[test]
fn the_socket_goes_to_its_group() {
    // Root may choose any group. Another user's last group differs from its own, if it has several.
    let others = rustix::process::getgroups().unwrap().last().map(|id| id.as_raw());
    let is_root = rustix::process::geteuid().is_root();
    let id = if is_root { 1 } else { others.unwrap_or(rustix::process::getegid().as_raw()) };
    let group = uzers::get_group_by_gid(id).unwrap();
    let flags = ["--unixsocket", "socket", "--unixsocketperm", "660", "--unixsocketgroup"];
    let server = Process::start(Command::new(RUDDLE).args(flags).arg(group.name()));
    let socket = server.path("socket").metadata().unwrap();
    assert_eq!((socket.gid(), socket.mode() & 0o777), (id, 0o660));

    let problem = complaint(Command::new(RUDDLE).args(flags).arg("no-such-group"));
    assert!(problem.contains(r#"'unixsocketgroup' "no-such-group": no such group"#));
}

#[test]
fn no_umask_lets_others_write_the_pid_file_or_the_users() {
    let directory = tempfile::tempdir().unwrap();
    let users = directory.path().join("users.acl");
    fs::write(&users, "").unwrap();
    let server =
        Process::start(ruddle_after("umask 0").args(["--pidfile", "pid", "--aclfile"]).arg(&users));
    fs::remove_file(&users).unwrap();
    server.client().expect("ACL SAVE", "OK");
    eventually("there is a pid file", || server.path("pid").exists());
    let modes = [server.path("pid"), users].map(|path| path.metadata().unwrap().mode() & 0o777);
    assert_eq!(modes, [0o644, 0o600]);
}

#[cfg(feature = "portable")]
#[test]
fn what_only_linux_can_do_is_not_passed_over_in_silence() {
    let server = Process::ruddle("--requirepass hunter2");
    let log = fs::read_to_string(server.path("log")).unwrap();
    assert!(log.contains("Other users can read the password on the command line"));
    let problem = complaint(Command::new(RUDDLE).args(["--socket-mark-id", "1"]));
    assert!(problem.contains("'socket-mark-id': unsupported"));
}

#[test]
fn a_low_soft_limit_on_open_files_is_raised() {
    let server = Process::start_with(&mut ruddle_after("ulimit -Sn 64"), &["--maxclients", "200"]);
    server.client().expect("CONFIG GET maxclients", r#"["maxclients", "200"]"#);
}

#[cfg(not(feature = "portable"))]
#[test]
fn a_password_does_not_stay_on_the_command_line() {
    for (flag, is_shown) in [("--requirepass=hunter2", false), ("--pidfile=hunter2", true)] {
        let server = Process::start(Command::new(RUDDLE).arg(flag));
        let line = fs::read_to_string(format!("/proc/{}/cmdline", server.child.id())).unwrap();
        assert!(line.starts_with(RUDDLE));
        assert_eq!(line.contains("hunter2"), is_shown);
    }
}
