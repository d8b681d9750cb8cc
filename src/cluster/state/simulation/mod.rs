//! Whole clusters in one thread, under a seeded network that delays, cuts and loses.
//!
//! `HISTORIES=5000 cargo test --release --lib simulation` searches for longer.

mod network;

use network::Network;

use super::{FailoverMode, OpenSlot, SECOND};
use crate::cluster::message::{Millis, NodeFlags};

const TIMEOUT: Millis = SECOND;
/// Room for several elections that split the votes.
const LONG_ENOUGH: Millis = 60 * SECOND;

/// The network checks, at every step, that no node votes twice and no slot has two owners in an epoch.
#[test]
fn a_cluster_that_is_healed_agrees() {
    let histories = std::env::var("HISTORIES").map_or(100, |count| count.parse().unwrap());
    let mut failovers = 0;
    for seed in 0..histories {
        let random = &mut fastrand::Rng::with_seed(seed);
        let (primaries, replicas) = (random.usize(3..5), random.usize(1..3));
        let mut network = Network::formed(primaries, replicas, TIMEOUT, seed);
        network.longest_delay = random.i64(1..300);
        for _ in 0..6 {
            let node = random.usize(..network.len());
            match random.u8(..9) {
                0 | 1 => network.crash(node),
                2 => network.restart(node, true),
                3 => network.restart(node, false),
                4 | 5 => network.partition(|_| random.bool()),
                6 => network.loss = 0.05,
                7 => network.fail_over(node, FailoverMode::Agreed),
                _ => network.fail_over(node, FailoverMode::Force),
            }
            network.run_for(random.i64(0..3 * TIMEOUT));
        }
        network.heal();
        network.run_until(LONG_ENOUGH, Network::agrees);
        failovers += network.elections_won();
    }
    assert!(failovers > histories as usize / 2, "only {failovers} elections were won");
}

#[test]
fn nodes_that_meet_one_come_to_know_all() {
    for seed in 0..10 {
        let mut network = Network::strangers(8, TIMEOUT, seed);
        (1..8).for_each(|node| network.meet(node, 0));
        network.run_until(LONG_ENOUGH, |network| network.agrees() && network.has_distinct_epochs());
    }
}

#[test]
fn a_primary_that_restarts_empty_makes_way_for_its_replica() {
    for primaries in [1, 3] {
        let mut network = Network::formed(primaries, 1, 15 * SECOND, 1);
        network.restart(0, false);
        network.run_until(2 * SECOND, |network| {
            let restarted = network.state(0);
            assert!(
                !(restarted.myself().is_primary()
                    && (restarted.is_up() || restarted.vouches_for_data()))
            );
            network.agrees()
        });
        assert!(network.state(primaries).myself().is_voter());
    }
}

#[test]
fn a_replica_that_never_had_a_copy_is_not_elected() {
    let mut network = Network::formed(3, 1, TIMEOUT, 1);
    network.crash(0);
    network.restart(3, false);
    network.run_for(10 * TIMEOUT);
    assert!(!network.state(3).myself().is_primary() && !network.state(1).is_up());
    network.restart(0, true);
    network.run_until(LONG_ENOUGH, Network::agrees);
    assert!(network.state(0).myself().is_voter());
}

#[test]
fn a_move_goes_on_with_the_successors_of_both_its_ends() {
    let mut network = Network::formed(3, 1, TIMEOUT, 1);
    let ids = Vec::from_iter((0..6).map(|node| network.state(node).myself().id));
    for node in [0, 3] {
        network.act(node, |state| state.set_open(7, Some(OpenSlot::MigratingTo(ids[1]))));
        network.act(node + 1, |state| state.set_open(7, Some(OpenSlot::ImportingFrom(ids[0]))));
    }
    for (primary, replica) in [(0, 3), (1, 4)] {
        network.crash(primary);
        network.run_until(LONG_ENOUGH, |it| it.state(replica).myself().is_voter() && it.agrees());
    }
    assert!(network.state(3).open_slots()[&7] == OpenSlot::MigratingTo(ids[4]));
    assert!(network.state(4).open_slots()[&7] == OpenSlot::ImportingFrom(ids[3]));
}

#[test]
fn a_spare_replica_moves_to_a_primary_that_has_none() {
    let mut network = Network::formed(3, 2, TIMEOUT, 1);
    network.run_for(2 * SECOND);
    [3, 6].into_iter().for_each(|replica| network.crash(replica));
    network.run_for(20 * SECOND);
    let state = network.state(0);
    let live = state.replicas_of(state.myself().id).filter(|it| !it.is(NodeFlags::DOWN));
    assert_eq!(live.count(), 1);
}

/// It gives the figures in docs/cluster.md.
#[test]
#[ignore = "it takes minutes"]
fn a_thousand_nodes() {
    let mut network = Network::formed(500, 1, 15 * SECOND, 1);
    network.run_for(15 * SECOND);
    let (messages, bytes) = network.traffic_over(15 * SECOND);
    println!("Each node sends {messages:.0} messages and {bytes:.0} bytes a second");
    network.crash(0);
    let took =
        network.run_until(LONG_ENOUGH, |it| it.state(500).myself().is_voter() && it.agrees());
    println!("All agree on a new primary {took} ms after a crash");
}
