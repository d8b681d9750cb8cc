//! What the allocator cannot know by itself: when huge pages pay, and when to give memory back.

use std::ffi::c_long;

use mimalloc::sys::mi_option_arena_purge_min_size;

/// Huge pages are used from this much data on. With less, ordinary pages all fit in the processor's
/// cache of addresses, and half-empty huge pages would double the size of the process.
pub const HUGE_PAGES_FROM_BYTES: i64 = 4 << 20;

/// Lets go of this thread's pages whose blocks other threads have freed. By itself, a thread
/// notices those only while it allocates.
pub fn release_own_pages() {
    mimalloc::collect(false);
}

/// Returns freed pages to the system. Left alone, the allocator does that only while it is in use.
pub fn give_back() {
    const SLICE_KIB: c_long = 64;
    // By default memory goes back in whole huge pages, so one live block would keep its page.
    let usual = mimalloc::option_get(mi_option_arena_purge_min_size);
    mimalloc::option_set(mi_option_arena_purge_min_size, SLICE_KIB);
    mimalloc::collect(true);
    mimalloc::option_set(mi_option_arena_purge_min_size, usual);
}
