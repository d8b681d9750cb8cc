//! The Clients section of INFO.

use std::collections::BTreeSet;

use crate::engine::prelude::*;
use crate::stats::Report;

pub fn report(call: &Call, report: &mut Report) {
    let keyspace = &call.instance.keyspace;
    let activities =
        Vec::from_iter(call.instance.clients.all().iter().map(|client| *client.activity.lock()));
    let waiters = keyspace.waiters();
    report.field(
        "connected_clients",
        activities.iter().filter(|activity| !activity.is_replica).count(),
    );
    report.field("cluster_connections", 0);
    report.field("maxclients", call.txn.config().max_clients);
    let traffic = activities.iter().map(|activity| activity.traffic);
    report.field(
        "client_recent_max_input_buffer",
        traffic.clone().map(|traffic| traffic.input_capacity).max().unwrap_or(0),
    );
    report.field(
        "client_recent_max_output_buffer",
        traffic.map(|traffic| traffic.unsent).max().unwrap_or(0),
    );
    report.field(
        "blocked_clients",
        waiters.len() + activities.iter().filter(|activity| activity.is_paused).count(),
    );
    report.field("tracking_clients", keyspace.tracking.all().len());
    report.field(
        "pubsub_clients",
        activities.iter().filter(|activity| activity.is_subscribed()).count(),
    );
    report.field(
        "watching_clients",
        activities.iter().filter(|activity| activity.watched_keys > 0).count(),
    );
    report.field(
        "clients_in_timeout_table",
        waiters.iter().filter(|waiter| waiter.awaited.deadline.is_some()).count(),
    );
    report.field("total_watched_keys", keyspace.watched_key_count());
    report.field("total_blocking_keys", keyspace.awaited_key_count());
    // Only XREADGROUP stops waiting when its key goes.
    let group_readers = waiters.iter().filter(|waiter| {
        waiter.awaited.request.borrow().name().eq_ignore_ascii_case(b"XREADGROUP")
    });
    let their_keys = group_readers
        .flat_map(|waiter| waiter.awaited.keys.iter().map(|key| (waiter.database, key)));
    report.field("total_blocking_keys_on_nokey", BTreeSet::from_iter(their_keys).len());
}
