//! Clusters in which Ruddle's nodes stand beside a peer's, and the real `redis-cli --cluster`.

use std::net::SocketAddr;
use std::process::{Command, Stdio};

use crate::support::cluster::{
    ClusterClient, Writer, ask, await_agreement, await_copy, connect, form, id_of, import,
    is_primary, order, start_node,
};
use crate::support::eventually;
use crate::support::process::{Process, RUDDLE, peer_program};

/// So that no node is taken to have failed on a slow machine, and yet news spreads quickly.
const PATIENT: &str = "--cluster-node-timeout 60000 --cluster-ping-interval 200";

fn ruddle() -> Process {
    start_node(RUDDLE, PATIENT)
}

fn peer(name: &str) -> Process {
    start_node(peer_program(name, &format!("{name}-server")), PATIENT)
}

fn addresses(nodes: &[Process]) -> Vec<SocketAddr> {
    nodes.iter().map(|node| node.address).collect()
}

#[track_caller]
fn cli(peer: &str, arguments: &str) -> String {
    let mut command = Command::new("timeout");
    command.arg("60").arg(peer_program(peer, &format!("{peer}-cli"))).arg("--cluster");
    let output = command
        .args(arguments.split(' '))
        .arg("--cluster-yes")
        .stdin(Stdio::null())
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{arguments}:\n{text}");
    text
}

fn reshard(peer: &str, from: SocketAddr, to: SocketAddr, slots: usize) {
    let ends = format!("--cluster-from {} --cluster-to {}", id_of(from), id_of(to));
    cli(peer, &format!("reshard {from} {ends} --cluster-slots {slots}"));
}

/// Keys with this tag are in slot 0, which is the first to be resharded.
const IN_SLOT_0: &str = "{06S}";

fn fill_slot_0(node: SocketAddr) -> impl Fn(SocketAddr) {
    let lines = ["SET Ks v", "RPUSH Kl 1 2", "HSET Kh f v", "ZADD Kz 1 m", "XADD Kx 1-1 f v"];
    lines.iter().for_each(|line| assert!(!ask(node, &line.replace('K', IN_SLOT_0)).is_error()));
    move |node| {
        let mut client = connect(node);
        client.ask("READONLY");
        for (line, reply) in [
            ("GET Ks", r#""v""#),
            ("LLEN Kl", "2"),
            ("HLEN Kh", "1"),
            ("ZCARD Kz", "1"),
            ("XLEN Kx", "1"),
        ] {
            client.expect(&line.replace('K', IN_SLOT_0), reply);
        }
    }
}

/// Shard 0 has a primary of the peer's and a replica of Ruddle's, and shard 1 the opposite.
fn works_beside(name: &str) {
    let mut nodes = [peer(name), ruddle(), peer(name), ruddle(), peer(name)];
    let all = addresses(&nodes);
    form(&all, 3);
    assert!(
        !ask(all[0], "CLUSTER SLOTS")
            .items()
            .iter()
            .any(|it| it.items()[2].items()[0].text() != "127.0.0.1")
    );

    let mut listeners = [1, 2].map(|index| connect(all[index]));
    listeners.iter_mut().for_each(|listener| drop(listener.ask("SUBSCRIBE news")));
    for (publisher, text) in [(0, "theirs"), (3, "ours")] {
        ask(all[publisher], &format!("PUBLISH news {text}"));
        listeners.iter_mut().for_each(|it| assert_eq!(it.receive().items()[2].text(), text));
    }

    let (has_slot_0, writer) = (fill_slot_0(all[0]), Writer::start(&all));
    for (from, to, replica) in [(0, 1, 4), (1, 0, 3)] {
        reshard(name, all[from], all[to], 20);
        await_agreement(&all);
        await_copy(all[to], all[replica]);
        [to, replica].into_iter().for_each(|node| has_slot_0(all[node]));
    }
    for (primary, replica) in [(0, 3), (1, 4), (3, 0), (4, 1)] {
        await_copy(all[primary], all[replica]);
        order(all[replica], "CLUSTER FAILOVER");
        eventually("the roles are swapped", || {
            is_primary(all[replica]) && !is_primary(all[primary])
        });
        await_agreement(&all);
    }
    writer.finish();

    // Ruddle is elected by both kinds of node. Then the peer is, and needs Ruddle's vote.
    for (primary, replica) in [(0, 3), (1, 4)] {
        await_copy(all[primary], all[replica]);
        nodes[primary].kill();
        let running = &all[primary + 1..];
        running.iter().for_each(|&node| order(node, "CONFIG SET cluster-node-timeout 2000"));
        eventually("the replica is elected", || is_primary(all[replica]));
        await_agreement(running);
    }
    has_slot_0(all[3]);
}

#[test]
fn ruddle_works_beside_redis() {
    works_beside("redis");
}

#[test]
fn ruddle_works_beside_valkey() {
    works_beside("valkey");
}

#[test]
fn ruddle_and_a_peer_start_from_each_others_directories() {
    for name in ["redis", "valkey"] {
        let mut nodes = [peer(name), peer(name)];
        let all = addresses(&nodes);
        form(&all, 2);
        let (has_slot_0, id) = (fill_slot_0(all[0]), id_of(all[0]));
        for program in [RUDDLE.into(), peer_program(name, &format!("{name}-server"))] {
            order(all[0], "SAVE");
            let mut command = Command::new(program);
            command.args(nodes[0].command.get_args()).current_dir(&nodes[0].directory);
            nodes[0].command = command;
            nodes[0].restart();
            await_agreement(&all);
            assert_eq!(id_of(all[0]), id);
            has_slot_0(all[0]);
        }
    }
}

#[test]
fn a_peer_takes_over_from_a_ruddle_that_restarts_empty() {
    for name in ["redis", "valkey"] {
        let mut nodes = [ruddle(), peer(name), peer(name)];
        let all = addresses(&nodes);
        form(&all, 2);
        let has_slot_0 = fill_slot_0(all[0]);
        await_copy(all[0], all[2]);
        nodes[0].restart();
        await_copy(all[2], all[0]);
        await_agreement(&all);
        [0, 2].into_iter().for_each(|node| has_slot_0(all[node]));
    }
}

#[test]
fn slots_move_as_a_whole_to_and_from_redis() {
    let nodes = [peer("redis"), ruddle(), ruddle(), peer("redis")];
    let all = addresses(&nodes);
    form(&all, 2);
    let (has_slot_0, writer) = (fill_slot_0(all[0]), Writer::start(&all));
    for (source, target) in [(0, 1), (1, 0)] {
        import(all[target], "0 6000");
        await_agreement(&all);
        await_copy(all[target], all[target + 2]);
        [target, target + 2].into_iter().for_each(|node| has_slot_0(all[node]));
        for node in [source, source + 2] {
            eventually("the source has deleted its keys", || {
                ask(all[node], "CLUSTER COUNTKEYSINSLOT 0").integer() == 0
            });
        }
        writer.go_round();
    }
    writer.finish();
    nodes.iter().for_each(|node| assert_eq!(node.client().info("unexpected_error_replies"), "0"));
}

#[test]
fn every_verb_of_redis_cli_works_under_writes() {
    let nodes = [(); 5].map(|()| ruddle());
    let all = addresses(&nodes);
    let (first, spare, replica) = (all[0], all[3], all[4]);
    let redis_cli = |arguments: String| cli("redis", &arguments);
    redis_cli(format!("create {first} {} {}", all[1], all[2]));
    await_agreement(&all[..3]);
    let (has_slot_0, writer) = (fill_slot_0(first), Writer::start(&all[..3]));

    redis_cli(format!("add-node {spare} {first}"));
    await_agreement(&all[..4]);
    redis_cli(format!(
        "add-node {replica} {first} --cluster-slave --cluster-master-id {}",
        id_of(first)
    ));
    await_agreement(&all);
    reshard("redis", first, spare, 30);
    await_agreement(&all);
    has_slot_0(spare);
    // redis-cli cannot go on rebalancing once a primary that it has emptied has become a replica.
    order(spare, "CONFIG SET cluster-allow-replica-migration no");
    redis_cli(format!(
        "rebalance {first} --cluster-threshold 0.01 --cluster-weight {}=0",
        id_of(spare)
    ));
    await_agreement(&all);
    redis_cli(format!("del-node {first} {}", id_of(spare)));

    let members = [first, all[1], all[2], replica];
    await_agreement(&members);
    order(all[1], &format!("CLUSTER SETSLOT 100 IMPORTING {}", id_of(first)));
    order(first, &format!("CLUSTER SETSLOT 100 MIGRATING {}", id_of(all[1])));
    redis_cli(format!("fix {first}"));
    await_agreement(&members);
    assert!(redis_cli(format!("check {first}")).contains("All 16384 slots covered"));
    assert!(redis_cli(format!("info {first}")).contains("keys in 3 masters"));
    assert_eq!(redis_cli(format!("call {first} PING")).matches("PONG").count(), 4);
    // It goes on to CONFIG REWRITE, for which these nodes have no file.
    redis_cli(format!("set-timeout {first} 61000"));
    assert_eq!(ask(replica, "CONFIG GET cluster-node-timeout").items()[1].integer(), 61000);

    let (lone, backups) = (Process::ruddle(""), tempfile::tempdir().unwrap());
    order(lone.address, "SET imported 1");
    redis_cli(format!("import {first} --cluster-from {}", lone.address));
    assert_eq!(ClusterClient::new(&members).ask("GET imported").integer(), 1);
    redis_cli(format!("backup {first} {}", backups.path().display()));
    assert_eq!(backups.path().read_dir().unwrap().count(), 4);
    writer.finish();
}

/// For a node that is alone.
const REQUESTS: &str = "
    CLUSTER MEET x 1
    CLUSTER MEET 127.0.0.1 x
    CLUSTER MEET 127.0.0.1 1 x
    CLUSTER MEET 127.0.0.1 70000
    CLUSTER MEET a 1 2 3
    GET b
    CLUSTER SET-CONFIG-EPOCH -1
    CLUSTER SET-CONFIG-EPOCH 4
    CLUSTER SET-CONFIG-EPOCH 5
    CLUSTER BUMPEPOCH
    CLUSTER ADDSLOTS x
    CLUSTER ADDSLOTS 1 2 1
    CLUSTER ADDSLOTS 1 2 3300
    CLUSTER ADDSLOTS 2
    GET b
    CLUSTER ADDSLOTSRANGE 5 1
    CLUSTER ADDSLOTSRANGE 5 6 7
    CLUSTER ADDSLOTSRANGE 5 9 20 30
    CLUSTER DELSLOTS 4
    CLUSTER DELSLOTSRANGE 6 7
    CLUSTER SLOT-STATS SLOTSRANGE 0 9
    CLUSTER SLOT-STATS SLOTSRANGE 9 0
    CLUSTER SLOT-STATS ORDERBY key-count LIMIT 2 ASC
    CLUSTER SLOT-STATS ORDERBY key-count LIMIT 0
    CLUSTER SLOT-STATS ORDERBY key-count ASC DESC
    CLUSTER SLOT-STATS ORDERBY cpu-usec
    CLUSTER SETSLOT 1 x y
    CLUSTER SETSLOT 1 MIGRATING x
    CLUSTER SETSLOT 1 IMPORTING x
    CLUSTER SETSLOT 4 MIGRATING x
    CLUSTER SETSLOT 1 NODE x
    CLUSTER SETSLOT 4 NODE SELF
    CLUSTER SETSLOT 4 STABLE
    CLUSTER FORGET x
    CLUSTER FORGET SELF
    CLUSTER REPLICATE SELF
    CLUSTER COUNT-FAILURE-REPORTS SELF
    CLUSTER FAILOVER
    CLUSTER FAILOVER x
    CLUSTER MIGRATION IMPORT 1 2
    CLUSTER MIGRATION IMPORT 100 200
    CLUSTER MIGRATION IMPORT 1 2 2 3
    CLUSTER MIGRATION CANCEL x
    CLUSTER MIGRATION CANCEL ALL
    CLUSTER MIGRATION STATUS ID x
    TRIMSLOTS RANGES 1 1 2
    TRIMSLOTS RANGES 2 1 2
    TRIMSLOTS RANGES 1 100 200
    CONFIG SET cluster-announce-ip 192.0.2.1 cluster-announce-port 7000 cluster-announce-bus-port 7100
    CLUSTER NODES
    CLUSTER SLOTS
    CLUSTER SHARDS
    CLUSTER SAVECONFIG
    CLUSTER FLUSHSLOTS
    CLUSTER RESET x
    CLUSTER RESET
    CLUSTER NODES
";

#[test]
fn a_node_answers_its_operator_as_redis_does() {
    let [ours, theirs] = [ruddle(), peer("redis")].map(|node| {
        let (mut client, id) = (node.client(), id_of(node.address));
        let answer = |line: &'static str| {
            (line, client.ask(&line.replace("SELF", &id)).to_string().replace(&id, "SELF"))
        };
        Vec::from_iter(REQUESTS.trim().lines().map(answer))
    });
    let differing =
        Vec::from_iter(ours.iter().zip(&theirs).filter(|(ours, theirs)| ours != theirs));
    assert!(differing.is_empty(), "{differing:#?}");
}
