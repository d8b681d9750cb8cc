//! Replicas that take over, and what must not be lost when they do.

use super::{SLOT_OF_B, start};
use crate::support::cluster::{
    ClusterClient, Writer, ask, await_agreement, await_copy, id_of, is_primary, order,
};
use crate::support::eventually;

#[test]
fn a_replica_replaces_a_primary_that_has_stopped_which_then_follows_it() {
    let (mut cluster, nodes) = start(3, 1, "");
    order(nodes[0], "SET b kept");
    await_copy(nodes[0], nodes[3]);
    cluster.stop_node(0);
    nodes[1..].iter().for_each(|&node| order(node, "CONFIG SET cluster-node-timeout 1500"));
    assert_eq!(ClusterClient::new(&nodes).ask("GET b").text(), "kept");
    cluster.restart_node(0).unwrap();
    await_copy(nodes[3], nodes[0]);
    assert_eq!(ask(nodes[0], "DBSIZE").integer(), 1);
}

#[test]
fn a_manual_failover_loses_no_write() {
    let (_cluster, nodes) = start(2, 1, "");
    let writer = Writer::start(&nodes);
    for (primary, replica) in [(0, 2), (2, 0)] {
        await_copy(nodes[primary], nodes[replica]);
        order(nodes[replica], "CLUSTER FAILOVER");
        eventually("the roles are swapped", || {
            is_primary(nodes[replica]) && !is_primary(nodes[primary])
        });
        await_agreement(&nodes);
        writer.go_round();
    }
    writer.finish();
}

#[test]
fn a_primary_that_restarts_empty_gets_its_data_back() {
    let (mut cluster, nodes) = start(1, 1, "");
    order(nodes[0], "SET b kept");
    await_copy(nodes[0], nodes[1]);
    cluster.restart_node(0).unwrap();
    assert_eq!(ClusterClient::new(&nodes).ask("GET b").text(), "kept");
    await_copy(nodes[1], nodes[0]);
    assert_eq!(ask(nodes[0], "DBSIZE").integer(), 1);
}

#[test]
fn failovers_at_both_ends_of_a_reshard_strand_no_key() {
    let (mut cluster, nodes) = start(2, 1, "");
    let ids = Vec::from_iter(nodes.iter().map(|&node| id_of(node)));
    order(nodes[0], "MSET {b}moved 1 {b}left 2");
    order(nodes[1], &format!("CLUSTER SETSLOT {SLOT_OF_B} IMPORTING {}", ids[0]));
    order(nodes[0], &format!("CLUSTER SETSLOT {SLOT_OF_B} MIGRATING {}", ids[1]));
    order(nodes[0], &format!("MIGRATE 127.0.0.1 {} {{b}}moved 0 20000", nodes[1].port()));
    for (primary, replica, running) in [(0, 2, &nodes[1..]), (1, 3, &nodes[2..])] {
        await_copy(nodes[primary], nodes[replica]);
        cluster.stop_node(primary);
        order(nodes[replica], "CLUSTER FAILOVER TAKEOVER");
        await_agreement(running);
        let mut client = ClusterClient::new(running);
        assert_eq!(["GET {b}moved", "GET {b}left"].map(|line| client.ask(line).integer()), [1, 2]);
    }
}
