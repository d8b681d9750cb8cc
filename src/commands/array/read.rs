//! Commands that read an array's elements by their indexes, or its size.

use super::{Span, parse_index, parse_limit, write_element, write_index, write_pair};
use crate::engine::prelude::*;
use crate::values::Array;
use crate::values::array::{LAST_INDEX, SLICE_SIZE, SliceTally};

/// ARGETRANGE answers for vacant indexes too, so nothing else would bound its reply.
const LONGEST_RANGE: u64 = 1_000_000;

pub fn commands() -> Vec<Command> {
    let commands = [
        Command::new("arget", 3, READONLY | FAST, arget)
            .prefetches_element(2)
            .syntax("key index:int")
            .summary("Returns an element of an array."),
        Command::new("armget", -3, READONLY | FAST, armget)
            .prefetches_element(2)
            .syntax("key index:int...")
            .summary("Returns several elements of an array."),
        Command::new("argetrange", 4, READONLY, argetrange)
            .syntax("key start:int end:int")
            .summary("Returns an element or a null for each index of a range."),
        Command::new("arscan", -4, READONLY, arscan)
            .syntax("key start:int end:int [LIMIT limit:int]")
            .summary("Returns the elements in a range, with their indexes."),
        Command::new("arlen", 2, READONLY | FAST, |call| measure(call, Array::len))
            .syntax("key")
            .summary("Returns one more than an array's highest index."),
        Command::new("arcount", 2, READONLY | FAST, |call| measure(call, |it| it.count() as u64))
            .syntax("key")
            .summary("Counts the elements of an array."),
        Command::new("arinfo", -2, READONLY, arinfo)
            .syntax("key [FULL]")
            .summary("Describes how an array is stored."),
    ];
    commands.map(|command| command.key(1, RO | ACCESS)).into()
}

fn arget(call: &mut Call) -> Result {
    let array = call.txn.read::<Array>(call.args.key()?)?;
    write_element(call.reply, array, parse_index(call.args.bytes()?)?);
    Ok(())
}

fn armget(call: &mut Call) -> Result {
    let array = call.txn.read::<Array>(call.args.key()?)?;
    call.reply.array(call.args.len());
    for index in call.args.rest() {
        write_element(call.reply, array, parse_index(index)?);
    }
    Ok(())
}

fn argetrange(call: &mut Call) -> Result {
    let (key, span) = (call.args.key()?, Span::parse(&mut call.args)?);
    let (array, len) = (call.txn.read::<Array>(key)?, span.start.abs_diff(span.end) + 1);
    if len > LONGEST_RANGE {
        return Err(format!("ERR range exceeds maximum of {LONGEST_RANGE} items").into());
    }
    let mut items = span.items(array).peekable();
    call.reply.array(len as usize);
    for index in span.direct(span.indexes()) {
        call.reply.bulk_or_null(items.next_if(|item| item.0 == index).map(|item| item.1.text()));
    }
    Ok(())
}

fn arscan(call: &mut Call) -> Result {
    let (key, span) = (call.args.key()?, Span::parse(&mut call.args)?);
    let limit = match call.args.len() {
        0 => usize::MAX,
        2 if call.args.eat("LIMIT") => parse_limit(&mut call.args)?,
        2 => return Err(Error::SYNTAX),
        _ => return Err(call.wrong_arity()),
    };
    let items = span.items(call.txn.read::<Array>(key)?).take(limit);
    call.reply.counted(Reply::array, |reply| items.map(|item| write_pair(reply, item)).count());
    Ok(())
}

fn measure(call: &mut Call, measure: fn(&Array) -> u64) -> Result {
    write_index(call.reply, call.txn.read::<Array>(call.args.key()?)?.map_or(0, measure));
    Ok(())
}

fn arinfo(call: &mut Call) -> Result {
    let (key, is_full) = (call.args.key()?, call.args.eat("FULL"));
    call.args.end()?;
    let array = call.txn.read::<Array>(key)?.ok_or(Error::new("ERR no such key"))?;
    let (slices, pages) = array.directory_size();
    let mut counts = vec![
        ("count", array.count()),
        ("len", array.len() as usize),
        (
            "next-insert-index",
            if array.cursor() > LAST_INDEX { 0 } else { array.cursor() as usize },
        ),
        ("slices", slices),
        ("directory-size", if pages == 0 { 0 } else { slices }),
        ("super-dir-entries", pages),
        ("slice-size", SLICE_SIZE),
    ];
    let mut means = Vec::new();
    if is_full {
        let [dense, sparse] = array.tally_slices();
        let size = |tally: SliceTally| tally.elements as f64 / tally.slices.max(1) as f64;
        // A slice with a vacancy is sparse.
        let fill = f64::from(dense.slices > 0);
        counts.extend([("dense-slices", dense.slices), ("sparse-slices", sparse.slices)]);
        means = vec![
            ("avg-dense-size", size(dense)),
            ("avg-dense-fill", fill),
            ("avg-sparse-size", size(sparse)),
        ];
    }
    call.reply.map(counts.len() + means.len());
    for (name, count) in counts {
        call.reply.bulk(name);
        write_index(call.reply, count as u64);
    }
    for (name, mean) in means {
        call.reply.bulk(name);
        call.reply.double(mean);
    }
    Ok(())
}
