//! Runs plain loops with the widest instructions that this CPU has.

/// Calls `work`, compiled once for each instruction set that is worth telling apart.
///
/// Only code that is inlined here gains, so mark the closure and its callees `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;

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
    }
    work()
}
