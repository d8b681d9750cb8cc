//! The directives of a cluster.

use std::net::IpAddr;
use std::path::PathBuf;

use super::directive::DirectiveOf;
use super::syntax::{INT_MAX, MAX};

const LONGEST_HOSTNAME: usize = 255;

/// Times are in milliseconds.
#[derive(Clone, Default)]
pub struct ClusterSettings {
    pub mode: ClusterMode,
    pub file: PathBuf,
    /// 0 means the clients' port plus 10,000.
    pub bus_port: u16,
    pub link_buffer_limit: usize,
    pub announced: Announced,
    pub preferred_endpoint: EndpointType,

    pub node_timeout: i64,
    /// 0 means half of the time-out.
    pub ping_interval: i64,
    pub validity_factor: i64,
    pub never_fails_over: bool,
    pub migrates_replicas: bool,
    pub migration_barrier: usize,

    pub requires_full_coverage: bool,
    pub reads_when_down: bool,
    pub publishes_when_down: bool,

    pub handoff_lag_bytes: u64,
    pub handoff_timeout: u64,
    pub most_archived_tasks: usize,

    /// Set by no directive, for a node of a cluster that runs in one process.
    pub local: Option<LocalNode>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ClusterMode {
    #[default]
    Off,
    /// One node with every slot, and no bus.
    Single,
    Node,
}

/// An empty name, or a port of 0, is not announced.
#[derive(Clone, Default)]
pub struct Announced {
    pub ip: String,
    pub hostname: String,
    pub node_name: String,
    pub port: u16,
    pub tls_port: u16,
    pub bus_port: u16,
}

/// What cluster clients are told to connect to.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum EndpointType {
    #[default]
    Ip,
    Hostname,
    /// Wherever they sent the question.
    Unknown,
}

#[derive(Clone)]
pub struct LocalNode {
    /// It takes the place of what nodes.conf holds.
    pub layout: String,
    /// Whether the cluster has only just been made, so that no node has any data.
    pub is_new: bool,
}

type Directive = DirectiveOf<ClusterSettings>;

pub fn directives() -> Vec<Directive> {
    [membership(), addresses(), failures(), slot_migration()].into_iter().flatten().collect()
}

fn membership() -> Vec<Directive> {
    vec![
        Directive::words("cluster-enabled", "no", mode)
            .immutable()
            .sets(|settings, value| {
                settings.mode = match &*value.text {
                    b"yes" => ClusterMode::Node,
                    b"single" => ClusterMode::Single,
                    _ => ClusterMode::Off,
                }
            })
            .help(
                "yes: be a node of a Redis Cluster.\n\
                 single: be a ready cluster of one node, which owns every slot.",
            ),
        Directive::text("cluster-config-file", "nodes.conf")
            .immutable()
            .sets(|settings, value| settings.file = value.path().unwrap_or_default())
            .help("The file in which a node keeps what it knows of the cluster."),
        Directive::integer("cluster-port", "0", 0..=65535)
            .immutable()
            .sets(|settings, value| settings.bus_port = value.number as u16)
            .help("The port of the bus between nodes, which has no password. 0: port + 10000."),
        Directive::memory("cluster-link-sendbuf-limit", "0", 0..=MAX)
            .sets(|settings, value| settings.link_buffer_limit = value.size())
            .help("Close a link of the bus that has more than this to send. 0: no limit."),
    ]
}

fn addresses() -> Vec<Directive> {
    vec![
        Directive::words("cluster-announce-ip", "", ip_or_hostname)
            .sets(|settings, value| settings.announced.ip = value.words().concat())
            .help("The address that clients and nodes are given. Empty: the one that was reached."),
        Directive::words("cluster-announce-hostname", "", hostname)
            .sets(|settings, value| settings.announced.hostname = value.words().concat())
            .help("The host name that clients are given."),
        Directive::choice("cluster-preferred-endpoint-type", "ip", "ip hostname unknown-endpoint")
            .sets(|settings, value| {
                settings.preferred_endpoint = match &*value.text {
                    b"ip" => EndpointType::Ip,
                    b"hostname" => EndpointType::Hostname,
                    _ => EndpointType::Unknown,
                }
            })
            .help("Which of the two they should connect to."),
        Directive::integer("cluster-announce-port", "0", 0..=65535)
            .sets(|settings, value| settings.announced.port = value.number as u16)
            .help("The port that they are given. 0: port."),
        Directive::integer("cluster-announce-tls-port", "0", 0..=65535)
            .sets(|settings, value| settings.announced.tls_port = value.number as u16)
            .help("The same for clients that use TLS. 0: tls-port."),
        Directive::integer("cluster-announce-bus-port", "0", 0..=65535)
            .sets(|settings, value| settings.announced.bus_port = value.number as u16)
            .help("The port of the bus that other nodes are given. 0: cluster-port."),
        Directive::words("cluster-announce-human-nodename", "", node_name)
            .sets(|settings, value| settings.announced.node_name = value.words().concat())
            .help("A name for this node in the logs of the others."),
    ]
}

fn failures() -> Vec<Directive> {
    vec![
        Directive::integer("cluster-node-timeout", "15000", 0..=MAX)
            .sets(|settings, value| settings.node_timeout = value.number.min(INT_MAX))
            .help("Milliseconds of silence after which a node is thought to have failed."),
        Directive::integer("cluster-ping-interval", "0", 0..=MAX)
            .sets(|settings, value| settings.ping_interval = value.number)
            .help("Milliseconds of silence after which a node is pinged. 0: half of the time-out."),
        Directive::integer(
            "cluster-replica-validity-factor cluster-slave-validity-factor",
            "10",
            0..=INT_MAX,
        )
        .sets(|settings, value| settings.validity_factor = value.number)
        .help("A replica that was cut off for so many time-outs is not elected. 0: no limit."),
        Directive::switch("cluster-replica-no-failover cluster-slave-no-failover", "no")
            .sets(|settings, value| settings.never_fails_over = value.is_on())
            .help("As a replica, take over only at CLUSTER FAILOVER."),
        Directive::switch("cluster-allow-replica-migration", "yes")
            .sets(|settings, value| settings.migrates_replicas = value.is_on())
            .help("Move to a primary that has no replica, or that has taken this one's last slot."),
        Directive::integer("cluster-migration-barrier", "1", 0..=INT_MAX)
            .sets(|settings, value| settings.migration_barrier = value.size())
            .help("A replica moves only if its primary keeps this many others."),
        Directive::switch("cluster-require-full-coverage", "yes")
            .sets(|settings, value| settings.requires_full_coverage = value.is_on())
            .help("The cluster is down while any slot is not served."),
        Directive::switch("cluster-allow-reads-when-down", "no")
            .sets(|settings, value| settings.reads_when_down = value.is_on())
            .help("Answer reads while the cluster is down."),
        Directive::switch("cluster-allow-pubsubshard-when-down", "yes")
            .sets(|settings, value| settings.publishes_when_down = value.is_on())
            .help("Serve shard channels while the cluster is down."),
    ]
}

fn slot_migration() -> Vec<Directive> {
    vec![
        Directive::memory("cluster-slot-migration-handoff-max-lag-bytes", "1048576", 0..=MAX)
            .sets(|settings, value| settings.handoff_lag_bytes = value.number as u64)
            .help("CLUSTER MIGRATION holds writes to hand over once the target lacks only this."),
        Directive::integer("cluster-slot-migration-write-pause-timeout", "10000", 0..=MAX)
            .sets(|settings, value| settings.handoff_timeout = value.number.min(INT_MAX) as u64)
            .help("Milliseconds for which it may hold them."),
        Directive::integer("cluster-slot-migration-max-archived-tasks", "32", 1..=INT_MAX)
            .sets(|settings, value| settings.most_archived_tasks = value.size())
            .help("How many ended migrations CLUSTER MIGRATION STATUS remembers."),
    ]
}

fn mode(words: &[&str], _current: &str) -> Result<String, String> {
    let mode = words.join(" ").to_ascii_lowercase();
    match &*mode {
        "no" | "yes" | "single" => Ok(mode),
        _ => Err("argument must be 'yes', 'no' or 'single'".into()),
    }
}

fn ip_or_hostname(words: &[&str], current: &str) -> Result<String, String> {
    match words {
        [ip] if ip.parse::<IpAddr>().is_ok() => Ok((*ip).into()),
        _ => hostname(words, current),
    }
}

fn hostname(words: &[&str], _current: &str) -> Result<String, String> {
    let name = words.join(" ");
    if name.len() > LONGEST_HOSTNAME {
        return Err(format!("Hostnames must be less than {} characters", LONGEST_HOSTNAME + 1));
    }
    if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte)) {
        return Err("Hostnames may only contain alphanumeric characters, hyphens or dots".into());
    }
    Ok(name)
}

fn node_name(words: &[&str], _current: &str) -> Result<String, String> {
    let name = words.join(" ");
    if name.len() > LONGEST_HOSTNAME || !is_plain_name(name.as_bytes()) {
        return Err("Announced human node name contained invalid character".into());
    }
    Ok(name)
}

/// Whether a name or an address can stand in nodes.conf and in replies without being quoted.
pub fn is_plain_name(name: &[u8]) -> bool {
    name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-._:/%".contains(byte))
}
