//! Commands that overwrite a key with a string.

use super::options::{Expiry, Grammar, StringOptions};
use crate::clock::UnixMillis;
use crate::commands::common::lifetime::{Lifetime, TimeForm};
use crate::engine::prelude::*;
use crate::keyspace::KeyHandle;

const SET: Event = Event::string("set");

pub fn commands() -> Vec<Command> {
    let (grows, on_all_shards) =
        (WRITE | DENYOOM, "request_policy:multi_shard response_policy:all_succeeded");
    vec![
        Command::new("set", -3, grows, set)
            .key(1, RW | ACCESS | UPDATE | VARIABLE_FLAGS)
            .narrowed_by(key_flags_of_set)
            .since("1.0.0")
            .syntax(
                "key value [NX|XX|IFEQ ifeq-value|IFNE ifne-value|IFDEQ ifdeq-digest:int|IFDNE \
                 ifdne-digest:int] [GET] [EX seconds:int|PX milliseconds:int|EXAT \
                 unix-time-seconds:time|PXAT unix-time-milliseconds:time|KEEPTTL]",
            )
            .summary("Stores a string, whatever the key held."),
        Command::new("setnx", 3, grows | FAST, msetnx)
            .key(1, OW | INSERT)
            .since("1.0.0")
            .syntax("key value")
            .summary("Stores a string, unless the key exists."),
        Command::new("setex", 4, grows, |call| setex(call, TimeForm::Seconds))
            .key(1, OW | UPDATE)
            .since("2.0.0")
            .syntax("key seconds:int value")
            .summary("Stores a string for some seconds."),
        Command::new("psetex", 4, grows, |call| setex(call, TimeForm::Millis))
            .key(1, OW | UPDATE)
            .since("2.6.0")
            .syntax("key milliseconds:int value")
            .summary("Stores a string for some milliseconds."),
        Command::new("getset", 3, grows | FAST, getset)
            .key(1, RW | ACCESS | UPDATE)
            .since("1.0.0")
            .syntax("key value")
            .summary("Stores a string, and returns the one before."),
        Command::new("mset", -3, grows, mset)
            .keys(1, -1, 2, OW | UPDATE)
            .tips(on_all_shards)
            .since("1.0.1")
            .syntax("(key value)...")
            .summary("Stores several strings at once."),
        Command::new("msetnx", -3, grows, msetnx)
            .keys(1, -1, 2, OW | INSERT)
            .since("1.0.1")
            .syntax("(key value)...")
            .summary("Stores several strings, unless one of the keys exists."),
        Command::new("msetex", -4, grows, msetex)
            .counted_keys(1, 2, OW | UPDATE)
            .tips(on_all_shards)
            .since("8.4.0")
            .syntax(
                "numkeys:int (key value)... [NX|XX] [EX seconds:int|PX milliseconds:int|EXAT \
                 unix-time-seconds:time|PXAT unix-time-milliseconds:time|KEEPTTL]",
            )
            .summary("Stores several strings with one deadline."),
    ]
}

fn set(call: &mut Call) -> Result {
    let (key, value) = (call.args.key()?, call.args.bytes()?);
    let options = StringOptions::parse(&mut call.args, Grammar::Set)?;
    set_with(call, key, value, &options)
}

fn key_flags_of_set(args: Args) -> KeyFlags {
    let returns_old = args.skip(2).any(|option| option.eq_ignore_ascii_case(b"GET"));
    if returns_old { RW | ACCESS | UPDATE } else { OW | UPDATE }
}

fn setex(call: &mut Call, form: TimeForm) -> Result {
    let (key, amount, value) = (call.args.key()?, call.args.bytes()?, call.args.bytes()?);
    set_with(
        call,
        key,
        value,
        &StringOptions {
            expiry: Expiry::Set(Lifetime { form, amount }),
            ..StringOptions::default()
        },
    )
}

fn getset(call: &mut Call) -> Result {
    let (key, value) = (call.args.key()?, call.args.bytes()?);
    set_with(call, key, value, &StringOptions { returns_old: true, ..StringOptions::default() })
}

fn set_with(call: &mut Call, key: &[u8], value: &[u8], options: &StringOptions) -> Result {
    let deadline = options.deadline(call)?;
    call.txn.write(key, |handle| {
        if options.returns_old {
            handle.count_as_read();
            handle.reply_with_string(call.reply)?;
        }
        let is_admitted = options.admit(handle)?;
        match (options.returns_old, is_admitted) {
            (true, _) => {}
            (false, true) => call.reply.ok(),
            (false, false) => call.reply.null(),
        }
        if !is_admitted {
            return Ok(());
        }
        if deadline.is_some_and(|deadline| deadline <= handle.expiry_time()) {
            handle.expire_early();
            return Ok(());
        }
        store(handle, value, options.expiry, deadline);
        handle.changed(SET);
        if deadline.is_some() {
            handle.changed(Event::EXPIRE);
        }
        Ok(())
    })
}

#[inline(always)]
fn store(handle: &mut KeyHandle, value: &[u8], expiry: Expiry, deadline: Option<UnixMillis>) {
    let (key, keeps_deadline) = (handle.key(), matches!(expiry, Expiry::Keep));
    handle.set_string(value, if keeps_deadline { handle.deadline() } else { deadline });
    handle.journal(|effect| match (effect.word("SET").word(key).word(value), deadline) {
        (effect, Some(deadline)) => effect.word("PXAT").number(deadline),
        (effect, None) => effect.words(keeps_deadline.then_some("KEEPTTL")),
    });
}

fn mset(call: &mut Call) -> Result {
    let pairs = call.args.pairs().ok_or_else(|| call.wrong_arity())?;
    set_all(call, pairs);
    call.reply.ok();
    Ok(())
}

fn msetnx(call: &mut Call) -> Result {
    let pairs = call.args.pairs().ok_or_else(|| call.wrong_arity())?;
    let are_all_new = pairs.clone().all(|(key, _)| call.txn.look_up(key, Access::Check).is_none());
    if are_all_new {
        set_all(call, pairs);
    }
    call.reply.integer(are_all_new);
    Ok(())
}

fn set_all<'a>(call: &mut Call, pairs: impl Iterator<Item = (&'a [u8], &'a [u8])>) {
    for (key, value) in pairs {
        call.txn.write(key, |handle| {
            handle.set_string(value, None);
            handle.changed(SET);
        });
    }
}

fn msetex(call: &mut Call) -> Result {
    const INVALID_COUNT: Error = Error::new("ERR invalid numkeys value");
    let count = i32::try_from(call.args.count_or(1, INVALID_COUNT)?).map_err(|_| INVALID_COUNT)?;
    let pairs = call.args.split_off(count as usize * 2).and_then(|mut args| args.pairs());
    let pairs = pairs.ok_or(Error::new("ERR wrong number of key-value pairs"))?;
    let options = StringOptions::parse(&mut call.args, Grammar::Msetex)?;
    let deadline = options.deadline(call)?;

    let is_admitted = options.must_exist.is_none_or(|must_exist| {
        pairs.clone().all(|(key, _)| call.txn.look_up(key, Access::Check).is_some() == must_exist)
    });
    for (key, value) in pairs.filter(|_| is_admitted) {
        call.txn.write(key, |handle| {
            store(handle, value, options.expiry, deadline);
            if deadline.is_some() {
                handle.changed(Event::EXPIRE);
            }
            handle.changed(SET);
        });
    }
    call.reply.integer(is_admitted);
    Ok(())
}
