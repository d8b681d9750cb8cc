//! What the allocator cannot know by itself: when huge pages pay, and when to give memory back.

use std::ffi::c_long;
use std::sync::atomic::{AtomicBool, Ordering};

use mimalloc::sys::mi_option_arena_purge_min_size;
use rustix::mm::{Advice, madvise};

/// Below this much data the TLB covers it all, and half-empty huge pages would double the process.
pub const HUGE_PAGES_FROM_BYTES: i64 = 4 << 20;

/// The allocator begins with a page for each size of block, and most of those stay nearly empty.
const SPARSE_BYTES: usize = 8 << 20;
const HUGE_PAGE_BYTES: usize = 2 << 20;

static ARE_HUGE_PAGES_WITHHELD: AtomicBool = AtomicBool::new(false);

/// Does nothing where the process has been started without them.
pub fn withhold_huge_pages() {
    if rustix::thread::transparent_huge_pages_are_disabled() == Ok(false) {
        let is_withheld = rustix::thread::disable_transparent_huge_pages(true).is_ok();
        ARE_HUGE_PAGES_WITHHELD.store(is_withheld, Ordering::Relaxed);
        keep_first_pages_small();
    }
}

/// Otherwise the kernel would in time fill them up to huge pages.
fn keep_first_pages_small() {
    let early_block = std::hint::black_box(Box::new(0u8));
    let start = (&raw const *early_block).map_addr(|address| address & !(HUGE_PAGE_BYTES - 1));
    // SAFETY: this advice changes no contents, whatever is mapped there.
    let _ = unsafe { madvise(start.cast_mut().cast(), SPARSE_BYTES, Advice::LinuxNoHugepage) };
}

#[cold]
pub fn allow_huge_pages() {
    if ARE_HUGE_PAGES_WITHHELD.swap(false, Ordering::Relaxed) {
        let _ = rustix::thread::disable_transparent_huge_pages(false);
    }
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
