//! A sample of the keys. SCAN goes in the order of their hashes, so its first pages are a fair one.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::table::{Cell, ROWS, Table, percent};
use crate::tools::Result;
use crate::tools::remote::{Connection, Info, Value, request};

const BATCH: u64 = 100;
/// After a batch, the server is left alone for this many times as long as the batch took.
const REST: u32 = 3;
/// Further prefixes are counted as one, so that memory stays bounded.
const MOST_GROUPS: usize = 10_000;
const ANY: &[u8] = b"*";

#[derive(Default)]
pub struct Sample {
    pub keys: u64,
    /// The heaviest first.
    pub groups: Vec<(GroupName, Group)>,
    /// The biggest first.
    pub biggest: Vec<Key>,
    /// Why the server measures no keys, if so.
    pub refusal: Option<String>,
}

#[derive(PartialEq, Eq, Hash)]
pub struct GroupName {
    pub prefix: Vec<u8>,
    kind: Vec<u8>,
}

/// Estimates for the whole server.
#[derive(Default)]
pub struct Group {
    keys: f64,
    pub bytes: f64,
    pub lasting_bytes: f64,
}

pub struct Key {
    pub name: Vec<u8>,
    pub bytes: u64,
    database: u64,
    kind: Vec<u8>,
    is_lasting: bool,
}

type Groups = HashMap<GroupName, Group>;

impl Sample {
    /// Each database gets its share of the keys and of the time.
    pub fn take(server: &mut Connection, info: &Info, most: u64, time: Duration) -> Result<Self> {
        let (mut sample, mut groups) = (Self::default(), Groups::new());
        let (mut databases, end) = (info.databases(), Instant::now() + time);
        databases.sort_by_key(|&(_, keys)| keys);
        let mut unvisited = info.keys();
        for (index, &(database, keys)) in databases.iter().enumerate() {
            let (now, left) = (Instant::now(), most - sample.keys);
            let quota = (left as f64 * keys as f64 / unvisited.max(1) as f64).ceil() as u64;
            let deadline = now + (end - now) / (databases.len() - index) as u32;
            unvisited -= keys;
            let before = sample.keys;
            let found = sample.scan(server, database, quota.min(left), deadline)?;
            let weight = keys as f64 / (sample.keys - before).max(1) as f64;
            for (name, part) in found {
                let group = groups.entry(name).or_default();
                group.keys += part.keys * weight;
                group.bytes += part.bytes * weight;
                group.lasting_bytes += part.lasting_bytes * weight;
            }
        }
        sample.groups = Vec::from_iter(groups);
        sample.groups.sort_by_key(|(name, it)| (Reverse(it.bytes as u64), name.prefix.clone()));
        Ok(sample)
    }

    fn scan(
        &mut self,
        server: &mut Connection,
        database: u64,
        mut quota: u64,
        deadline: Instant,
    ) -> Result<Groups> {
        let (mut groups, mut started) = (Groups::new(), Instant::now());
        let mut cursor = Some(0);
        server.select(database)?;
        while let Some(mut names) = server.next_page(&mut cursor, BATCH)? {
            names.truncate(quota as usize);
            quota -= names.len() as u64;
            // None of these counts as a use of the key, so eviction's order stays as it is.
            let questions = |name| ["TYPE", "PTTL", "MEMORY USAGE"].map(|it| request(it, &[name]));
            let replies = server.pipeline(names.iter().map(Vec::as_slice).flat_map(questions))?;
            for (name, [kind, ttl, bytes]) in names.into_iter().zip(replies.as_chunks().0) {
                if let Value::Error(why) = bytes {
                    self.refusal = Some(why.clone());
                } else if let Some(bytes) = bytes.integer() {
                    let (kind, bytes) = (kind.bytes().into(), bytes as u64);
                    let is_lasting = ttl.integer() == Some(-1);
                    self.add(Key { name, bytes, database, kind, is_lasting }, &mut groups);
                }
            }
            std::thread::sleep((started.elapsed() * REST).min(deadline - Instant::now()));
            started = Instant::now();
            if quota == 0 || started >= deadline {
                break;
            }
        }
        Ok(groups)
    }

    fn add(&mut self, key: Key, groups: &mut Groups) {
        let mut name = GroupName { prefix: prefix(&key.name), kind: key.kind.clone() };
        if groups.len() >= MOST_GROUPS && !groups.contains_key(&name) {
            name.prefix = ANY.into();
        }
        let group = groups.entry(name).or_default();
        group.keys += 1.0;
        group.bytes += key.bytes as f64;
        group.lasting_bytes += if key.is_lasting { key.bytes as f64 } else { 0.0 };
        self.keys += 1;
        self.biggest.insert(self.biggest.partition_point(|it| it.bytes >= key.bytes), key);
        self.biggest.truncate(ROWS);
    }

    pub fn prefixes_table(&self) -> Table {
        let row = |(name, group): &(GroupName, Group)| {
            vec![
                Cell::name(&name.prefix),
                Cell::name(&name.kind),
                Cell::Count(group.keys.round() as u64),
                Cell::Bytes(group.bytes as u64),
                Cell::Percent(percent(group.lasting_bytes as u64, group.bytes as u64)),
            ]
        };
        let columns = &[
            ("prefix", "Memory by prefix"),
            ("type", "type"),
            ("keys", "keys"),
            ("bytes", "memory"),
            ("percent_without_ttl", "no TTL"),
        ];
        let rows = self.groups.iter().take(2 * ROWS).map(row).collect();
        Table { name: "prefixes", columns, rows }
    }

    pub fn biggest_table(&self) -> Table {
        let row = |key: &Key| {
            let (name, kind) = (Cell::name(&key.name), Cell::name(&key.kind));
            vec![name, kind, Cell::Count(key.database), Cell::Bytes(key.bytes)]
        };
        let columns =
            &[("key", "Biggest keys sampled"), ("type", "type"), ("db", "db"), ("bytes", "memory")];
        Table { name: "biggest_keys", columns, rows: self.biggest.iter().map(row).collect() }
    }
}

/// A key's first two parts, up to one that looks like an id: it begins with a digit, or has several.
fn prefix(key: &[u8]) -> Vec<u8> {
    let is_separator = |byte: &u8| b":/|".contains(byte);
    let is_name = |part: &&[u8]| {
        part.last().is_some_and(is_separator)
            && part.iter().filter(|it| it.is_ascii_digit()).count() < 2
            && !part[0].is_ascii_digit()
    };
    let parts = key.split_inclusive(is_separator).take(2).take_while(is_name);
    parts.chain([ANY]).flatten().copied().collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_prefix_ends_before_an_id() {
        for (key, prefix) in [
            ("user:7:cart", "user:*"),
            ("app:v2:page:home", "app:v2:*"),
            ("session:f3a9c1:x", "session:*"),
            ("plain", "*"),
            ("", "*"),
        ] {
            assert_eq!(super::prefix(key.as_bytes()), prefix.as_bytes());
        }
    }
}
