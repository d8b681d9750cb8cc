//! How each field of one hash is written to an RDB file.

use super::Field;
use crate::clock::UnixMillis;
use crate::config::Dialect;
use crate::rdb::{Output, Version, layout};

#[derive(Clone, Copy)]
pub enum FieldFormat {
    Plain,
    /// With its deadline first, counted from the hash's earliest.
    Redis {
        earliest: UnixMillis,
    },
    /// With its deadline last.
    Valkey,
}

impl FieldFormat {
    /// Writes what comes before the fields.
    pub fn begin(
        len: usize,
        earliest: Option<UnixMillis>,
        dialect: Dialect,
        out: &mut Output,
    ) -> Self {
        let format = match (earliest, dialect) {
            (None, _) => {
                out.layout(layout::HASH);
                Self::Plain
            }
            (Some(earliest), Dialect::Redis) => {
                out.require(Version::REDIS_7_4);
                out.layout(layout::EXPIRING_HASH);
                out.millis(earliest);
                Self::Redis { earliest }
            }
            (Some(_), Dialect::Valkey) => {
                out.require(Version::VALKEY_9_0);
                out.layout(layout::VALKEY_EXPIRING_HASH);
                Self::Valkey
            }
        };
        out.count(len);
        format
    }

    #[inline]
    pub fn write(self, field: Field, out: &mut Output) {
        if let Self::Redis { earliest } = self {
            out.length(field.deadline.map_or(0, |time| time.abs_diff(earliest) + 1));
        }
        out.string(&field.name);
        out.string(&field.value);
        if let Self::Valkey = self {
            out.millis(field.deadline.unwrap_or(-1));
        }
    }
}
