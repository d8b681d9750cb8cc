//! Commands that make a filter or add to one.

use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::{NO_MEMORY, NOT_FOUND};
use crate::engine::prelude::*;
use crate::keyspace::KeyHandle;
use crate::modules::bloom::filter::{Bloom, Parameters, Refusal};
use crate::number::{DoubleText, parse_double, parse_integer};

pub fn commands() -> Vec<Command> {
    let define = |name, arity, handler| {
        Command::new(name, arity, WRITE | DENYOOM, handler).key(1, RW | ACCESS | INSERT)
    };
    vec![
        define("bf.reserve", -4, reserve)
            .since("1.0.0")
            .syntax("key error_rate:float capacity:int [EXPANSION expansion:int] [NONSCALING]")
            .summary("Makes an empty bloom filter."),
        define("bf.add", 3, add)
            .since("1.0.0")
            .syntax("key item")
            .summary("Adds an item to a bloom filter, and tells whether it is new."),
        define("bf.madd", -3, madd)
            .since("1.0.0")
            .syntax("key item...")
            .summary("Adds items to a bloom filter, and tells which are new."),
        define("bf.insert", -4, insert)
            .since("1.0.0")
            .syntax(
                "key [CAPACITY capacity:int] [ERROR error:float] [EXPANSION expansion:int] \
                 [NOCREATE] [NONSCALING] ITEMS item...",
            )
            .summary("Adds items to a bloom filter, and says how to make it if it is missing."),
    ]
}

fn reserve(call: &mut Call) -> Result {
    if call.args.len() > 6 {
        return Err(call.wrong_arity());
    }
    let key = call.args.key()?;
    let parameters = parse_reserve(&mut call.args, *call.txn.config().of_module::<Parameters>())?;
    call.reply.ok();
    call.txn.write(key, |handle| match handle.get::<Bloom>()? {
        Some(_) => Err(Error::new("ERR item exists")),
        None => create(handle, parameters),
    })
}

fn parse_reserve(args: &mut Args, defaults: Parameters) -> Result<Parameters> {
    let error_rate = Parameters::usable_rate(args.double_or(Error::new("ERR bad error rate"))?)
        .ok_or(Error::new("ERR error rate must be in the range (0.000000, 1.000000)"))?;
    let capacity = within(args.integer_or(Error::new("ERR bad capacity"))?, Parameters::CAPACITIES)
        .ok_or(Error::new("ERR capacity must be in the range [1, 1073741824]"))?;
    let is_fixed = args.clone().any(|word| word.eq_ignore_ascii_case(b"NONSCALING"));
    let mut parameters = Parameters { error_rate, capacity, is_fixed, ..defaults };

    if args.any(|word| word.eq_ignore_ascii_case(b"EXPANSION")) {
        let text = args.next().ok_or(Error::new("ERR no expansion"))?;
        let expansion = parse_integer(text).ok_or(Error::new("ERR bad expansion"))?;
        if is_fixed && expansion != 0 {
            return Err(Error::new("Nonscaling filters cannot expand"));
        }
        parameters.expansion = within(expansion, Parameters::EXPANSIONS)
            .ok_or(Error::new("ERR expansion must be in the range [0, 32768]"))?;
    }
    Ok(parameters)
}

fn add(call: &mut Call) -> Result {
    let (key, defaults) = (call.args.key()?, *call.txn.config().of_module::<Parameters>());
    let outcomes =
        call.txn.write(key, |handle| add_items(handle, call.args.rest(), Some(defaults)))?;
    call.reply.boolean(outcomes[0].map_err(refused_item)?);
    Ok(())
}

fn madd(call: &mut Call) -> Result {
    let key = call.args.key()?;
    add_remaining(call, key, Some(*call.txn.config().of_module::<Parameters>()))
}

fn insert(call: &mut Call) -> Result {
    let (key, mut parameters, mut creates) =
        (call.args.key()?, *call.txn.config().of_module::<Parameters>(), true);
    let command = call.command;
    loop {
        let option = call.args.option().ok_or_else(|| command.wrong_arity())?;
        let is_last = call.args.is_empty();
        let mut value = || call.args.next().ok_or_else(|| command.wrong_arity());
        // RedisBloom tells the options apart by as few letters as it can.
        match *option {
            [b'I', ..] if is_last => return Err(command.wrong_arity()),
            [b'I', ..] => return add_remaining(call, key, creates.then_some(parameters)),
            [b'C', ..] => {
                let capacity = parse_within(value()?, Parameters::CAPACITIES);
                parameters.capacity = capacity.ok_or(Error::new("Bad capacity"))?;
            }
            [b'E', b'R', ..] => {
                let rate = parse_double(value()?).and_then(Parameters::usable_rate);
                parameters.error_rate = rate.ok_or(Error::new("Bad error rate"))?;
            }
            [b'E', ..] => {
                let expansion = parse_within(value()?, Parameters::EXPANSIONS);
                parameters.expansion = expansion.ok_or(Error::new("Bad expansion"))?;
            }
            [b'N', _, b'C', ..] => creates = false,
            [b'N', ..] => parameters.is_fixed = true,
            _ => return Err(Error::new("Unknown argument received")),
        }
    }
}

fn add_remaining(call: &mut Call, key: &[u8], if_missing: Option<Parameters>) -> Result {
    let outcomes = call.txn.write(key, |handle| add_items(handle, call.args.rest(), if_missing))?;
    call.reply.array(outcomes.len());
    for outcome in outcomes {
        match outcome {
            Ok(is_new) => call.reply.boolean(is_new),
            Err(refusal) => call.reply.error(&refused_item(refusal)),
        }
    }
    Ok(())
}

/// For each item that was tried, whether it was new.
type Outcomes = SmallVec<[std::result::Result<bool, Refusal>; 16]>;

fn add_items(
    handle: &mut KeyHandle,
    items: Args,
    if_missing: Option<Parameters>,
) -> Result<Outcomes> {
    if let Some(parameters) = if_missing.filter(|_| handle.entry().is_none()) {
        create(handle, parameters)?;
    }
    let (key, filter) = (handle.key(), handle.get::<Bloom>()?.ok_or(NOT_FOUND)?);
    let mut outcomes = Outcomes::new();
    for outcome in items.clone().map(|item| filter.add(item)) {
        outcomes.push(outcome);
        if outcome == Err(Refusal::Full) {
            break;
        }
    }
    if outcomes.contains(&Ok(true)) {
        let added = items
            .zip(&outcomes)
            .filter_map(|(item, &outcome)| (outcome == Ok(true)).then_some(item));
        handle.changed(Change::Unannounced);
        handle.journal(|effect| effect.word("BF.MADD").word(key).words(added));
    }
    Ok(outcomes)
}

/// The journal gets every parameter, since whoever replays it may have other defaults.
fn create(handle: &mut KeyHandle, parameters: Parameters) -> Result {
    let filter = Bloom::new(parameters).map_err(|refusal| match refusal {
        Refusal::TooLarge => NO_MEMORY,
        _ => Error::new("ERR could not create filter"),
    })?;
    let (key, Parameters { error_rate, capacity, expansion, is_fixed }) =
        (handle.key(), parameters);
    handle.get_or_create_with(|| filter)?;
    handle.changed(Change::Unannounced);
    handle.journal(|effect| {
        let head = effect
            .word("BF.RESERVE")
            .word(key)
            .word(&*DoubleText::new(error_rate))
            .number(capacity);
        if is_fixed { head.word("NONSCALING") } else { head.word("EXPANSION").number(expansion) }
    });
    Ok(())
}

fn refused_item(refusal: Refusal) -> Error {
    match refusal {
        Refusal::Full => Error::new("ERR non scaling filter is full"),
        Refusal::TooLarge | Refusal::RateTooLow => Error::new("ERR problem inserting into filter"),
    }
}

fn parse_within<N: TryFrom<i64>>(text: &[u8], range: RangeInclusive<i64>) -> Option<N> {
    within(parse_integer(text)?, range)
}

fn within<N: TryFrom<i64>>(number: i64, range: RangeInclusive<i64>) -> Option<N> {
    number.try_into().ok().filter(|_| range.contains(&number))
}
