//! INFO. It gives only figures that Ruddle keeps, under Redis's names for them.

use std::collections::BTreeSet;
use std::fmt::{Display, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::REDIS_VERSION;
use crate::acl::Reason;
use crate::commands::prelude::*;
use crate::commands::{persistence, replication, table};
use crate::config::Directive;
use crate::pubsub::Scope;
use crate::stats::{CommandStat, Stat};

type Section = fn(&Call, &mut Report);

/// Each section, and whether a plain INFO includes it.
const SECTIONS: [(&str, Section, bool); 13] = [
    ("Server", server, true),
    ("Clients", clients, true),
    ("Memory", memory, true),
    ("Persistence", persistence::report, true),
    ("Stats", stats, true),
    ("Replication", replication::report, true),
    ("CPU", cpu, true),
    ("Modules", |_, _| (), true),
    ("Commandstats", commandstats, false),
    ("Errorstats", errorstats, true),
    ("Latencystats", latencystats, false),
    ("Cluster", cluster, true),
    ("Keyspace", keyspace, true),
];

pub fn command() -> Command {
    Command::new("info", -1, LOADING | STALE | ALL_SHARDS | ACL_DANGEROUS, info)
        .tips("nondeterministic_output request_policy:all_shards response_policy:special")
        .docs("1.0.0", "[section...]", "Returns the server's state and statistics.")
}

fn info(call: &mut Call) -> Result {
    let asked = call.args.rest();
    let is_asked =
        |name: &str| asked.clone().any(|asked| asked.eq_ignore_ascii_case(name.as_bytes()));
    let (wants_all, wants_usual) =
        (is_asked("all") || is_asked("everything"), asked.is_empty() || is_asked("default"));
    call.session.publish_activity();
    call.db.report_growth();
    let mut report = Report(String::new());
    for (name, write, is_usual) in SECTIONS {
        if wants_all || (wants_usual && is_usual) || is_asked(name) {
            report.begin_section(name);
            write(call, &mut report);
        }
    }
    call.reply.verbatim(report.0);
    Ok(())
}

pub struct Report(String);

impl Report {
    pub fn field(&mut self, name: impl Display, value: impl Display) {
        let _ = write!(self.0, "{name}:{value}\r\n");
    }

    pub fn flag(&mut self, name: &str, is_set: bool) {
        self.field(name, u8::from(is_set));
    }

    fn begin_section(&mut self, name: &str) {
        let gap = if self.0.is_empty() { "" } else { "\r\n" };
        let _ = write!(self.0, "{gap}# {name}\r\n");
    }

    fn path(&mut self, name: &str, path: Option<&Path>) {
        self.field(
            name,
            path.unwrap_or(Path::new("")).to_string_lossy().replace(['\r', '\n'], " "),
        );
    }

    /// A size, and the same again for people.
    fn size(&mut self, name: &str, bytes: usize) {
        self.field(name, bytes);
        let power = bytes.max(1).ilog(1024).min(4);
        let scaled = bytes as f64 / 1024f64.powi(power as i32);
        let (unit, decimals) =
            (["B", "K", "M", "G", "T"][power as usize], if power == 0 { 0 } else { 2 });
        self.field(format_args!("{name}_human"), format_args!("{scaled:.decimals$}{unit}"));
    }
}

fn server(call: &Call, report: &mut Report) {
    static EXECUTABLE: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::current_exe().ok());
    let (config, system, uptime) =
        (call.db.config(), rustix::system::uname(), call.instance.started.elapsed().as_secs());
    let system =
        [system.sysname(), system.release(), system.machine()].map(|part| part.to_string_lossy());
    report.field("redis_version", REDIS_VERSION);
    report.field("server_name", "ruddle");
    report.field("ruddle_version", env!("CARGO_PKG_VERSION"));
    report.field("redis_mode", crate::commands::cluster::mode(config));
    report.field("os", system.join(" "));
    report.field("arch_bits", usize::BITS);
    report.field("process_id", std::process::id());
    report.field("process_supervised", "no");
    report.field("run_id", &call.instance.run_id);
    report.field("tcp_port", config.port);
    report.field("server_time_usec", call.instance.keyspace.clock.now_micros());
    report.field("uptime_in_seconds", uptime);
    report.field("uptime_in_days", uptime / 86_400);
    report.field("lru_clock", call.db.now() / 1000 % (1 << 24));
    report.path("executable", EXECUTABLE.as_deref());
    report.path("config_file", config.file.as_deref());
    report.field("worker_threads", call.instance.workers);
}

fn clients(call: &Call, report: &mut Report) {
    let keyspace = &call.instance.keyspace;
    let activities =
        Vec::from_iter(call.instance.clients.all().iter().map(|client| *client.activity.lock()));
    let waiters = keyspace.waiters();
    report.field(
        "connected_clients",
        activities.iter().filter(|activity| !activity.is_replica).count(),
    );
    report.field("maxclients", call.db.config().max_clients);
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

fn memory(call: &Call, report: &mut Report) {
    let (memory, config, scripting) =
        (&call.instance.keyspace.memory, call.db.config(), &call.instance.scripting);
    let ([for_scripts, for_functions], [libraries, functions]) =
        (scripting.used_memory(), *scripting.running.library_counts.lock());
    report.size("used_memory", memory.used());
    if let Some(process) = memory_stats::memory_stats() {
        report.size("used_memory_rss", process.physical_mem);
    }
    report.size("used_memory_peak", call.instance.peak_memory());
    report.field("used_memory_dataset", memory.data());
    if let Some(scripts) = scripting.scripts.try_lock() {
        report.size("used_memory_lua", for_scripts);
        report.field("used_memory_vm_eval", for_scripts);
        report.field("number_of_cached_scripts", scripts.len());
    }
    report.field("number_of_functions", functions);
    report.field("number_of_libraries", libraries);
    if !scripting.functions.is_locked() {
        report.field("used_memory_vm_functions", for_functions);
    }
    report.size("maxmemory", config.eviction.limit);
    report.field(
        "maxmemory_policy",
        Directive::named(b"maxmemory-policy")
            .map_or(&[][..], |policy| config.get(policy))
            .escape_ascii(),
    );
    report.field("mem_clients_normal", memory.clients());
    let backlog = call.instance.keyspace.journal.history(|history| history.heap_bytes());
    report.field("mem_replication_backlog", backlog);
    report.field("mem_not_counted_for_evict", 0);
    report.field("lazyfree_pending_objects", crate::keyspace::pending_frees());
    // An embedded server has its host's.
    if !config.extras.is_embedded {
        report.field("mem_allocator", "mimalloc");
    }
}

fn stats(call: &Call, report: &mut Report) {
    let (stats, pubsub) = (&call.instance.keyspace.stats, &call.instance.keyspace.pubsub);
    let [commands, bytes_read, bytes_written] = call.instance.history.lock().rates();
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
    report.field("total_forks", 0);
    report.field("expired_subkeys", stats.total(Stat::ExpiredFields));
    report.field("expired_keys", stats.total(Stat::ExpiredKeys));
    report.field("evicted_keys", stats.total(Stat::EvictedKeys));
    report.field("evicted_clients", stats.total(Stat::EvictedClients));
    report.field("evicted_scripts", stats.total(Stat::EvictedScripts));
    report.field("keyspace_hits", stats.total(Stat::Hits));
    report.field("keyspace_misses", stats.total(Stat::Misses));
    report.field("migrate_cached_sockets", call.instance.idle_targets.len());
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
}

fn cpu(_: &Call, report: &mut Report) {
    // SAFETY: all zeros are a valid `rusage`, and the call only writes to the one that it is given.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    for (name, time) in [("used_cpu_sys", usage.ru_stime), ("used_cpu_user", usage.ru_utime)] {
        report.field(name, format_args!("{}.{:06}", time.tv_sec, time.tv_usec));
    }
}

fn commandstats(call: &Call, report: &mut Report) {
    use CommandStat::{Calls, Failed, Rejected, Ticks};
    let stats = &call.instance.keyspace.stats;
    for command in table::all() {
        let [calls, ticks, rejected, failed] =
            [Calls, Ticks, Rejected, Failed].map(|stat| stats.command_total(command.id, stat));
        if calls + rejected + failed > 0 {
            let micros = stats.nanos_of(ticks as u64) as f64 / 1000.0;
            let mean = micros / calls.max(1) as f64;
            let figures = format!(
                "calls={calls},usec={micros:.0},usec_per_call={mean:.2},rejected_calls={rejected},failed_calls={failed}"
            );
            report.field(format_args!("cmdstat_{}", command.name), figures);
        }
    }
}

fn latencystats(call: &Call, report: &mut Report) {
    let settings = &call.db.config().diagnostics;
    for command in table::all().filter(|_| settings.tracks_latency) {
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

fn errorstats(call: &Call, report: &mut Report) {
    for (code, count) in call.instance.keyspace.stats.errors_by_code() {
        let code = String::from_utf8_lossy(&code).replace(['#', ':', '\r', '\n'], "_");
        report.field(format_args!("errorstat_{code}"), format_args!("count={count}"));
    }
}

fn cluster(call: &Call, report: &mut Report) {
    report.flag("cluster_enabled", call.db.config().extras.cluster.is_enabled);
}

fn keyspace(call: &Call, report: &mut Report) {
    for (database, census) in call.db.census() {
        let (keys, expires, subexpiry) =
            (census.keys, census.with_deadline, census.with_field_deadlines);
        let mean_deadline = census.deadline_sum / i128::from(expires.max(1));
        let mean_ttl = (mean_deadline - i128::from(call.db.now())).max(0);
        report.field(
            format_args!("db{database}"),
            format_args!("keys={keys},expires={expires},avg_ttl={mean_ttl},subexpiry={subexpiry}"),
        );
    }
}
