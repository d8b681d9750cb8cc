//! Clusters of several nodes. The logic itself is tested by the simulation in `src/cluster/state`.

mod bus;
mod development;
mod failover;
mod migration;
mod routing;

use std::net::SocketAddr;

use ruddle::{Cluster, ClusterOptions};

/// Keys with this tag are in slot 3300, which is the first node's in a cluster of up to four primaries.
const SLOT_OF_B: u16 = 3300;

/// No node is taken to have failed, however slow the machine, unless `config` says otherwise.
fn start(primaries: usize, replicas: usize, config: &str) -> (Cluster, Vec<SocketAddr>) {
    let config = format!("cluster-node-timeout 60000\nenable-debug-command yes\n{config}");
    let options = ClusterOptions { primaries, replicas, config, ..ClusterOptions::default() };
    let cluster = Cluster::with_options(&options).unwrap();
    let addresses = cluster.addresses();
    (cluster, addresses)
}
