//! What the allocator cannot know by itself: when huge pages pay, and when to give memory back.

mod arena;
mod ledger;

use std::ffi::c_long;
use std::sync::atomic::{AtomicBool, Ordering};

use mimalloc::sys::mi_option_arena_purge_min_size;

/// Below this much data the TLB covers it all, and half-empty huge pages would double the process.
pub const HUGE_PAGES_FROM_BYTES: i64 = 4 << 20;

static ARE_HUGE_PAGES_WITHHELD: AtomicBool = AtomicBool::new(false);

/// Installs the [`arena`], and withholds huge pages for now. It must come before the first
/// allocation, and does nothing where the process has been started without huge pages.
pub extern "C" fn prepare_allocator() {
    if rustix::thread::transparent_huge_pages_are_disabled() == Ok(false) {
        let is_withheld = rustix::thread::disable_transparent_huge_pages(true).is_ok();
        ARE_HUGE_PAGES_WITHHELD.store(is_withheld, Ordering::Relaxed);
        arena::install();
    }
}

#[cold]
pub fn allow_huge_pages() {
    if ARE_HUGE_PAGES_WITHHELD.swap(false, Ordering::Relaxed) {
        let _ = rustix::thread::disable_transparent_huge_pages(false);
        arena::start_thread();
    }
}

/// Lets go of this thread's pages that others have emptied, which it would notice only when busy.
pub fn release_own_pages() {
    mimalloc::collect(false);
}

/// Returns freed pages to the system. Left alone, the allocator does that only while it is in use.
pub fn give_back() {
    const SLICE_KIB: c_long = 64;
    // Otherwise one live block keeps a whole huge page.
    let usual = mimalloc::option_get(mi_option_arena_purge_min_size);
    mimalloc::option_set(mi_option_arena_purge_min_size, SLICE_KIB);
    mimalloc::collect(true);
    mimalloc::option_set(mi_option_arena_purge_min_size, usual);
}
