//! Commands that set, read or clear the deadlines of fields.

use super::change::{Change, allow_deadlines};
use super::options::{self, Dialect, Options};
use crate::clock::UnixMillis;
use crate::commands::lifetime::TimeForm;
use crate::commands::prelude::*;
use crate::types::Hash;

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
        writer("hexpire", -6, |call| hexpire(call, TimeForm::Seconds)).docs(
            "7.4.0",
            "key seconds:int [NX|XX|GT|LT] FIELDS (numfields:int field...)",
            "Makes fields expire after some seconds.",
        ),
        writer("hpexpire", -6, |call| hexpire(call, TimeForm::Millis)).docs(
            "7.4.0",
            "key milliseconds:int [NX|XX|GT|LT] FIELDS (numfields:int field...)",
            "Makes fields expire after some milliseconds.",
        ),
        writer("hexpireat", -6, |call| hexpire(call, TimeForm::UnixSeconds)).docs(
            "7.4.0",
            "key unix-time-seconds:time [NX|XX|GT|LT] FIELDS (numfields:int field...)",
            "Makes fields expire at a Unix time in seconds.",
        ),
        writer("hpexpireat", -6, |call| hexpire(call, TimeForm::UnixMillis)).docs(
            "7.4.0",
            "key unix-time-milliseconds:time [NX|XX|GT|LT] FIELDS (numfields:int field...)",
            "Makes fields expire at a Unix time in milliseconds.",
        ),
        writer("hpersist", -5, hpersist).docs("7.4.0", FIELDS, "Clears the deadlines of fields."),
        reader("httl", |call| httl(call, TimeForm::Seconds)).tips("nondeterministic_output").docs(
            "7.4.0",
            FIELDS,
            "Returns the seconds that fields have left.",
        ),
        reader("hpttl", |call| httl(call, TimeForm::Millis)).tips("nondeterministic_output").docs(
            "7.4.0",
            FIELDS,
            "Returns the milliseconds that fields have left.",
        ),
        reader("hexpiretime", |call| httl(call, TimeForm::UnixSeconds)).docs(
            "7.4.0",
            FIELDS,
            "Returns the deadlines of fields as Unix times in seconds.",
        ),
        reader("hpexpiretime", |call| httl(call, TimeForm::UnixMillis)).docs(
            "7.4.0",
            FIELDS,
            "Returns the deadlines of fields as Unix times in milliseconds.",
        ),
    ]
}

fn hexpire(call: &mut Call, form: TimeForm) -> Result {
    let key = call.args.key()?;
    call.db.write(key, |slot| {
        slot.get::<Hash>()?;
        let deadline = options::deadline(&mut call.args, form, call.command, slot.now())?;
        let options = Options::parse(&mut call.args, Dialect::Hexpire, call.command, slot.now())?;
        let change = Change::to_deadline(deadline, slot.expiry_time());
        let success = if change == Change::ExpireNow { DELETED } else { CHANGED };

        allow_deadlines(slot)?;
        call.reply.array(options.fields.len());
        change.apply(slot, options.fields, |field| {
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
    let (key, now) = (call.args.key()?, call.db.expiry_time());
    call.db.write(key, |slot| {
        slot.get::<Hash>()?;
        let names = options::only_fields(&mut call.args)?;
        call.reply.array(names.len());
        Change::Persist.apply(slot, names, |field| {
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
    let (key, now) = (call.args.key()?, call.db.now());
    let hash = call.db.read::<Hash>(key)?;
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
