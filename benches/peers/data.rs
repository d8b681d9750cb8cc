//! What the servers hold. Keys have 12 bytes, values 16 and members 13, unless a name says otherwise.
//!
//! A command is a line of words, with one space between each two.

use std::io::Write;
use std::ops::Range;

use fastrand::Rng;

use crate::settings::Settings;
use crate::support::process::Process;
use crate::support::wire::Client;

pub const MILLION: usize = 1_000_000;
pub const VALUE: &str = "value-0123456789";

/// Makes the command that adds the item with a given number.
pub type Insert = fn(usize) -> String;

#[derive(Clone, Copy)]
pub struct DataSet {
    pub items: usize,
    pub insert: Insert,
}

impl DataSet {
    pub fn scaled(settings: &Settings, items: usize, insert: Insert) -> Self {
        Self { items: settings.scaled(items), insert }
    }

    /// Each batch is built while the server works on the one before.
    pub fn fill(self, server: &Process) {
        let (mut client, mut unanswered) = (server.client(), 0);
        for items in self.chunks(500) {
            client.send_bytes(&self.encode(items.clone()));
            expect_successes(&mut client, std::mem::replace(&mut unanswered, items.len()));
        }
        expect_successes(&mut client, unanswered);
    }

    pub fn chunks(self, length: usize) -> impl Iterator<Item = Range<usize>> {
        (0..self.items).step_by(length).map(move |first| first..self.items.min(first + length))
    }

    pub fn encode(self, items: Range<usize>) -> Vec<u8> {
        encode_lines(items.map(self.insert))
    }
}

pub fn expect_successes(client: &mut Client, count: usize) {
    for reply in (0..count).map(|_| client.receive()) {
        assert!(!reply.is_error(), "{reply}");
    }
}

pub fn encode_lines(lines: impl Iterator<Item = String>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for line in lines {
        write!(bytes, "*{}\r\n", line.split(' ').count()).unwrap();
        line.split(' ').for_each(|word| write!(bytes, "${}\r\n{word}\r\n", word.len()).unwrap());
    }
    bytes
}

pub fn key(item: usize) -> String {
    format!("key:{item:08}")
}

pub fn member(item: usize) -> String {
    format!("user:{item:08}")
}

pub fn get(item: usize) -> String {
    format!("GET {}", key(item))
}

pub fn string(item: usize) -> String {
    format!("SET {} {VALUE}", key(item))
}

pub fn counter(item: usize) -> String {
    format!("SET {} 0", key(item))
}

pub fn expiring_string(item: usize) -> String {
    format!("{} EX 3600", string(item))
}

/// Its value is random, so that a save cannot compress it away.
pub fn long_string<const BYTES: usize>(item: usize) -> String {
    format!("SET {} {}", key(item), random_word(item, BYTES))
}

pub fn random_word(seed: usize, bytes: usize) -> String {
    let mut word = vec![0; bytes];
    Rng::with_seed(seed as u64).fill(&mut word);
    word.iter_mut().for_each(|byte| *byte = b'0' + *byte % 64);
    String::from_utf8(word).unwrap()
}

pub fn hash<const FIELDS: usize>(item: usize) -> String {
    (0..FIELDS).fold(format!("HSET {}", key(item)), |line, n| format!("{line} field{n} {VALUE}"))
}

pub fn list_item(_: usize) -> String {
    format!("LPUSH list {VALUE}")
}

pub fn set_member(item: usize) -> String {
    format!("SADD set {}", member(item))
}

pub fn scored_member(item: usize) -> String {
    format!("ZADD zset {} {}", score(item), member(item))
}

pub fn hash_field(item: usize) -> String {
    format!("HSET hash {} {VALUE}", member(item))
}

pub fn stream_entry(_: usize) -> String {
    format!("XADD stream * field0 {VALUE}")
}

/// Scattered over the first million, so that members do not arrive in order.
pub fn score(item: usize) -> usize {
    item * 618_033 % MILLION
}
