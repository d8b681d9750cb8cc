//! A large set. Its short members lie in a table's own buckets, which saves each an allocation and a
//! lookup a cache miss. Longer ones are records in a second table.

use std::num::NonZeroU8;

use crate::collections::prefetch::{Lines, NO_LINES, Step};
use crate::collections::table::{Item, Position};
use crate::collections::{Record, Table};

/// The most with which a bucket still fits in two cache lines.
const LONGEST_SHORT: usize = 16;
/// The cursor at which a scan passes from the short members to the long ones.
const LONG_CURSORS: u64 = 1 << Position::BITS;

#[derive(Clone)]
pub struct Hashed {
    short: Table<Short>,
    long: Table<Record>,
    record_bytes: usize,
}

#[derive(Clone)]
struct Short {
    bytes: [u8; LONGEST_SHORT],
    /// So that an `Option` of it is no larger.
    len_plus_one: NonZeroU8,
}

impl Short {
    fn new(member: &[u8]) -> Self {
        let mut bytes = [0; LONGEST_SHORT];
        bytes[..member.len()].copy_from_slice(member);
        Self { bytes, len_plus_one: NonZeroU8::MIN.saturating_add(member.len() as u8) }
    }
}

impl Item for Short {
    #[inline]
    fn key(&self) -> &[u8] {
        &self.bytes[..usize::from(self.len_plus_one.get() - 1)]
    }

    #[inline]
    fn lines(&self) -> Lines {
        NO_LINES
    }
}

impl Hashed {
    /// With tables of the right size from the start.
    pub fn of(members: &[impl AsRef<[u8]>]) -> Self {
        let short = members.iter().filter(|member| member.as_ref().len() <= LONGEST_SHORT).count();
        let mut hashed = Self {
            short: Table::with_room(short),
            long: Table::with_room(members.len() - short),
            record_bytes: 0,
        };
        members.iter().for_each(|member| _ = hashed.insert(member.as_ref()));
        hashed
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.short.len() + self.long.len()
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        size_of::<Self>() + self.short.heap_bytes() + self.long.heap_bytes() + self.record_bytes
    }

    #[inline]
    pub fn contains(&self, member: &[u8]) -> bool {
        match member.len() {
            ..=LONGEST_SHORT => self.short.get(member).is_some(),
            _ => self.long.get(member).is_some(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.short.iter().map(Short::key).chain(self.long.iter().map(Record::key))
    }

    /// As [`Table::scan_page`].
    pub fn scan_page(&self, cursor: u64, count: usize, mut visit: impl FnMut(&[u8])) -> u64 {
        if cursor < LONG_CURSORS
            && let next @ 1.. = self.short.scan_page(cursor, count, |short| visit(short.key()))
        {
            return next;
        }
        let cursor = cursor.saturating_sub(LONG_CURSORS);
        match self.long.scan_page(cursor, count, |record| visit(record.key())) {
            0 => 0,
            next => LONG_CURSORS + next,
        }
    }

    /// Any member, each as likely as the next.
    pub fn random(&self) -> Option<&[u8]> {
        if fastrand::choice(0..self.len())? < self.short.len() {
            self.short.random().map(Short::key)
        } else {
            self.long.random().map(Record::key)
        }
    }

    /// A position does not tell a member's length, so this bets on the larger table.
    #[inline]
    pub fn lines(&self, member: Position, step: Step) -> Lines {
        match (self.short.len() >= self.long.len(), step) {
            (true, Step::Bucket) => self.short.lines(member, step),
            (true, Step::Item) => NO_LINES,
            (false, _) => self.long.lines(member, step),
        }
    }

    /// Says whether the member is new.
    #[inline]
    pub fn insert(&mut self, member: &[u8]) -> bool {
        if member.len() <= LONGEST_SHORT {
            return self.short.update(member, |short| short.replace(Short::new(member)).is_none());
        }
        self.long.update(member, |record| {
            let is_new = record.is_none();
            if is_new {
                self.record_bytes += record.insert(Record::new((), member, &[])).heap_bytes();
            }
            is_new
        })
    }

    /// Says whether the member was there.
    #[inline]
    pub fn remove(&mut self, member: &[u8]) -> bool {
        if member.len() <= LONGEST_SHORT {
            return self.short.update(member, Option::take).is_some();
        }
        let record = self.long.update(member, Option::take);
        record.inspect(|record| self.record_bytes -= record.heap_bytes()).is_some()
    }
}
