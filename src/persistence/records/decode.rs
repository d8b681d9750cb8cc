//! Finds the type that reads a layout, and makes an entry of its value.

use std::io::BufRead;

use crate::clock::UnixMillis;
use crate::keyspace::{Entry, Stored};
use crate::rdb::module::TypeId;
use crate::rdb::{Problem, Result};
use crate::values::{
    Array, Decoder, Hash, List, ModuleBox, ModuleType, RawString, Set, SortedSet, Stream, Value,
};

/// A longer string keeps the buffer that it was read into, rather than be copied.
const LONGEST_COPIED_STRING: usize = 64 << 10;

/// What makes an entry of a value.
#[derive(Clone, Copy)]
pub struct Label<'a> {
    pub key: &'a [u8],
    pub deadline: Option<UnixMillis>,
}

impl Label<'_> {
    fn on(self, value: impl Stored + Value) -> Option<Entry> {
        (!value.is_exhausted()).then(|| Entry::holding(self.key, value, self.deadline))
    }
}

/// Reads a value. `None` if it is a collection without items.
pub fn entry(
    decoder: &mut Decoder<impl BufRead>,
    layout: u8,
    label: Label,
    module_types: &[&ModuleType],
) -> Result<Option<Entry>> {
    use crate::rdb::layout::*;

    Ok(match layout {
        STRING => string(decoder, label)?,
        LIST | LIST_ZIPLIST | LIST_OF_ZIPLISTS | LIST_OF_LISTPACKS => {
            label.on(List::decode(decoder, layout)?)
        }
        SET | SET_INTSET | SET_LISTPACK => label.on(Set::decode(decoder, layout)?),
        ZSET | ZSET_WITH_TEXT_SCORES | ZSET_ZIPLIST | ZSET_LISTPACK => {
            label.on(SortedSet::decode(decoder, layout)?)
        }
        HASH
        | HASH_ZIPMAP
        | HASH_ZIPLIST
        | HASH_LISTPACK
        | PRERELEASE_EXPIRING_HASH..=EXPIRING_HASH_LISTPACK => {
            label.on(Hash::decode(decoder, layout)?)
        }
        STREAM
        | STREAM_WITH_HISTORY
        | STREAM_WITH_ACTIVITY
        | STREAM_WITH_PRODUCERS
        | STREAM_WITH_RELEASES => label.on(Stream::decode(decoder, layout)?),
        MODULE => label.on(ModuleBox::decode(decoder, module_types)?),
        PRERELEASE_MODULE => {
            return Err(Problem::Unsupported(TypeId(decoder.input.length()?).to_string()));
        }
        ARRAY => label.on(Array::decode(decoder)?),
        _ => return Err(Problem::unknown_layout(layout)),
    })
}

#[inline]
fn string(decoder: &mut Decoder<impl BufRead>, label: Label) -> Result<Option<Entry>> {
    let text = decoder.string()?;
    if text.len() <= LONGEST_COPIED_STRING {
        return Ok(Some(Entry::string(label.key, text, label.deadline)));
    }
    decoder.buffer.shrink_to_fit();
    Ok(label.on(RawString::from(std::mem::take(&mut decoder.buffer))))
}
