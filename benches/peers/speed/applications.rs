//! The rows of the speed table whose sizes and commands are those that applications send.

use fastrand::Rng;

use super::workloads::{Group, group, row};
use crate::data::{self, DataSet, MILLION, key, random_word};
use crate::settings::Settings;

const PAGE_BYTES: usize = 64 << 10;

pub fn groups(settings: &Settings) -> [Group; 6] {
    let million = |insert| DataSet::scaled(settings, MILLION, insert);
    [
        group(
            million(session),
            [
                row("Sessions: GET", &[16], |_, draw| format!("GET {}", session_key(draw.item()))),
                row("Sessions: SET with EX", &[16], |_, draw| session(draw.item())),
            ],
        ),
        group(
            DataSet::scaled(settings, 4_000, data::long_string::<PAGE_BYTES>),
            [
                row("64 KB pages: GET", &[1], |_, draw| data::get(draw.item())),
                row("64 KB pages: SET", &[1], |_, draw| {
                    data::long_string::<PAGE_BYTES>(draw.item())
                }),
            ],
        ),
        full_cache(
            settings,
            "--maxmemory 256mb --maxmemory-policy allkeys-lru",
            "SET that evicts, under allkeys-lru",
        ),
        full_cache(
            settings,
            "--maxmemory 256mb --maxmemory-policy volatile-lfu",
            "SET that evicts, under volatile-lfu",
        ),
        group(
            million(profile),
            [row("HGETALL of ten mixed fields", &[16], |_, draw| {
                format!("HGETALL {}", key(draw.item()))
            })],
        ),
        group(
            million(data::counter),
            [
                row("DBSIZE", &[1, 16], |_, _| "DBSIZE".into()).never_zero(),
                row("INFO", &[1], |_, _| "INFO".into()),
                row("MULTI, INCR, EXPIRE, EXEC", &[4], |index, draw| match index % 4 {
                    0 => "MULTI".into(),
                    1 => format!("INCR {}", key(draw.item())),
                    2 => format!("EXPIRE {} 3600", key(draw.same_item())),
                    _ => "EXEC".into(),
                })
                .never_zero(),
            ],
        ),
    ]
}

/// About 650,000 sessions fit, and each request brings a new one.
fn full_cache(settings: &Settings, flags: &'static str, name: &'static str) -> Group {
    let rows = [row(name, &[16], |index, draw| session(draw.items + index))];
    Group { flags, ..group(DataSet::scaled(settings, MILLION, session), rows) }
}

/// It has 45 bytes.
fn session_key(item: usize) -> String {
    format!("app:sessions:{:032x}", Rng::with_seed(item as u64).u128(..))
}

fn session(item: usize) -> String {
    format!("SET {} {} EX 3600", session_key(item), random_word(item, 300))
}

/// Numbers, and words of 2 to 60 bytes.
fn profile(item: usize) -> String {
    let [country, name, email, token, bio] =
        [2, 12, 24, 32, 60].map(|bytes| random_word(item, bytes));
    let (age, created, visits) = (18 + item % 60, 1_700_000_000 + item, item % 5_000);
    format!(
        "HSET {} id {item} name {name} email {email} country {country} age {age} \
         created_at {created} visits {visits} plan standard token {token} bio {bio}",
        key(item)
    )
}
