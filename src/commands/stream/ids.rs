//! Ids, and ranges of them, as arguments.

use std::ops::RangeInclusive;

use smallvec::SmallVec;

use crate::engine::prelude::*;
use crate::values::stream::Id;

pub const INVALID: Error = Error::new("ERR Invalid stream ID specified as stream command argument");

const LONGEST: usize = 127;

pub type Ids = SmallVec<[Id; 4]>;

/// `5-1`, or `5` for `5-0`.
#[inline]
pub fn parse(text: &[u8]) -> Result<Id> {
    parse_or_complete(text, 0)
}

/// All are read before any is used, so that a bad one changes nothing.
pub fn parse_all(args: Args) -> Result<Ids> {
    args.map(parse).collect()
}

/// As [`parse`], or `-` or `+` for the lowest or the highest.
pub fn parse_position(text: &[u8]) -> Result<Id> {
    parse_limit(text, 0)
}

/// The time in `5-*`, which leaves the sequence number to the server.
pub fn parse_time_only(text: &[u8]) -> Option<u64> {
    parse_part(text.strip_suffix(b"-*").filter(|time| !time.contains(&b'-'))?)
}

pub fn parse_range(start: &[u8], end: &[u8]) -> Result<RangeInclusive<Id>> {
    Ok(parse_start(start)?..=parse_end(end)?)
}

/// A `(` before an id leaves it out of the range.
pub fn parse_start(text: &[u8]) -> Result<Id> {
    let Some(excluded) = text.strip_prefix(b"(") else { return parse_limit(text, 0) };
    parse(excluded)?.next().ok_or(Error::new("ERR invalid start ID for the interval"))
}

fn parse_end(text: &[u8]) -> Result<Id> {
    let Some(excluded) = text.strip_prefix(b"(") else { return parse_limit(text, u64::MAX) };
    let excluded = parse_or_complete(excluded, u64::MAX)?;
    excluded.previous().ok_or(Error::new("ERR invalid end ID for the interval"))
}

fn parse_limit(text: &[u8], default_sequence: u64) -> Result<Id> {
    match text {
        b"-" => Ok(Id::ZERO),
        b"+" => Ok(Id::MAX),
        _ => parse_or_complete(text, default_sequence),
    }
}

#[inline]
fn parse_or_complete(text: &[u8], default_sequence: u64) -> Result<Id> {
    let mut parts = text.splitn(2, |&byte| byte == b'-').map(parse_part);
    match (parts.next().flatten(), parts.next().unwrap_or(Some(default_sequence))) {
        (Some(millis), Some(sequence)) if text.len() <= LONGEST => Ok(Id { millis, sequence }),
        _ => Err(INVALID),
    }
}

/// Looser than other integers: Redis lets spaces, a plus sign and zeros lead, and takes `-0`.
#[inline]
fn parse_part(text: &[u8]) -> Option<u64> {
    let number: i128 = str::from_utf8(text.trim_ascii_start()).ok()?.parse().ok()?;
    number.try_into().ok()
}
