//! Builds values from every layout that Redis and Valkey have written.

mod collections;
mod module;
mod stream;

use std::io::BufRead;

use super::error::{Problem, Result};
use super::format::{Version, layout};
use super::input::Input;
use super::packs::Pack;
use crate::clock::UnixMillis;
use crate::collections::PackLimits;
use crate::config::{Config, StreamSettings};
use crate::keyspace::{Entry, Stored};
use crate::values::RawString;
use crate::values::list::BlockLimit;
use crate::values::set::SetLimits;
use collections::{Deadlines, Scores};

/// A longer string keeps the buffer that it was read into, rather than be copied.
const LONGEST_COPIED_STRING: usize = 64 << 10;

pub struct Decoder<R> {
    pub input: Input<R>,
    pub version: Version,
    now: UnixMillis,
    /// Spares most strings an allocation.
    buffer: Vec<u8>,
    list_limit: BlockLimit,
    set_limits: SetLimits,
    sorted_set_limits: PackLimits,
    hash_limits: PackLimits,
    streams: StreamSettings,
}

impl<R: BufRead> Decoder<R> {
    pub fn new(input: Input<R>, version: Version, config: &Config, now: UnixMillis) -> Self {
        Self {
            input,
            version,
            now,
            buffer: Vec::new(),
            list_limit: BlockLimit::new(config.list_block_size),
            set_limits: config.set_limits(),
            sorted_set_limits: config.sorted_set_packing,
            hash_limits: config.hash_packing,
            streams: config.streams,
        }
    }

    /// Reads a value. `None` if it is a collection without items.
    pub fn entry(
        &mut self,
        layout: u8,
        key: &[u8],
        deadline: Option<UnixMillis>,
    ) -> Result<Option<Entry>> {
        use layout::*;

        let (label, is_valkey) = (Label { key, deadline }, self.version == Version::VALKEY_9_0);
        Ok(match layout {
            STRING => self.string(label)?,

            LIST => label.on(self.list()?),
            LIST_ZIPLIST => label.on(self.list_of_ziplists(1)?),
            LIST_OF_ZIPLISTS => {
                let count = self.input.length()?;
                label.on(self.list_of_ziplists(count)?)
            }
            LIST_OF_LISTPACKS => label.on(self.list_of_listpacks()?),

            SET => label.on(self.set()?),
            SET_INTSET => label.on(self.packed_set(Pack::Intset)?),
            SET_LISTPACK => label.on(self.packed_set(Pack::Listpack)?),

            ZSET => label.on(self.sorted_set(Scores::Binary)?),
            ZSET_WITH_TEXT_SCORES => label.on(self.sorted_set(Scores::Text)?),
            ZSET_ZIPLIST => label.on(self.packed_sorted_set(Pack::Ziplist)?),
            ZSET_LISTPACK => label.on(self.packed_sorted_set(Pack::Listpack)?),

            HASH => label.on(self.hash(Deadlines::None)?),
            HASH_ZIPMAP => label.on(self.packed_hash(Pack::Zipmap)?),
            HASH_ZIPLIST => label.on(self.packed_hash(Pack::Ziplist)?),
            HASH_LISTPACK => label.on(self.packed_hash(Pack::Listpack)?),
            VALKEY_EXPIRING_HASH if is_valkey => label.on(self.hash(Deadlines::After)?),
            PRERELEASE_EXPIRING_HASH => label.on(self.hash(Deadlines::Before { base: 1 })?),
            EXPIRING_HASH => {
                let base = self.input.millis()?;
                label.on(self.hash(Deadlines::Before { base })?)
            }
            PRERELEASE_EXPIRING_HASH_LISTPACK if !is_valkey => {
                label.on(self.packed_expiring_hash()?)
            }
            EXPIRING_HASH_LISTPACK => {
                let _earliest = self.input.millis()?;
                label.on(self.packed_expiring_hash()?)
            }

            STREAM
            | STREAM_WITH_HISTORY
            | STREAM_WITH_ACTIVITY
            | STREAM_WITH_PRODUCERS
            | STREAM_WITH_RELEASES => label.on(self.stream(layout)?),

            MODULE => label.on(self.module_value()?),
            PRERELEASE_MODULE => return Err(module::unsupported(self.input.length()?)),
            ARRAY => return Err(Problem::Unsupported("the type 'array'".into())),
            _ => return Err(Problem::Unsupported(format!("the type numbered {layout}"))),
        })
    }

    #[inline]
    fn string(&mut self, label: Label) -> Result<Option<Entry>> {
        let text = self.input.string_in(&mut self.buffer)?;
        if text.len() <= LONGEST_COPIED_STRING {
            return Ok(Some(Entry::string(label.key, text, label.deadline)));
        }
        self.buffer.shrink_to_fit();
        Ok(label.on(RawString::from(std::mem::take(&mut self.buffer))))
    }
}

/// What makes an entry of a value.
#[derive(Clone, Copy)]
struct Label<'a> {
    key: &'a [u8],
    deadline: Option<UnixMillis>,
}

impl Label<'_> {
    fn on(self, value: impl Stored) -> Option<Entry> {
        (!value.is_exhausted()).then(|| Entry::holding(self.key, value, self.deadline))
    }
}
