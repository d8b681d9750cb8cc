//! The format's numbers: versions, opcodes and types.

use crc_fast::CrcAlgorithm;

pub const CHECKSUM: CrcAlgorithm = CrcAlgorithm::Crc64Redis;
pub const HEADER_BYTES: usize = 9;

/// Redis and Valkey agree up to version 11. Redis went on from 12, and Valkey from 80.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u16);

impl Version {
    pub const FIRST_WITH_CHECKSUM: Self = Self(5);
    pub const REDIS_5_0: Self = Self(9);
    pub const REDIS_7_0: Self = Self(10);
    pub const REDIS_7_2: Self = Self(11);
    pub const REDIS_7_4: Self = Self(12);
    pub const REDIS_8_6: Self = Self(13);
    pub const REDIS_8_8: Self = Self(14);
    pub const VALKEY_9_0: Self = Self(80);

    /// `None` if this is no RDB file's header.
    pub fn from_header(header: &[u8; HEADER_BYTES]) -> Option<Self> {
        let digits = header.strip_prefix(b"REDIS").or_else(|| header.strip_prefix(b"VALKEY"))?;
        str::from_utf8(digits).ok()?.parse().ok().map(Self)
    }

    pub fn header(self) -> [u8; HEADER_BYTES] {
        let text = match self {
            Self::VALKEY_9_0 => format!("VALKEY{:03}", self.0),
            _ => format!("REDIS{:04}", self.0),
        };
        text.into_bytes().try_into().expect("a version has few digits")
    }

    pub fn is_known(self) -> bool {
        self <= Self::REDIS_8_8 || self == Self::VALKEY_9_0
    }
}

/// The first byte of a record that is not a key.
pub mod opcode {
    /// In Redis, what modules have attached to the next key. In Valkey, a slot import under way.
    pub const KEY_METADATA_OR_SLOT_IMPORT: u8 = 243;
    pub const SLOT_INFO: u8 = 244;
    pub const FUNCTION: u8 = 245;
    pub const PRERELEASE_FUNCTION: u8 = 246;
    pub const MODULE_AUX: u8 = 247;
    pub const IDLE_SECONDS: u8 = 248;
    pub const FREQUENCY: u8 = 249;
    pub const AUX: u8 = 250;
    pub const RESIZE: u8 = 251;
    pub const DEADLINE_MILLIS: u8 = 252;
    pub const DEADLINE_SECONDS: u8 = 253;
    pub const SELECT: u8 = 254;
    pub const EOF: u8 = 255;
}

/// The first byte of a key's record: the type of its value, and how that is laid out.
pub mod layout {
    pub const STRING: u8 = 0;
    pub const LIST: u8 = 1;
    pub const SET: u8 = 2;
    pub const ZSET_WITH_TEXT_SCORES: u8 = 3;
    pub const HASH: u8 = 4;
    pub const ZSET: u8 = 5;
    pub const PRERELEASE_MODULE: u8 = 6;
    pub const MODULE: u8 = 7;
    pub const HASH_ZIPMAP: u8 = 9;
    pub const LIST_ZIPLIST: u8 = 10;
    pub const SET_INTSET: u8 = 11;
    pub const ZSET_ZIPLIST: u8 = 12;
    pub const HASH_ZIPLIST: u8 = 13;
    pub const LIST_OF_ZIPLISTS: u8 = 14;
    /// Each later stream layout adds to the one before, and has a higher number.
    pub const STREAM: u8 = 15;
    pub const HASH_LISTPACK: u8 = 16;
    pub const ZSET_LISTPACK: u8 = 17;
    pub const LIST_OF_LISTPACKS: u8 = 18;
    pub const STREAM_WITH_HISTORY: u8 = 19;
    pub const SET_LISTPACK: u8 = 20;
    pub const STREAM_WITH_ACTIVITY: u8 = 21;
    /// Only the version tells these two apart.
    pub const VALKEY_EXPIRING_HASH: u8 = 22;
    pub const PRERELEASE_EXPIRING_HASH: u8 = 22;
    pub const PRERELEASE_EXPIRING_HASH_LISTPACK: u8 = 23;
    pub const EXPIRING_HASH: u8 = 24;
    pub const EXPIRING_HASH_LISTPACK: u8 = 25;
    pub const STREAM_WITH_PRODUCERS: u8 = 26;
    pub const STREAM_WITH_RELEASES: u8 = 27;
    pub const ARRAY: u8 = 28;
}

/// The first byte of a length, or of a string that is not a length and its bytes. Lower bytes are
/// lengths of 6 or 14 bits.
pub mod prefix {
    pub const LENGTH_14: u8 = 0x40;
    pub const LENGTH_32: u8 = 0x80;
    pub const LENGTH_64: u8 = 0x81;
    pub const INTEGER_8: u8 = 0xc0;
    pub const INTEGER_16: u8 = 0xc1;
    pub const INTEGER_32: u8 = 0xc2;
    pub const COMPRESSED: u8 = 0xc3;
}

/// The flags of an entry in a stream's node.
pub mod entry_flag {
    pub const DELETED: i64 = 1;
    pub const HAS_NAMES_OF_NODE: i64 = 2;
}
