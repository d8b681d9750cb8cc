//! Commands that read named fields, and may then delete them or change their deadlines.

use std::iter;

use super::field_edit::{FieldEdit, allow_deadlines};
use super::options::{self, Expiry, FieldOptions, Grammar};
use crate::engine::prelude::*;
use crate::keyspace::KeyHandle;
use crate::values::Hash;

pub fn commands() -> Vec<Command> {
    let reader = |name, arity, handler| Command::new(name, arity, READONLY | FAST, handler);
    vec![
        reader("hget", 3, hget)
            .key(1, RO | ACCESS)
            .prefetches_member(2)
            .since("2.0.0")
            .syntax("key field")
            .summary("Returns a field's value."),
        reader("hmget", -3, hmget)
            .key(1, RO | ACCESS)
            .prefetches_member(2)
            .since("2.0.0")
            .syntax("key field...")
            .summary("Returns the values of several fields."),
        reader("hexists", 3, hexists)
            .key(1, RO)
            .prefetches_member(2)
            .since("2.0.0")
            .syntax("key field")
            .summary("Tells whether a hash has a field."),
        reader("hstrlen", 3, hstrlen)
            .key(1, RO)
            .prefetches_member(2)
            .since("3.2.0")
            .syntax("key field")
            .summary("Returns the length of a field's value in bytes."),
        Command::new("hgetdel", -5, WRITE | FAST, hgetdel)
            .key(1, RW | ACCESS | DELETE)
            .since("8.0.0")
            .syntax("key FIELDS (numfields:int field...)")
            .summary("Returns the values of fields, and deletes those fields."),
        Command::new("hgetex", -5, WRITE | FAST, hgetex)
            .key(1, RW | ACCESS | UPDATE)
            .since("8.0.0")
            .syntax(
                "key [EX seconds:int|PX milliseconds:int|EXAT unix-time-seconds:time|PXAT \
                 unix-time-milliseconds:time|PERSIST] FIELDS (numfields:int field...)",
            )
            .summary("Returns the values of fields, and changes when they expire."),
    ]
}

fn hget(call: &mut Call) -> Result {
    read_field(call, |reply, value| reply.bulk_or_null(value))
}

fn hexists(call: &mut Call) -> Result {
    read_field(call, |reply, value| reply.integer(value.is_some()))
}

fn hstrlen(call: &mut Call) -> Result {
    read_field(call, |reply, value| reply.count(value.map_or(0, <[u8]>::len)))
}

fn hmget(call: &mut Call) -> Result {
    let (key, names) = (call.args.key()?, call.args.rest());
    call.reply.array(names.len());
    read_fields(call, key, names, |reply, value| reply.bulk_or_null(value))
}

#[inline]
fn read_field(call: &mut Call, answer: impl Fn(&mut Reply, Option<&[u8]>)) -> Result {
    let (key, name) = (call.args.key()?, call.args.bytes()?);
    read_fields(call, key, iter::once(name), answer)
}

/// Answers for each name. A field that is expired counts as missing, and expires.
#[inline]
fn read_fields<'a>(
    call: &mut Call,
    key: &[u8],
    names: impl Iterator<Item = &'a [u8]> + Clone,
    answer: impl Fn(&mut Reply, Option<&[u8]>),
) -> Result {
    let (now, hash) = (call.txn.now(), call.txn.read::<Hash>(key)?);
    let mut has_met_expired = false;
    for name in names.clone() {
        let mut field = hash.and_then(|hash| hash.get(name));
        has_met_expired |= field.take_if(|field| !field.is_live(now)).is_some();
        answer(call.reply, field.as_ref().map(|field| &*field.value));
    }
    if has_met_expired {
        call.txn.expire_named_fields(key, names);
    }
    Ok(())
}

fn hgetdel(call: &mut Call) -> Result {
    let key = call.args.key()?;
    call.txn.write(key, |handle| {
        handle.get::<Hash>()?;
        let names = options::only_fields(&mut call.args)?;
        read_and_change(handle, names, Some(FieldEdit::Delete), call.reply)
    })
}

fn hgetex(call: &mut Call) -> Result {
    let key = call.args.key()?;
    call.txn.write(key, |handle| {
        handle.get::<Hash>()?;
        let options =
            FieldOptions::parse(&mut call.args, Grammar::Hgetex, call.command, handle.now())?;
        let change = options.expiry.map(|expiry| match expiry {
            Expiry::Set(deadline) => FieldEdit::to_deadline(deadline, handle.expiry_time()),
            Expiry::Keyword => FieldEdit::Persist,
        });
        if change.is_some() {
            allow_deadlines(handle)?;
        }
        read_and_change(handle, options.fields, change, call.reply)
    })
}

fn read_and_change(
    handle: &mut KeyHandle,
    names: Args,
    change: Option<FieldEdit>,
    reply: &mut Reply,
) -> Result {
    handle.expire_named_fields(names.clone());
    reply.array(names.len());
    change.unwrap_or(FieldEdit::Persist).apply(handle, names, |field| {
        reply.bulk_or_null(field.map(|field| field.value));
        change.is_some()
    })?;
    Ok(())
}
