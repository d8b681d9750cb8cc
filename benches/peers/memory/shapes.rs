//! Data as applications keep it.

use std::fmt::Write;

use fastrand::Rng;

use crate::data::{DataSet, MILLION, VALUE, key, member};
use crate::settings::Settings;

pub fn all(settings: &Settings) -> [(&'static str, DataSet); 12] {
    let data = |items, insert| DataSet::scaled(settings, items, insert);
    [
        ("500k sessions with a TTL", data(500_000, session)),
        ("2M counters", data(2 * MILLION, counter)),
        ("500k hashes of ten mixed fields", data(500_000, profile)),
        ("One hash of 2M UUIDs", data(2 * MILLION, |n| format!("HSET hash {} {VALUE}", uuid(n)))),
        ("1M sets of three", data(MILLION, |n| collection("SADD", n, 3, member))),
        ("1M sorted sets of three", data(MILLION, |n| collection("ZADD", n, 3, timed_member))),
        ("1M lists of three", data(MILLION, |n| collection("RPUSH", n, 3, member))),
        ("200k lists of 100 integers", data(200_000, |n| collection("RPUSH", n, 100, id))),
        ("100k hashes of 100 counters", data(100_000, |n| collection("HSET", n, 100, tally))),
        (
            "200k sorted sets of 50 integers",
            data(200_000, |n| collection("ZADD", n, 50, ranked_id)),
        ),
        ("One set of 2M UUIDs", data(2 * MILLION, |n| format!("SADD set {}", uuid(n)))),
        ("One set of 2M integers", data(2 * MILLION, |n| format!("SADD set {}", id(n)))),
    ]
}

/// A key of 45 bytes, and a value of 300.
fn session(item: usize) -> String {
    format!("SET sessions:{} {} EX 3600", uuid(item), letters(item, 300))
}

fn counter(item: usize) -> String {
    format!("INCRBY {} {}", key(item), 1 + item % 1000)
}

fn profile(item: usize) -> String {
    let [name, city, about] =
        [6 + item % 12, 5 + item % 7, 20 + item % 41].map(|n| letters(item, n));
    format!(
        "HSET {} id {item} name {name} email {name}@example.com city {city} about {about} token {} \
         created {} visits {} plan free verified 1",
        key(item),
        uuid(item),
        1_700_000_000 + item,
        item % 5000,
    )
}

fn collection(command: &str, item: usize, count: usize, words: fn(usize) -> String) -> String {
    (item * count..(item + 1) * count).fold(format!("{command} {}", key(item)), |mut line, n| {
        write!(line, " {}", words(n)).unwrap();
        line
    })
}

/// Of up to seven digits. Ten million in a row all differ.
fn id(number: usize) -> String {
    (number * 6_180_339 % (10 * MILLION)).to_string()
}

fn timed_member(number: usize) -> String {
    format!("{} {}", 1_700_000_000 + number, member(number))
}

fn tally(number: usize) -> String {
    format!("{} {}", id(number), number * 7919 % 10_000)
}

fn ranked_id(number: usize) -> String {
    format!("{} {}", number * 7919 % 100_000, id(number))
}

fn uuid(item: usize) -> String {
    let hex = format!("{:032x}", Rng::with_seed(item as u64).u128(..));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

fn letters(item: usize, count: usize) -> String {
    let mut random = Rng::with_seed(item as u64);
    (0..count).map(|_| random.lowercase()).collect()
}
