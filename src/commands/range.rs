//! Ranges of indexes, which count from the end when negative.

use std::ops::Range;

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
