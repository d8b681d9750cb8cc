//! When keys expire.

use smallvec::SmallVec;

use crate::clock::UnixMillis;
use crate::commands::lifetime::Condition::{self, HadNone, HadOne, Hastens, Postpones};
use crate::commands::lifetime::TimeForm::{self, Millis, Seconds, UnixSeconds};
use crate::commands::lifetime::invalid_expire_time;
use crate::commands::prelude::*;
use crate::keyspace::Slot;

pub fn commands() -> Vec<Command> {
    let setter = |name, handler| Command::new(name, -3, WRITE | FAST, handler).key(1, RW | UPDATE);
    let getter =
        |name, handler| Command::new(name, 2, READONLY | FAST, handler).key(1, RO | ACCESS);
    vec![
        setter("expire", |call| expire(call, Seconds)).docs(
            "1.0.0",
            "key seconds:int [NX|XX|GT|LT]",
            "Makes a key expire after some seconds.",
        ),
        setter("pexpire", |call| expire(call, Millis)).docs(
            "2.6.0",
            "key milliseconds:int [NX|XX|GT|LT]",
            "Makes a key expire after some milliseconds.",
        ),
        setter("expireat", |call| expire(call, UnixSeconds)).docs(
            "1.2.0",
            "key unix-time-seconds:time [NX|XX|GT|LT]",
            "Makes a key expire at a Unix time in seconds.",
        ),
        setter("pexpireat", |call| expire(call, TimeForm::UnixMillis)).docs(
            "2.6.0",
            "key unix-time-milliseconds:time [NX|XX|GT|LT]",
            "Makes a key expire at a Unix time in milliseconds.",
        ),
        getter("ttl", |call| ttl(call, Seconds)).tips("nondeterministic_output").docs(
            "1.0.0",
            "key",
            "Returns the seconds that a key has left.",
        ),
        getter("pttl", |call| ttl(call, Millis)).tips("nondeterministic_output").docs(
            "2.6.0",
            "key",
            "Returns the milliseconds that a key has left.",
        ),
        getter("expiretime", |call| ttl(call, UnixSeconds)).docs(
            "7.0.0",
            "key",
            "Returns when a key expires, as a Unix time in seconds.",
        ),
        getter("pexpiretime", |call| ttl(call, TimeForm::UnixMillis)).docs(
            "7.0.0",
            "key",
            "Returns when a key expires, as a Unix time in milliseconds.",
        ),
        Command::new("persist", 2, WRITE | FAST, persist).key(1, RW | UPDATE).docs(
            "2.2.0",
            "key",
            "Makes a key last for ever.",
        ),
    ]
}

fn expire(call: &mut Call, form: TimeForm) -> Result {
    let key = call.args.key()?;
    let mut amount = call.args.split_off(1).ok_or(Error::SYNTAX)?;
    let conditions = parse_conditions(&mut call.args)?;
    let deadline = form
        .deadline(amount.integer()?, call.db.now())
        .ok_or_else(|| invalid_expire_time(call.command))?;
    call.db.write(key, |slot| {
        let is_admitted = slot.entry().is_some()
            && conditions.iter().all(|condition| condition.admits(slot.deadline(), deadline));
        if is_admitted {
            expire_at(slot, deadline);
        }
        call.reply.integer(is_admitted);
        Ok(())
    })
}

fn ttl(call: &mut Call, form: TimeForm) -> Result {
    let (key, now) = (call.args.key()?, call.db.now());
    call.reply.integer(match call.db.inspect(key).map(|entry| entry.deadline()) {
        None => -2,
        Some(None) => -1,
        Some(Some(deadline)) => form.express(deadline, now),
    });
    Ok(())
}

fn persist(call: &mut Call) -> Result {
    let key = call.args.key()?;
    call.reply.integer(call.db.write(key, persist_key));
    Ok(())
}

/// Gives a key a deadline, if it exists. One that has come already deletes it.
pub fn expire_at(slot: &mut Slot, deadline: UnixMillis) {
    let key = slot.key();
    if deadline <= slot.expiry_time() {
        slot.expire_early();
    } else if slot.entry().is_some() {
        slot.set_deadline(Some(deadline));
        slot.changed(Event::EXPIRE);
        slot.journal(|effect| effect.word("PEXPIREAT").word(key).number(deadline));
    }
}

/// Takes away a key's deadline, and says whether it had one.
pub fn persist_key(slot: &mut Slot) -> bool {
    let (key, had_deadline) = (slot.key(), slot.deadline().is_some());
    if had_deadline {
        slot.set_deadline(None);
        slot.changed(Event::PERSIST);
        slot.journal(|effect| effect.word("PERSIST").word(key));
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
