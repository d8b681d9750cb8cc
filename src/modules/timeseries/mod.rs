//! Time series, as the RedisTimeSeries module has them.
//!
//! From the bottom up: `samples` stores, `aggregate` sums up, a `rule` compacts one series into
//! another, `series` is a key's value, and a `query` reads one.

mod aggregate;
mod commands;
mod query;
mod rule;
mod samples;
mod series;
mod settings;
mod stored;

use super::Module;
use crate::config::{self, Library};

pub static MODULE: Module = Module {
    name: "timeseries",
    version: 80800,
    library: Library {
        name: "redistimeseries",
        settings: &[
            ("CHUNK_SIZE_BYTES", "ts-chunk-size-bytes"),
            ("CHUNK_TYPE", "ts-encoding"),
            ("COMPACTION_POLICY", "ts-compaction-policy"),
            ("DUPLICATE_POLICY", "ts-duplicate-policy"),
            ("ENCODING", "ts-encoding"),
            ("IGNORE_MAX_TIME_DIFF", "ts-ignore-max-time-diff"),
            ("IGNORE_MAX_VAL_DIFF", "ts-ignore-max-val-diff"),
            ("LIBMR_PROTOCOL", "ts-libmr-protocol"),
            ("NUM_THREADS", "ts-num-threads"),
            ("RETENTION_POLICY", "ts-retention-policy"),
            ("ts-num-threads", "ts-num-threads"),
        ],
    },
    acl_category: Some("timeseries"),
    commands: commands::commands,
    directives: || config::of_module(settings::directives()),
    types: &[&stored::TYPE],
};

/// One of a few choices that commands name by a word, and files by a number.
trait Named: Copy + PartialEq + 'static {
    /// In the order of their numbers, which begin at 1.
    const ALL: &[(Self, &str)];

    fn named(word: &[u8]) -> Option<Self> {
        Some(Self::ALL.iter().find(|(_, name)| word.eq_ignore_ascii_case(name.as_bytes()))?.0)
    }

    fn numbered(number: u64) -> Option<Self> {
        Some(Self::ALL.get(usize::try_from(number).ok()?.checked_sub(1)?)?.0)
    }

    fn name(self) -> &'static str {
        Self::ALL[self.number() as usize - 1].1
    }

    fn number(self) -> u64 {
        1 + Self::ALL.iter().position(|(it, _)| *it == self).expect("all are listed") as u64
    }
}
