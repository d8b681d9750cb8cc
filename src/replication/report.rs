//! The replication section of INFO. Sentinel reads it.

use std::sync::atomic::Ordering;
use std::time::Instant;

use super::replica::Phase;
use super::state::{Failover, Link, LinkPhase, Replication};
use crate::engine::Instance;
use crate::keyspace::{Gate, Keyspace};
use crate::stats::Report;

pub fn report(instance: &Instance, report: &mut Report) {
    let (replication, config) = (instance.service::<Replication>(), instance.config());
    let Keyspace { journal, gates, .. } = &instance.keyspace;
    let problem = gates.reason(Gate::UNREPLICATED);
    let (settings, state) = (&config.replication, replication.state.lock());
    report.field("role", if state.link.is_some() { "slave" } else { "master" });
    if let Some(link) = &state.link {
        report_link(link, journal.end().replication, report);
        problem.iter().for_each(|problem| report.field("master_link_error", problem));
        // Sentinel never promotes a replica whose priority is 0.
        report.field("slave_priority", if problem.is_some() { 0 } else { settings.priority });
        report.flag("slave_read_only", settings.is_read_only);
        report.flag("replica_announced", settings.is_announced);
    }
    report.field("connected_slaves", state.replicas.len());
    if settings.least_replicas > 0 && settings.most_lag_seconds > 0 {
        report.field("min_slaves_good_slaves", gates.good_replicas.load(Ordering::Relaxed));
    }
    for (index, replica) in state.replicas.iter().enumerate() {
        let (address, lag, status) =
            (&replica.address, replica.lag().unwrap_or(0), replica.status.lock());
        let phase = match status.phase {
            Phase::Waiting | Phase::Saving => "wait_bgsave",
            Phase::Sending { .. } => "send_bulk",
            Phase::Online => "online",
        };
        let (host, port, offset) =
            (address.host.escape_debug(), address.port, status.applied.unwrap_or(0));
        report.field(
            format_args!("slave{index}"),
            format_args!("ip={host},port={port},state={phase},offset={offset},lag={lag}"),
        );
    }
    report.field(
        "master_failover_state",
        match state.failover {
            None => "no-failover",
            Some(Failover::WaitingForSync(_)) => "waiting-for-sync",
            Some(Failover::InProgress) => "failover-in-progress",
        },
    );
    journal.replication_log(|log| {
        let (former, kept) = (log.former(), log.kept_offsets());
        report.field("master_replid", log.id());
        report.field("master_replid2", format_args!("{:0>40}", former.map_or("", |(id, _)| id)));
        report.field("master_repl_offset", log.offset());
        report.field("second_repl_offset", former.map_or(-1, |(_, end)| end as i64 + 1));
        report.flag("repl_backlog_active", kept.is_some());
        report.field("repl_backlog_size", settings.backlog_bytes);
        report.field(
            "repl_backlog_first_byte_offset",
            kept.as_ref().map_or(0, |kept| kept.start + 1),
        );
        report.field("repl_backlog_histlen", kept.map_or(0, |kept| kept.end - kept.start));
    });
}

fn report_link(link: &Link, offset: u64, report: &mut Report) {
    let seconds_since =
        |time: Option<Instant>| time.map_or(-1, |time| time.elapsed().as_secs() as i64);
    let is_up = link.phase == LinkPhase::Up;
    report.field("master_host", link.address.host.escape_debug());
    report.field("master_port", link.address.port);
    report.field("master_link_status", if is_up { "up" } else { "down" });
    report.field("master_last_io_seconds_ago", seconds_since(link.last_heard.filter(|_| is_up)));
    report.flag("master_sync_in_progress", matches!(link.phase, LinkPhase::Syncing { .. }));
    report.field("slave_read_repl_offset", offset + link.unapplied_bytes);
    report.field("slave_repl_offset", offset);
    if let LinkPhase::Syncing { received_bytes } = link.phase {
        report.field("master_sync_read_bytes", received_bytes);
    }
    if !is_up {
        report.field("master_link_down_since_seconds", seconds_since(link.down_since));
    }
}
