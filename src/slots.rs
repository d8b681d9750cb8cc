//! Hash slots: how a cluster divides the keys.

use memchr::memchr;

pub type Slot = u16;

pub const SLOTS: Slot = 16384;

#[inline]
pub fn slot_of(key: &[u8]) -> Slot {
    crc16(hash_tag(key).unwrap_or(key)) % SLOTS
}

/// What stands between the first `{` and the next `}`, unless that is nothing.
#[inline]
fn hash_tag(key: &[u8]) -> Option<&[u8]> {
    let rest = &key[memchr(b'{', key)? + 1..];
    Some(&rest[..memchr(b'}', rest)?]).filter(|tag| !tag.is_empty())
}

/// The slot of all the keys that a pattern can lead to, if they share one.
pub fn slot_of_pattern(pattern: &[u8]) -> Option<Slot> {
    match pattern.iter().position(|byte| b"*?[\\".contains(byte)) {
        Some(wildcard) => hash_tag(&pattern[..wildcard]).map(|_| slot_of(pattern)),
        None => Some(slot_of(pattern)),
    }
}

/// The checksum of each byte, when it is followed by 0 to 7 zeros.
static REMAINDERS: [[u16; 256]; 8] = {
    const POLYNOMIAL: u16 = 0x1021;
    let (mut tables, mut byte) = ([[0; 256]; 8], 0);
    while byte < 256 {
        let (mut sum, mut bit) = ((byte as u16) << 8, 0);
        while bit < 64 {
            sum = (sum << 1) ^ ((sum >> 15) * POLYNOMIAL);
            tables[bit / 8][byte] = sum;
            bit += 1;
        }
        byte += 1;
    }
    tables
};

/// CRC-16/XMODEM. Every command on a node pays for it, and libraries are made for long inputs: on
/// one as short as a key, each of their lookups waits for the last. Here eight go side by side.
#[inline]
fn crc16(bytes: &[u8]) -> u16 {
    let sum_of = |bytes: &[u8]| {
        let lookups = bytes.iter().rev().zip(&REMAINDERS);
        lookups.fold(0, |sum, (&byte, table)| sum ^ table[usize::from(byte)])
    };
    let (head, words) = bytes.as_rchunks::<8>();
    words.iter().fold(sum_of(head), |sum, word| {
        sum_of(&(u64::from_be_bytes(*word) ^ u64::from(sum) << 48).to_be_bytes())
    })
}

#[cfg(test)]
mod tests {
    use crc_fast::{CrcAlgorithm, checksum};

    #[test]
    fn the_checksum_is_xmodem_at_every_length() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..100 {
            let bytes = Vec::from_iter((0..length).map(|_| random.u8(..)));
            assert_eq!(super::crc16(&bytes), checksum(CrcAlgorithm::Crc16Xmodem, &bytes) as u16);
        }
    }
}
