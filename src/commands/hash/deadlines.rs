//! Commands that set, read or clear the deadlines of fields.

use super::field_edit::{FieldEdit, allow_deadlines};
use super::options::{self, FieldOptions, Grammar};
use crate::clock::UnixMillis;
use crate::commands::common::lifetime::TimeForm;
use crate::engine::prelude::*;
use crate::values::Hash;

// What these commands answer for each field.
const NO_SUCH_FIELD: i64 = -2;
const NO_DEADLINE: i64 = -1;
const CONDITION_UNMET: i64 = 0;
const CHANGED: i64 = 1;
const DELETED: i64 = 2;

pub fn commands() -> Vec<Command> {
    const FIELDS: &str = "key FIELDS (numfields:int field...)";
    let writer =
        |name, arity, handler| Command::new(name, arity, WRITE | FAST, handler).key(1, RW | UPDATE);
    let reader =
        |name, handler| Command::new(name, -5, READONLY | FAST, handler).key(1, RO | ACCESS);
    vec![
        writer("hexpire", -6, |call| hexpire(call, TimeForm::Seconds))
            .since("7.4.0")
            .syntax("key seconds:int [NX|XX|GT|LT] FIELDS (numfields:int field...)")
            .summary("Makes fields expire after some seconds."),
        writer("hpexpire", -6, |call| hexpire(call, TimeForm::Millis))
            .since("7.4.0")
            .syntax("key milliseconds:int [NX|XX|GT|LT] FIELDS (numfields:int field...)")
            .summary("Makes fields expire after some milliseconds."),
        writer("hexpireat", -6, |call| hexpire(call, TimeForm::UnixSeconds))
            .since("7.4.0")
            .syntax("key unix-time-seconds:time [NX|XX|GT|LT] FIELDS (numfields:int field...)")
            .summary("Makes fields expire at a Unix time in seconds."),
        writer("hpexpireat", -6, |call| hexpire(call, TimeForm::UnixMillis))
            .since("7.4.0")
            .syntax("key unix-time-milliseconds:time [NX|XX|GT|LT] FIELDS (numfields:int field...)")
            .summary("Makes fields expire at a Unix time in milliseconds."),
        writer("hpersist", -5, hpersist)
            .since("7.4.0")
            .syntax(FIELDS)
            .summary("Clears the deadlines of fields."),
        reader("httl", |call| httl(call, TimeForm::Seconds))
            .tips("nondeterministic_output")
            .since("7.4.0")
            .syntax(FIELDS)
            .summary("Returns the seconds that fields have left."),
        reader("hpttl", |call| httl(call, TimeForm::Millis))
            .tips("nondeterministic_output")
            .since("7.4.0")
            .syntax(FIELDS)
            .summary("Returns the milliseconds that fields have left."),
        reader("hexpiretime", |call| httl(call, TimeForm::UnixSeconds))
            .since("7.4.0")
            .syntax(FIELDS)
            .summary("Returns the deadlines of fields as Unix times in seconds."),
        reader("hpexpiretime", |call| httl(call, TimeForm::UnixMillis))
            .since("7.4.0")
            .syntax(FIELDS)
            .summary("Returns the deadlines of fields as Unix times in milliseconds."),
    ]
}

fn hexpire(call: &mut Call, form: TimeForm) -> Result {
    let key = call.args.key()?;
    call.txn.write(key, |handle| {
        handle.get::<Hash>()?;
        let deadline = options::deadline(&mut call.args, form, call.command, handle.now())?;
        let options =
            FieldOptions::parse(&mut call.args, Grammar::Hexpire, call.command, handle.now())?;
        let change = FieldEdit::to_deadline(deadline, handle.expiry_time());
        let success = if change == FieldEdit::ExpireNow { DELETED } else { CHANGED };

        allow_deadlines(handle)?;
        call.reply.array(options.fields.len());
        change.apply(handle, options.fields, |field| {
            let admits = |old| options.condition.is_none_or(|it| it.admits(old, deadline));
            let outcome = match field {
                None => NO_SUCH_FIELD,
                Some(field) if admits(field.deadline) => success,
                Some(_) => CONDITION_UNMET,
            };
            call.reply.integer(outcome);
            outcome == success
        })?;
        Ok(())
    })
}

fn hpersist(call: &mut Call) -> Result {
    let (key, now) = (call.args.key()?, call.txn.expiry_time());
    call.txn.write(key, |handle| {
        handle.get::<Hash>()?;
        let names = options::only_fields(&mut call.args)?;
        call.reply.array(names.len());
        FieldEdit::Persist.apply(handle, names, |field| {
            let outcome = match field.filter(|field| field.is_live(now)) {
                None => NO_SUCH_FIELD,
                Some(field) => field.deadline.map_or(NO_DEADLINE, |_| CHANGED),
            };
            call.reply.integer(outcome);
            outcome == CHANGED
        })?;
        Ok(())
    })
}

fn httl(call: &mut Call, form: TimeForm) -> Result {
    let (key, now) = (call.args.key()?, call.txn.now());
    let hash = call.txn.read::<Hash>(key)?;
    let names = options::only_fields(&mut call.args)?;
    call.reply.array(names.len());
    for name in names {
        call.reply.integer(
            match hash.and_then(|hash| hash.get(name)).map(|field| field.deadline) {
                Some(Some(deadline)) if deadline > now => express(form, deadline, now),
                Some(None) => NO_DEADLINE,
                _ => NO_SUCH_FIELD,
            },
        );
    }
    Ok(())
}

/// A field's seconds are rounded up, where a key's are rounded to the nearest.
fn express(form: TimeForm, deadline: UnixMillis, now: UnixMillis) -> i64 {
    let in_seconds = matches!(form, TimeForm::Seconds | TimeForm::UnixSeconds);
    form.express(if in_seconds { deadline + 499 } else { deadline }, now)
}
