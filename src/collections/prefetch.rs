//! Loading memory before it is needed, so that the cache misses of several lookups overlap.

pub const CACHE_LINE: usize = 64;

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

/// Starts loading the cache line at an address, which need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is only a hint and never faults. Every x86-64 has the instruction.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch is only a hint and never faults.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let _ = address;
}

/// As [`prefetch`], and takes the line away from other cores, as a write would.
#[inline(always)]
pub fn prefetch_for_writing<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it is only a hint and never faults. An x86-64 that lacks it takes it for a no-op.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    prefetch(address);
}
