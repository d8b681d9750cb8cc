//! The directives of eviction, scripting, streams, ACL, TLS and the diagnostic logs.

use std::path::PathBuf;

use super::directive::{Directive, choice, integer, memory, row, switch, text, words};
use super::syntax::{INT_MAX, MAX, Syntax};
use crate::types::stream::{BlockLimits, Window};

#[derive(Clone, Copy, Default)]
pub struct Eviction {
    /// 0 means none.
    pub limit: usize,
    /// `None` under `noeviction`.
    pub victims: Option<Victims>,
    pub only_keys_with_deadline: bool,
    pub samples: usize,
    pub lfu_log_factor: u32,
    pub lfu_decay_minutes: u32,
    /// Bytes, or if negative a percentage of `limit`.
    client_limit: i64,
}

impl Eviction {
    /// The most that the buffers of all clients may take. 0 means any amount.
    pub fn client_limit(&self) -> usize {
        usize::try_from(self.client_limit)
            .unwrap_or_else(|_| self.limit / 100 * self.client_limit.unsigned_abs() as usize)
    }
}

/// Which keys go first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Victims {
    LeastRecentlyUsed,
    LeastRecentlyModified,
    LeastFrequentlyUsed,
    SoonestToExpire,
    Random,
}

#[derive(Clone, Default)]
pub struct Diagnostics {
    pub slow_micros: Option<u64>,
    pub slow_log_len: usize,
    pub most_logged_arguments: usize,
    pub longest_logged_argument: usize,
    pub spike_millis: Option<u64>,
    pub tracks_latency: bool,
    pub percentiles: Vec<f64>,
}

#[derive(Clone, Copy, Default)]
pub struct StreamSettings {
    /// 0 means any number, for both.
    pub block_bytes: usize,
    pub block_entries: usize,
    pub idempotence_seconds: u64,
    pub most_idempotent_ids: usize,
}

impl StreamSettings {
    pub fn block_limits(&self) -> BlockLimits {
        /// A block is saved as one listpack, whose size must fit 32 bits.
        const MOST_BYTES: usize = 1 << 30;
        let bytes =
            if self.block_bytes == 0 { MOST_BYTES } else { self.block_bytes.min(MOST_BYTES) };
        BlockLimits { bytes, entries: self.block_entries }
    }

    /// Of a new stream.
    pub fn window(&self) -> Window {
        Window {
            seconds: self.idempotence_seconds as u32,
            messages: self.most_idempotent_ids as u32,
        }
    }
}

#[derive(Clone, Default)]
pub struct AclSettings {
    pub file: Option<PathBuf>,
    pub log_len: usize,
    pub grants_all_channels: bool,
    /// From `user` lines: a name, then its rules.
    pub users: Vec<Vec<Vec<u8>>>,
}

#[derive(Clone, Default, PartialEq)]
pub struct TlsSettings {
    pub port: u16,
    pub certificate_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub client_certificate_file: Option<PathBuf>,
    pub client_key_file: Option<PathBuf>,
    pub authority_file: Option<PathBuf>,
    pub authority_directory: Option<PathBuf>,
    /// `None` asks for no client certificate, and `Some(false)` takes one if it is offered.
    pub requires_client_certificate: Option<bool>,
    pub protocols: Vec<String>,
}

pub fn directives() -> Vec<Directive> {
    [eviction(), scripting(), streams(), acl(), tls(), diagnostics()]
        .into_iter()
        .flatten()
        .collect()
}

fn eviction() -> Vec<Directive> {
    const POLICIES: &str = "volatile-lru volatile-lfu volatile-random volatile-ttl volatile-lrm allkeys-lru allkeys-lfu allkeys-random allkeys-lrm noeviction";
    vec![
        memory("maxmemory", "0", 0..=MAX).sets(|config, value| config.eviction.limit = value.size())
            .help("The most memory for data and client buffers. 0: no limit."),
        choice("maxmemory-policy", "noeviction", POLICIES)
            .sets(|config, value| {
                config.eviction.only_keys_with_deadline = value.text.starts_with(b"volatile");
                config.eviction.victims = match value.text.rsplit(|&byte| byte == b'-').next() {
                    Some(b"lru") => Some(Victims::LeastRecentlyUsed),
                    Some(b"lrm") => Some(Victims::LeastRecentlyModified),
                    Some(b"lfu") => Some(Victims::LeastFrequentlyUsed),
                    Some(b"ttl") => Some(Victims::SoonestToExpire),
                    Some(b"random") => Some(Victims::Random),
                    _ => None,
                };
            })
            .help("Which keys to evict at the limit. With none to evict, writes get an OOM error."),
        integer("maxmemory-samples", "5", 1..=64).sets(|config, value| config.eviction.samples = value.size())
            .help("How many keys are compared for each one evicted."),
        integer("lfu-log-factor", "10", 0..=INT_MAX).sets(|config, value| config.eviction.lfu_log_factor = value.number as u32)
            .help("The higher it is, the more uses it takes to raise a key's LFU counter."),
        integer("lfu-decay-time", "1", 0..=INT_MAX).sets(|config, value| config.eviction.lfu_decay_minutes = value.number as u32)
            .help("Idle minutes for each step down of that counter. 0: it never falls."),
        row("maxmemory-clients", "0", Syntax::MemoryOrPercent).sets(|config, value| config.eviction.client_limit = value.number)
            .help("Close the largest clients when all their buffers pass this size, or share of maxmemory."),
        integer("tracking-table-max-keys", "1000000", 0..=MAX).sets(|config, value| config.most_tracked_keys = value.size())
            .help("Past this many keys in client-side caches, some are invalidated early. 0: no limit."),
    ]
}

fn scripting() -> Vec<Directive> {
    vec![
        integer("busy-reply-threshold lua-time-limit", "5000", 0..=MAX)
            .sets(|config, value| config.busy_after_millis = value.number as u64)
            .help("Milliseconds of one script after which other clients get BUSY. 0: they wait."),
        memory("lua-memory-limit", "1073741824", 4 << 20..=MAX)
            .sets(|config, value| config.lua_memory_limit = value.size())
            .help(
                "The most memory for Lua, and for one script's reply. Redis has no such directive.",
            ),
    ]
}

fn streams() -> Vec<Directive> {
    vec![
        memory("stream-node-max-bytes", "4096", 0..=MAX)
            .sets(|config, value| config.streams.block_bytes = value.size())
            .help("The size of a stream's blocks. 0: any."),
        integer("stream-node-max-entries", "100", 0..=MAX)
            .sets(|config, value| config.streams.block_entries = value.size())
            .help("The most entries in one of those blocks. 0: any number."),
        integer("stream-idmp-duration", "100", 1..=86400)
            .sets(|config, value| config.streams.idempotence_seconds = value.number as u64)
            .help("Seconds for which XADD remembers an idempotent id."),
        integer("stream-idmp-maxsize", "100", 1..=10000)
            .sets(|config, value| config.streams.most_idempotent_ids = value.size())
            .help("How many of those ids it remembers for each producer."),
    ]
}

fn acl() -> Vec<Directive> {
    vec![
        text("aclfile", "")
            .immutable()
            .sets(|config, value| config.acl.file = value.path())
            .help("A file of user lines, for ACL LOAD and ACL SAVE."),
        choice("acl-pubsub-default", "resetchannels", "allchannels resetchannels")
            .sets(|config, value| config.acl.grants_all_channels = value.text == b"allchannels")
            .help("The channels that a new user starts with."),
        integer("acllog-max-len", "128", 0..=MAX)
            .sets(|config, value| config.acl.log_len = value.size())
            .help("How many refusals ACL LOG keeps."),
    ]
}

fn tls() -> Vec<Directive> {
    vec![
        integer("tls-port", "0", 0..=65535)
            .sets(|config, value| config.tls.port = value.number as u16)
            .help("The port for TLS. 0 turns it off."),
        text("tls-cert-file", "")
            .sets(|config, value| config.tls.certificate_file = value.path())
            .help("The server's certificate chain, in PEM."),
        text("tls-key-file", "")
            .sets(|config, value| config.tls.key_file = value.path())
            .help("Its private key, in PEM, not encrypted."),
        text("tls-client-cert-file", "")
            .sets(|config, value| config.tls.client_certificate_file = value.path())
            .help("The chain that a replica shows its primary, if not the server's own."),
        text("tls-client-key-file", "")
            .sets(|config, value| config.tls.client_key_file = value.path())
            .help("Its private key."),
        text("tls-ca-cert-file", "")
            .sets(|config, value| config.tls.authority_file = value.path())
            .help("The authorities that may sign clients' certificates."),
        text("tls-ca-cert-dir", "")
            .sets(|config, value| config.tls.authority_directory = value.path())
            .help("A directory of more such files."),
        choice("tls-auth-clients", "yes", "no yes optional")
            .sets(|config, value| {
                config.tls.requires_client_certificate =
                    (value.text != b"no").then_some(value.text == b"yes")
            })
            .help("Whether clients must show a certificate."),
        words("tls-protocols", "", tls_protocols)
            .sets(|config, value| config.tls.protocols = value.words())
            .help("TLSv1.2, TLSv1.3 or both. Empty: both."),
    ]
}

fn tls_protocols(words: &[&str], _: &str) -> Result<String, String> {
    let is_known =
        |word: &&str| ["TLSv1.2", "TLSv1.3"].iter().any(|known| known.eq_ignore_ascii_case(word));
    if words.iter().all(is_known) {
        Ok(words.join(" "))
    } else {
        Err("only TLSv1.2 and TLSv1.3 are supported".into())
    }
}

fn diagnostics() -> Vec<Directive> {
    vec![
        integer("slowlog-log-slower-than commandlog-execution-slower-than", "10000", -1..=MAX)
            .sets(|config, value| config.diagnostics.slow_micros = value.number.try_into().ok())
            .help("Microseconds from which a command enters the slow log. -1: none does."),
        integer("slowlog-max-len commandlog-slow-execution-max-len", "128", 0..=MAX)
            .sets(|config, value| config.diagnostics.slow_log_len = value.size())
            .help("How many commands the slow log keeps."),
        integer("slowlog-entry-max-argc", "32", 2..=INT_MAX)
            .sets(|config, value| config.diagnostics.most_logged_arguments = value.size())
            .help("How many arguments it keeps of each."),
        integer("slowlog-entry-max-string-len", "128", 1..=MAX)
            .sets(|config, value| config.diagnostics.longest_logged_argument = value.size())
            .help("How many bytes it keeps of each argument."),
        integer("latency-monitor-threshold", "0", 0..=MAX)
            .sets(|config, value| {
                config.diagnostics.spike_millis =
                    Some(value.number as u64).filter(|&millis| millis > 0)
            })
            .help("Milliseconds from which LATENCY records a spike. 0: it records none."),
        switch("latency-tracking", "yes")
            .sets(|config, value| config.diagnostics.tracks_latency = value.is_on())
            .help("Keep a histogram of each command's times."),
        words("latency-tracking-info-percentiles", "50 99 99.9", percentiles)
            .sets(|config, value| {
                config.diagnostics.percentiles =
                    value.words().iter().flat_map(|word| word.parse()).collect()
            })
            .help("The percentiles that INFO latencystats gives."),
    ]
}

fn percentiles(words: &[&str], _: &str) -> Result<String, String> {
    let canonical = |word: &&str| match word.parse::<f64>() {
        Ok(percentile @ 0.0..=100.0) => Ok(percentile.to_string()),
        Ok(_) => Err("latency-tracking-info-percentiles parameters should sit between [0.0,100.0]"),
        Err(_) => Err("Invalid latency-tracking-info-percentiles parameters"),
    };
    Ok(words.iter().map(canonical).collect::<Result<Vec<_>, _>>()?.join(" "))
}
