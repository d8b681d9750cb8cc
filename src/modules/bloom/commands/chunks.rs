//! Copying a filter a piece at a time.
//!
//! The cursor that goes with the header is 1. That of any other chunk is one more than the offset
//! of its end.

use super::{NO_MEMORY, NOT_FOUND};
use crate::engine::prelude::*;
use crate::modules::bloom::filter::{BadChunk, Bloom};

impl From<BadChunk> for Error {
    fn from(problem: BadChunk) -> Self {
        match problem {
            BadChunk::Malformed => Self::new("ERR received bad data"),
            BadChunk::TooLarge => NO_MEMORY,
            BadChunk::OutsideLayers => Self::new("ERR invalid offset - no link found"),
            BadChunk::OverrunsLayer => Self::new("ERR invalid chunk - Too big for current filter"),
        }
    }
}

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("bf.scandump", 3, READONLY | FAST, scandump)
            .key(1, RO | ACCESS)
            .since("1.0.0")
            .syntax("key iterator:int")
            .summary("Returns the next piece of a bloom filter."),
        Command::new("bf.loadchunk", 4, WRITE | DENYOOM, loadchunk)
            .key(1, RW | UPDATE)
            .since("1.0.0")
            .syntax("key iterator:int data")
            .summary("Restores a piece that BF.SCANDUMP returned."),
    ]
}

fn scandump(call: &mut Call) -> Result {
    let filter = call.txn.read::<Bloom>(call.args.key()?)?.ok_or(NOT_FOUND)?;
    let cursor = call.args.integer_or(Error::new("Second argument must be numeric"))?;
    let (next, chunk) = match usize::try_from(cursor) {
        Ok(0) => (1, &*filter.header()),
        Ok(cursor) if let Some(chunk) = filter.chunk(cursor - 1) => (cursor + chunk.len(), chunk),
        _ => (0, &[][..]),
    };
    call.reply.array(2);
    call.reply.count(next);
    call.reply.bulk(chunk);
    Ok(())
}

fn loadchunk(call: &mut Call) -> Result {
    let key = call.args.key()?;
    let cursor = call.args.integer_or(Error::new("ERR Second argument must be numeric"))?;
    let chunk = call.args.bytes()?;
    call.reply.ok();
    call.txn.write(key, |handle| {
        match handle.get::<Bloom>()? {
            Some(filter) => filter.load_chunk(offset_of(chunk, cursor)?, chunk)?,
            None if cursor == 1 => {
                let filter = Bloom::from_header(chunk)?;
                handle.get_or_create_with(|| filter)?;
            }
            None => return Err(NOT_FOUND),
        }
        handle.changed(Change::Unannounced);
        Ok(())
    })
}

fn offset_of(chunk: &[u8], cursor: i64) -> Result<usize> {
    let cursor = usize::try_from(cursor).ok().filter(|&cursor| cursor >= chunk.len().max(1));
    Ok(cursor
        .ok_or(BadChunk::Malformed)?
        .checked_sub(chunk.len() + 1)
        .ok_or(BadChunk::OutsideLayers)?)
}
