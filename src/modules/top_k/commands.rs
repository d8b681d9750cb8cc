//! Top-k sketches, with the commands and the error texts of the RedisBloom module.

use super::sketch::{Shape, TopK};
use crate::engine::prelude::*;
use crate::number::{parse_double, parse_integer};

const NO_KEY: Error = Error::new("TopK: key does not exist");
const MOST_INCREMENT: u32 = 100_000;

pub fn commands() -> Vec<Command> {
    let writer = |name, arity, access, handler| {
        Command::new(name, arity, WRITE | DENYOOM, handler).key(1, RW | access).since("2.0.0")
    };
    let reader = |name, arity, handler| {
        Command::new(name, arity, READONLY, handler).key(1, RO | ACCESS).since("2.0.0")
    };
    vec![
        writer("topk.reserve", -3, INSERT, reserve)
            .syntax("key topk:int [width:int depth:int decay:float]")
            .summary("Makes an empty list of the most frequent items."),
        writer("topk.add", -3, ACCESS | UPDATE, add)
            .syntax("key item...")
            .summary("Counts items once, and returns those that they expel from the list."),
        writer("topk.incrby", -4, ACCESS | UPDATE, increment)
            .syntax("key (item increment:int)...")
            .summary("Counts items many times, and returns those that they expel from the list."),
        reader("topk.query", -3, |call| {
            each_item(call, |reply, it, item| reply.boolean(it.is_leader(item)))
        })
        .syntax("key item...")
        .summary("Tells which items are among the most frequent."),
        reader("topk.count", -3, |call| {
            each_item(call, |reply, it, item| reply.integer(it.count(item)))
        })
        .syntax("key item...")
        .summary("Returns the counts of items, which may be too low."),
        reader("topk.list", -2, list)
            .syntax("key [WITHCOUNT]")
            .summary("Returns the most frequent items, in order."),
        reader("topk.info", 2, info).syntax("key").summary("Describes a top-k sketch."),
    ]
}

fn reserve(call: &mut Call) -> Result {
    if !matches!(call.args.len(), 2 | 5) {
        return Err(call.wrong_arity());
    }
    call.reply.ok();
    call.txn.write(call.args.key()?, |handle| {
        if handle.entry().is_some() {
            return Err(Error::new("TopK: key already exists"));
        }
        let sketch = TopK::new(parse_shape(&mut call.args)?)
            .ok_or(Error::new("ERR Insufficient memory to create topk data structure"))?;
        handle.get_or_create_with(|| sketch)?;
        handle.changed(Change::Unannounced);
        Ok(())
    })
}

fn parse_shape(args: &mut Args) -> Result<Shape> {
    let mut size = |name, default| {
        let size = args.next().map_or(Some(default), |text| parse_integer(text)?.try_into().ok());
        size.filter(|&size| size > 0).ok_or_else(|| Error::from(format!("TopK: invalid {name}")))
    };
    let (k, width, depth) = (size("k", 0)?, size("width", 8)?, size("depth", 7)?);
    let decay = args.next().map_or(Some(0.9), parse_double).filter(|&it| Shape::is_decay(it));
    let decay = decay.ok_or(Error::new("TopK: invalid decay value. must be '<= 1' & '> 0'"))?;
    Ok(Shape { k, width, depth, decay })
}

fn add(call: &mut Call) -> Result {
    let (key, items) = (call.args.key()?, call.args.rest());
    add_all(call, key, items.map(|item| Some((item, 1))))
}

fn increment(call: &mut Call) -> Result {
    let (key, pairs) = (call.args.key()?, call.args.pairs().ok_or_else(|| call.wrong_arity())?);
    let amount = |text| parse_integer(text)?.try_into().ok().filter(|&it| it <= MOST_INCREMENT);
    add_all(call, key, pairs.map(|(item, text)| Some((item, amount(text)?))))
}

/// If any addition is `None`, none is made, and each is answered with the error.
fn add_all<'a>(
    call: &mut Call,
    key: &[u8],
    additions: impl ExactSizeIterator<Item = Option<(&'a [u8], u32)>> + Clone,
) -> Result {
    call.txn.write(key, |handle| {
        let sketch = handle.get::<TopK>()?.ok_or(NO_KEY)?;
        call.reply.array(additions.len());
        if additions.clone().any(|addition| addition.is_none()) {
            let start = "TopK: increment must be an integer greater or equal to 0";
            let error = format!("{start}{:28}and smaller or equal to 100,000", "").into();
            additions.for_each(|_| call.reply.error(&error));
        } else {
            additions
                .flatten()
                .for_each(|(item, amount)| call.reply.bulk_or_null(sketch.add(item, amount)));
            handle.changed(Change::Unannounced);
        }
        Ok(())
    })
}

fn each_item(call: &mut Call, answer: fn(&mut Reply, &TopK, &[u8])) -> Result {
    let sketch = call.txn.read::<TopK>(call.args.key()?)?.ok_or(NO_KEY)?;
    call.reply.array(call.args.len());
    call.args.rest().for_each(|item| answer(call.reply, sketch, item));
    Ok(())
}

fn list(call: &mut Call) -> Result {
    let (key, option) = (call.args.key()?, call.args.option());
    if !call.args.is_empty() {
        return Err(call.wrong_arity());
    }
    // RedisBloom takes any beginning of the word.
    if option.as_ref().is_some_and(|word| !b"WITHCOUNT".starts_with(word)) {
        return Err(Error::new("WITHCOUNT keyword expected"));
    }
    let ranking = call.txn.read::<TopK>(key)?.ok_or(NO_KEY)?.leaders.ranking();
    call.reply.array(ranking.len() * if option.is_some() { 2 } else { 1 });
    for (item, count) in ranking {
        call.reply.bulk(item);
        if option.is_some() {
            call.reply.integer(count);
        }
    }
    Ok(())
}

fn info(call: &mut Call) -> Result {
    let Shape { k, width, depth, decay } =
        call.txn.read::<TopK>(call.args.key()?)?.ok_or(NO_KEY)?.shape();
    call.reply.map(4);
    for (name, figure) in [("k", k), ("width", width), ("depth", depth)] {
        call.reply.simple(name);
        call.reply.integer(figure);
    }
    call.reply.simple("decay");
    call.reply.double(decay);
    Ok(())
}
