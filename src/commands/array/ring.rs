//! Commands that work at an array's cursor.

use super::{parse_unsigned, write_element, write_index};
use crate::collections::Atom;
use crate::engine::prelude::*;
use crate::values::Array;
use crate::values::array::LAST_INDEX;

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("arinsert", -3, WRITE | DENYOOM | FAST, arinsert)
            .key(1, RW | UPDATE)
            .syntax("key value...")
            .summary("Sets elements from an array's cursor on, and moves the cursor."),
        Command::new("arring", -4, WRITE | DENYOOM, arring)
            .key(1, RW | UPDATE)
            .syntax("key size:int value...")
            .summary("As ARINSERT, but wraps round at a size."),
        Command::new("arseek", 3, WRITE | FAST, arseek)
            .key(1, RW | UPDATE)
            .syntax("key index:int")
            .summary("Moves an array's cursor."),
        Command::new("arnext", 2, READONLY | FAST, arnext)
            .key(1, RO | ACCESS)
            .syntax("key")
            .summary("Returns an array's cursor."),
        Command::new("arlastitems", -3, READONLY, arlastitems)
            .key(1, RO | ACCESS)
            .syntax("key count:int [REV]")
            .summary("Returns the elements that lie just before an array's cursor."),
    ]
}

fn arinsert(call: &mut Call) -> Result {
    let (key, values) = (call.args.key()?, call.args.rest());
    call.txn.write(key, |handle| {
        let (array, count) = (handle.get_or_create::<Array>()?, values.len());
        let start = array.cursor();
        let end = start.checked_add(count as u64).ok_or(Error::new("ERR insert index overflow"))?;
        (start..end).zip(values).for_each(|(index, value)| _ = array.set(index, Atom::of(value)));
        array.seek(end);
        write_index(call.reply, end - 1);
        handle.changed(Event::array("arinsert").times(count));
        Ok(())
    })
}

fn arring(call: &mut Call) -> Result {
    let (key, size) = (call.args.key()?, call.args.integer_or(Error::new("ERR invalid size"))?);
    if size <= 0 {
        return Err(Error::new("ERR size must be positive"));
    }
    let (size, values) = (size as u64, call.args.rest());
    call.txn.write(key, |handle| {
        let (array, count) = (handle.get_or_create::<Array>()?, values.len());
        array.fit_ring(size);
        write_index(call.reply, values.fold(0, |_, value| array.push_round(size, Atom::of(value))));
        handle.changed(Event::array("arring").times(count));
        Ok(())
    })
}

fn arseek(call: &mut Call) -> Result {
    let (key, cursor) = (call.args.key()?, parse_unsigned(call.args.bytes()?)?);
    call.txn.write(key, |handle| {
        let count = usize::from(handle.get::<Array>()?.map(|array| array.seek(cursor)).is_some());
        call.reply.count(count);
        handle.changed(Event::array("arseek").times(count));
        Ok(())
    })
}

fn arnext(call: &mut Call) -> Result {
    match call.txn.read::<Array>(call.args.key()?)?.map_or(0, Array::cursor) {
        cursor @ ..=LAST_INDEX => write_index(call.reply, cursor),
        _ => call.reply.null(),
    }
    Ok(())
}

fn arlastitems(call: &mut Call) -> Result {
    let (key, count) = (call.args.key()?, call.args.integer_or(Error::new("ERR invalid COUNT"))?);
    if count <= 0 {
        call.reply.array(0);
        return Ok(());
    }
    let is_newest_first = match call.args.len() {
        0 => false,
        1 if call.args.eat("REV") => true,
        1 => return Err(Error::SYNTAX),
        _ => return Err(call.wrong_arity()),
    };
    let array = call.txn.read::<Array>(key)?;
    let mut indexes = Vec::from_iter(array.into_iter().flat_map(|array| {
        array.indexes_back_from(array.newest_index()).take(array.count().min(count as usize))
    }));
    if !is_newest_first {
        indexes.reverse();
    }
    call.reply.array(indexes.len());
    indexes.into_iter().for_each(|index| write_element(call.reply, array, index));
    Ok(())
}
