//! What is wrong, and what to do about it.

use super::activity::slow_calls;
use super::hot_keys::HotKeys;
use super::keys::Sample;
use super::table::percent;
use crate::tools::remote::{Fields, Info, Value};
use crate::tools::text::{shortened, size};

/// From this size, a key or a client's buffers are worth a look.
const LARGE_BYTES: u64 = 8 << 20;
/// Less than this outside the data is the program itself.
const NOTABLE_WASTE_BYTES: u64 = 128 << 20;

pub struct Finding {
    /// For programs. It stays the same from release to release.
    pub id: &'static str,
    pub problem: String,
    pub advice: &'static str,
}

pub struct Evidence<'a> {
    pub info: &'a Info,
    pub settings: &'a Fields,
    pub clients: &'a [Fields],
    pub slow_log: &'a Value,
    pub sample: &'a Sample,
    pub hot_keys: Option<&'a HotKeys>,
}

type Rule = (&'static str, fn(&Evidence) -> Option<String>, &'static str);

/// The gravest first.
const RULES: &[Rule] = &[
    (
        "disk-failing",
        |it| {
            let statuses = ["rdb_last_bgsave", "aof_last_write", "aof_last_bgrewrite"];
            let failed = statuses.iter().find(|of| it.info.text(&format!("{of}_status")) == "err");
            failed.map(|of| format!("Writing to the disk fails: {of}_status is err."))
        },
        "Read the log, and check the space and the permissions of 'dir'.",
    ),
    (
        "link-down",
        |it| when(it.info.text("master_link_status") == "down", "The link to the primary is down."),
        "The data is getting stale. Check the primary's address, 'masterauth' and the log.",
    ),
    (
        "no-persistence",
        |it| {
            let is_off = it.is_set("appendonly", "no") && it.settings.text("save").is_empty();
            when(
                is_off,
                "Nothing is saved: a restart loses all the data, and empties the replicas.",
            )
        },
        "Unless this is a cache, set 'appendonly yes'.",
    ),
    (
        "snapshots-only",
        |it| {
            let changes = it.info.number("rdb_changes_since_last_save");
            (it.is_set("appendonly", "no") && !it.settings.text("save").is_empty()).then(|| {
                format!("A crash loses the writes since the last snapshot: {changes} now.")
            })
        },
        "Set 'appendonly yes' to lose at most about a second.",
    ),
    (
        "no-fsync",
        |it| {
            let is_lax = it.is_set("appendonly", "yes") && it.is_set("appendfsync", "no");
            when(is_lax, "The AOF is never synced: a power cut loses what the system has buffered.")
        },
        "Set 'appendfsync everysec'.",
    ),
    (
        "writable-replica",
        |it| {
            let is_writable = it.info.text("slave_read_only") == "0";
            when(is_writable, "This replica takes writes, which the next full copy discards.")
        },
        "Set 'replica-read-only yes'.",
    ),
    (
        "no-memory-limit",
        |it| {
            when(
                it.info.text("maxmemory") == "0",
                "Memory can grow until the system kills the server.",
            )
        },
        "Set 'maxmemory', and for a cache 'maxmemory-policy allkeys-lru'.",
    ),
    (
        "near-memory-limit",
        |it| {
            let limit = it.info.number("maxmemory");
            let share = percent(it.info.number("used_memory"), limit);
            (limit > 0 && share >= 90 && !it.info.text("maxmemory_policy").starts_with("allkeys"))
                .then(|| {
                    format!("{share}% of 'maxmemory' is used, and writes may soon be refused.")
                })
        },
        "Raise 'maxmemory', delete keys, or for a cache set 'maxmemory-policy allkeys-lru'.",
    ),
    (
        "evicting",
        |it| {
            let keys = it.info.number("evicted_keys");
            (keys > 0).then(|| format!("{keys} keys have been evicted."))
        },
        "Unless this is a cache, raise 'maxmemory' and set 'maxmemory-policy noeviction'.",
    ),
    (
        "no-ttl",
        |it| {
            let groups = &it.sample.groups;
            let total: f64 = groups.iter().map(|(_, group)| group.bytes).sum();
            let (name, group) = groups.iter().max_by_key(|(_, it)| it.lasting_bytes as u64)?;
            let (prefix, bytes) = (shortened(&name.prefix), group.lasting_bytes as u64);
            (percent(bytes, total as u64) >= 25)
                .then(|| format!("Keys like {prefix} hold about {} with no TTL.", size(bytes)))
        },
        "If they are not meant to stay, give them a TTL where they are written.",
    ),
    (
        "memory-unsampled",
        |it| {
            let explained = it.sample.groups.iter().map(|(_, group)| group.bytes as u64).sum();
            let rest = it.info.number("used_memory_dataset").saturating_sub(explained);
            (it.sample.keys < it.info.keys() && rest > LARGE_BYTES.max(explained))
                .then(|| format!("The sample leaves {} unexplained.", size(rest)))
        },
        "It may have missed a few huge keys. Raise --keys and --seconds.",
    ),
    (
        "big-key",
        |it| {
            let key = it.sample.biggest.first().filter(|key| key.bytes >= LARGE_BYTES)?;
            Some(format!("The key {} holds {}.", shortened(&key.name), size(key.bytes)))
        },
        "Split or trim it, read it in pages, and delete it with UNLINK.",
    ),
    (
        "hot-key",
        |it| {
            let hot = it.hot_keys.filter(|hot| hot.is_server_busy)?;
            let (key, share) = hot.keys.first().filter(|(_, share)| *share >= 25)?;
            Some(format!("The key {} takes {share}% of the {}.", shortened(key), hot.measure))
        },
        "Cache it in the clients, or split it into several keys.",
    ),
    (
        "heavy-client",
        |it| {
            let client = it.clients.iter().max_by_key(|client| client.number("tot-mem"))?;
            let (id, bytes) = (client.number("id"), client.number("tot-mem"));
            (bytes >= LARGE_BYTES)
                .then(|| format!("The client with id {id} holds {}.", size(bytes)))
        },
        "Make it read its replies, or end it with CLIENT KILL ID. 'maxmemory-clients' sets a bound.",
    ),
    (
        "slow-command",
        |it| {
            let (micros, call) = slow_calls(it.slow_log).into_iter().next()?;
            Some(format!("{} took {} ms.", shortened(&call), micros / 1000))
        },
        "Use SCAN in place of KEYS, read large collections in pages, and keep scripts short.",
    ),
    (
        "fragmentation",
        |it| {
            let used = it.info.number("used_memory");
            let waste = it.info.number("used_memory_rss").saturating_sub(used);
            (waste > NOTABLE_WASTE_BYTES.max(used / 2))
                .then(|| format!("The process holds {} more than it uses.", size(waste)))
        },
        "Set 'activedefrag yes'.",
    ),
    (
        "keys-unmeasured",
        |it| it.sample.refusal.as_ref().map(|why| format!("Keys could not be measured: {why}")),
        "Log in as a user who may run MEMORY USAGE on every key.",
    ),
    (
        "settings-unread",
        |it| when(it.settings.iter().next().is_none(), "The settings could not be read."),
        "Log in as a user who may run CONFIG GET, or check persistence with your provider.",
    ),
    (
        "hot-keys-unknown",
        |it| when(it.hot_keys.is_none(), "Hot keys are unknown: HOTKEYS is absent or forbidden."),
        "Add --monitor, which slows the server for up to a second.",
    ),
];

impl Evidence<'_> {
    pub fn findings(&self) -> Vec<Finding> {
        let apply = |&(id, find, advice): &Rule| Some(Finding { id, problem: find(self)?, advice });
        RULES.iter().filter_map(apply).collect()
    }

    fn is_set(&self, name: &str, value: &str) -> bool {
        self.settings.text(name) == value
    }
}

fn when(is_so: bool, problem: &str) -> Option<String> {
    is_so.then(|| problem.into())
}
