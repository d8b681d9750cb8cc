//! INCREX: a counter with bounds and a deadline.

use super::counters::{Number, store, stored};
use crate::commands::common::lifetime::{Lifetime, TimeForm};
use crate::commands::generic::{expire_at, persist_key};
use crate::engine::prelude::*;
use crate::number::Extended;

pub fn command() -> Command {
    Command::new("increx", -2, WRITE | DENYOOM | FAST, increx)
        .key(1, RW | ACCESS | UPDATE)
        .since("8.8.0")
        .syntax(
            "key [BYFLOAT float:float|BYINT integer:int] [SATURATE] [LBOUND lowerbound] [UBOUND \
             upperbound] [EX seconds:int|PX milliseconds:int|EXAT unix-time-seconds:time|PXAT \
             unix-time-milliseconds:time|PERSIST] [ENX]",
        )
        .summary("Adds to a number within bounds, and changes when it expires.")
}

fn increx(call: &mut Call) -> Result {
    let key = call.args.key()?;
    let options = IncrexOptions::parse(&mut call.args)?;
    match options.increment {
        Some(Increment::Float(increment)) => increx_by(increment, call, key, &options),
        Some(Increment::Integer(increment)) => increx_by(increment, call, key, &options),
        None => increx_by(1, call, key, &options),
    }
}

fn increx_by<N: Number>(
    increment: N,
    call: &mut Call,
    key: &[u8],
    options: &IncrexOptions,
) -> Result {
    let lower = options.lower.map_or(Ok(N::least()), |bound| N::parse_option(bound, "LBOUND"))?;
    let upper = options.upper.map_or(Ok(N::most()), |bound| N::parse_option(bound, "UBOUND"))?;
    if lower > upper {
        return Err(Error::new("ERR LBOUND can't be greater than UBOUND"));
    }
    if options.only_without_deadline && options.lifetime.is_none() {
        return Err(Error::new("ERR ENX flag requires an expiration"));
    }
    let deadline = options.lifetime.map(|lifetime| lifetime.deadline(call)).transpose()?;

    call.txn.write(key, |handle| {
        let old = stored::<N>(handle)?;
        if !old.is_finite() {
            return Err(Error::new("ERR value cannot be Infinity"));
        }
        let new = match old.checked_add(increment) {
            Some(sum) if lower <= sum && sum <= upper => sum,
            _ if !options.saturates => {
                N::reply_pair(call.reply, old, N::ZERO);
                return Ok(());
            }
            Some(sum) => {
                if sum < lower {
                    lower
                } else {
                    upper
                }
            }
            None => {
                if increment < N::ZERO {
                    lower
                } else {
                    upper
                }
            }
        };
        let applied = new.checked_sub(old).ok_or(N::APPLIED_OVERFLOW)?;
        N::reply_pair(call.reply, new, applied);

        let deadline =
            deadline.filter(|_| !options.only_without_deadline || handle.deadline().is_none());
        if deadline.is_some_and(|deadline| deadline <= handle.expiry_time()) {
            handle.expire_early();
            return Ok(());
        }
        store(handle, new);
        if let Some(deadline) = deadline {
            expire_at(handle, deadline);
        } else if options.persists {
            persist_key(handle);
        }
        Ok(())
    })
}

#[derive(Clone, Copy)]
enum Increment {
    Integer(i64),
    Float(Extended),
}

#[derive(Default)]
struct IncrexOptions<'a> {
    increment: Option<Increment>,
    lower: Option<&'a [u8]>,
    upper: Option<&'a [u8]>,
    saturates: bool,
    lifetime: Option<Lifetime<'a>>,
    persists: bool,
    only_without_deadline: bool,
}

impl<'a> IncrexOptions<'a> {
    fn parse(args: &mut Args<'a>) -> Result<Self> {
        let mut options = Self::default();
        while let Some(option) = args.option() {
            let has_increment = options.increment.is_some();
            let has_expiry = options.lifetime.is_some() || options.persists;
            match &*option {
                b"BYINT" if !has_increment => {
                    options.increment =
                        Some(Increment::Integer(Number::parse_option(args.bytes()?, "Increment")?))
                }
                b"BYFLOAT" if !has_increment => {
                    let increment = Extended::parse_option(args.bytes()?, "Increment")?;
                    if !increment.is_finite() {
                        return Err(Error::new("ERR BYFLOAT increment cannot be Infinity"));
                    }
                    options.increment = Some(Increment::Float(increment));
                }
                b"LBOUND" if options.lower.is_none() => options.lower = Some(args.bytes()?),
                b"UBOUND" if options.upper.is_none() => options.upper = Some(args.bytes()?),
                b"SATURATE" if !options.saturates => options.saturates = true,
                b"PERSIST" if !has_expiry && !options.only_without_deadline => {
                    options.persists = true
                }
                b"ENX" if !options.persists && !options.only_without_deadline => {
                    options.only_without_deadline = true
                }
                option => {
                    let form =
                        TimeForm::of_option(option).filter(|_| !has_expiry).ok_or(Error::SYNTAX)?;
                    options.lifetime = Some(Lifetime { form, amount: args.bytes()? });
                }
            }
        }
        Ok(options)
    }
}
