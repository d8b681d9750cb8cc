//! A large set: three tables, for integers, for other short members, and for the rest.
//!
//! The first two hold their [members](super::inline) in their own buckets, which saves each an
//! allocation and a lookup a cache miss. Longer ones are records. A cursor has the number of its
//! table above the position in it.

use super::inline::{Number, Short};
use crate::collections::prefetch::{Lines, NO_LINES, Step};
use crate::collections::table::{Item, Position, position};
use crate::collections::{Compactor, Member, Record, Table};
use crate::rdb::Output;
use crate::values::stepwise::{MEMBERS_PER_STEP, ScanProgress, Stepwise, Tap};

const TABLES: u64 = 3;

#[derive(Clone, Default)]
pub struct Hashed {
    numbers: Table<Number>,
    short: Table<Short>,
    long: Table<Record>,
    record_bytes: usize,
    pub tap: Tap<Self>,
}

/// A member as its table holds it.
enum Stored {
    Number(Number),
    Short(Short),
    Long,
}

impl Stored {
    #[inline(always)]
    fn of(member: &[u8]) -> Self {
        let inline = Number::new(member).map(Self::Number);
        inline.or_else(|| Short::new(member).map(Self::Short)).unwrap_or(Self::Long)
    }
}

impl Hashed {
    /// With tables of the right size from the start.
    pub fn of(members: &[impl AsRef<[u8]>]) -> Self {
        let (mut numbers, mut short) = (0, 0);
        for member in members {
            match Stored::of(member.as_ref()) {
                Stored::Number(_) => numbers += 1,
                Stored::Short(_) => short += 1,
                Stored::Long => {}
            }
        }
        let mut hashed = Self {
            numbers: Table::with_room(numbers),
            short: Table::with_room(short),
            long: Table::with_room(members.len() - numbers - short),
            record_bytes: 0,
            tap: Tap::default(),
        };
        members.iter().for_each(|member| _ = hashed.insert(member.as_ref()));
        hashed
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.numbers.len() + self.short.len() + self.long.len()
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        let tables = self.numbers.heap_bytes() + self.short.heap_bytes() + self.long.heap_bytes();
        size_of::<Self>() + tables + self.record_bytes
    }

    #[inline]
    pub fn contains(&self, member: &[u8]) -> bool {
        let position = position(member);
        match Stored::of(member) {
            Stored::Number(number) => self.numbers.find(position, number.key()).is_some(),
            Stored::Short(short) => self.short.find(position, short.key()).is_some(),
            Stored::Long => self.long.find(position, member).is_some(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Member<'_>> {
        let inline =
            self.numbers.iter().map(Number::text).chain(self.short.iter().map(Short::text));
        inline.chain(self.long.iter().map(|record| record.key().into()))
    }

    /// As [`Table::scan_page`].
    pub fn scan_page(&self, cursor: u64, count: usize, mut visit: impl FnMut(&[u8])) -> u64 {
        let (mut next, mut seen) = (Some(cursor), 0);
        while let Some(cursor) = next.filter(|_| seen < count) {
            let mut visit = |member: &[u8]| {
                seen += 1;
                visit(member);
            };
            next = step(cursor, |table, position| match table {
                0 => self.numbers.scan(position, |number| visit(&number.text())),
                1 => self.short.scan(position, |short| visit(&short.text())),
                _ => self.long.scan(position, |record| visit(record.key())),
            });
        }
        // A page that has ended a table must not promise more if the later ones are empty.
        let lens = [self.numbers.len(), self.short.len(), self.long.len()];
        let has_more = |&next: &u64| lens.iter().skip(table_of(next) as usize).any(|&len| len > 0);
        next.filter(has_more).unwrap_or(0)
    }

    /// As [`Table::defragment`].
    pub fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        step(cursor, |table, position| match table {
            0 => self.numbers.defragment(position, compactor, |_, _| ()),
            1 => self.short.defragment(position, compactor, |_, _| ()),
            _ => self.long.defragment(position, compactor, Record::defragment),
        })
    }

    /// Any member, each as likely as the next.
    pub fn random(&self) -> Option<Member<'_>> {
        let index = fastrand::choice(0..self.len())?;
        if index < self.numbers.len() {
            self.numbers.random().map(Number::text)
        } else if index < self.numbers.len() + self.short.len() {
            self.short.random().map(Short::text)
        } else {
            self.long.random().map(|record| record.key().into())
        }
    }

    /// A position does not tell what a member is, so this bets on the largest table.
    #[inline]
    pub fn lines(&self, member: Position, step: Step) -> Lines {
        match step {
            _ if self.long.len() > self.numbers.len().max(self.short.len()) => {
                self.long.lines(member, step)
            }
            Step::Item => NO_LINES,
            _ if self.numbers.len() > self.short.len() => self.numbers.lines(member, step),
            _ => self.short.lines(member, step),
        }
    }

    /// Says whether the member is new.
    #[inline]
    pub fn insert(&mut self, member: &[u8]) -> bool {
        self.before_change(member);
        let position = position(member);
        match Stored::of(member) {
            Stored::Number(number) => {
                self.numbers.update_at(position, number.key(), |old| old.replace(number).is_none())
            }
            Stored::Short(short) => {
                self.short.update_at(position, short.key(), |old| old.replace(short).is_none())
            }
            Stored::Long => self.long.update_at(position, member, |record| {
                let is_new = record.is_none();
                if is_new {
                    self.record_bytes += record.insert(Record::new((), member, &[])).heap_bytes();
                }
                is_new
            }),
        }
    }

    /// Says whether the member was there.
    #[inline]
    pub fn remove(&mut self, member: &[u8]) -> bool {
        self.before_change(member);
        let position = position(member);
        match Stored::of(member) {
            Stored::Number(number) => {
                self.numbers.update_at(position, number.key(), Option::take).is_some()
            }
            Stored::Short(short) => {
                self.short.update_at(position, short.key(), Option::take).is_some()
            }
            Stored::Long => {
                let record = self.long.update_at(position, member, Option::take);
                record.inspect(|record| self.record_bytes -= record.heap_bytes()).is_some()
            }
        }
    }

    #[inline(always)]
    fn before_change(&self, member: &[u8]) {
        self.tap.before_change(|progress, out| {
            let table = match Stored::of(member) {
                Stored::Number(_) => 0,
                Stored::Short(_) => 1,
                Stored::Long => 2,
            };
            let place = table << Position::BITS | u64::from(position(member));
            if progress.needs(member, place) && self.contains(member) {
                out.string(member);
            }
        });
    }
}

impl Stepwise for Hashed {
    type Progress = ScanProgress;

    fn tap(&self) -> &Tap<Self> {
        &self.tap
    }

    fn save_step(&self, progress: &mut ScanProgress, out: &mut Output) -> bool {
        progress.step(|cursor, changed| {
            self.scan_page(cursor, MEMBERS_PER_STEP, |member| {
                if !changed.contains(member) {
                    out.string(member);
                }
            })
        })
    }
}

impl Drop for Hashed {
    fn drop(&mut self) {
        Tap::bequeath(self);
    }
}

fn table_of(cursor: u64) -> u64 {
    cursor >> Position::BITS
}

/// Takes one step in a cursor's table, and returns the next cursor, which may begin the next table.
fn step(cursor: u64, walk: impl FnOnce(u64, Position) -> Option<Position>) -> Option<u64> {
    let table = Some(table_of(cursor)).filter(|&table| table < TABLES)?;
    match walk(table, cursor as Position) {
        Some(position) => Some(table << Position::BITS | u64::from(position)),
        None => (table + 1 < TABLES).then_some((table + 1) << Position::BITS),
    }
}
