//! The other directives of Redis 8.8 and Valkey 9.1. They are checked, kept and shown by CONFIG GET,
//! so that existing files and tools work, but they change nothing, and the log says so.
//!
//! A directive belongs here only if ignoring it neither widens access nor risks data.

use super::directive::{Directive, choice, integer, memory, switch, text, words};
use super::syntax::{INT_MAX, MAX, any_words};

pub fn directives() -> Vec<Directive> {
    [cluster(), commands(), memory_management(), persistence(), process(), replication()]
        .into_iter()
        .flatten()
        .collect()
}

fn cluster() -> Vec<Directive> {
    vec![
        switch("cluster-allow-pubsubshard-when-down", "yes"),
        switch("cluster-allow-reads-when-down", "no"),
        switch("cluster-allow-replica-migration", "yes"),
        text("cluster-announce-client-ipv4", ""),
        text("cluster-announce-client-ipv6", ""),
        integer("cluster-announce-client-port", "0", 0..=65535),
        integer("cluster-announce-client-tls-port", "0", 0..=65535),
        text("cluster-announce-human-nodename", ""),
        integer("cluster-blacklist-ttl", "60", 0..=MAX),
        integer("cluster-compatibility-sample-ratio", "0", 0..=100),
        text("cluster-config-file", "nodes.conf").immutable(),
        choice("cluster-config-save-behavior", "sync", "sync best-effort"),
        integer("cluster-databases", "1", 0..=MAX).immutable(),
        memory("cluster-link-sendbuf-limit", "0", 0..=MAX),
        integer("cluster-manual-failover-timeout", "5000", 1..=INT_MAX),
        integer("cluster-message-gossip-perc", "10", 1..=100),
        integer("cluster-migration-barrier", "1", 0..=INT_MAX),
        integer("cluster-node-timeout", "15000", 0..=MAX),
        integer("cluster-ping-interval", "0", 0..=MAX),
        integer("cluster-port", "0", 0..=MAX).immutable(),
        switch("cluster-replica-no-failover cluster-slave-no-failover", "no"),
        integer("cluster-replica-validity-factor cluster-slave-validity-factor", "10", 0..=INT_MAX),
        switch("cluster-require-full-coverage", "yes"),
        memory("cluster-slot-migration-handoff-max-lag-bytes", "1048576", 0..=MAX),
        integer("cluster-slot-migration-log-max-len", "1000", 0..=MAX),
        integer("cluster-slot-migration-max-archived-tasks", "32", 1..=INT_MAX),
        integer("cluster-slot-migration-sync-buffer-drain-timeout", "60000", 0..=MAX),
        integer("cluster-slot-migration-write-pause-timeout", "10000", 0..=MAX),
        words("cluster-slot-stats-enabled", "no", any_words),
        text("slot-migration-max-failover-repl-bytes", "0"),
    ]
}

fn commands() -> Vec<Directive> {
    vec![
        integer("array-slice-size", "4096", 256..=65536),
        integer("array-sparse-kmax", "10", 0..=256),
        integer("array-sparse-kmin", "5", 0..=256),
        integer("commandlog-large-reply-max-len", "128", 0..=MAX),
        integer("commandlog-large-request-max-len", "128", 0..=MAX),
        integer("commandlog-reply-larger-than", "1048576", -1..=MAX),
        integer("commandlog-request-larger-than", "1048576", -1..=MAX),
        choice("enable-module-command", "no", "no yes local").immutable(),
        switch("extended-redis-compatibility", "no"),
        integer("list-compress-depth", "0", 0..=INT_MAX),
        text("locale-collate", ""),
        switch("lua-enable-deprecated-api lua-enable-insecure-api", "no").immutable(),
        switch("vset-force-single-threaded-execution", "no"),
    ]
}

fn memory_management() -> Vec<Directive> {
    vec![
        integer("active-defrag-cycle-max", "25", 1..=99),
        integer("active-defrag-cycle-min", "1", 1..=99),
        integer("active-defrag-cycle-us", "500", 0..=100000),
        memory("active-defrag-ignore-bytes", "104857600", 1..=MAX),
        integer("active-defrag-max-scan-fields", "1000", 1..=MAX),
        integer("active-defrag-threshold-lower", "10", 0..=1000),
        integer("active-defrag-threshold-upper", "100", 0..=1000),
        integer("active-expire-effort", "1", 1..=10),
        switch("activedefrag", "no"),
        switch("activerehashing", "yes"),
        switch("disable-thp", "yes").immutable(),
        switch("jemalloc-bg-thread", "yes"),
        switch("key-memory-histograms", "no"),
        switch("lazyexpire-nested-arbitrary-keys", "yes"),
        switch("lazyfree-lazy-user-del", "no"),
        switch("lazyfree-lazy-user-flush", "no"),
        integer("maxmemory-eviction-tenacity", "10", 0..=100),
        choice("oom-score-adj", "no", "no yes relative absolute"),
        words("oom-score-adj-values", "0 200 800", any_words),
    ]
}

fn persistence() -> Vec<Directive> {
    vec![
        switch("aof-rewrite-incremental-fsync", "yes"),
        integer("loading-process-events-interval-bytes", "524288", 1024..=INT_MAX),
        switch("rdb-save-incremental-fsync", "yes"),
        choice("rdb-version-check", "strict", "strict relaxed"),
        choice("sanitize-dump-payload", "no", "no yes clients"),
    ]
}

fn process() -> Vec<Directive> {
    vec![
        switch("always-show-logo", "no").immutable(),
        text("aof-rewrite-cpulist aof_rewrite_cpulist", "").immutable(),
        text("availability-zone", ""),
        text("bgsave-cpulist bgsave_cpulist", "").immutable(),
        text("bio-cpulist bio_cpulist", "").immutable(),
        switch("crash-log-enabled", "yes"),
        switch("crash-memcheck-enabled", "yes"),
        text("debug-context", ""),
        switch("dynamic-hz", "yes"),
        switch("enable-debug-assert", "no").immutable(),
        text("hash-seed", "").immutable(),
        integer("hz", "10", 0..=INT_MAX),
        text("ignore-warnings", ""),
        integer("io-threads", "1", 0..=MAX).immutable(),
        switch("io-threads-always-active", "no"),
        integer("lookahead", "16", 1..=INT_MAX),
        integer("max-new-connections-per-cycle", "10", 1..=1000),
        integer("max-new-tls-connections-per-cycle", "1", 1..=1000),
        integer("min-io-threads-avoid-copy-reply", "7", 0..=INT_MAX),
        integer("min-string-size-avoid-copy-reply", "16384", 0..=INT_MAX),
        integer("min-string-size-avoid-copy-reply-threaded", "65536", 0..=INT_MAX),
        switch("mptcp", "no").immutable(),
        integer("prefetch-batch-max-size", "16", 0..=128),
        text("proc-title-template", "{title} {listen-addr} {server-mode}"),
        words("rdma-bind", "", any_words),
        integer("rdma-completion-vector", "-1", -1..=MAX).immutable(),
        integer("rdma-port", "0", 0..=65535),
        memory("rdma-rx-size", "1048576", 0..=MAX).immutable(),
        text("server-cpulist server_cpulist", "").immutable(),
        switch("set-proc-title", "yes").immutable(),
        switch("syslog-enabled", "no").immutable(),
        text("syslog-facility", "local0").immutable(),
        text("syslog-ident", "redis").immutable(),
        switch("use-exit-on-panic", "no"),
        integer("watchdog-period", "0", 0..=INT_MAX),
    ]
}

fn replication() -> Vec<Directive> {
    vec![
        switch("dual-channel-replication-enabled", "no"),
        switch("repl-disable-tcp-nodelay", "no"),
        choice("repl-diskless-load", "disabled", "disabled on-empty-db swapdb flushdb"),
        switch("repl-diskless-sync", "yes"),
        integer("repl-diskless-sync-delay", "5", 0..=INT_MAX),
        integer("repl-diskless-sync-max-replicas", "0", 0..=INT_MAX),
        switch("repl-mptcp", "no").immutable(),
        switch("repl-rdb-channel", "yes"),
        memory("replica-full-sync-buffer-limit", "0", 0..=MAX),
        switch("replica-lazy-flush slave-lazy-flush", "no"),
    ]
}
