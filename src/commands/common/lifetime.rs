//! The ways in which commands say when something expires.

use crate::clock::UnixMillis;
use crate::engine::prelude::*;
use crate::number::parse_integer;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TimeForm {
    Seconds,
    Millis,
    UnixSeconds,
    UnixMillis,
}

impl TimeForm {
    /// The form that EX, PX, EXAT or PXAT announces.
    #[inline]
    pub fn of_option(option: &[u8]) -> Option<Self> {
        match option {
            b"EX" => Some(Self::Seconds),
            b"PX" => Some(Self::Millis),
            b"EXAT" => Some(Self::UnixSeconds),
            b"PXAT" => Some(Self::UnixMillis),
            _ => None,
        }
    }

    /// `None` if it overflows.
    #[inline]
    pub fn deadline(self, amount: i64, now: UnixMillis) -> Option<UnixMillis> {
        match self {
            Self::Seconds => amount.checked_mul(1000)?.checked_add(now),
            Self::Millis => amount.checked_add(now),
            Self::UnixSeconds => amount.checked_mul(1000),
            Self::UnixMillis => Some(amount),
        }
    }

    /// A key's deadline in this form, to the nearest unit.
    pub fn express(self, deadline: UnixMillis, now: UnixMillis) -> i64 {
        let to_seconds = |millis: i64| ((millis as u64 + 500) / 1000) as i64;
        match self {
            Self::Seconds => to_seconds((deadline - now).max(0)),
            Self::Millis => (deadline - now).max(0),
            Self::UnixSeconds => to_seconds(deadline),
            Self::UnixMillis => deadline,
        }
    }
}

/// An option such as `EX 10`, not yet checked: Redis reports a syntax error first, wherever it is.
#[derive(Clone, Copy)]
pub struct Lifetime<'a> {
    pub form: TimeForm,
    pub amount: &'a [u8],
}

impl Lifetime<'_> {
    /// The amount must be positive.
    #[inline]
    pub fn deadline(self, call: &Call) -> Result<UnixMillis> {
        let amount = parse_integer(self.amount).ok_or(Error::NOT_INTEGER)?;
        let deadline = self.form.deadline(amount, call.txn.now()).filter(|_| amount > 0);
        deadline.ok_or_else(|| invalid_expire_time(call.command))
    }
}

/// What EXPIRE or HEXPIRE demands of the old deadline. None counts as later than any.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    HadNone,
    HadOne,
    Postpones,
    Hastens,
}

impl Condition {
    pub fn of_option(option: &[u8]) -> Option<Self> {
        match option {
            b"NX" => Some(Self::HadNone),
            b"XX" => Some(Self::HadOne),
            b"GT" => Some(Self::Postpones),
            b"LT" => Some(Self::Hastens),
            _ => None,
        }
    }

    pub fn admits(self, old: Option<UnixMillis>, new: UnixMillis) -> bool {
        match self {
            Self::HadNone => old.is_none(),
            Self::HadOne => old.is_some(),
            Self::Postpones => old.is_some_and(|old| old < new),
            Self::Hastens => old.is_none_or(|old| old > new),
        }
    }
}

pub fn invalid_expire_time(command: &Command) -> Error {
    format!("ERR invalid expire time in '{}' command", command.name).into()
}

/// Reads a time-out in milliseconds, and returns its end.
pub fn millis_from_now(args: &mut Args, now: UnixMillis) -> Result<UnixMillis> {
    match args.integer_or(Error::new("ERR timeout is not an integer or out of range"))? {
        ..0 => Err(Error::new("ERR timeout is negative")),
        millis => now.checked_add(millis).ok_or(Error::new("ERR timeout is out of range")),
    }
}

/// As [`millis_from_now`], where zero means no end.
pub fn timeout_in_millis(args: &mut Args, now: UnixMillis) -> Result<Option<UnixMillis>> {
    Ok(Some(millis_from_now(args, now)?).filter(|&end| end > now))
}
