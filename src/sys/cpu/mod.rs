//! Instructions that only some processors have, each with plain code to take its place.

mod clock_order;

cfg_select! {
    all(target_arch = "x86_64", not(any(feature = "portable", miri))) => {
        mod x86;
        mod x86_hyperloglog;
        pub use x86::{prefetch, prefetch_for_writing, vectorized};
        pub use x86_hyperloglog::merge_dense_registers;
    }
    all(target_arch = "aarch64", not(any(feature = "portable", miri))) => {
        mod arm;
        mod plain_vectors;
        pub use arm::{prefetch, prefetch_for_writing};
        pub use plain_vectors::{merge_dense_registers, vectorized};
    }
    _ => {
        mod plain_vectors;
        pub use plain_vectors::{merge_dense_registers, vectorized};

        /// Does nothing, since Rust has no portable way to prefetch.
        #[inline(always)]
        pub fn prefetch<T>(_: *const T) {}
        pub use prefetch as prefetch_for_writing;
    }
}

pub use clock_order::{fence_after_clock, fence_before_clock};

/// The step in which memory is prefetched. Apple's processors have lines of 128 bytes, where every
/// second prefetch is merely redundant. Data that threads must not share is aligned to 128.
pub const CACHE_LINE: usize = 64;
