//! Spells records, in the oldest version that holds them.
//!
//! Collections are written item by item, never as ziplists or listpacks. Every server reads that,
//! and packs what is small by its own limits.

mod stream;

use std::sync::atomic::{AtomicU16, Ordering};

use bytes::BufMut;

use super::format::{HEADER_BYTES, Version, layout, module, opcode, prefix};
use super::lzf;
use crate::clock::UnixMillis;
use crate::config::{Config, Dialect, Eviction, Victims};
use crate::keyspace::{Entry, View};
use crate::number::parse_integer;
use crate::values::list::End;
use crate::values::sorted_set::Order;
use crate::values::stream::Window;
use crate::values::{Bloom, Hash, Value};

/// A shorter string seldom compresses by more than its two lengths take.
const SHORTEST_COMPRESSED: usize = 21;
const LONGEST_INTEGER: usize = "-2147483648".len();

/// Many threads may share one. It only appends to the buffers that it is handed.
pub struct Encoder {
    /// What the records so far need.
    version: AtomicU16,
    compresses: bool,
    pub(super) checksums: bool,
    dialect: Dialect,
    eviction: Eviction,
    default_window: Window,
}

impl Encoder {
    pub fn new(config: &Config) -> Self {
        Self {
            version: AtomicU16::new(Version::REDIS_5_0.0),
            compresses: config.persistence.compresses,
            checksums: config.persistence.checksums,
            dialect: config.persistence.dialect,
            eviction: config.eviction,
            default_window: config.streams.window(),
        }
    }

    /// The start of a file that holds the records so far.
    pub fn header(&self) -> [u8; HEADER_BYTES] {
        self.version().header()
    }

    pub fn select(&self, database: usize, out: &mut Vec<u8>) {
        out.push(opcode::SELECT);
        put_count(database, out);
    }

    /// A hint of the selected database's size.
    pub fn resize(&self, keys: usize, expiring: usize, out: &mut Vec<u8>) {
        out.push(opcode::RESIZE);
        put_count(keys, out);
        put_count(expiring, out);
    }

    pub fn aux(&self, name: &str, value: &[u8], out: &mut Vec<u8>) {
        out.push(opcode::AUX);
        self.string(name.as_bytes(), out);
        self.string(value, out);
    }

    pub fn function(&self, code: &[u8], out: &mut Vec<u8>) {
        self.require(Version::REDIS_7_0);
        out.push(opcode::FUNCTION);
        self.string(code, out);
    }

    pub fn entry(&self, entry: &Entry, now: UnixMillis, out: &mut Vec<u8>) {
        if let Some(deadline) = entry.deadline() {
            out.push(opcode::DEADLINE_MILLIS);
            out.put_i64_le(deadline);
        }
        match self.eviction.victims {
            Some(Victims::LeastFrequentlyUsed) => {
                out.extend([opcode::FREQUENCY, entry.usage().frequency(now, &self.eviction)]);
            }
            Some(Victims::LeastRecentlyUsed | Victims::LeastRecentlyModified) => {
                out.push(opcode::IDLE_SECONDS);
                put_length(entry.usage().idle_seconds(now).into(), out);
            }
            _ => {}
        }
        let layout_at = out.len();
        out.push(0);
        self.string(entry.key(), out);
        out[layout_at] = self.value(entry, out);
    }

    /// Returns the layout that it chose.
    pub(super) fn value(&self, entry: &Entry, out: &mut Vec<u8>) -> u8 {
        match entry.view() {
            View::String(text) => {
                self.string(text, out);
                layout::STRING
            }
            View::List(list) => {
                put_count(list.len(), out);
                list.items(End::Left).for_each(|item| self.string(item, out));
                layout::LIST
            }
            View::Set(set) => {
                put_count(set.len(), out);
                match set.integers() {
                    Some(integers) => integers.for_each(|integer| self.integer(integer, out)),
                    None => set.iter().for_each(|member| self.string(&member, out)),
                }
                layout::SET
            }
            View::SortedSet(set) => {
                put_count(set.len(), out);
                // Redis loads this order fastest: each member goes to its skiplist's front.
                for (member, score) in set.range(0..set.len(), Order::Descending) {
                    self.string(member, out);
                    out.put_f64_le(score);
                }
                layout::ZSET
            }
            View::Hash(hash) => self.hash(hash, out),
            View::Bloom(filter) => self.bloom(filter, out),
            View::Stream(stream) => self.stream(stream, out),
        }
    }

    pub(super) fn version(&self) -> Version {
        Version(self.version.load(Ordering::Relaxed))
    }

    fn require(&self, version: Version) {
        if version > self.version() {
            self.version.fetch_max(version.0, Ordering::Relaxed);
        }
    }

    fn hash(&self, hash: &Hash, out: &mut Vec<u8>) -> u8 {
        match (hash.next_deadline(), self.dialect) {
            (None, _) => {
                put_count(hash.len(), out);
                hash.iter().for_each(|field| self.strings([field.name, field.value], out));
                layout::HASH
            }
            (Some(earliest), Dialect::Redis) => {
                self.require(Version::REDIS_7_4);
                out.put_i64_le(earliest);
                put_count(hash.len(), out);
                for field in hash.iter() {
                    put_length(field.deadline.map_or(0, |time| time.abs_diff(earliest) + 1), out);
                    self.strings([field.name, field.value], out);
                }
                layout::EXPIRING_HASH
            }
            (Some(_), Dialect::Valkey) => {
                self.require(Version::VALKEY_9_0);
                put_count(hash.len(), out);
                for field in hash.iter() {
                    self.strings([field.name, field.value], out);
                    out.put_i64_le(field.deadline.unwrap_or(-1));
                }
                layout::VALKEY_EXPIRING_HASH
            }
        }
    }

    fn bloom(&self, filter: &Bloom, out: &mut Vec<u8>) -> u8 {
        fn unsigned(number: impl Into<u64>, out: &mut Vec<u8>) {
            out.push(module::UNSIGNED);
            put_length(number.into(), out);
        }
        fn double(number: f64, out: &mut Vec<u8>) {
            out.push(module::DOUBLE);
            out.put_f64_le(number);
        }
        put_length(module::BLOOM, out);
        let outline = filter.outline();
        unsigned(outline.items, out);
        unsigned(filter.layers().len() as u64, out);
        unsigned(outline.options, out);
        unsigned(outline.expansion, out);
        for layer in filter.layers() {
            unsigned(layer.shape.capacity, out);
            double(layer.shape.error_rate, out);
            unsigned(layer.shape.hashes, out);
            double(layer.shape.bits_per_item, out);
            unsigned(layer.shape.bits(), out);
            unsigned(layer.shape.used_bits_log2, out);
            out.push(module::STRING);
            self.string(layer.bits(), out);
            unsigned(layer.items, out);
        }
        out.push(module::END);
        layout::MODULE
    }

    /// As [`Self::string`] would its digits.
    #[inline]
    fn integer(&self, integer: i64, out: &mut Vec<u8>) {
        if !put_if_narrow(integer, out) {
            self.string(itoa::Buffer::new().format(integer).as_bytes(), out);
        }
    }

    #[inline]
    fn strings<const N: usize>(&self, texts: [&[u8]; N], out: &mut Vec<u8>) {
        texts.into_iter().for_each(|text| self.string(text, out));
    }

    #[inline]
    fn string(&self, text: &[u8], out: &mut Vec<u8>) {
        let is_done = match text.len() {
            ..=LONGEST_INTEGER => {
                parse_integer(text).is_some_and(|integer| put_if_narrow(integer, out))
            }
            SHORTEST_COMPRESSED.. => self.compresses && put_if_compressible(text, out),
            _ => false,
        };
        if !is_done {
            put_count(text.len(), out);
            out.extend_from_slice(text);
        }
    }
}

#[inline]
fn put_if_narrow(integer: i64, out: &mut Vec<u8>) -> bool {
    let Ok(integer) = i32::try_from(integer) else { return false };
    let [a, b, c, d] = integer.to_le_bytes();
    match integer {
        _ if i8::try_from(integer).is_ok() => out.extend([prefix::INTEGER_8, a]),
        _ if i16::try_from(integer).is_ok() => out.extend([prefix::INTEGER_16, a, b]),
        _ => out.extend([prefix::INTEGER_32, a, b, c, d]),
    }
    true
}

fn put_if_compressible(text: &[u8], out: &mut Vec<u8>) -> bool {
    /// The most that the prefix and one more length take.
    const OVERHEAD: usize = 6;
    let start = out.len();
    lzf::compress(text, out);
    let compressed_len = out.len() - start;
    if compressed_len + OVERHEAD > text.len() {
        out.truncate(start);
        return false;
    }
    out.push(prefix::COMPRESSED);
    put_count(compressed_len, out);
    put_count(text.len(), out);
    let head_len = out.len() - start - compressed_len;
    out[start..].rotate_right(head_len);
    true
}

#[inline]
fn put_count(count: usize, out: &mut Vec<u8>) {
    put_length(count as u64, out);
}

#[inline]
fn put_length(length: u64, out: &mut Vec<u8>) {
    match length {
        ..0x40 => out.push(length as u8),
        0x40..0x4000 => out.extend([prefix::LENGTH_14 | (length >> 8) as u8, length as u8]),
        0x4000..=0xffff_ffff => {
            out.push(prefix::LENGTH_32);
            out.put_u32(length as u32);
        }
        _ => {
            out.push(prefix::LENGTH_64);
            out.put_u64(length);
        }
    }
}
