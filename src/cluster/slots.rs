//! Hash slots: how a cluster divides the keys.

use crc_fast::{CrcAlgorithm, checksum};
use memchr::memchr;

pub const SLOTS: u16 = 16384;

pub fn slot_of(key: &[u8]) -> u16 {
    checksum(CrcAlgorithm::Crc16Xmodem, hash_tag(key).unwrap_or(key)) as u16 % SLOTS
}

/// What stands between the first `{` and the next `}`, unless that is nothing.
fn hash_tag(key: &[u8]) -> Option<&[u8]> {
    let rest = &key[memchr(b'{', key)? + 1..];
    Some(&rest[..memchr(b'}', rest)?]).filter(|tag| !tag.is_empty())
}

/// The slot of all the keys that a pattern can lead to, if they share one.
pub fn slot_of_pattern(pattern: &[u8]) -> Option<u16> {
    match pattern.iter().position(|byte| b"*?[\\".contains(byte)) {
        Some(wildcard) => hash_tag(&pattern[..wildcard]).map(|_| slot_of(pattern)),
        None => Some(slot_of(pattern)),
    }
}
