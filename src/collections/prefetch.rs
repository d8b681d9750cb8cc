//! Loading memory before it is needed, so that the cache misses of several lookups overlap.

use crate::sys::cpu::prefetch;

/// Two addresses worth loading. They are only hints, and need not be valid.
pub type Lines = [*const u8; 2];

pub const NO_LINES: Lines = [std::ptr::null(); 2];

/// How far a lookup is to be followed. The second step reads what the first has loaded.
#[derive(Clone, Copy)]
pub enum Step {
    Bucket,
    Item,
}

#[inline(always)]
pub fn prefetch_lines(lines: Lines) {
    // Even a hint at address zero would cost a walk of the page tables.
    if !lines[0].is_null() {
        lines.into_iter().for_each(prefetch);
    }
}
