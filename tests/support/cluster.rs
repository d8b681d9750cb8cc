//! Clusters of any kind of node: forming one, waiting for it, and a client that follows redirections.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::JoinHandle;

use super::eventually;
use super::process::{Process, free_address};
use super::wire::{Client, Value};

/// A node as a process of its own, of Ruddle or of a peer.
pub fn start_node(program: impl AsRef<Path>, flags: &str) -> Process {
    let bus_port = free_address().port();
    let flags = format!(
        "--cluster-enabled yes --cluster-port {bus_port} --repl-diskless-sync-delay 0 \
         --repl-ping-replica-period 1 --enable-debug-command yes --logfile log {flags}"
    );
    let flags = Vec::from_iter(["--save", ""].into_iter().chain(flags.split_whitespace()));
    Process::start_with(&mut Command::new(program.as_ref()), &flags)
}

pub fn connect(node: SocketAddr) -> Client {
    Client::connect(node).unwrap()
}

#[track_caller]
pub fn ask(node: SocketAddr, line: &str) -> Value {
    connect(node).ask(line)
}

#[track_caller]
pub fn order(node: SocketAddr, line: &str) {
    connect(node).expect(line, "OK");
}

pub fn id_of(node: SocketAddr) -> String {
    ask(node, "CLUSTER MYID").text()
}

pub fn is_primary(node: SocketAddr) -> bool {
    connect(node).info("role") == "master"
}

pub fn meet(node: SocketAddr, other: SocketAddr) {
    let bus_port = ask(other, "CONFIG GET cluster-port").items()[1].integer();
    order(node, &format!("CLUSTER MEET 127.0.0.1 {} {bus_port}", other.port()));
}

/// The first nodes share the slots, and the others are their replicas in turn.
pub fn form(nodes: &[SocketAddr], primaries: usize) {
    for (index, &node) in nodes.iter().enumerate() {
        order(node, &format!("CLUSTER SET-CONFIG-EPOCH {}", index + 1));
        if index < primaries {
            let [first, end] = [index, index + 1].map(|share| share * 16384 / primaries);
            order(node, &format!("CLUSTER ADDSLOTSRANGE {first} {}", end - 1));
        }
        nodes[..index].iter().for_each(|&earlier| meet(node, earlier));
    }
    await_agreement(nodes);
    for (index, &replica) in nodes.iter().enumerate().skip(primaries) {
        order(replica, &format!("CLUSTER REPLICATE {}", id_of(nodes[index % primaries])));
    }
    for (index, &replica) in nodes.iter().enumerate().skip(primaries) {
        await_copy(nodes[index % primaries], replica);
    }
    await_agreement(nodes);
}

/// Waits until a replica has all that its primary has now.
#[track_caller]
pub fn await_copy(primary: SocketAddr, replica: SocketAddr) {
    let figure = |node, name| connect(node).info(name).parse::<u64>().unwrap_or(0);
    let end = figure(primary, "master_repl_offset");
    eventually("the replica has caught up", || {
        figure(replica, "master_port") == u64::from(primary.port())
            && connect(replica).info("master_link_status") == "up"
            && figure(replica, "slave_repl_offset") >= end
    });
}

/// Waits until these nodes are up, know each other, and have one idea of all roles and slots.
#[track_caller]
pub fn await_agreement(nodes: &[SocketAddr]) {
    let view_of = |&node: &SocketAddr| {
        let text = ask(node, "CLUSTER NODES").text();
        let mut lines = Vec::from_iter(text.lines().map(|line| {
            let words = Vec::from_iter(line.split(' ').filter(|word| !word.starts_with('[')));
            format!("{} {} {}", words[0], words[3], words[8..].join(" "))
        }));
        lines.sort();
        let is_up = ask(node, "CLUSTER INFO").text().contains("cluster_state:ok");
        (is_up && lines.len() >= nodes.len() && !text.contains("handshake")).then_some(lines)
    };
    eventually("the nodes agree", || {
        std::thread::sleep(std::time::Duration::from_millis(20));
        let views = Vec::from_iter(nodes.iter().map(view_of));
        views.iter().all(|view| view.is_some() && *view == views[0])
    });
}

/// Runs CLUSTER MIGRATION to its end.
#[track_caller]
pub fn import(target: SocketAddr, ranges: &str) {
    let task = ask(target, &format!("CLUSTER MIGRATION IMPORT {ranges}"));
    assert!(!task.is_error(), "{task}");
    let (mut client, mut shown) = (connect(target), String::new());
    eventually("the slots have moved", || {
        let status = client.ask(&format!("CLUSTER MIGRATION STATUS ID {}", task.text()));
        let field = |name| status.items()[0].field(name).unwrap().text();
        if std::mem::replace(&mut shown, field("last_error")) != shown {
            eprintln!("The import has failed once: {shown}");
        }
        field("state") == "completed"
    });
}

pub struct ClusterClient {
    seeds: Vec<SocketAddr>,
    connections: HashMap<SocketAddr, Client>,
}

impl ClusterClient {
    pub fn new(seeds: &[SocketAddr]) -> Self {
        Self { seeds: seeds.into(), connections: HashMap::new() }
    }

    /// Follows redirections, and waits out a cluster that is down.
    #[track_caller]
    pub fn ask(&mut self, line: &str) -> Value {
        let (words, mut answer) = (Vec::from_iter(line.split(' ')), None);
        let (mut node, mut is_asking) = (self.seeds[0], false);
        eventually(&format!("a node takes {line}"), || {
            let reply = self.try_at(node, is_asking, &words);
            let error =
                reply.as_ref().filter(|it| it.is_error()).map(Value::text).unwrap_or_default();
            match (Vec::from_iter(error.split(' ')).as_slice(), reply) {
                (&[code @ ("MOVED" | "ASK"), _, place], _) => {
                    (node, is_asking) = (place.parse().unwrap(), code == "ASK");
                }
                (["TRYAGAIN" | "CLUSTERDOWN" | "LOADING", ..], _) | (_, None) => {
                    self.connections.remove(&node);
                    self.seeds.rotate_left(1);
                    (node, is_asking) = (self.seeds[0], false);
                }
                (_, reply) => answer = reply,
            }
            answer.is_some()
        });
        answer.unwrap()
    }

    fn try_at(&mut self, node: SocketAddr, is_asking: bool, words: &[&str]) -> Option<Value> {
        let mut client = self.connections.remove(&node).or_else(|| Client::connect(node).ok())?;
        if is_asking {
            client.try_call(&["ASKING"]).ok()?;
        }
        let reply = client.try_call(words).ok()?;
        self.connections.insert(node, client);
        Some(reply)
    }
}

/// Increments counters all over the slots, and checks that no write is lost or made twice.
pub struct Writer {
    is_stopped: Arc<AtomicBool>,
    writes: Arc<AtomicUsize>,
    thread: Option<JoinHandle<()>>,
}

impl Writer {
    const KEYS: usize = 200;

    pub fn start(seeds: &[SocketAddr]) -> Self {
        let (is_stopped, writes) = <(Arc<AtomicBool>, Arc<AtomicUsize>)>::default();
        let (mut client, stop, count) =
            (ClusterClient::new(seeds), is_stopped.clone(), writes.clone());
        let name = fastrand::u32(..);
        let thread = std::thread::spawn(move || {
            for index in (0..).take_while(|_| !stop.load(Ordering::Relaxed)) {
                let line = format!("INCR counter:{name}:{}", index % Self::KEYS);
                assert_eq!(
                    client.ask(&line),
                    Value::Integer((index / Self::KEYS) as i64 + 1),
                    "{line}"
                );
                count.fetch_add(1, Ordering::Relaxed);
            }
        });
        let writer = Self { is_stopped, writes, thread: Some(thread) };
        writer.go_round();
        writer
    }

    /// Waits until every counter has been checked once more.
    pub fn go_round(&self) {
        let goal = self.writes.load(Ordering::Relaxed) + Self::KEYS;
        eventually("every counter has been written", || {
            assert!(!self.thread.as_ref().unwrap().is_finished(), "the writer has failed");
            self.writes.load(Ordering::Relaxed) >= goal
        });
    }

    pub fn finish(mut self) {
        self.go_round();
        self.is_stopped.store(true, Ordering::Relaxed);
        self.thread.take().unwrap().join().unwrap();
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }
}
