//! The effects of one command or transaction, on their way to the journal.

use std::io::Write;
use std::ops::Range;

use crate::resp::Reply;

bitflags::bitflags! {
    /// Where an effect goes. The bits are those of Lua's `redis.set_repl`.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Destinations: u8 {
        const FILE = 1;
        const REPLICAS = 2;
    }
}

#[derive(Default)]
pub struct Effects {
    commands: Reply,
    records: Vec<EffectSpan>,
}

/// The effects that are to be replayed together.
#[derive(Clone, Copy)]
pub(super) struct Commit<'a> {
    commands: &'a [u8],
    records: &'a [EffectSpan],
}

#[derive(Clone, Copy)]
struct EffectSpan {
    start: usize,
    end: usize,
    database: u16,
    destinations: Destinations,
}

impl Effects {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    #[inline(never)]
    pub fn record(
        &mut self,
        database: u16,
        destinations: Destinations,
        write: impl FnOnce(Effect) -> Effect,
    ) {
        let start = self.commands.len();
        Effect::write(&mut self.commands, write);
        self.records.push(EffectSpan { start, end: self.commands.len(), database, destinations });
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.commands.len()
    }

    /// Returns the numbers that the other's records have here.
    pub(super) fn extend(&mut self, other: &Self) -> Range<usize> {
        let (offset, first) = (self.commands.len(), self.records.len());
        self.commands.buffer().extend_from_slice(other.commands.bytes());
        let moved = |record: &EffectSpan| EffectSpan {
            start: record.start + offset,
            end: record.end + offset,
            ..*record
        };
        self.records.extend(other.records.iter().map(moved));
        first..self.records.len()
    }

    pub(super) fn whole(&self) -> Commit<'_> {
        self.part(0..self.records.len())
    }

    pub(super) fn part(&self, records: Range<usize>) -> Commit<'_> {
        Commit { commands: self.commands.bytes(), records: &self.records[records] }
    }

    pub(super) fn clear(&mut self) {
        self.commands.truncate(0);
        self.records.clear();
    }
}

impl Commit<'_> {
    /// Gives `out` the effects for one destination, as one transaction. `selected` is the database
    /// that the destination's stream is in.
    pub(super) fn write_for(
        self,
        destination: Destinations,
        selected: &mut Option<u16>,
        mut out: impl FnMut(&[u8]),
    ) {
        let records =
            self.records.iter().filter(|record| record.destinations.contains(destination));
        let is_transaction = records.clone().nth(1).is_some();
        if is_transaction {
            out(b"*1\r\n$5\r\nMULTI\r\n");
        }
        for record in records {
            if selected.replace(record.database) != Some(record.database) {
                let mut select = Vec::new();
                write_select(record.database, &mut select);
                out(&select);
            }
            out(&self.commands[record.start..record.end]);
        }
        if is_transaction {
            out(b"*1\r\n$4\r\nEXEC\r\n");
        }
    }
}

pub fn write_select(database: u16, out: &mut Vec<u8>) {
    let number = database.to_string();
    let _ = write!(out, "*2\r\n$6\r\nSELECT\r\n${}\r\n{number}\r\n", number.len());
}

/// An annotation for an append-only file, which a replay skips.
pub fn write_timestamp(unix_seconds: i64, out: &mut Vec<u8>) {
    let _ = write!(out, "#TS:{unix_seconds}\r\n");
}

/// One command of the journal, written word by word.
pub struct Effect<'a> {
    out: &'a mut Reply,
    words: usize,
}

impl Effect<'_> {
    #[inline]
    pub(super) fn write(out: &mut Reply, write: impl FnOnce(Effect) -> Effect) {
        out.counted(Reply::array, |out| write(Effect { out, words: 0 }).words);
    }

    /// Where its words so far end, in the buffer that they go to.
    pub(super) fn end(&self) -> usize {
        self.out.len()
    }

    pub fn word(self, word: impl AsRef<[u8]>) -> Self {
        self.out.bulk(word);
        Self { words: self.words + 1, ..self }
    }

    pub fn words(self, words: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        words.into_iter().fold(self, Self::word)
    }

    pub fn number(self, number: impl itoa::Integer) -> Self {
        self.word(itoa::Buffer::new().format(number))
    }
}
