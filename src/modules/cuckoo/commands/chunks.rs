//! Copying a filter a piece at a time.
//!
//! The cursor that goes with the header is 1. That of any other chunk is one more than the offset
//! of its end.

use super::{EXISTS, NOT_FOUND};
use crate::engine::prelude::*;
use crate::modules::cuckoo::filter::{Cuckoo, Header};

const BAD_CURSOR: Error = Error::new("Invalid position");

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("cf.scandump", 3, READONLY | FAST, scandump)
            .key(1, RO | ACCESS)
            .since("1.0.0")
            .syntax("key iterator:int")
            .summary("Returns the next piece of a cuckoo filter."),
        Command::new("cf.loadchunk", 4, WRITE | DENYOOM, loadchunk)
            .key(1, RW | UPDATE)
            .since("1.0.0")
            .syntax("key iterator:int data")
            .summary("Restores a piece that CF.SCANDUMP returned."),
    ]
}

fn scandump(call: &mut Call) -> Result {
    let (key, cursor) = (call.args.key()?, call.args.count_or(0, BAD_CURSOR)?);
    let filter = call.txn.read::<Cuckoo>(key)?.ok_or(NOT_FOUND)?;
    let (header, header_bytes) = (filter.header(), filter.header().to_bytes());
    let (next, chunk) = match cursor {
        _ if header.items == 0 => (0, None),
        0 => (1, Some(&*header_bytes)),
        _ => {
            filter.chunk(cursor - 1).map_or((0, None), |chunk| (cursor + chunk.len(), Some(chunk)))
        }
    };
    call.reply.array(2);
    call.reply.count(next);
    call.reply.bulk_or_null(chunk);
    Ok(())
}

fn loadchunk(call: &mut Call) -> Result {
    let (key, cursor, chunk) =
        (call.args.key()?, call.args.integer_or(BAD_CURSOR)?, call.args.bytes()?);
    if cursor == 0 {
        return Err(BAD_CURSOR);
    }
    call.reply.ok();
    call.txn.write(key, |handle| {
        match (handle.get::<Cuckoo>()?, cursor) {
            (Some(_), 1) => return Err(EXISTS),
            (None, 1) => {
                let header = Header::from_bytes(chunk).ok_or(Error::new("Invalid header"))?;
                let filter = Cuckoo::zeroed(header).ok_or(Error::new("Couldn't create filter!"))?;
                handle.get_or_create_with(|| filter)?;
            }
            (Some(filter), _) => {
                let cursor = usize::try_from(cursor).ok().filter(|_| !chunk.is_empty());
                let loaded = cursor
                    .and_then(|it| filter.load_chunk(it.checked_sub(chunk.len() + 1)?, chunk));
                loaded.ok_or(Error::new("Couldn't load chunk!"))?;
            }
            (None, _) => return Err(NOT_FOUND),
        }
        handle.changed(Change::Unannounced);
        Ok(())
    })
}
