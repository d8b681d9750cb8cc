//! The other directives of Redis 8.8 and Valkey 9.1. They are checked, kept and shown by CONFIG GET,
//! so that existing files and tools work, but they change nothing, and the log says so.
//!
//! A directive belongs here only if ignoring it neither widens access nor risks data.

use super::settings::Directive;
use super::syntax::{INT_MAX, MAX, any_words};

pub fn directives() -> Vec<Directive> {
    [cluster(), commands(), memory_management(), persistence(), process(), replication()]
        .into_iter()
        .flatten()
        .collect()
}

fn cluster() -> Vec<Directive> {
    vec![
        Directive::text("cluster-announce-client-ipv4", ""),
        Directive::text("cluster-announce-client-ipv6", ""),
        Directive::integer("cluster-announce-client-port", "0", 0..=65535),
        Directive::integer("cluster-announce-client-tls-port", "0", 0..=65535),
        Directive::integer("cluster-blacklist-ttl", "60", 0..=MAX),
        Directive::integer("cluster-compatibility-sample-ratio", "0", 0..=100),
        Directive::choice("cluster-config-save-behavior", "sync", "sync best-effort"),
        Directive::integer("cluster-databases", "1", 0..=MAX).immutable(),
        Directive::integer("cluster-manual-failover-timeout", "5000", 1..=INT_MAX),
        Directive::integer("cluster-message-gossip-perc", "10", 1..=100),
        Directive::integer("cluster-slot-migration-log-max-len", "1000", 0..=MAX),
        Directive::integer("cluster-slot-migration-sync-buffer-drain-timeout", "60000", 0..=MAX),
        Directive::words("cluster-slot-stats-enabled", "no", any_words),
        Directive::text("slot-migration-max-failover-repl-bytes", "0"),
    ]
}

fn commands() -> Vec<Directive> {
    vec![
        Directive::integer("array-slice-size", "4096", 256..=65536),
        Directive::integer("array-sparse-kmax", "10", 0..=256),
        Directive::integer("array-sparse-kmin", "5", 0..=256),
        Directive::integer("commandlog-large-reply-max-len", "128", 0..=MAX),
        Directive::integer("commandlog-large-request-max-len", "128", 0..=MAX),
        Directive::integer("commandlog-reply-larger-than", "1048576", -1..=MAX),
        Directive::integer("commandlog-request-larger-than", "1048576", -1..=MAX),
        Directive::choice("enable-module-command", "no", "no yes local").immutable(),
        Directive::switch("extended-redis-compatibility", "no"),
        Directive::integer("list-compress-depth", "0", 0..=INT_MAX),
        Directive::text("locale-collate", ""),
        Directive::switch("lua-enable-deprecated-api lua-enable-insecure-api", "no").immutable(),
    ]
}

fn memory_management() -> Vec<Directive> {
    vec![
        Directive::integer("active-defrag-cycle-min", "1", 1..=99),
        Directive::integer("active-defrag-cycle-us", "500", 0..=100000),
        Directive::integer("active-defrag-max-scan-fields", "1000", 1..=MAX),
        Directive::integer("active-defrag-threshold-upper", "100", 0..=1000),
        Directive::integer("active-expire-effort", "1", 1..=10),
        Directive::switch("activerehashing", "yes"),
        Directive::switch("disable-thp", "yes").immutable(),
        Directive::switch("jemalloc-bg-thread", "yes"),
        Directive::switch("key-memory-histograms", "no"),
        Directive::switch("lazyexpire-nested-arbitrary-keys", "yes"),
        Directive::switch("lazyfree-lazy-user-del", "no"),
        Directive::switch("lazyfree-lazy-user-flush", "no"),
        Directive::integer("maxmemory-eviction-tenacity", "10", 0..=100),
        Directive::choice("oom-score-adj", "no", "no yes relative absolute"),
        Directive::words("oom-score-adj-values", "0 200 800", any_words),
    ]
}

fn persistence() -> Vec<Directive> {
    vec![
        Directive::switch("aof-rewrite-incremental-fsync", "yes"),
        Directive::integer("loading-process-events-interval-bytes", "524288", 1024..=INT_MAX),
        Directive::switch("rdb-save-incremental-fsync", "yes"),
        Directive::choice("rdb-version-check", "strict", "strict relaxed"),
        Directive::choice("sanitize-dump-payload", "no", "no yes clients"),
    ]
}

fn process() -> Vec<Directive> {
    vec![
        Directive::switch("always-show-logo", "no").immutable(),
        Directive::text("aof-rewrite-cpulist aof_rewrite_cpulist", "").immutable(),
        Directive::text("availability-zone", ""),
        Directive::text("bgsave-cpulist bgsave_cpulist", "").immutable(),
        Directive::text("bio-cpulist bio_cpulist", "").immutable(),
        Directive::switch("crash-log-enabled", "yes"),
        Directive::switch("crash-memcheck-enabled", "yes"),
        Directive::text("debug-context", ""),
        Directive::switch("dynamic-hz", "yes"),
        Directive::switch("enable-debug-assert", "no").immutable(),
        Directive::text("hash-seed", "").immutable(),
        Directive::integer("hz", "10", 0..=INT_MAX),
        Directive::text("ignore-warnings", ""),
        Directive::integer("io-threads", "1", 0..=MAX).immutable(),
        Directive::switch("io-threads-always-active", "no"),
        Directive::integer("lookahead", "16", 1..=INT_MAX),
        Directive::integer("max-new-connections-per-cycle", "10", 1..=1000),
        Directive::integer("max-new-tls-connections-per-cycle", "1", 1..=1000),
        Directive::integer("min-io-threads-avoid-copy-reply", "7", 0..=INT_MAX),
        Directive::integer("min-string-size-avoid-copy-reply", "16384", 0..=INT_MAX),
        Directive::integer("min-string-size-avoid-copy-reply-threaded", "65536", 0..=INT_MAX),
        Directive::switch("mptcp", "no").immutable(),
        Directive::integer("prefetch-batch-max-size", "16", 0..=128),
        Directive::text("proc-title-template", "{title} {listen-addr} {server-mode}"),
        Directive::words("rdma-bind", "", any_words),
        Directive::integer("rdma-completion-vector", "-1", -1..=MAX).immutable(),
        Directive::integer("rdma-port", "0", 0..=65535),
        Directive::memory("rdma-rx-size", "1048576", 0..=MAX).immutable(),
        Directive::text("server-cpulist server_cpulist", "").immutable(),
        Directive::switch("set-proc-title", "yes").immutable(),
        Directive::switch("syslog-enabled", "no").immutable(),
        Directive::text("syslog-facility", "local0").immutable(),
        Directive::text("syslog-ident", "redis").immutable(),
        Directive::switch("use-exit-on-panic", "no"),
        Directive::integer("watchdog-period", "0", 0..=INT_MAX),
    ]
}

fn replication() -> Vec<Directive> {
    vec![
        Directive::switch("dual-channel-replication-enabled", "no"),
        Directive::switch("repl-disable-tcp-nodelay", "no"),
        Directive::choice("repl-diskless-load", "disabled", "disabled on-empty-db swapdb flushdb"),
        Directive::switch("repl-diskless-sync", "yes"),
        Directive::integer("repl-diskless-sync-delay", "5", 0..=INT_MAX),
        Directive::integer("repl-diskless-sync-max-replicas", "0", 0..=INT_MAX),
        Directive::switch("repl-mptcp", "no").immutable(),
        Directive::switch("repl-rdb-channel", "yes"),
        Directive::memory("replica-full-sync-buffer-limit", "0", 0..=MAX),
        Directive::switch("replica-lazy-flush slave-lazy-flush", "no"),
    ]
}
