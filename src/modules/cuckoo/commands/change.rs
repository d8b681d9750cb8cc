//! Commands that make a filter, add to one or take from one.

use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::{EXISTS, NOT_FOUND};
use crate::engine::prelude::*;
use crate::keyspace::{KeyHandle, Source};
use crate::modules::cuckoo::filter::{Cuckoo, Parameters, Refusal};
use crate::modules::cuckoo::settings::{MOST_CAPACITY, Settings};
use crate::number::parse_integer;

const BAD_CAPACITY: Error = Error::new("Bad capacity");
/// As in Redis, `cf-max-expansions` refuses a command but does not stop one. Each item looks at
/// every layer, so something has to.
const MOST_LAYERS_AT_ONCE: usize = 1024;

pub fn commands() -> Vec<Command> {
    let adder = |name, arity, handler| {
        Command::new(name, arity, WRITE | DENYOOM, handler)
            .key(1, RW | ACCESS | INSERT)
            .since("1.0.0")
    };
    let insertion = "key [CAPACITY capacity:int] [NOCREATE] ITEMS item...";
    vec![
        adder("cf.reserve", -3, reserve)
            .syntax(
                "key capacity:int [BUCKETSIZE bucketsize:int] [MAXITERATIONS maxiterations:int] \
                 [EXPANSION expansion:int]",
            )
            .summary("Makes an empty cuckoo filter."),
        adder("cf.add", 3, |call| add(call, Adds::Always))
            .syntax("key item")
            .summary("Adds an item to a cuckoo filter, even if it is there."),
        adder("cf.addnx", 3, |call| add(call, Adds::IfNew))
            .syntax("key item")
            .summary("Adds an item to a cuckoo filter, unless it seems to be there."),
        adder("cf.insert", -4, |call| insert(call, Adds::Always))
            .syntax(insertion)
            .summary("Adds items to a cuckoo filter, and says how to make it if it is missing."),
        adder("cf.insertnx", -4, |call| insert(call, Adds::IfNew))
            .syntax(insertion)
            .summary("CF.INSERT, for the items that do not seem to be there."),
        Command::new("cf.del", 3, WRITE | FAST, delete)
            .key(1, RW | ACCESS | DELETE)
            .since("1.0.0")
            .syntax("key item")
            .summary("Removes an item from a cuckoo filter once."),
        Command::new("cf.compact", 2, WRITE | FAST, compact)
            .key(1, RW | UPDATE)
            .since("1.0.0")
            .syntax("key")
            .summary("Moves the items of a cuckoo filter into as few layers as it can."),
    ]
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Adds {
    Always,
    IfNew,
}

fn reserve(call: &mut Call) -> Result {
    if !call.args.len().is_multiple_of(2) {
        return Err(call.wrong_arity());
    }
    let (key, capacity) = (call.args.key()?, call.args.integer_or(BAD_CAPACITY)?);
    let (args, defaults) = (&call.args, call.txn.config().of_module::<Settings>().parameters);
    let parameters = Parameters {
        most_iterations: option(args, "MAXITERATIONS", Parameters::ITERATIONS)?
            .unwrap_or(defaults.most_iterations),
        bucket_size: option(args, "BUCKETSIZE", Parameters::BUCKET_SIZES)?
            .unwrap_or(defaults.bucket_size),
        expansion: option(args, "EXPANSION", Parameters::EXPANSIONS)?.unwrap_or(defaults.expansion),
    };
    if !capacities(parameters).contains(&capacity) {
        return Err(
            format!("Capacity must be in the range [2 * BUCKETSIZE, {MOST_CAPACITY}]").into()
        );
    }
    call.reply.ok();
    call.txn.write(key, |handle| match handle.get::<Cuckoo>()? {
        Some(_) => Err(EXISTS),
        None => create(handle, capacity, parameters),
    })
}

fn option(args: &Args, keyword: &str, range: RangeInclusive<i64>) -> Result<Option<u16>> {
    let Some(mut args) = args.after(keyword) else { return Ok(None) };
    let (least, most) = range.clone().into_inner();
    match args.next().and_then(parse_integer) {
        Some(number) if range.contains(&number) => Ok(Some(number as u16)),
        Some(_) => Err(format!("{keyword}: value must be in the range [{least}, {most}]").into()),
        None => Err(format!("Couldn't parse {keyword}").into()),
    }
}

fn capacities(parameters: Parameters) -> RangeInclusive<i64> {
    2 * i64::from(parameters.bucket_size)..=MOST_CAPACITY
}

/// The journal gets every parameter, since whoever replays it may have other defaults.
fn create(handle: &mut KeyHandle, capacity: i64, parameters: Parameters) -> Result {
    if !capacities(parameters).contains(&capacity) {
        return Err(Error::new("ERR Could not create filter"));
    }
    let (key, filter) = (handle.key(), Cuckoo::new(capacity as u64, parameters));
    let filter = filter.ok_or(Error::new("ERR Insufficient memory to create filter"))?;
    handle.get_or_create_with(|| filter)?;
    handle.changed(Change::Unannounced);
    handle.journal(|effect| {
        let head = effect.word("CF.RESERVE").word(key).number(capacity);
        head.word("BUCKETSIZE")
            .number(parameters.bucket_size)
            .word("MAXITERATIONS")
            .number(parameters.most_iterations)
            .word("EXPANSION")
            .number(parameters.expansion)
    });
    Ok(())
}

fn add(call: &mut Call, adds: Adds) -> Result {
    let (key, settings) = (call.args.key()?, *call.txn.config().of_module::<Settings>());
    let is_new =
        add_rest(call, key, adds, settings, true)?[0].map_err(|refusal| match refusal {
            Refusal::Full => Error::new("Filter is full"),
            Refusal::TooLarge => Error::new("ERR Insufficient memory"),
        })?;
    call.reply.boolean(is_new);
    Ok(())
}

fn insert(call: &mut Call, adds: Adds) -> Result {
    let (key, mut settings, mut creates) =
        (call.args.key()?, *call.txn.config().of_module::<Settings>(), true);
    loop {
        let option = call.args.option().ok_or_else(|| call.wrong_arity())?;
        // RedisBloom tells the options apart by their first letter.
        match *option {
            [b'C' | b'I', ..] if call.args.is_empty() => return Err(call.wrong_arity()),
            [b'I', ..] => break,
            [b'N', ..] => creates = false,
            [b'C', ..] => {
                settings.capacity = call.args.integer_or(BAD_CAPACITY)?;
                if !capacities(settings.parameters).contains(&settings.capacity) {
                    let range = format!("[cf-bucket-size * 2, {MOST_CAPACITY}]");
                    return Err(format!("Capacity must be in the range {range}").into());
                }
            }
            _ => return Err(Error::new("Unknown argument received")),
        }
    }
    let outcomes = add_rest(call, key, adds, settings, creates)?;
    call.reply.array(outcomes.len());
    for outcome in outcomes {
        if adds == Adds::Always && call.reply.is_resp3() {
            call.reply.boolean(outcome.is_ok());
        } else {
            call.reply.integer(outcome.map_or(-1, i64::from));
        }
    }
    Ok(())
}

/// For each item, whether it was added.
type Outcomes = SmallVec<[std::result::Result<bool, Refusal>; 16]>;

#[inline]
fn add_rest(
    call: &mut Call,
    key: &[u8],
    adds: Adds,
    settings: Settings,
    creates: bool,
) -> Result<Outcomes> {
    // The server that made a journal has applied its own limit.
    let (items, is_limited) = (call.args.rest(), call.txn.source() == Source::Clients);
    let most_layers =
        if is_limited { settings.most_layers.max(MOST_LAYERS_AT_ONCE) } else { usize::MAX };
    call.txn.write(key, |handle| {
        if creates && handle.entry().is_none() {
            create(handle, settings.capacity, settings.parameters)?;
        }
        let filter = handle.get::<Cuckoo>()?.ok_or(NOT_FOUND)?;
        if is_limited && filter.layers().len() >= settings.most_layers {
            return Err(Error::new("Maximum expansions reached"));
        }
        let outcomes = Outcomes::from_iter(items.clone().map(|item| match adds {
            Adds::IfNew if filter.contains(item) => Ok(false),
            _ => filter.add(item, most_layers).map(|()| true),
        }));
        if outcomes.contains(&Ok(true)) {
            let added = items.zip(&outcomes).filter(|(_, outcome)| **outcome == Ok(true));
            handle.changed(Change::Unannounced);
            handle.journal(|effect| {
                effect.word("CF.INSERT").word(key).word("ITEMS").words(added.map(|(item, _)| item))
            });
        }
        Ok(outcomes)
    })
}

fn delete(call: &mut Call) -> Result {
    let (key, item) = (call.args.key()?, call.args.bytes()?);
    call.txn.write(key, |handle| {
        let filter = handle.get::<Cuckoo>().ok().flatten().ok_or(Error::new("Not found"))?;
        let is_removed = filter.remove(item);
        if is_removed {
            handle.changed(Change::Unannounced);
        }
        call.reply.boolean(is_removed);
        Ok(())
    })
}

fn compact(call: &mut Call) -> Result {
    call.reply.ok();
    call.txn.write(call.args.key()?, |handle| {
        let filter = handle.get::<Cuckoo>().ok().flatten();
        filter.ok_or(Error::new("Cuckoo filter was not found"))?.compact(true);
        handle.changed(Change::Unannounced);
        Ok(())
    })
}
