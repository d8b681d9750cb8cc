//! The directives that bound memory.

use super::directive::DirectiveOf;
use super::syntax::{INT_MAX, MAX, Syntax};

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

type Directive = DirectiveOf<Eviction>;

pub fn directives() -> Vec<Directive> {
    const POLICIES: &str = "volatile-lru volatile-lfu volatile-random volatile-ttl volatile-lrm \
                            allkeys-lru allkeys-lfu allkeys-random allkeys-lrm noeviction";
    vec![
        Directive::memory("maxmemory", "0", 0..=MAX)
            .sets(|settings, value| settings.limit = value.size())
            .help("The most memory for data and client buffers. 0: no limit."),
        Directive::choice("maxmemory-policy", "noeviction", POLICIES)
            .sets(|settings, value| {
                settings.only_keys_with_deadline = value.text.starts_with(b"volatile");
                settings.victims = match value.text.rsplit(|&byte| byte == b'-').next() {
                    Some(b"lru") => Some(Victims::LeastRecentlyUsed),
                    Some(b"lrm") => Some(Victims::LeastRecentlyModified),
                    Some(b"lfu") => Some(Victims::LeastFrequentlyUsed),
                    Some(b"ttl") => Some(Victims::SoonestToExpire),
                    Some(b"random") => Some(Victims::Random),
                    _ => None,
                };
            })
            .help("Which keys to evict at the limit. With none to evict, writes get an OOM error."),
        Directive::integer("maxmemory-samples", "5", 1..=64)
            .sets(|settings, value| settings.samples = value.size())
            .help("How many keys are compared for each one evicted."),
        Directive::integer("lfu-log-factor", "10", 0..=INT_MAX)
            .sets(|settings, value| settings.lfu_log_factor = value.number as u32)
            .help("The higher it is, the more uses it takes to raise a key's LFU counter."),
        Directive::integer("lfu-decay-time", "1", 0..=INT_MAX)
            .sets(|settings, value| settings.lfu_decay_minutes = value.number as u32)
            .help("Idle minutes for each step down of that counter. 0: it never falls."),
        Directive::new("maxmemory-clients", "0", Syntax::MemoryOrPercent)
            .sets(|settings, value| settings.client_limit = value.number)
            .help(
                "Close the largest clients when all their buffers pass this size, or share of \
                 maxmemory.",
            ),
    ]
}
