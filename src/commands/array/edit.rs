//! Commands that set and delete elements by their indexes.

use super::{Span, parse_index};
use crate::collections::Atom;
use crate::engine::prelude::*;
use crate::values::Array;
use crate::values::array::LAST_INDEX;

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("arset", -4, WRITE | DENYOOM | FAST, arset)
            .key(1, RW | UPDATE)
            .prefetches_element(2)
            .syntax("key index:int value...")
            .summary("Sets elements of an array, from an index on."),
        Command::new("armset", -4, WRITE | DENYOOM | FAST, armset)
            .key(1, RW | UPDATE)
            .prefetches_element(2)
            .syntax("key (index:int value)...")
            .summary("Sets elements of an array, each at its own index."),
        Command::new("ardel", -3, WRITE | FAST, ardel)
            .key(1, RW | DELETE)
            .prefetches_element(2)
            .syntax("key index:int...")
            .summary("Deletes elements of an array. The others keep their indexes."),
        Command::new("ardelrange", -4, WRITE, ardelrange)
            .key(1, RW | DELETE)
            .syntax("key (start:int end:int)...")
            .summary("Deletes the elements in ranges of indexes."),
    ]
}

fn arset(call: &mut Call) -> Result {
    let (key, start, values) =
        (call.args.key()?, parse_index(call.args.bytes()?)?, call.args.rest());
    if values.len() as u64 - 1 > LAST_INDEX - start {
        return Err(Error::new("ERR array index overflow"));
    }
    let items = values.enumerate().map(|(steps, value)| (start + steps as u64, value));
    set(call, key, items, Event::array("arset"))
}

fn armset(call: &mut Call) -> Result {
    let key = call.args.key()?;
    let pairs = call.args.pairs().ok_or_else(|| call.wrong_arity())?;
    let items: Result<Vec<_>> =
        pairs.map(|(index, value)| Ok((parse_index(index)?, value))).collect();
    set(call, key, items?.into_iter(), Event::array("armset"))
}

#[inline]
fn set<'a>(
    call: &mut Call,
    key: &[u8],
    items: impl ExactSizeIterator<Item = (u64, &'a [u8])>,
    event: Event,
) -> Result {
    call.txn.write(key, |handle| {
        let (array, count) = (handle.get_or_create::<Array>()?, items.len());
        call.reply.count(items.filter(|&(index, value)| array.set(index, Atom::of(value))).count());
        handle.changed(event.times(count));
        Ok(())
    })
}

fn ardel(call: &mut Call) -> Result {
    let key = call.args.key()?;
    let spans: Result<_> = call.args.rest().map(|index| Span::of(index, index)).collect();
    delete(call, key, spans?, Event::array("ardel"))
}

fn ardelrange(call: &mut Call) -> Result {
    let key = call.args.key()?;
    let pairs = call.args.pairs().ok_or_else(|| call.wrong_arity())?;
    let spans: Result<_> = pairs.map(|(start, end)| Span::of(start, end)).collect();
    delete(call, key, spans?, Event::array("ardelrange"))
}

fn delete(call: &mut Call, key: &[u8], spans: Vec<Span>, event: Event) -> Result {
    call.txn.write(key, |handle| {
        let count = handle
            .get::<Array>()?
            .map_or(0, |array| spans.iter().map(|span| array.remove(span.indexes())).sum());
        call.reply.count(count);
        handle.changed(event.times(count));
        Ok(())
    })
}
