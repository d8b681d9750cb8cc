//! When keys expire.

use smallvec::SmallVec;

use crate::clock::UnixMillis;
use crate::commands::common::lifetime::Condition::{self, HadNone, HadOne, Hastens, Postpones};
use crate::commands::common::lifetime::TimeForm::{self, Millis, Seconds, UnixSeconds};
use crate::commands::common::lifetime::invalid_expire_time;
use crate::engine::prelude::*;
use crate::keyspace::KeyHandle;

pub fn commands() -> Vec<Command> {
    let setter = |name, handler| Command::new(name, -3, WRITE | FAST, handler).key(1, RW | UPDATE);
    let getter =
        |name, handler| Command::new(name, 2, READONLY | FAST, handler).key(1, RO | ACCESS);
    vec![
        setter("expire", |call| expire(call, Seconds))
            .since("1.0.0")
            .syntax("key seconds:int [NX|XX|GT|LT]")
            .summary("Makes a key expire after some seconds."),
        setter("pexpire", |call| expire(call, Millis))
            .since("2.6.0")
            .syntax("key milliseconds:int [NX|XX|GT|LT]")
            .summary("Makes a key expire after some milliseconds."),
        setter("expireat", |call| expire(call, UnixSeconds))
            .since("1.2.0")
            .syntax("key unix-time-seconds:time [NX|XX|GT|LT]")
            .summary("Makes a key expire at a Unix time in seconds."),
        setter("pexpireat", |call| expire(call, TimeForm::UnixMillis))
            .since("2.6.0")
            .syntax("key unix-time-milliseconds:time [NX|XX|GT|LT]")
            .summary("Makes a key expire at a Unix time in milliseconds."),
        getter("ttl", |call| ttl(call, Seconds))
            .tips("nondeterministic_output")
            .since("1.0.0")
            .syntax("key")
            .summary("Returns the seconds that a key has left."),
        getter("pttl", |call| ttl(call, Millis))
            .tips("nondeterministic_output")
            .since("2.6.0")
            .syntax("key")
            .summary("Returns the milliseconds that a key has left."),
        getter("expiretime", |call| ttl(call, UnixSeconds))
            .since("7.0.0")
            .syntax("key")
            .summary("Returns when a key expires, as a Unix time in seconds."),
        getter("pexpiretime", |call| ttl(call, TimeForm::UnixMillis))
            .since("7.0.0")
            .syntax("key")
            .summary("Returns when a key expires, as a Unix time in milliseconds."),
        Command::new("persist", 2, WRITE | FAST, persist)
            .key(1, RW | UPDATE)
            .since("2.2.0")
            .syntax("key")
            .summary("Makes a key last for ever."),
    ]
}

fn expire(call: &mut Call, form: TimeForm) -> Result {
    let key = call.args.key()?;
    let mut amount = call.args.split_off(1).ok_or(Error::SYNTAX)?;
    let conditions = parse_conditions(&mut call.args)?;
    let deadline = form
        .deadline(amount.integer()?, call.txn.now())
        .ok_or_else(|| invalid_expire_time(call.command))?;
    call.txn.write(key, |handle| {
        let is_admitted = handle.entry().is_some()
            && conditions.iter().all(|condition| condition.admits(handle.deadline(), deadline));
        if is_admitted {
            expire_at(handle, deadline);
        }
        call.reply.integer(is_admitted);
        Ok(())
    })
}

fn ttl(call: &mut Call, form: TimeForm) -> Result {
    let (key, now) = (call.args.key()?, call.txn.now());
    call.reply.integer(
        match call.txn.look_up(key, Access::Metadata).map(|entry| entry.deadline()) {
            None => -2,
            Some(None) => -1,
            Some(Some(deadline)) => form.express(deadline, now),
        },
    );
    Ok(())
}

fn persist(call: &mut Call) -> Result {
    let key = call.args.key()?;
    call.reply.integer(call.txn.write(key, persist_key));
    Ok(())
}

/// Gives a key a deadline, if it exists. One that has come already deletes it.
pub fn expire_at(handle: &mut KeyHandle, deadline: UnixMillis) {
    let key = handle.key();
    if deadline <= handle.expiry_time() {
        handle.expire_early();
    } else if handle.entry().is_some() {
        handle.set_deadline(Some(deadline));
        handle.changed(Event::EXPIRE);
        handle.journal(|effect| effect.word("PEXPIREAT").word(key).number(deadline));
    }
}

/// Takes away a key's deadline, and says whether it had one.
pub fn persist_key(handle: &mut KeyHandle) -> bool {
    let (key, had_deadline) = (handle.key(), handle.deadline().is_some());
    if had_deadline {
        handle.set_deadline(None);
        handle.changed(Event::PERSIST);
        handle.journal(|effect| effect.word("PERSIST").word(key));
    }
    had_deadline
}

fn parse_conditions(args: &mut Args) -> Result<SmallVec<[Condition; 4]>> {
    let mut conditions = SmallVec::new();
    while let Some(option) = args.option() {
        let unknown = || Error::quoting("ERR Unsupported option ", option.original, "");
        conditions.push(Condition::of_option(&option).ok_or_else(unknown)?);
    }
    let has = |condition| conditions.contains(&condition);
    if has(HadNone) && (has(HadOne) || has(Postpones) || has(Hastens)) {
        return Err(Error::new(
            "ERR NX and XX, GT or LT options at the same time are not compatible",
        ));
    }
    if has(Postpones) && has(Hastens) {
        return Err(Error::new("ERR GT and LT options at the same time are not compatible"));
    }
    Ok(conditions)
}
