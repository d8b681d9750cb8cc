//! A run of a stream's entries in one allocation.
//!
//! ```text
//! block:  | size of the names | name | name | ... | entry | entry | ...
//! entry:  | millis - base.millis | sequence | size of the body, has own names | body |
//! body:   | value | value | ...      or, with names of its own,  | name | value | name | ...
//! ```
//!
//! Numbers are varints, and names and values are [atoms](Atom). The block's names are those of
//! its first entry; producers seldom vary them, so an entry usually costs three bytes and its values.
//! An id is relative to the block's base rather than to its neighbour, so removing an entry only
//! closes the gap, and leaves no tombstone for readers to step over.

use super::Id;
use crate::collections::{Atom, Compactor, Member, size_class};
use crate::config::Config;
use crate::values::stepwise::{Ticket, Ticketed};

/// A name and its value.
pub type Field<'a> = (&'a [u8], &'a [u8]);

/// When a block takes no more entries. Zero is no limit.
#[derive(Clone, Copy, Debug)]
pub struct BlockLimits {
    pub bytes: usize,
    pub entries: usize,
}

impl BlockLimits {
    pub fn new(config: &Config) -> Self {
        /// A block is saved as one listpack, whose size must fit 32 bits.
        const MOST_BYTES: usize = 1 << 30;
        let bytes = match config.streams.block_bytes {
            0 => MOST_BYTES,
            bytes => bytes.min(MOST_BYTES),
        };
        Self { bytes, entries: config.streams.block_entries }
    }
}

#[derive(Clone)]
pub struct Block {
    bytes: Vec<u8>,
    base_millis: u64,
    /// Of the last entry that was pushed, which may since have been removed.
    last_id: Id,
    len: u32,
    /// Removed entries still count towards the limit, so that blocks end where Redis's nodes do.
    pushed: u32,
    ticket: Ticket,
}

impl Ticketed for Block {
    fn ticket(&self) -> Ticket {
        self.ticket
    }

    fn set_ticket(&mut self, ticket: Ticket) {
        self.ticket = ticket;
    }
}

impl Block {
    pub fn new<'a>(id: Id, fields: impl Iterator<Item = Field<'a>> + Clone) -> Self {
        let names = fields.clone().map(|(name, _)| name);
        let mut block = Self {
            bytes: Vec::new(),
            base_millis: id.millis,
            last_id: id,
            len: 0,
            pushed: 0,
            ticket: 0,
        };
        block.push_strings(&[strings_size(names.clone()) as u64], names);
        block.push(id, fields);
        block
    }

    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// No entry of this block is above it, and every entry of the next is.
    pub fn last_id(&self) -> Id {
        self.last_id
    }

    /// Frees the ids above `id`, whose entries have been removed, to be used again.
    pub fn lower_last_id(&mut self, id: Id) {
        self.last_id = self.last_id.min(id);
    }

    pub fn heap_bytes(&self) -> usize {
        self.bytes.capacity()
    }

    #[inline]
    pub fn has_room<'a>(
        &self,
        fields: impl Iterator<Item = Field<'a>>,
        limits: BlockLimits,
    ) -> bool {
        let bytes =
            fields.fold(self.bytes.len(), |sum, (name, value)| sum + name.len() + value.len());
        let is_below = |amount, limit| limit == 0 || amount < limit;
        is_below(bytes, limits.bytes)
            && is_below(self.pushed as usize, limits.entries)
            && self.pushed < u32::MAX
    }

    /// The id must be above [`Self::last_id`].
    #[inline]
    pub fn push<'a>(&mut self, id: Id, fields: impl Iterator<Item = Field<'a>> + Clone) {
        let header = |size: usize, has_own_names: bool| {
            [
                id.millis - self.base_millis,
                id.sequence,
                (size as u64) << 1 | u64::from(has_own_names),
            ]
        };
        if self.entries().names.eq(fields.clone().map(|(name, _)| Atom::of(name))) {
            let values = fields.map(|(_, value)| value);
            self.push_strings(&header(strings_size(values.clone()), false), values);
        } else {
            let strings = fields.flat_map(|(name, value)| [name, value]);
            self.push_strings(&header(strings_size(strings.clone()), true), strings);
        }
        (self.last_id, self.len, self.pushed) = (id, self.len + 1, self.pushed + 1);
    }

    pub fn defragment(&mut self, compactor: &mut Compactor) {
        compactor.vec(&mut self.bytes);
    }

    /// Gives back the room that was kept for more entries.
    pub fn shrink(&mut self) {
        self.bytes.shrink_to(size_class(self.bytes.len()));
    }

    #[inline]
    pub fn entries(&self) -> Entries<'_> {
        let mut rest = &self.bytes[..];
        let names = Strings(take_string(&mut rest));
        Entries { base_millis: self.base_millis, names, rest }
    }

    /// Removes the entries that `judge` condemns, in one pass.
    pub fn remove_where(&mut self, mut judge: impl FnMut(Id) -> Verdict) {
        let first = self.bytes.len() - self.entries().rest.len();
        let (mut kept_end, mut unread) = (first, first);
        loop {
            let mut entries = Entries { rest: &self.bytes[unread..], ..self.entries() };
            let verdict = entries.next().map_or(Verdict::KeepTheRest, |entry| judge(entry.id));
            let end = self.bytes.len() - entries.rest.len();
            match verdict {
                Verdict::KeepTheRest => break,
                Verdict::Remove => self.len -= 1,
                Verdict::Keep if kept_end == unread => kept_end = end,
                Verdict::Keep => {
                    self.bytes.copy_within(unread..end, kept_end);
                    kept_end += end - unread;
                }
            }
            unread = end;
        }
        self.bytes.drain(kept_end..unread);
        if self.bytes.len() < self.bytes.capacity() / 4 {
            self.shrink();
        }
    }

    #[inline]
    fn push_strings<'a>(
        &mut self,
        header: &[u64],
        strings: impl Iterator<Item = &'a [u8]> + Clone,
    ) {
        let header_size: usize = header.iter().copied().map(varint_size).sum();
        let size = strings_size(strings.clone());
        self.reserve(header_size + size);
        header.iter().for_each(|&number| push_varint(&mut self.bytes, number));
        let start = self.bytes.len();
        self.bytes.resize(start + size, 0);
        strings.fold(&mut self.bytes[start..], |room, string| Atom::of(string).write(room));
    }

    /// Doubles, unless one large entry needs more than that.
    #[inline]
    fn reserve(&mut self, added: usize) {
        let (len, capacity) = (self.bytes.len(), self.bytes.capacity());
        if len + added > capacity {
            self.bytes.reserve_exact(size_class((len + added).max(capacity * 2)) - len);
        }
    }
}

/// What becomes of an entry in [`Block::remove_where`].
pub enum Verdict {
    Keep,
    Remove,
    /// Keep this one and all that follow.
    KeepTheRest,
}

/// A block's entries, in order.
#[derive(Clone, Default)]
pub struct Entries<'a> {
    base_millis: u64,
    names: Strings<'a>,
    rest: &'a [u8],
}

impl<'a> Iterator for Entries<'a> {
    type Item = StreamEntry<'a>;

    #[inline]
    fn next(&mut self) -> Option<StreamEntry<'a>> {
        if self.rest.is_empty() {
            return None;
        }
        let millis = self.base_millis + take_varint(&mut self.rest);
        let id = Id { millis, sequence: take_varint(&mut self.rest) };
        let size_and_flag = take_varint(&mut self.rest);
        let body;
        (body, self.rest) = self.rest.split_at((size_and_flag >> 1) as usize);
        let names = (size_and_flag & 1 == 0).then(|| self.names.clone());
        Some(StreamEntry { id, fields: Fields { names, body: Strings(body) } })
    }
}

#[derive(Clone)]
pub struct StreamEntry<'a> {
    pub id: Id,
    pub fields: Fields<'a>,
}

#[derive(Clone)]
pub struct Fields<'a> {
    /// The block's, unless the body has its own.
    names: Option<Strings<'a>>,
    body: Strings<'a>,
}

impl<'a> Iterator for Fields<'a> {
    type Item = (Member<'a>, Member<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let name = self.names.as_mut().unwrap_or(&mut self.body).next()?;
        Some((name.text(), self.body.next()?.text()))
    }
}

#[derive(Clone, Default)]
struct Strings<'a>(&'a [u8]);

impl<'a> Iterator for Strings<'a> {
    type Item = Atom<'a>;

    #[inline]
    fn next(&mut self) -> Option<Atom<'a>> {
        Atom::take(&mut self.0)
    }
}

#[inline]
fn strings_size<'a>(strings: impl Iterator<Item = &'a [u8]>) -> usize {
    strings.map(|string| Atom::of(string).size()).sum()
}

#[inline]
fn take_string<'a>(bytes: &mut &'a [u8]) -> &'a [u8] {
    let length = take_varint(bytes) as usize;
    let (string, rest) = bytes.split_at(length);
    *bytes = rest;
    string
}

/// A varint has seven bits to a byte, the lowest first. This bit says that more follow.
const MORE: u8 = 0x80;

#[inline]
fn varint_size(number: u64) -> usize {
    (number | 1).ilog2() as usize / 7 + 1
}

#[inline]
fn push_varint(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= MORE.into() {
        bytes.push(number as u8 | MORE);
        number >>= 7;
    }
    bytes.push(number as u8);
}

#[inline]
fn take_varint(bytes: &mut &[u8]) -> u64 {
    let (mut number, mut shift) = (0, 0);
    while let Some(&byte) = bytes.split_off_first() {
        number |= u64::from(byte & !MORE) << shift;
        if byte < MORE {
            break;
        }
        shift += 7;
    }
    number
}
