//! Count-min sketches, with the commands and the error texts of the RedisBloom module.

use super::sketch::CountMin;
use crate::engine::prelude::*;
use crate::number::parse_integer;

const NO_KEY: Error = Error::new("CMS: key does not exist");
const NO_MEMORY: Error = Error::new("CMS: Insufficient memory to create the key");

pub fn commands() -> Vec<Command> {
    let writer = |name, arity, access, handler| {
        Command::new(name, arity, WRITE | DENYOOM, handler).key(1, RW | access).since("2.0.0")
    };
    let reader = |name, arity, handler| {
        Command::new(name, arity, READONLY, handler).key(1, RO | ACCESS).since("2.0.0")
    };
    vec![
        writer("cms.initbydim", 4, INSERT, |call| create(call, parse_shape))
            .syntax("key width:int depth:int")
            .summary("Makes an empty count-min sketch of a given shape."),
        writer("cms.initbyprob", 4, INSERT, |call| create(call, parse_tolerance))
            .syntax("key error:float probability:float")
            .summary("Makes an empty count-min sketch that seldom errs by more than a share of its total."),
        writer("cms.incrby", -4, ACCESS | UPDATE, increment)
            .syntax("key (item increment:int)...")
            .summary("Adds to the counts of items in a count-min sketch, and returns them."),
        writer("cms.merge", -4, UPDATE, merge)
            .counted_keys(2, 1, RO | ACCESS)
            .syntax("destination:key numkeys:int source:key... [WEIGHTS weight:int...]")
            .summary("Sets a count-min sketch to the weighted sum of others."),
        reader("cms.query", -3, query)
            .syntax("key item...")
            .summary("Returns the counts of items in a count-min sketch, which may be too high."),
        reader("cms.info", 2, info).syntax("key").summary("Describes a count-min sketch."),
    ]
}

/// The journal gets the shape, since logarithms differ between systems.
fn create(call: &mut Call, parse: fn(&mut Args) -> Result<(u64, u64)>) -> Result {
    let key = call.args.key()?;
    call.reply.ok();
    call.txn.write(key, |handle| {
        if handle.entry().is_some() {
            return Err(Error::new("CMS: key already exists"));
        }
        let (width, depth) = parse(&mut call.args)?;
        if !(1..=i64::MAX as u64).contains(&width.saturating_mul(depth)) {
            return Err(Error::new("CMS: invalid init arguments"));
        }
        let sketch = CountMin::new(width, depth).ok_or(NO_MEMORY)?;
        handle.get_or_create_with(|| sketch)?;
        handle.changed(Change::Unannounced);
        handle.journal(|effect| effect.word("CMS.INITBYDIM").word(key).number(width).number(depth));
        Ok(())
    })
}

fn parse_shape(args: &mut Args) -> Result<(u64, u64)> {
    let width = args.count_or(1, Error::new("CMS: invalid width"))?;
    Ok((width as u64, args.count_or(1, Error::new("CMS: invalid depth"))? as u64))
}

fn parse_tolerance(args: &mut Args) -> Result<(u64, u64)> {
    let mut share = |error: Error| {
        Some(args.double_or(error.clone())?).filter(|&it| 0.0 < it && it < 1.0).ok_or(error)
    };
    let error = share(Error::new("CMS: invalid overestimation value"))?;
    let probability = share(Error::new("CMS: invalid prob value"))?;
    // In single precision, as RedisBloom has it.
    let depth = (probability as f32).log10() / 0.5f32.log10();
    Ok(((2.0 / error).ceil() as u64, depth.ceil() as u64))
}

fn increment(call: &mut Call) -> Result {
    let (key, pairs) = (call.args.key()?, call.args.pairs().ok_or_else(|| call.wrong_arity())?);
    let additions = pairs.map(|(item, text)| {
        let amount = parse_integer(text).ok_or(Error::new("CMS: Cannot parse number"))?;
        Ok((item, amount.try_into().or(Err(Error::new("CMS: Number cannot be negative")))?))
    });
    call.txn.write(key, |handle| {
        let sketch = handle.get::<CountMin>()?.ok_or(NO_KEY)?;
        additions.clone().try_for_each(|addition: Result<_>| addition.map(drop))?;
        call.reply.array(additions.len());
        for (item, amount) in additions.flatten() {
            match sketch.add(item, amount) {
                u32::MAX => call.reply.error(&Error::new("CMS: INCRBY overflow")),
                count => call.reply.integer(count),
            }
        }
        handle.changed(Change::Unannounced);
        Ok(())
    })
}

fn merge(call: &mut Call) -> Result {
    let key = call.args.key()?;
    let (width, depth) = call.txn.read::<CountMin>(key)?.ok_or(NO_KEY)?.shape();
    let (keys, mut weights) = parse_sources(&mut call.args)?;
    let sources = call.txn.read_entries(keys).into_iter().map(|entry| {
        let weight = weights.next().map_or(Some(1), parse_integer);
        let weight = weight.ok_or(Error::new("CMS: invalid weight value"))?;
        let source = entry.ok_or(NO_KEY)?.downcast::<CountMin>().ok_or(Error::WRONG_TYPE)?;
        let is_alike = source.shape() == (width, depth);
        is_alike.then_some((source, weight)).ok_or(Error::new("CMS: width/depth is not equal"))
    });
    let sources: Vec<_> = sources.collect::<Result<_>>()?;
    let empty = CountMin::new(width.into(), depth.into()).ok_or(NO_MEMORY)?;
    let sum = empty.with_sum_of(&sources).ok_or(Error::new("CMS: MERGE overflow"))?;
    call.reply.ok();
    call.txn.write(key, |handle| {
        *handle.get::<CountMin>()?.ok_or(NO_KEY)? = sum;
        handle.changed(Change::Unannounced);
        Ok(())
    })
}

/// The keys, and their weights if there are any.
fn parse_sources<'a>(args: &mut Args<'a>) -> Result<(Args<'a>, Args<'a>)> {
    let count = args.integer_or(Error::new("CMS: invalid numkeys"))?;
    let count = usize::try_from(count).ok().filter(|&count| count > 0);
    let count = count.ok_or(Error::new("CMS: Number of keys must be positive"))?;
    let keyword = args.clone().position(|word| word.eq_ignore_ascii_case(b"WEIGHTS"));
    match (keyword, args.split_off(count)) {
        (None, Some(keys)) if Args::is_empty(args) => Ok((keys, args.rest())),
        (None, _) => Err(Error::new("CMS: wrong number of keys")),
        (Some(place), Some(keys))
            if place == count && args.eat("WEIGHTS") && args.len() == count =>
        {
            Ok((keys, args.rest()))
        }
        _ => Err(Error::new("CMS: wrong number of keys/weights")),
    }
}

fn query(call: &mut Call) -> Result {
    let sketch = call.txn.read::<CountMin>(call.args.key()?)?.ok_or(NO_KEY)?;
    call.reply.array(call.args.len());
    call.args.rest().for_each(|item| call.reply.integer(sketch.count(item)));
    Ok(())
}

fn info(call: &mut Call) -> Result {
    let sketch = call.txn.read::<CountMin>(call.args.key()?)?.ok_or(NO_KEY)?;
    let (width, depth) = sketch.shape();
    call.reply.map(3);
    for (name, figure) in
        [("width", width.into()), ("depth", depth.into()), ("count", sketch.total as i64)]
    {
        call.reply.simple(name);
        call.reply.integer(figure);
    }
    Ok(())
}
