//! What the types share in reading their stored forms.
//!
//! What is read is never trusted: each value is taken apart and built anew, so that no file or
//! payload can make one that breaks its type's rules.

use std::io::BufRead;
use std::ops::Range;

use crate::clock::UnixMillis;
use crate::collections::Member;
use crate::config::Config;
use crate::rdb::packs::{Item, Pack};
use crate::rdb::{Input, Result, Version, require};

/// Items are added in batches: a small collection is then packed in one go, and a large one is
/// never in memory twice.
const BATCH_ITEMS: usize = 1024;
pub(super) const REPEATED: &str = "a member or field is there twice";
const UNEVEN: &str = "the last member or field of a pack is incomplete";

pub struct Decoder<'c, R> {
    pub input: Input<R>,
    pub version: Version,
    pub config: &'c Config,
    pub now: UnixMillis,
    /// Holds the string that was read last, which spares most strings an allocation.
    pub buffer: Vec<u8>,
}

impl<'c, R: BufRead> Decoder<'c, R> {
    pub fn new(input: Input<R>, version: Version, config: &'c Config, now: UnixMillis) -> Self {
        Self { input, version, config, now, buffer: Vec::new() }
    }

    #[inline]
    pub fn string(&mut self) -> Result<&[u8]> {
        self.input.string_in(&mut self.buffer)
    }

    /// The items of a small collection that is stored as one string.
    pub(super) fn texts(&mut self, pack: Pack) -> Result<Vec<Member<'_>>> {
        let items = pack.items(self.string()?)?;
        Ok(items.into_iter().map(Item::text).collect())
    }

    /// Reads a count and so many items. `take` leaves an item's strings in a buffer, which `add`
    /// is lent along with the batch. It says whether all of them were new.
    pub(super) fn in_batches<T>(
        &mut self,
        mut take: impl FnMut(&mut Input<R>, &mut Vec<u8>) -> Result<T>,
        mut add: impl FnMut(&[u8], std::vec::Drain<T>) -> bool,
    ) -> Result {
        let count = self.input.length()?;
        let mut batch = Vec::with_capacity(count.min(BATCH_ITEMS as u64) as usize);
        self.buffer.clear();
        for left in (0..count).rev() {
            batch.push(take(&mut self.input, &mut self.buffer)?);
            if left == 0 || batch.len() == BATCH_ITEMS {
                require(add(&self.buffer, batch.drain(..)), REPEATED)?;
                self.buffer.clear();
            }
        }
        Ok(())
    }
}

/// The items in groups of `N`, such as a name and its value.
pub(super) fn groups_of<'a, const N: usize>(
    texts: &'a [Member],
) -> Result<std::slice::Iter<'a, [Member<'a>; N]>> {
    let (groups, rest) = texts.as_chunks();
    require(rest.is_empty(), UNEVEN).map(|()| groups.iter())
}

/// Returns where in `bytes` it has put the string.
#[inline]
pub(super) fn take_string(
    input: &mut Input<impl BufRead>,
    bytes: &mut Vec<u8>,
) -> Result<Range<usize>> {
    let start = bytes.len();
    input.append_string(bytes)?;
    Ok(start..bytes.len())
}
