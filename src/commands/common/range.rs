//! Indexes and their ranges, which count from the end when negative, and limits on a search.

use std::ops::Range;

use crate::engine::prelude::*;
use crate::number::parse_integer;

/// The item at `index`, if there is one.
pub fn of_item(index: i64, len: usize) -> Option<usize> {
    let from_start = if index < 0 { index + len as i64 } else { index };
    usize::try_from(from_start).ok().filter(|&index| index < len)
}

/// The items from `start` through `stop`, as LRANGE and ZRANGE mean it. It may be empty.
pub fn of_items(start: i64, stop: i64, len: usize) -> Range<usize> {
    let from_start = |index: i64| if index < 0 { index + len as i64 } else { index };
    let end = from_start(stop).saturating_add(1).clamp(0, len as i64);
    from_start(start).clamp(0, end) as usize..end as usize
}

/// The bytes or bits from `start` through `end`, as GETRANGE and BITCOUNT mean it: here an end
/// before the first still takes in the first.
pub fn of_string(start: i64, end: i64, len: usize) -> Range<usize> {
    if end < start && start < 0 {
        return 0..0;
    }
    of_items(start, end.max(-(len as i64)), len)
}

/// Reads the number after an option such as LIMIT or MAXLEN, where zero stands for no limit.
pub fn parse_limit(args: &mut Args, option: &str) -> Result<usize> {
    let limit = parse_integer(args.bytes()?).and_then(|limit| usize::try_from(limit).ok());
    let limit = limit.ok_or_else(|| format!("ERR {option} can't be negative"))?;
    Ok(if limit == 0 { usize::MAX } else { limit })
}

/// Reads the `[LIMIT limit]` that ends SINTERCARD and ZINTERCARD. If it is repeated, the last counts.
pub fn parse_final_limit(args: &mut Args) -> Result<usize> {
    let mut limit = usize::MAX;
    while args.eat("LIMIT") {
        limit = parse_limit(args, "LIMIT")?;
    }
    args.end().map(|()| limit)
}
