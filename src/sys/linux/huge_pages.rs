//! Keeps transparent huge pages off while the heap is small, and turns them on when it has grown.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::thread::{disable_transparent_huge_pages, transparent_huge_pages_are_disabled};

use super::arena;
use crate::sys::posix::page_bytes;

/// Only with pages of this size is a huge page 2 MB, as the arena expects. An Arm kernel with 16 KB
/// or 64 KB pages has huge pages of 32 MB or 512 MB, which would waste too much memory.
const USUAL_PAGE_BYTES: usize = 4096;

static ARE_ALLOWED_LATER: AtomicBool = AtomicBool::new(false);

/// Installs the [`arena`], and turns huge pages off until [`allow_huge_pages`]. To be of use it
/// must run before the first allocation. It does nothing if the process was started without huge
/// pages.
pub extern "C" fn prepare_allocator() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        if transparent_huge_pages_are_disabled() != Ok(false) {
            return;
        }
        let are_off = disable_transparent_huge_pages(true).is_ok();
        if page_bytes() == USUAL_PAGE_BYTES {
            ARE_ALLOWED_LATER.store(are_off, Ordering::Relaxed);
            // SAFETY: `ONCE` lets this run only one time.
            unsafe { arena::install() };
        }
    });
}

/// Lets the heap use huge pages from now on.
#[cold]
pub fn allow_huge_pages() {
    if ARE_ALLOWED_LATER.swap(false, Ordering::Relaxed) {
        let _ = disable_transparent_huge_pages(false);
        arena::start_thread();
    }
}
