//! `ruddle cluster`.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::SLOT_OF_B;
use crate::support::cluster::connect;
use crate::support::process::RUDDLE;
use crate::support::wire::Client;

/// Killed when dropped.
struct Running(Child, Vec<u16>);

impl Running {
    fn start(directory: &Path, flags: &str) -> Self {
        let mut child = command(directory, flags).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let ready = lines.find(|line| line.starts_with("Ready to accept connections")).unwrap();
        Self(child, ready.split(' ').filter_map(|word| word.parse().ok()).collect())
    }

    fn client(&self, node: usize) -> Client {
        let mut client = connect(SocketAddr::from(([127, 0, 0, 1], self.1[node])));
        client.expect("GET b", "-NOAUTH...");
        client.expect("AUTH secret", "OK");
        client
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

fn command(directory: &Path, flags: &str) -> Command {
    let mut command = Command::new(RUDDLE);
    let usual =
        "cluster --port 0 --bind 127.0.0.1 --requirepass secret --cluster-node-timeout 60000";
    command.args(usual.split(' ')).arg("--dir").arg(directory).args(flags.split_whitespace());
    command
}

#[test]
fn it_is_ready_when_it_says_so_and_keeps_its_data_at_new_addresses() {
    let directory = tempfile::tempdir().unwrap();
    let data = directory.path().join("data");
    let mut first = Running::start(&data, "");
    first.client(0).expect("SET b kept", "OK");
    let slots = first.client(5).ask("CLUSTER SLOTS");
    let shape = slots.items().iter().map(|it| (it.items()[1].integer(), it.items().len() - 2));
    assert_eq!(Vec::from_iter(shape), [(5460, 2), (10922, 2), (16383, 2)]);
    kill_process(Pid::from_child(&first.0), Signal::TERM).unwrap();
    assert!(first.0.wait().unwrap().success());

    let refusal = command(&data, "--replicas=0").output().unwrap().stderr;
    assert!(String::from_utf8(refusal).unwrap().contains("holds a cluster of 6 nodes, and 3 were"));

    let second = Running::start(&data, "--cluster-announce-ip host.example");
    second.client(0).expect("GET b", r#""kept""#);
    second.client(1).expect("GET b", &format!("-MOVED {SLOT_OF_B} host.example:{}", second.1[0]));
    second.client(3).await_info("master_link_status", "up");
}

/// Only Linux has more than one loopback address to begin with.
#[cfg(target_os = "linux")]
#[test]
fn a_client_is_sent_to_the_address_that_it_reached() {
    let directory = tempfile::tempdir().unwrap();
    let ports =
        std::iter::repeat_with(|| [(); 2].map(|()| crate::support::process::free_address().port()));
    let [port, next] = ports.into_iter().find(|[port, next]| port + 1 == *next).unwrap();
    let flags = format!("--primaries 2 --replicas 0 --port {port} --bind 127.0.0.1 127.0.0.2");
    let _running = Running::start(directory.path(), &flags);
    for host in ["127.0.0.1", "127.0.0.2"] {
        let mut client = connect(format!("{host}:{next}").parse().unwrap());
        client.expect("AUTH secret", "OK");
        client.expect("GET b", &format!("-MOVED {SLOT_OF_B} {host}:{port}"));
    }
}
