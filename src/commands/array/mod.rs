//! Arrays.

mod aggregate;
mod edit;
mod grep;
mod posix;
mod read;
mod ring;

use crate::engine::prelude::*;
use crate::values::Array;
use crate::values::array::{Item, LAST_INDEX};

const INVALID_INDEX: Error = Error::new("ERR invalid array index");

pub fn commands() -> Vec<Command> {
    let searches = vec![grep::command(), aggregate::command()];
    let commands = [edit::commands(), read::commands(), ring::commands(), searches];
    commands.into_iter().flatten().map(|command| command.since("8.8.0")).collect()
}

/// As C's `strtoull` reads it, so it may have spaces, a sign or zeros in front.
#[inline]
fn parse_unsigned(text: &[u8]) -> Result<u64> {
    if let Some(number) = crate::number::parse_integer(text) {
        return number.try_into().map_err(|_| INVALID_INDEX);
    }
    let text = str::from_utf8(text.trim_ascii_start()).map_err(|_| INVALID_INDEX)?;
    text.parse::<i128>().ok().and_then(|number| number.try_into().ok()).ok_or(INVALID_INDEX)
}

#[inline]
fn parse_index(text: &[u8]) -> Result<u64> {
    let index = parse_unsigned(text)?;
    if index <= LAST_INDEX { Ok(index) } else { Err(INVALID_INDEX) }
}

fn parse_limit(args: &mut Args) -> Result<usize> {
    let limit = usize::try_from(args.integer()?).ok().filter(|&limit| limit > 0);
    limit.ok_or(Error::new("ERR LIMIT must be positive"))
}

/// The indexes from one through another, which may be the lower.
#[derive(Clone, Copy)]
struct Span {
    start: u64,
    end: u64,
}

impl Span {
    fn of(start: &[u8], end: &[u8]) -> Result<Self> {
        Ok(Self { start: parse_index(start)?, end: parse_index(end)? })
    }

    fn parse(args: &mut Args) -> Result<Self> {
        Self::of(args.bytes()?, args.bytes()?)
    }

    fn indexes(self) -> std::ops::RangeInclusive<u64> {
        self.start.min(self.end)..=self.start.max(self.end)
    }

    /// Takes something that runs upwards in the span's own direction.
    fn direct<I: DoubleEndedIterator>(self, mut upwards: I) -> impl Iterator<Item = I::Item> {
        std::iter::from_fn(move || {
            if self.start <= self.end { upwards.next() } else { upwards.next_back() }
        })
    }

    fn items(self, array: Option<&Array>) -> impl Iterator<Item = Item<'_>> {
        array.into_iter().flat_map(move |array| self.direct(array.items(self.indexes())))
    }
}

/// An index can be larger than any signed integer.
fn write_index(reply: &mut Reply, index: u64) {
    match i64::try_from(index) {
        Ok(index) => reply.integer(index),
        Err(_) => reply.big_number(index.to_string().as_bytes()),
    }
}

#[inline]
fn write_element(reply: &mut Reply, array: Option<&Array>, index: u64) {
    reply.bulk_or_null(array.and_then(|array| array.get(index)).map(|atom| atom.text()));
}

fn write_pair(reply: &mut Reply, (index, atom): Item) {
    reply.array(2);
    write_index(reply, index);
    reply.bulk(atom.text());
}
