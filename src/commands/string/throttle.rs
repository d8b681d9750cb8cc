//! CL.THROTTLE: the generic cell rate algorithm, with the arguments and reply of redis-cell.
//!
//! Each action owes the limiter one interval of time, and is allowed unless the debt would pass
//! the limit. The key holds only the Unix time, in nanoseconds, at which the debt is paid off, and
//! expires then. A negative quantity pays some of the debt back.

use crate::clock::UnixMillis;
use crate::engine::Origin;
use crate::engine::prelude::*;
use crate::keyspace::KeyHandle;

/// Wide enough for any product of two arguments.
type Nanos = i128;

const MILLISECOND: Nanos = 1_000_000;
const SECOND: Nanos = 1_000_000_000;
/// About 292 years.
const MOST_DEBT: Nanos = i64::MAX as Nanos;

pub fn command() -> Command {
    Command::new("cl.throttle", -5, WRITE | DENYOOM | FAST, throttle)
        .key(1, RW | ACCESS | UPDATE)
        .since("8.8.0")
        .syntax("key max-burst:int count:int period:int [quantity:int]")
        .summary("Allows or refuses an action under a rate limit.")
}

fn throttle(call: &mut Call) -> Result {
    let (key, rate) = (call.args.key()?, Rate::read(&mut call.args)?);
    let quantity = if call.args.is_empty() { 1 } else { call.args.integer()? };
    call.args.end()?;

    let (now, cost) = (now(call), rate.interval * Nanos::from(quantity));
    call.txn.write(key, |handle| {
        let mut debt = paid_off_at(handle)?.map_or(0, |time| (time - now).clamp(0, MOST_DEBT));
        let excess = debt + cost - rate.most_debt();
        let is_limited = excess > 0;
        if !is_limited && cost != 0 {
            debt = (debt + cost).max(0);
            if debt > 0 {
                store(handle, now + debt);
            } else if handle.delete() {
                handle.journal(|effect| effect.word("DEL").word(key));
            }
        }
        let remaining = (rate.most_debt() - debt).max(0) / rate.interval;
        let can_retry = is_limited && cost <= rate.most_debt();
        call.reply.array(5);
        call.reply.integer(is_limited);
        call.reply.integer(rate.limit);
        call.reply.integer(remaining as i64);
        call.reply.integer(if can_retry { rounded_up(excess, SECOND) } else { -1 });
        call.reply.integer(rounded_up(debt, SECOND));
        Ok(())
    })
}

struct Rate {
    /// How many actions are allowed at once.
    limit: i64,
    interval: Nanos,
}

impl Rate {
    fn read(args: &mut Args) -> Result<Self> {
        let limit = args.integer_in(0..=i64::MAX - 1)? + 1;
        let (count, seconds) = (args.integer_in(1..=i64::MAX)?, args.integer_in(1..=i64::MAX)?);
        let interval = Nanos::from(seconds) * SECOND / Nanos::from(count);
        if interval == 0 {
            return Err(Error::new("ERR the rate is above one action a nanosecond"));
        }
        if interval > MOST_DEBT / Nanos::from(limit) {
            return Err(Error::new("ERR the burst would take over 292 years to refill"));
        }
        Ok(Self { limit, interval })
    }

    fn most_debt(&self) -> Nanos {
        self.interval * Nanos::from(self.limit)
    }
}

/// Finer than a command's own time, for rates above a thousand a second.
fn now(call: &Call) -> Nanos {
    match call.origin {
        Origin::Connection => Nanos::from(call.instance.keyspace.clock.now_micros()) * 1000,
        _ => Nanos::from(call.txn.now()) * MILLISECOND,
    }
}

fn paid_off_at(handle: &KeyHandle) -> Result<Option<Nanos>> {
    let parse = |text| str::from_utf8(text).ok()?.parse().ok().filter(|&time| time >= 0);
    handle.string()?.map(|text| parse(text).ok_or(Error::NOT_INTEGER)).transpose()
}

fn store(handle: &mut KeyHandle, paid_off_at: Nanos) {
    let (key, mut digits) = (handle.key(), itoa::Buffer::new());
    let text = digits.format(paid_off_at);
    let deadline: UnixMillis = rounded_up(paid_off_at, MILLISECOND);
    handle.set_string(text.as_bytes(), Some(deadline));
    handle.changed(Event::string("set"));
    handle.changed(Event::EXPIRE);
    handle.journal(|effect| effect.word("SET").word(key).word(text).word("PXAT").number(deadline));
}

/// Up, so that a client that waits as long as it is told is not refused again.
fn rounded_up(time: Nanos, unit: Nanos) -> i64 {
    ((time + unit - 1) / unit) as i64
}
