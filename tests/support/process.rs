//! Servers as processes of their own: Ruddle's binary, and the peers that it is compared with.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering};

use tokio::net::TcpSocket;

use super::wire::Client;

/// The program under test. `.ci/arm` names a script that runs it under an emulator.
pub const RUDDLE: &str = match option_env!("SERVER_LAUNCHER") {
    Some(launcher) => launcher,
    None => env!("CARGO_BIN_EXE_ruddle"),
};

/// Runs Ruddle to its end with these words. Returns whether it succeeded, and all that it printed.
pub fn run_ruddle(line: &str) -> (bool, String) {
    let mut command = Command::new(RUDDLE);
    let output =
        command.args(line.split_whitespace()).env_remove("REDISCLI_AUTH").output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// A program of a peer, such as `redis-server` of `redis`, where `.ci/install-peers` puts it.
pub fn peer_program(peer: &str, program: &str) -> PathBuf {
    let default = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/peers");
    let path = std::env::var_os("PEERS_DIR")
        .map_or(default, PathBuf::from)
        .join(peer)
        .join("bin")
        .join(program);
    assert!(path.exists(), "{} is missing: run .ci/install-peers", path.display());
    path
}

/// Below the ports that the system hands out, and never the same twice, so that no other test can
/// take it while its server starts or restarts.
pub fn free_address() -> SocketAddr {
    static NEXT: LazyLock<AtomicU16> = LazyLock::new(|| fastrand::u16(10_000..30_000).into());
    let ports = std::iter::repeat_with(|| NEXT.fetch_add(1, Ordering::Relaxed));
    ports.map(|port| (Ipv4Addr::LOCALHOST, port).into()).find(is_free).unwrap()
}

/// The probe does not listen. A process that another test is starting has a copy of it for a moment,
/// which would take the place of the server.
fn is_free(address: &SocketAddr) -> bool {
    let probe = TcpSocket::new_v4().unwrap();
    probe.set_reuseaddr(true).unwrap();
    probe.bind(*address).is_ok()
}

/// Killed when dropped.
pub struct Process {
    pub child: Child,
    pub address: SocketAddr,
    pub directory: tempfile::TempDir,
    pub command: Command,
}

impl Process {
    /// Runs a server on a free port of the loopback interface, with saving off, in a new directory.
    pub fn start(command: &mut Command) -> Self {
        Self::start_with(command, &["--save", ""])
    }

    /// Ruddle with these flags, which are separated by spaces. Its log is in the file `log`.
    pub fn ruddle(flags: &str) -> Self {
        let flags =
            Vec::from_iter(["--logfile", "log"].into_iter().chain(flags.split_whitespace()));
        Self::start_with(&mut Command::new(RUDDLE), &flags)
    }

    pub fn start_with(command: &mut Command, flags: &[&str]) -> Self {
        let (address, directory) = (free_address(), tempfile::tempdir().unwrap());
        let mut command = std::mem::replace(command, Command::new(RUDDLE));
        command.args(["--bind", "127.0.0.1", "--port", &address.port().to_string()]).args(flags);
        let child = command.current_dir(&directory).stdout(Stdio::null()).spawn().unwrap();
        let process = Self { child, address, directory, command };
        process.wait_until_loaded();
        process
    }

    /// As `kill -9`.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    pub fn restart(&mut self) {
        self.restart_without_waiting();
        self.wait_until_loaded();
    }

    pub fn restart_without_waiting(&mut self) {
        self.kill();
        self.child = self.command.spawn().unwrap();
    }

    /// Adds flags for the next start.
    pub fn add_flags(&mut self, flags: &str) {
        self.command.args(flags.split_whitespace());
    }

    /// What a start that must fail says.
    pub fn refusal_to_restart(&mut self) -> String {
        self.kill();
        let output = self.command.stderr(Stdio::piped()).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        String::from_utf8(output.stderr).unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    fn wait_until_loaded(&self) {
        super::eventually("the server has loaded its files", || {
            Client::connect(self.address)
                .is_ok_and(|mut client| !client.ask("PING").to_string().starts_with("-LOADING"))
        });
    }

    pub fn client(&self) -> Client {
        Client::connect(self.address).unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
