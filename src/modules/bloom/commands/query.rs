//! Commands that ask about a filter.

use super::NOT_FOUND;
use crate::engine::prelude::*;
use crate::keyspace::Entry;
use crate::modules::bloom::filter::{Bloom, Layer};
use crate::number::with_digits;

/// What BF.INFO tells: the selector, the name in the reply, and the figure.
type Figure = (&'static str, &'static str, fn(&Bloom) -> Option<u64>);

const FIGURES: [Figure; 5] = [
    ("CAPACITY", "Capacity", |filter| Some(filter.capacity())),
    ("SIZE", "Size", |filter| Some(filter.nominal_bytes() as u64)),
    ("FILTERS", "Number of filters", |filter| Some(filter.layers().len() as u64)),
    ("ITEMS", "Number of items inserted", |filter| Some(filter.items())),
    ("EXPANSION", "Expansion rate", |filter| filter.expansion().map(u64::from)),
];

pub fn commands() -> Vec<Command> {
    let define = |name, arity, handler| {
        Command::new(name, arity, READONLY | FAST, handler).key(1, RO | ACCESS)
    };
    vec![
        define("bf.exists", 3, exists)
            .since("1.0.0")
            .syntax("key item")
            .summary("Tells whether an item may be in a bloom filter."),
        define("bf.mexists", -3, mexists)
            .since("1.0.0")
            .syntax("key item...")
            .summary("Tells which items may be in a bloom filter."),
        define("bf.card", 2, card)
            .since("2.4.4")
            .syntax("key")
            .summary("Returns how many items a bloom filter has taken as new."),
        define("bf.info", -2, info)
            .since("1.0.0")
            .syntax("key [CAPACITY|SIZE|FILTERS|ITEMS|EXPANSION]")
            .summary("Describes a bloom filter."),
        define("bf.debug", 2, debug)
            .since("1.0.0")
            .syntax("key")
            .summary("Describes each layer of a bloom filter."),
    ]
}

/// To this command, a key of another type is an empty filter.
fn exists(call: &mut Call) -> Result {
    let filter = call.txn.read_entry(call.args.key()?).and_then(Entry::downcast::<Bloom>);
    for item in call.args.rest() {
        call.reply.boolean(filter.is_some_and(|filter| filter.contains(item)));
    }
    Ok(())
}

fn mexists(call: &mut Call) -> Result {
    call.reply.array(call.args.len() - 1);
    exists(call)
}

fn card(call: &mut Call) -> Result {
    let key = call.args.key()?;
    write_figure(call.reply, Some(call.txn.read(key)?.map_or(0, Bloom::items)));
    Ok(())
}

fn info(call: &mut Call) -> Result {
    if call.args.len() > 2 {
        return Err(call.wrong_arity());
    }
    let filter = call.txn.read::<Bloom>(call.args.key()?)?.ok_or(NOT_FOUND)?;
    let chosen = match call.args.option() {
        None => &FIGURES,
        Some(word) => {
            let figure = FIGURES.iter().find(|(selector, ..)| selector.as_bytes() == &*word);
            std::slice::from_ref(figure.ok_or(Error::new("Invalid information value"))?)
        }
    };
    let has_names = chosen.len() > 1 || call.reply.is_resp3();
    if has_names {
        call.reply.map(chosen.len())
    } else {
        call.reply.array(1)
    }
    for (_, name, figure) in chosen {
        if has_names {
            call.reply.simple(name);
        }
        write_figure(call.reply, figure(filter));
    }
    Ok(())
}

/// Only a forged header gives a figure that is too large for a reply.
fn write_figure(reply: &mut Reply, figure: Option<u64>) {
    match figure {
        Some(figure) => reply.integer(i64::try_from(figure).unwrap_or(i64::MAX)),
        None => reply.null(),
    }
}

fn debug(call: &mut Call) -> Result {
    let filter = call.txn.read::<Bloom>(call.args.key()?)?.ok_or(NOT_FOUND)?;
    call.reply.array(1 + filter.layers().len());
    call.reply.bulk(format!("size:{}", filter.items()));
    for Layer { shape, items, .. } in filter.layers() {
        call.reply.bulk(format!(
            "bytes:{} bits:{} hashes:{} hashwidth:{} capacity:{} size:{items} ratio:{}",
            shape.bytes,
            shape.bits(),
            shape.hashes,
            filter.hash_width(),
            shape.capacity,
            with_digits(shape.error_rate, 6),
        ));
    }
    Ok(())
}
