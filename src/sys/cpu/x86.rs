//! Prefetching on x86-64, and the choice among its sets of vector instructions.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
use std::arch::{asm, is_x86_feature_detected as has};

/// Starts loading the cache line at an address, which need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    // SAFETY: a prefetch is only a hint and never faults. Every x86-64 has the instruction.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
}

/// As [`prefetch`], and takes the line away from other cores, as a write would.
#[inline(always)]
pub fn prefetch_for_writing<T>(address: *const T) {
    // SAFETY: it is only a hint and never faults. An x86-64 that lacks it takes it for a no-op.
    unsafe { asm!("prefetchw [{}]", in(reg) address, options(nostack, readonly, preserves_flags)) }
}

/// Calls `work` with the longest vectors that this processor has. It is compiled once for each
/// instruction set that is worth telling apart.
///
/// Only code that is inlined here gains, so mark the closure and its callees `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    #[target_feature(enable = "avx512bw,avx512vpopcntdq,popcnt")]
    fn with_avx512<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    #[target_feature(enable = "avx2,popcnt")]
    fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    if has!("avx512bw") && has!("avx512vpopcntdq") && has!("popcnt") {
        // SAFETY: the CPU has these features.
        return unsafe { with_avx512(work) };
    }
    if has!("avx2") && has!("popcnt") {
        // SAFETY: the CPU has these features.
        return unsafe { with_avx2(work) };
    }
    work()
}
