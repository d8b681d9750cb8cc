//! The directives of replication.

use std::fmt;
use std::time::Duration;

use super::directive::DirectiveOf;
use super::syntax::{INT_MAX, MAX};

#[derive(Clone, Default)]
pub struct ReplicationSettings {
    pub primary: Option<Address>,
    pub user: Vec<u8>,
    pub password: Vec<u8>,
    pub uses_tls: bool,
    pub is_read_only: bool,
    pub serves_stale_data: bool,
    pub ignores_maxmemory: bool,
    pub ignores_disk_errors: bool,
    pub on_error: ErrorBehavior,
    pub priority: i64,
    pub is_announced: bool,
    pub announced_host: Vec<u8>,
    pub announced_port: u16,
    pub backlog_bytes: u64,
    pub backlog_lifetime: Option<Duration>,
    pub ping_interval: Duration,
    pub timeout: Duration,
    pub least_replicas: usize,
    pub most_lag_seconds: u64,
    /// By [`Deletion`].
    unlinks: [bool; 3],
}

/// `propagation-error-behavior`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ErrorBehavior {
    #[default]
    Ignore,
    PanicOnReplicas,
    Panic,
}

/// Why a key went that no client asked to delete.
#[derive(Clone, Copy)]
pub enum Deletion {
    Expiry,
    Eviction,
    SideEffect,
}

impl ReplicationSettings {
    /// The two are one in Ruddle, but a Redis replica frees in the background only for UNLINK.
    pub fn command_for(&self, deletion: Deletion) -> &'static str {
        if self.unlinks[deletion as usize] { "UNLINK" } else { "DEL" }
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.host.escape_debug(), self.port)
    }
}

type Directive = DirectiveOf<ReplicationSettings>;

pub fn directives() -> Vec<Directive> {
    [as_replica(), as_primary()].into_iter().flatten().collect()
}

fn as_replica() -> Vec<Directive> {
    vec![
        Directive::words("replicaof slaveof", "", check_address)
            .immutable()
            .sets(|settings, value| settings.primary = address(&value.words()))
            .help("The host and port of a primary to copy. The REPLICAOF command changes it."),
        Directive::text("masteruser primaryuser", "")
            .sets(|settings, value| settings.user = value.text.clone())
            .help("The user to be on the primary."),
        Directive::text("masterauth primaryauth", "")
            .sets(|settings, value| settings.password = value.text.clone())
            .help("That user's password."),
        Directive::switch("tls-replication", "no")
            .sets(|settings, value| settings.uses_tls = value.is_on())
            .help("Reach the primary over TLS."),
        Directive::switch("replica-read-only slave-read-only", "yes")
            .sets(|settings, value| settings.is_read_only = value.is_on())
            .help("As a replica, refuse the writes of clients."),
        Directive::switch("replica-serve-stale-data slave-serve-stale-data", "yes")
            .sets(|settings, value| settings.serves_stale_data = value.is_on())
            .help("Answer reads while the link to the primary is down."),
        Directive::switch("replica-ignore-maxmemory slave-ignore-maxmemory", "yes")
            .sets(|settings, value| settings.ignores_maxmemory = value.is_on())
            .help("As a replica, leave eviction to the primary."),
        Directive::integer("replica-priority slave-priority", "100", 0..=INT_MAX)
            .sets(|settings, value| settings.priority = value.number)
            .help("Sentinel promotes the replica with the lowest number, and never one with 0."),
        Directive::switch("replica-announced", "yes")
            .sets(|settings, value| settings.is_announced = value.is_on())
            .help("Whether Sentinel tells clients of this replica."),
        Directive::text("replica-announce-ip slave-announce-ip", "")
            .sets(|settings, value| settings.announced_host = value.text.clone())
            .help(
                "The address that the primary gives for this replica, if not the one that it sees.",
            ),
        Directive::integer("replica-announce-port slave-announce-port", "0", 0..=65535)
            .sets(|settings, value| settings.announced_port = value.number as u16)
            .help("The same for the port."),
        Directive::choice("propagation-error-behavior", "ignore", "ignore panic panic-on-replicas")
            .sets(|settings, value| {
                settings.on_error = match &*value.text {
                    b"panic" => ErrorBehavior::Panic,
                    b"panic-on-replicas" => ErrorBehavior::PanicOnReplicas,
                    _ => ErrorBehavior::Ignore,
                }
            })
            .help(
                "What follows a command from the primary or the append-only file that fails.\n\
                 ignore skips and logs it. The others stop a read-only replica's link,\n\
                 and panic stops start-up too.",
            ),
        Directive::switch("replica-ignore-disk-write-errors", "no")
            .sets(|settings, value| settings.ignores_disk_errors = value.is_on())
            .help("Keep following the primary while the append-only file cannot be written."),
    ]
}

fn as_primary() -> Vec<Directive> {
    vec![
        Directive::memory("repl-backlog-size", "1048576", 1..=MAX)
            .sets(|settings, value| settings.backlog_bytes = value.number as u64)
            .help("A replica that has missed no more than this resumes without a full copy."),
        Directive::integer("repl-backlog-ttl", "3600", 0..=MAX)
            .sets(|settings, value| settings.backlog_lifetime = value.seconds())
            .help("Seconds without a replica after which the backlog is freed. 0: never."),
        Directive::integer("repl-ping-replica-period repl-ping-slave-period", "10", 1..=INT_MAX)
            .sets(|settings, value| settings.ping_interval = value.seconds().unwrap_or_default())
            .help("Seconds between a primary's signs of life."),
        Directive::integer("repl-timeout", "60", 1..=INT_MAX)
            .sets(|settings, value| settings.timeout = value.seconds().unwrap_or_default())
            .help("Seconds of silence after which either end drops a link."),
        Directive::integer("min-replicas-to-write min-slaves-to-write", "0", 0..=INT_MAX)
            .sets(|settings, value| settings.least_replicas = value.size())
            .help("Refuse writes with fewer replicas than this."),
        Directive::integer("min-replicas-max-lag min-slaves-max-lag", "10", 0..=INT_MAX)
            .sets(|settings, value| settings.most_lag_seconds = value.number as u64)
            .help(
                "A replica counts if it has answered within this many seconds. 0 turns the rule \
                 off.",
            ),
        Directive::switch("lazyfree-lazy-expire", "no")
            .sets(|settings, value| settings.unlinks[Deletion::Expiry as usize] = value.is_on())
            .help(
                "Tell replicas of an expiry with UNLINK, not DEL. Ruddle itself frees large \
                 values in the background either way.",
            ),
        Directive::switch("lazyfree-lazy-eviction", "no")
            .sets(|settings, value| settings.unlinks[Deletion::Eviction as usize] = value.is_on())
            .help("The same for an eviction."),
        Directive::switch("lazyfree-lazy-server-del", "no")
            .sets(|settings, value| settings.unlinks[Deletion::SideEffect as usize] = value.is_on())
            .help("The same for a key that SPOP or RESTORE removes."),
    ]
}

fn address(words: &[impl AsRef<str>]) -> Option<Address> {
    let [host, port] = words else { return None };
    Some(Address { host: host.as_ref().into(), port: port.as_ref().parse().ok()? })
}

/// A host and a port, or `no one`.
fn check_address(words: &[&str], _current: &str) -> Result<String, String> {
    match words.join(" ") {
        text if text.is_empty() || text.eq_ignore_ascii_case("no one") => Ok(String::new()),
        text => {
            address(words).map(|_| text).ok_or("it takes a host and a port, or 'no one'".into())
        }
    }
}
