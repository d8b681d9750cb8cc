//! The Clients section of INFO.

use std::collections::BTreeSet;

use crate::client::Activity;
use crate::engine::prelude::*;
use crate::stats::Report;

#[derive(Default)]
struct Totals {
    connected: usize,
    paused: usize,
    subscribed: usize,
    watching: usize,
    largest_input: usize,
    largest_output: usize,
}

impl Totals {
    fn add(&mut self, activity: &Activity) {
        self.connected += usize::from(!activity.is_replica);
        self.paused += usize::from(activity.is_paused);
        self.subscribed += usize::from(activity.is_subscribed());
        self.watching += usize::from(activity.watched_keys > 0);
        self.largest_input = self.largest_input.max(activity.traffic.input_capacity);
        self.largest_output = self.largest_output.max(activity.traffic.unsent);
    }
}

pub fn report(call: &Call, report: &mut Report) {
    let keyspace = &call.instance.keyspace;
    let (mut totals, waiters) = (Totals::default(), keyspace.waiters());
    call.instance.clients.for_each_activity(|activity| totals.add(activity));
    report.field("connected_clients", totals.connected);
    report.field(
        "cluster_connections",
        crate::commands::cluster::figure(call.instance, |bus| bus.link_count()),
    );
    report.field("maxclients", call.txn.config().max_clients);
    report.field("client_recent_max_input_buffer", totals.largest_input);
    report.field("client_recent_max_output_buffer", totals.largest_output);
    report.field("blocked_clients", waiters.len() + totals.paused);
    report.field("tracking_clients", keyspace.tracking.all().len());
    report.field("pubsub_clients", totals.subscribed);
    report.field("watching_clients", totals.watching);
    report.field(
        "clients_in_timeout_table",
        waiters.iter().filter(|waiter| waiter.awaited.deadline.is_some()).count(),
    );
    report.field(
        "total_watched_keys",
        if totals.watching == 0 { 0 } else { keyspace.watched_key_count() },
    );
    report.field(
        "total_blocking_keys",
        if waiters.is_empty() { 0 } else { keyspace.awaited_key_count() },
    );
    // Only XREADGROUP stops waiting when its key goes.
    let group_readers = waiters.iter().filter(|waiter| {
        waiter.awaited.request.borrow().name().eq_ignore_ascii_case(b"XREADGROUP")
    });
    let their_keys = group_readers
        .flat_map(|waiter| waiter.awaited.keys.iter().map(|key| (waiter.database, key)));
    report.field("total_blocking_keys_on_nokey", BTreeSet::from_iter(their_keys).len());
}
