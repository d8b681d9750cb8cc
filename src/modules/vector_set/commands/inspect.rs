//! Commands that ask about a vector set or its elements.

use std::ops::{Bound, RangeBounds};

use super::{define, score};
use crate::engine::prelude::*;
use crate::engine::sampling::{Population, Sample};
use crate::modules::vector_set::set::{SharedSet, VectorSet};
use crate::vectors::Slot;

pub fn commands() -> Vec<Command> {
    vec![
        define("VCARD", 2, READONLY | FAST, vcard)
            .syntax("key")
            .summary("Counts the elements of a vector set."),
        define("VDIM", 2, READONLY | FAST, vdim)
            .syntax("key")
            .summary("Returns the dimension of a set's vectors, after any reduction."),
        define("VINFO", 2, READONLY | FAST, vinfo).syntax("key").summary("Describes a vector set."),
        define("VEMB", -3, READONLY | FAST, vemb)
            .syntax("key element [RAW]")
            .summary("Returns an element's vector, as nearly as it is stored."),
        define("VLINKS", -3, READONLY | FAST, vlinks)
            .syntax("key element [WITHSCORES]")
            .summary("Returns an element's neighbours on each level of the graph."),
        define("VGETATTR", 3, READONLY | FAST, vgetattr)
            .syntax("key element")
            .summary("Returns an element's attributes."),
        define("VISMEMBER", 3, READONLY, vismember)
            .since("8.2.0")
            .syntax("key element")
            .summary("Tells whether an element is in a vector set."),
        define("VRANDMEMBER", -2, READONLY, vrandmember)
            .syntax("key [count:int]")
            .summary("Returns elements drawn at random."),
        define("VRANGE", -4, READONLY, vrange)
            .since("8.4.0")
            .syntax("key start end [count:int]")
            .summary("Returns the elements between two names, in order."),
    ]
}

fn vcard(call: &mut Call) -> Result {
    let set = call.txn.read::<SharedSet>(call.args.key()?)?;
    call.reply.count(set.map_or(0, |set| set.read().len()));
    Ok(())
}

fn vdim(call: &mut Call) -> Result {
    let set = call.txn.read::<SharedSet>(call.args.key()?)?;
    call.reply.count(set.ok_or(Error::new("ERR key does not exist"))?.read().shape.dimensions);
    Ok(())
}

fn vinfo(call: &mut Call) -> Result {
    let Some(set) = call.txn.read(call.args.key()?)?.map(SharedSet::read) else {
        call.reply.null_array();
        return Ok(());
    };
    let graph = set.index().graph().expect("a set has one");
    let figures = [
        ("hnsw-m", set.shape.links),
        ("vector-dim", set.shape.dimensions),
        ("projection-input-dim", set.projection.as_ref().map_or(0, |it| it.inputs)),
        ("size", set.len()),
        ("max-level", graph.entry().map_or(0, |entry| graph.top_level(entry))),
        ("attributes-count", set.with_attributes()),
        ("vset-uid", set.serial as usize),
        ("hnsw-max-node-uid", set.additions as usize),
    ];
    call.reply.map(1 + figures.len());
    call.reply.simple("quant-type");
    call.reply.simple(set.shape.quantization.name());
    for (name, figure) in figures {
        call.reply.simple(name);
        call.reply.count(figure);
    }
    Ok(())
}

/// Replies with null unless the key has the element.
fn with_element(
    call: &mut Call,
    (key, name): (&[u8], &[u8]),
    write: impl FnOnce(&mut Reply, &VectorSet, Slot),
) -> Result {
    let set = call.txn.read(key)?.map(SharedSet::read);
    match set.as_deref().and_then(|set| Some((set, set.slot_of(name)?))) {
        Some((set, slot)) => write(call.reply, set, slot),
        None => call.reply.null(),
    }
    Ok(())
}

fn vemb(call: &mut Call) -> Result {
    let (element, is_raw) = ((call.args.key()?, call.args.bytes()?), !call.args.is_empty());
    if !call.args.all(|option| option.eq_ignore_ascii_case(b"RAW")) {
        return Err(Error::new("ERR invalid option"));
    }
    with_element(call, element, |reply, set, slot| {
        let numbers = if is_raw {
            let (components, range) = set.index().space().split(set.index().vector(slot));
            reply.array(3 + usize::from(range.is_some()));
            reply.simple(set.shape.quantization.name());
            reply.bulk(components);
            Vec::from_iter([set.element(slot).length].into_iter().chain(range))
        } else {
            reply.array(set.shape.dimensions);
            set.vector(slot)
        };
        numbers.into_iter().for_each(|number| reply.double(number.into()));
    })
}

fn vlinks(call: &mut Call) -> Result {
    let (element, with_scores) =
        ((call.args.key()?, call.args.bytes()?), call.args.eat("WITHSCORES"));
    call.args.end().map_err(|_| call.wrong_arity())?;
    with_element(call, element, |reply, set, slot| {
        let (index, graph) = (set.index(), set.index().graph().expect("a set has one"));
        reply.array(graph.top_level(slot) + 1);
        for links in (0..=graph.top_level(slot)).rev().map(|level| graph.links(slot, level)) {
            if with_scores {
                reply.map(links.len())
            } else {
                reply.array(links.len())
            }
            for &other in links {
                reply.bulk(&set.element(other).name);
                if with_scores {
                    let distance = index.space().distance(index.vector(slot), index.vector(other));
                    // Here Redis rounds it to single precision.
                    reply.double((score(distance) as f32).into());
                }
            }
        }
    })
}

fn vgetattr(call: &mut Call) -> Result {
    let element = (call.args.key()?, call.args.bytes()?);
    with_element(call, element, |reply, set, slot| {
        reply.bulk_or_null(set.element(slot).attributes.as_ref());
    })
}

fn vismember(call: &mut Call) -> Result {
    let (key, name) = (call.args.key()?, call.args.bytes()?);
    let set = call.txn.read::<SharedSet>(key)?;
    call.reply.boolean(set.is_some_and(|set| set.read().slot_of(name).is_some()));
    Ok(())
}

fn vrandmember(call: &mut Call) -> Result {
    const BAD_COUNT: Error = Error::new("ERR COUNT value is not an integer");
    let key = call.args.key()?;
    let sample = match call.args.len() {
        0 => None,
        1 => Some(Sample::parse(&mut call.args).map_err(|_| BAD_COUNT)?),
        _ => return Err(call.wrong_arity()),
    };
    // As in Redis, a count of zero does not even look at the key's type.
    let wants_none = sample.is_some_and(|sample| sample.size(1) == 0);
    let set = if wants_none { None } else { call.txn.read(key)?.map(SharedSet::read) };
    match (sample, set.as_deref()) {
        (None, set) => call.reply.bulk_or_null(set.map(|set| set.random())),
        (Some(_), None) => call.reply.array(0),
        (Some(sample), Some(set)) => {
            call.reply.array(sample.size(set.len()));
            sample.draw(set, |name| call.reply.bulk(name))?;
        }
    }
    Ok(())
}

impl<'s> Population for &'s VectorSet {
    type Item = &'s [u8];

    fn len(&self) -> usize {
        VectorSet::len(self)
    }

    fn all(&self) -> impl Iterator<Item = Self::Item> {
        self.names_from(Bound::Unbounded)
    }

    fn random(&self) -> Self::Item {
        &self.element(fastrand::u32(..VectorSet::len(self) as Slot)).name
    }

    fn name(item: &Self::Item) -> &[u8] {
        item
    }

    fn reply_bytes(&self, item: &Self::Item) -> usize {
        item.len()
    }
}

fn vrange(call: &mut Call) -> Result {
    let (key, start, end) = (call.args.key()?, call.args.bytes()?, call.args.bytes()?);
    let count = match call.args.len() {
        0 => -1,
        1 => call.args.integer_or(Error::new("ERR invalid COUNT value"))?,
        _ => return Err(call.wrong_arity()),
    };
    let range = (
        parse_bound(start).ok_or(Error::new("ERR invalid start range format"))?,
        parse_bound(end).ok_or(Error::new("ERR invalid end range format"))?,
    );
    if start == b"+" || end == b"-" {
        return Err(Error::new("ERR '-' can only be used as first argument, '+' only as second"));
    }
    let set = call.txn.read(key)?.map(SharedSet::read);
    let names = set.iter().flat_map(|set| set.names_from(range.0));
    let names = names.take_while(|name| RangeBounds::<[u8]>::contains(&range, *name));
    call.reply.counted(Reply::array, |reply| {
        names.take(count.try_into().unwrap_or(usize::MAX)).map(|name| reply.bulk(name)).count()
    });
    Ok(())
}

fn parse_bound(text: &[u8]) -> Option<Bound<&[u8]>> {
    match text {
        b"-" | b"+" => Some(Bound::Unbounded),
        [b'[', name @ ..] if !name.is_empty() => Some(Bound::Included(name)),
        [b'(', name @ ..] if !name.is_empty() => Some(Bound::Excluded(name)),
        _ => None,
    }
}
