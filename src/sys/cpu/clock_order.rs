//! Fences that order a reading of the system's clock against accesses to memory.
//!
//! The clock is read from a counter in the processor. That is no access to memory, so on Arm an
//! ordinary fence does not hold it in place. The two fences make this pattern work:
//!
//! ```text
//! thread A: store to a flag;  fence_before_clock();  read the clock
//! thread B: read the clock;   fence_after_clock();   load the flag
//! ```
//!
//! Either B sees the flag, or B's reading of the clock is no later than A's.

use std::sync::atomic::{self, Ordering::SeqCst};

/// Makes earlier stores visible to every thread before the clock is next read.
#[inline]
pub fn fence_before_clock() {
    // This is enough on x86, where the system waits for earlier instructions as it reads the clock.
    atomic::fence(SeqCst);
    #[cfg(all(target_arch = "aarch64", not(miri)))]
    // SAFETY: barriers only wait. DSB waits for the stores, and ISB holds back what follows.
    unsafe {
        std::arch::asm!("dsb ish", "isb", options(nostack, preserves_flags));
    }
}

/// Keeps later loads from being made before an earlier reading of the clock.
#[inline(always)]
pub fn fence_after_clock() {
    cfg_select! {
        // This takes no instruction. An x86 repeats a load that it has made early if the memory
        // changes before the instructions ahead of that load have finished.
        target_arch = "x86_64" => { atomic::compiler_fence(SeqCst) }
        all(target_arch = "aarch64", not(miri)) => {
            // SAFETY: a barrier only waits.
            unsafe { std::arch::asm!("isb", options(nostack, preserves_flags)) }
        }
        _ => { atomic::fence(SeqCst) }
    }
}
