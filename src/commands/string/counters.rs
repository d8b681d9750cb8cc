//! Strings as numbers.

use crate::engine::prelude::*;
use crate::keyspace::KeyHandle;
use crate::number::{Extended, parse_integer};

pub fn commands() -> Vec<Command> {
    let counter = |name, arity, handler| {
        Command::new(name, arity, WRITE | DENYOOM | FAST, handler).key(1, RW | ACCESS | UPDATE)
    };
    vec![
        counter("incr", 2, |call| add(call.args.key()?, 1, call))
            .since("1.0.0")
            .syntax("key")
            .summary("Adds one to an integer."),
        counter("decr", 2, |call| add(call.args.key()?, -1, call))
            .since("1.0.0")
            .syntax("key")
            .summary("Takes one from an integer."),
        counter("incrby", 3, |call| add(call.args.key()?, call.args.integer()?, call))
            .since("1.0.0")
            .syntax("key increment:int")
            .summary("Adds to an integer."),
        counter("decrby", 3, decrby)
            .since("1.0.0")
            .syntax("key decrement:int")
            .summary("Takes from an integer."),
        counter("incrbyfloat", 3, incrbyfloat)
            .since("2.6.0")
            .syntax("key increment:float")
            .summary("Adds to a number that may have a fraction."),
    ]
}

fn add(key: &[u8], increment: i64, call: &mut Call) -> Result {
    call.txn.write(key, |handle| {
        let sum = stored::<i64>(handle)?.checked_add(increment).ok_or(Error::OVERFLOW)?;
        handle.update_string(itoa::Buffer::new().format(sum).as_bytes());
        handle.changed(i64::EVENT);
        call.reply.integer(sum);
        Ok(())
    })
}

fn decrby(call: &mut Call) -> Result {
    let (key, decrement) = (call.args.key()?, call.args.integer()?);
    add(key, decrement.checked_neg().ok_or(Error::new("ERR decrement would overflow"))?, call)
}

fn incrbyfloat(call: &mut Call) -> Result {
    let (key, increment) = (call.args.key()?, call.args.bytes()?);
    call.txn.write(key, |handle| {
        let sum =
            stored::<Extended>(handle)? + Extended::parse(increment).ok_or(Error::NOT_FLOAT)?;
        if !sum.is_finite() {
            return Err(Error::NOT_FINITE);
        }
        call.reply.bulk(store(handle, sum));
        Ok(())
    })
}

/// A missing key counts as zero.
#[inline(always)]
pub fn stored<N: Number>(handle: &KeyHandle) -> Result<N> {
    handle.string()?.map_or(Some(N::ZERO), N::parse).ok_or(N::NOT_A_NUMBER)
}

/// Journals the result and not the increment, since another machine might round otherwise.
pub fn store<N: Number>(handle: &mut KeyHandle, number: N) -> String {
    let (key, text) = (handle.key(), number.to_string());
    handle.update_string(text.as_bytes());
    handle.changed(N::EVENT);
    handle.journal(|effect| effect.word("SET").word(key).word(&text).word("KEEPTTL"));
    text
}

/// The two kinds of counter.
pub trait Number: Copy + PartialOrd + ToString {
    const ZERO: Self;
    const EVENT: Event;
    const NOT_A_NUMBER: Error;
    const APPLIED_OVERFLOW: Error;

    fn least() -> Self;
    fn most() -> Self;
    fn parse(text: &[u8]) -> Option<Self>;
    fn is_finite(self) -> bool;
    fn checked_add(self, other: Self) -> Option<Self>;
    fn checked_sub(self, other: Self) -> Option<Self>;
    fn reply(self, reply: &mut Reply);

    fn parse_option(text: &[u8], name: &str) -> Result<Self> {
        let error = || {
            Error::quoting(
                &format!("ERR {name}"),
                &Self::NOT_A_NUMBER.text()["ERR value".len()..],
                "",
            )
        };
        Self::parse(text).ok_or_else(error)
    }

    fn reply_pair(reply: &mut Reply, value: Self, applied: Self) {
        reply.array(2);
        value.reply(reply);
        applied.reply(reply);
    }
}

impl Number for i64 {
    const ZERO: Self = 0;
    const EVENT: Event = Event::string("incrby");
    const NOT_A_NUMBER: Error = Error::NOT_INTEGER;
    const APPLIED_OVERFLOW: Error = Error::new("ERR applied increment would overflow");

    fn least() -> Self {
        Self::MIN
    }

    fn most() -> Self {
        Self::MAX
    }

    #[inline]
    fn parse(text: &[u8]) -> Option<Self> {
        parse_integer(text)
    }

    fn is_finite(self) -> bool {
        true
    }

    fn checked_add(self, other: Self) -> Option<Self> {
        self.checked_add(other)
    }

    fn checked_sub(self, other: Self) -> Option<Self> {
        self.checked_sub(other)
    }

    fn reply(self, reply: &mut Reply) {
        reply.integer(self);
    }
}

impl Number for Extended {
    const ZERO: Self = Self::ZERO;
    const EVENT: Event = Event::string("incrbyfloat");
    const NOT_A_NUMBER: Error = Error::NOT_FLOAT;
    const APPLIED_OVERFLOW: Error = Error::new("ERR applied increment would be Infinity");

    fn least() -> Self {
        Self::ZERO - Self::largest()
    }

    fn most() -> Self {
        Self::largest()
    }

    fn parse(text: &[u8]) -> Option<Self> {
        Self::parse(text)
    }

    fn is_finite(self) -> bool {
        self.is_finite()
    }

    fn checked_add(self, other: Self) -> Option<Self> {
        Some(self + other).filter(|sum| sum.is_finite())
    }

    fn checked_sub(self, other: Self) -> Option<Self> {
        Some(self - other).filter(|difference| difference.is_finite())
    }

    fn reply(self, reply: &mut Reply) {
        reply.double_text(self.to_string().as_bytes());
    }
}
