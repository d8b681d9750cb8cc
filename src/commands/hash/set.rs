//! Commands that give fields their values, and HDEL.

use std::iter;

use super::field_edit::{FieldEdit, allow_deadlines};
use super::options::{Expiry, FieldOptions, Grammar};
use crate::collections::PackLimits;
use crate::engine::prelude::*;
use crate::keyspace::KeyHandle;
use crate::number::{Extended, parse_integer};
use crate::values::Hash;
use crate::values::hash::{Field, OldDeadline};

const HSET: Event = Event::hash("hset");

/// Names with their values.
trait FieldPairs<'a>: ExactSizeIterator<Item = (&'a [u8], &'a [u8])> + Clone {}
impl<'a, T: ExactSizeIterator<Item = (&'a [u8], &'a [u8])> + Clone> FieldPairs<'a> for T {}

pub fn commands() -> Vec<Command> {
    let setter = |name, arity, handler| Command::new(name, arity, WRITE | DENYOOM | FAST, handler);
    vec![
        setter("hset", -4, hset)
            .key(1, RW | UPDATE)
            .prefetches_member(2)
            .since("2.0.0")
            .syntax("key (field value)...")
            .summary("Stores fields, and returns how many are new."),
        setter("hmset", -4, hmset)
            .key(1, RW | UPDATE)
            .prefetches_member(2)
            .since("2.0.0")
            .syntax("key (field value)...")
            .summary("The old form of HSET, which replies OK."),
        setter("hsetnx", 4, hsetnx)
            .key(1, RW | INSERT)
            .prefetches_member(2)
            .since("2.0.0")
            .syntax("key field value")
            .summary("Stores a field, unless it exists."),
        setter("hsetex", -6, hsetex)
            .key(1, RW | UPDATE)
            .since("8.0.0")
            .syntax(
                "key [FNX|FXX] [EX seconds:int|PX milliseconds:int|EXAT \
                 unix-time-seconds:time|PXAT unix-time-milliseconds:time|KEEPTTL] FIELDS \
                 (numfields:int (field value)...)",
            )
            .summary("Stores fields with one deadline."),
        setter("hincrby", 4, hincrby)
            .key(1, RW | ACCESS | UPDATE)
            .prefetches_member(2)
            .since("2.0.0")
            .syntax("key field increment:int")
            .summary("Adds to the integer in a field."),
        setter("hincrbyfloat", 4, hincrbyfloat)
            .key(1, RW | ACCESS | UPDATE)
            .prefetches_member(2)
            .since("2.6.0")
            .syntax("key field increment:float")
            .summary("Adds to a number in a field that may have a fraction."),
        Command::new("hdel", -3, WRITE | FAST, hdel)
            .key(1, RW | DELETE)
            .prefetches_member(2)
            .since("2.0.0")
            .syntax("key field...")
            .summary("Deletes fields, and the key with its last one."),
    ]
}

fn hset(call: &mut Call) -> Result {
    let added = set_all(call)?;
    call.reply.count(added);
    Ok(())
}

fn hmset(call: &mut Call) -> Result {
    set_all(call)?;
    call.reply.ok();
    Ok(())
}

#[inline]
fn set_all(call: &mut Call) -> Result<usize> {
    let (key, limits) = (call.args.key()?, call.txn.config().hash_packing);
    let pairs = call.args.pairs().ok_or_else(|| call.wrong_arity())?;
    call.txn.write(key, |handle| store(handle, pairs, OldDeadline::Clear, limits, HSET))
}

fn hsetnx(call: &mut Call) -> Result {
    let (key, name, value) = (call.args.key()?, call.args.bytes()?, call.args.bytes()?);
    let limits = call.txn.config().hash_packing;
    call.txn.write(key, |handle| {
        let is_new = live_field(handle, name)?.is_none();
        if is_new {
            store(handle, iter::once((name, value)), OldDeadline::Clear, limits, HSET)?;
        }
        call.reply.integer(is_new);
        Ok(())
    })
}

fn hsetex(call: &mut Call) -> Result {
    let (key, limits) = (call.args.key()?, call.txn.config().hash_packing);
    let mut options =
        FieldOptions::parse(&mut call.args, Grammar::Hsetex, call.command, call.txn.now())?;
    let pairs = options.fields.pairs().ok_or(Error::SYNTAX)?;
    let names = pairs.clone().map(|(name, _)| name);
    let keeps = matches!(options.expiry, Some(Expiry::Keyword));
    let old = if keeps { OldDeadline::Keep } else { OldDeadline::Clear };

    call.txn.write(key, |handle| {
        // An expired field must not decide the condition, nor pass its deadline on to a new value.
        if keeps || options.must_exist.is_some() {
            handle.expire_named_fields(names.clone());
        }
        let hash = handle.get::<Hash>()?;
        let exists = |name| hash.as_ref().is_some_and(|hash| hash.get(name).is_some());
        let is_admitted =
            options.must_exist.is_none_or(|must| names.clone().all(|name| exists(name) == must));
        call.reply.integer(is_admitted);
        if !is_admitted {
            return Ok(());
        }
        store(handle, pairs.clone(), old, limits, HSET)?;
        journal_values(handle, pairs, old);
        if let Some(Expiry::Set(deadline)) = options.expiry {
            allow_deadlines(handle)?;
            FieldEdit::to_deadline(deadline, handle.expiry_time())
                .apply(handle, names, |_| true)?;
        }
        Ok(())
    })
}

fn hincrby(call: &mut Call) -> Result {
    let (key, name, increment) = (call.args.key()?, call.args.bytes()?, call.args.integer()?);
    let limits = call.txn.config().hash_packing;
    call.txn.write(key, |handle| {
        let old = live_field(handle, name)?.map_or(Some(0), |field| parse_integer(&field.value));
        let old = old.ok_or(Error::new("ERR hash value is not an integer"))?;
        let sum = old.checked_add(increment).ok_or(Error::OVERFLOW)?;
        let mut digits = itoa::Buffer::new();
        let pair = iter::once((name, digits.format(sum).as_bytes()));
        store(handle, pair, OldDeadline::Keep, limits, Event::hash("hincrby"))?;
        call.reply.integer(sum);
        Ok(())
    })
}

fn hincrbyfloat(call: &mut Call) -> Result {
    let (key, name, limits) =
        (call.args.key()?, call.args.bytes()?, call.txn.config().hash_packing);
    let increment = Extended::parse(call.args.bytes()?).ok_or(Error::NOT_FLOAT)?;
    if !increment.is_finite() {
        return Err(Error::new("ERR value is NaN or Infinity"));
    }
    call.txn.write(key, |handle| {
        let field = live_field(handle, name)?;
        let number = field.map_or(Some(Extended::ZERO), |field| Extended::parse(&field.value));
        let sum = number.ok_or(Error::new("ERR hash value is not a float"))? + increment;
        if !sum.is_finite() {
            return Err(Error::NOT_FINITE);
        }
        let has_deadline = field.is_some_and(|field| field.deadline.is_some());
        let old = if has_deadline { OldDeadline::Keep } else { OldDeadline::Clear };
        let digits = sum.to_string();
        let pair = iter::once((name, digits.as_bytes()));
        store(handle, pair.clone(), old, limits, Event::hash("hincrbyfloat"))?;
        journal_values(handle, pair, old);
        call.reply.bulk(digits);
        Ok(())
    })
}

fn hdel(call: &mut Call) -> Result {
    let (key, names) = (call.args.key()?, call.args.rest());
    call.reply
        .count(call.txn.write(key, |handle| FieldEdit::Delete.apply(handle, names, |_| true))?);
    Ok(())
}

/// A field, after it has expired if it was due.
#[inline]
fn live_field<'s>(handle: &'s mut KeyHandle, name: &'s [u8]) -> Result<Option<Field<'s>>> {
    handle.expire_named_fields(iter::once(name));
    Ok(handle.get::<Hash>()?.and_then(|hash| hash.get(name)))
}

/// Returns how many of the fields are new.
#[inline]
fn store<'a>(
    handle: &mut KeyHandle,
    pairs: impl FieldPairs<'a>,
    old: OldDeadline,
    limits: PackLimits,
    event: Event,
) -> Result<usize> {
    let hash = handle.get_or_create::<Hash>()?;
    hash.expect_fields(pairs.len(), limits);
    let added = pairs.clone().filter(|(name, value)| hash.set(name, value, old, limits)).count();
    handle.changed(event.times(pairs.len()));
    handle.notify_fields(event, pairs.map(|(name, _)| name));
    Ok(added)
}

fn journal_values<'a>(handle: &mut KeyHandle, pairs: impl FieldPairs<'a>, old: OldDeadline) {
    let key = handle.key();
    handle.journal(|effect| {
        let head = match old {
            OldDeadline::Clear => effect.word("HSET").word(key),
            OldDeadline::Keep => {
                effect.word("HSETEX").word(key).words(["KEEPTTL", "FIELDS"]).number(pairs.len())
            }
        };
        head.words(pairs.flat_map(<[_; 2]>::from))
    });
}
