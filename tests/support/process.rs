//! Servers as processes of their own: Ruddle's binary, and the peers that it is compared with.

use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use super::wire::Client;

pub const RUDDLE: &str = env!("CARGO_BIN_EXE_ruddle");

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

pub fn free_address() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

/// Killed when dropped.
pub struct Process {
    pub child: Child,
    pub address: SocketAddr,
    pub directory: tempfile::TempDir,
}

impl Process {
    /// Runs a server on a free port of the loopback interface, with saving off, in a new directory.
    pub fn start(command: &mut Command) -> Self {
        let (address, directory) = (free_address(), tempfile::tempdir().unwrap());
        command.args(["--bind", "127.0.0.1", "--port", &address.port().to_string(), "--save", ""]);
        let child = command.current_dir(&directory).stdout(Stdio::null()).spawn().unwrap();
        let process = Self { child, address, directory };
        super::eventually("the server has loaded its files", || {
            Client::connect(address)
                .is_ok_and(|mut client| !client.ask("PING").to_string().starts_with("-LOADING"))
        });
        process
    }

    pub fn client(&self) -> Client {
        Client::connect(self.address).unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
