//! A node as a process: its bus under bad input, and its nodes.conf.

use std::fs;
use std::net::SocketAddr;

use crate::support::cluster::{ask, await_agreement, connect, form, id_of, order, start_node};
use crate::support::process::{Process, RUDDLE};

const HEADER_BYTES: usize = 2256;

/// A message of this version and type from a stranger, which announces so much gossip and has none.
fn message(version: u8, kind: u8, gossip: u8) -> Vec<u8> {
    let mut bytes = [b"RCmb", &(HEADER_BYTES as u32).to_be_bytes()[..]].concat();
    bytes.extend([0, version, 0, 1, 0, kind, 0, gossip]);
    bytes.resize(40, 0);
    bytes.extend([b'a'; 40]);
    bytes.resize(HEADER_BYTES, 0);
    bytes
}

fn bus_of(node: &Process) -> SocketAddr {
    let port = node.client().ask("CONFIG GET cluster-port").items()[1].integer();
    SocketAddr::new(node.address.ip(), port as u16)
}

#[test]
fn bad_input_on_the_bus_is_dropped_or_ends_its_link() {
    let node = start_node(RUDDLE, "");
    for prefix in [b"HTTP\0\0\x10\0", b"RCmb\0\0\0\x08", b"RCmb\xff\xff\xff\xff"] {
        let mut link = connect(bus_of(&node));
        link.send_bytes(prefix);
        assert_eq!(link.read_to_close(), b"");
    }
    let mut link = connect(bus_of(&node));
    let dropped = [message(2, 0, 0), message(1, 99, 0), message(1, 0, 1), message(1, 5, 0)];
    link.send_bytes(&[dropped.concat(), message(1, 0, 0)].concat());
    let mut pong = [0; HEADER_BYTES];
    std::io::Read::read_exact(&mut link.0, &mut pong).unwrap();
    assert_eq!((pong[13], &pong[40..80]), (1, id_of(node.address).as_bytes()));
    let info = ask(node.address, "CLUSTER INFO").text();
    for figure in ["known_nodes:1\r", "ping_received:1\r", "messages_sent:1\r"] {
        assert!(info.contains(figure), "{info}");
    }
}

#[test]
fn a_node_comes_back_as_it_was_unless_its_file_is_damaged() {
    let mut nodes = [(); 2].map(|()| start_node(RUDDLE, "--appendonly yes"));
    let addresses = nodes.each_ref().map(|node| node.address);
    form(&addresses, 2);
    order(addresses[0], "SET b kept");
    let id = id_of(addresses[0]);
    nodes[0].restart();
    await_agreement(&addresses);
    assert_eq!([id_of(addresses[0]), ask(addresses[0], "GET b").text()], [id, "kept".into()]);

    let (path, others) = (nodes[0].path("nodes.conf"), nodes[1].path("nodes.conf"));
    nodes[0].kill();
    let good = fs::read_to_string(&path).unwrap();
    for (damaged, problem) in [
        (good.replace("8192-16383", "8192-16384"), "line 2: a slot is not valid"),
        (good.replace("8192-16383", "8191"), "line 2: one of its slots has another owner"),
        (good.replace("myself,", ""), "no node marked 'myself'"),
        (good[..60].into(), "line 1: it has too few fields"),
    ] {
        fs::write(&path, &damaged).unwrap();
        assert!(nodes[0].refusal_to_restart().contains(problem), "{problem}");
        assert_eq!(fs::read_to_string(&path).unwrap(), damaged);
    }
    nodes[0].add_flags(&format!("--cluster-config-file {}", others.display()));
    assert!(nodes[0].refusal_to_restart().contains("is in use by another node"));
}

#[test]
fn the_file_of_0_2_0_opens() {
    let mut node = start_node(RUDDLE, "");
    node.kill();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/0.2.0/nodes.conf");
    fs::copy(fixture, node.path("nodes.conf")).unwrap();
    node.restart();
    let [a, b, c] = ['a', 'b', 'c'].map(|letter| letter.to_string().repeat(40));
    let text = ask(node.address, "CLUSTER NODES").text();
    assert_eq!(id_of(node.address), a);
    for part in [
        format!("myself,master - 0 0 3 connected 0-99 101 [7->-{b}] [200-<-{b}]\n"),
        format!("{b} :0@0,b.example master,noaddr - "),
        format!("{c} :0@0 slave,fail,noaddr {b} "),
    ] {
        assert!(text.contains(&part), "{part} is not in\n{text}");
    }
    assert!(ask(node.address, "CLUSTER INFO").text().contains("cluster_current_epoch:9\r"));
    assert!(fs::read_to_string(node.path("nodes.conf")).unwrap().ends_with("lastVoteEpoch 8\n"));
}
