//! The sections of INFO that count: Stats, Commandstats, Latencystats and Errorstats.

use std::collections::BTreeSet;

use crate::acl::Reason;
use crate::commands::generic::IdleTargets;
use crate::engine::prelude::*;
use crate::pubsub::Scope;
use crate::stats::{CommandStat, Report, SlowCalls, Stat};

/// These count what Ruddle never does: fork, hand I/O to other threads, cut expiry
/// short, or keep a list of the keys that were given a TTL on a replica.
const NEVER_DONE: &[&str] = &[
    "latest_fork_usec",
    "total_forks",
    "io_threaded_reads_processed",
    "io_threaded_writes_processed",
    "expired_time_cap_reached_count",
    "slave_expires_tracked_keys",
];

pub fn totals(call: &Call, report: &mut Report) {
    let (stats, pubsub) = (&call.instance.keyspace.stats, &call.instance.keyspace.pubsub);
    let [commands, bytes_read, bytes_written] = call.instance.samples.lock().rates();
    report.field("total_connections_received", stats.total(Stat::ConnectionsAccepted));
    report.field("total_commands_processed", stats.total_calls());
    report.field("instantaneous_ops_per_sec", commands.round());
    report.field("total_net_input_bytes", stats.total(Stat::BytesRead));
    report.field("total_net_output_bytes", stats.total(Stat::BytesWritten));
    report.field("total_net_repl_input_bytes", stats.total(Stat::ReplicationBytesRead));
    report.field("total_net_repl_output_bytes", stats.total(Stat::ReplicationBytesWritten));
    report.field("instantaneous_input_kbps", format_args!("{:.2}", bytes_read / 1024.0));
    report.field("instantaneous_output_kbps", format_args!("{:.2}", bytes_written / 1024.0));
    report.field("rejected_connections", stats.total(Stat::ConnectionsRejected));
    report.field("sync_full", stats.total(Stat::FullSyncs));
    report.field("sync_partial_ok", stats.total(Stat::PartialSyncs));
    report.field("sync_partial_err", stats.total(Stat::RefusedPartialSyncs));
    report.field("expired_subkeys", stats.total(Stat::ExpiredFields));
    report.field("expired_subkeys_active", stats.total(Stat::ActivelyExpiredFields));
    report.field("expired_keys", stats.total(Stat::ExpiredKeys));
    report.field("expired_keys_active", stats.total(Stat::ActivelyExpiredKeys));
    let expiry_nanos = stats.nanos_of(stats.total(Stat::ExpiryTicks) as u64);
    report.field("expire_cycle_cpu_milliseconds", expiry_nanos / 1_000_000);
    report.field("evicted_keys", stats.total(Stat::EvictedKeys));
    report.field("evicted_clients", stats.total(Stat::EvictedClients));
    report.field("parallel_script_runs", stats.total(Stat::ParallelScripts));
    report.field("evicted_scripts", stats.total(Stat::EvictedScripts));
    report.field("active_defrag_hits", stats.total(Stat::DefragHits));
    report.field("active_defrag_misses", stats.total(Stat::DefragMisses));
    report.field("active_defrag_key_hits", stats.total(Stat::DefragKeyHits));
    report.field("active_defrag_key_misses", stats.total(Stat::DefragKeyMisses));
    report.field("total_active_defrag_time", stats.total(Stat::DefragMicros) / 1000);
    let began = *call.instance.keyspace.memory.defragmenting_since.lock();
    report.field("current_active_defrag_time", began.map_or(0, |at| at.elapsed().as_millis()));
    report.field("keyspace_hits", stats.total(Stat::Hits));
    report.field("keyspace_misses", stats.total(Stat::Misses));
    report.field("migrate_cached_sockets", call.instance.service::<IdleTargets>().len());
    report.field("pubsub_channels", pubsub.name_count(Scope::Channel));
    report.field("pubsub_patterns", pubsub.name_count(Scope::Pattern));
    report.field("pubsubshard_channels", pubsub.name_count(Scope::ShardChannel));
    let keyspace = &call.instance.keyspace;
    let prefixes = BTreeSet::from_iter(
        keyspace.tracking.all().into_iter().flat_map(|tracker| tracker.prefixes),
    );
    report.field("tracking_total_keys", keyspace.tracking.key_count());
    report.field("tracking_total_items", keyspace.tracked_item_count());
    report.field("tracking_total_prefixes", prefixes.len());
    for (name, reason) in [
        ("auth", Reason::Auth),
        ("cmd", Reason::Command),
        ("key", Reason::Key),
        ("channel", Reason::Channel),
        ("tls_cert", Reason::Certificate),
    ] {
        report.field(
            format_args!("acl_access_denied_{name}"),
            call.instance.acl.log.lock().totals[reason as usize],
        );
    }
    report.field("unexpected_error_replies", stats.total(Stat::UnexpectedErrorReplies));
    report.field("total_error_replies", stats.total(Stat::ErrorReplies));
    report.field("total_reads_processed", stats.total(Stat::Reads));
    report.field("total_writes_processed", stats.total(Stat::Writes));
    report.field(
        "client_query_buffer_limit_disconnections",
        stats.total(Stat::InputLimitDisconnections),
    );
    report.field(
        "client_output_buffer_limit_disconnections",
        stats.total(Stat::OutputLimitDisconnections),
    );
    let slow =
        stats.slow_calls_by_command().into_values().fold(SlowCalls::default(), SlowCalls::plus);
    report.field("slowlog_commands_count", slow.count);
    report.field("slowlog_commands_time_ms_max", millis(slow.most_micros));
    report.field("slowlog_commands_time_ms_sum", millis(slow.total_micros));
    report.zeros(NEVER_DONE);
}

pub fn commandstats(call: &Call, report: &mut Report) {
    use CommandStat::{Calls, Failed, Rejected, Ticks};
    let stats = &call.instance.keyspace.stats;
    let slow_calls = stats.slow_calls_by_command();
    for command in call.instance.table.all() {
        let [calls, ticks, rejected, failed] =
            [Calls, Ticks, Rejected, Failed].map(|stat| stats.command_total(command.id, stat));
        if calls + rejected + failed > 0 {
            let micros = stats.nanos_of(ticks as u64) as f64 / 1000.0;
            let mean = micros / calls.max(1) as f64;
            let mut figures = format!(
                "calls={calls},usec={micros:.0},usec_per_call={mean:.2},\
                 rejected_calls={rejected},failed_calls={failed}"
            );
            if let Some(slow) = slow_calls.get(&command.id) {
                figures += &format!(
                    ",slowlog_count={},slowlog_time_ms_sum={},slowlog_time_ms_max={}",
                    slow.count,
                    millis(slow.total_micros),
                    millis(slow.most_micros)
                );
            }
            report.field(format_args!("cmdstat_{}", command.name), figures);
        }
    }
}

pub fn latencystats(call: &Call, report: &mut Report) {
    let settings = &call.txn.config().diagnostics;
    for command in call.instance.table.all().filter(|_| settings.tracks_latency) {
        if let Some(histogram) = call.instance.keyspace.stats.histogram(command.id) {
            let figure = |&percentile| {
                format!(
                    "p{percentile}={:.3}",
                    histogram.percentile_nanos(percentile) as f64 / 1000.0
                )
            };
            report.field(
                format_args!("latency_percentiles_usec_{}", command.name),
                Vec::from_iter(settings.percentiles.iter().map(figure)).join(","),
            );
        }
    }
}

pub fn errorstats(call: &Call, report: &mut Report) {
    for (code, count) in call.instance.keyspace.stats.errors_by_code() {
        let code = String::from_utf8_lossy(&code).replace(['#', ':', '\r', '\n'], "_");
        report.field(format_args!("errorstat_{code}"), format_args!("count={count}"));
    }
}

fn millis(micros: u64) -> String {
    format!("{:.2}", micros as f64 / 1000.0)
}
