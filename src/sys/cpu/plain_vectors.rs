//! For processors on which nothing is chosen at run time. Every 64-bit Arm has NEON, so there the
//! compiler uses vector instructions for plain loops anyway.

/// Calls `work`.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Merges no registers, which leaves them all to the caller's plain loop.
#[inline(always)]
pub fn merge_dense_registers(_body: &[u8], _registers: &mut [u8]) -> usize {
    0
}
