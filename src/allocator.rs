//! What the allocator cannot know by itself: when huge pages pay, and when to give memory back.

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::c_long;

use mimalloc::MiMalloc;
use mimalloc::sys::{
    mi_malloc_aligned, mi_option_arena_purge_min_size, mi_realloc_aligned, mi_zalloc_aligned,
};
use parking_lot::Mutex;

/// Huge pages are used from this much data on. With less, ordinary pages all fit in the processor's
/// cache of addresses, and half-empty huge pages would double the size of the process.
pub const HUGE_PAGES_FROM_BYTES: i64 = 4 << 20;

/// mimalloc, as `.cargo/config.toml` builds it. That way a block is aligned to only 8 bytes, while
/// [`MiMalloc`] counts on 16. So this asks outright for that one alignment, which Lua needs.
pub struct Allocator;

const ASSUMED_ALIGNMENT: usize = 16;

// SAFETY: mimalloc is asked for at least the size and alignment of each layout, and frees any block.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe {
            match layout.align() {
                ASSUMED_ALIGNMENT => {
                    mi_malloc_aligned(padded(layout.size()), layout.align()).cast()
                }
                _ => MiMalloc.alloc(layout),
            }
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe {
            match layout.align() {
                ASSUMED_ALIGNMENT => {
                    mi_zalloc_aligned(padded(layout.size()), layout.align()).cast()
                }
                _ => MiMalloc.alloc_zeroed(layout),
            }
        }
    }

    #[inline]
    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe {
            match layout.align() {
                ASSUMED_ALIGNMENT => {
                    mi_realloc_aligned(old.cast(), padded(size), layout.align()).cast()
                }
                _ => MiMalloc.realloc(old, layout, size),
            }
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on. `mi_free` takes a block of any size.
        unsafe {
            match layout.align() {
                ASSUMED_ALIGNMENT => mimalloc::sys::mi_free(block.cast()),
                _ => MiMalloc.dealloc(block, layout),
            }
        }
    }
}

/// Blocks of such a size are aligned by themselves, which is the allocator's quick case.
#[inline]
fn padded(size: usize) -> usize {
    size.next_multiple_of(ASSUMED_ALIGNMENT)
}

/// Lets go of this thread's pages whose blocks other threads have freed. By itself, a thread
/// notices those only while it allocates.
pub fn release_own_pages() {
    mimalloc::collect(false);
}

/// Returns freed pages to the system. Left alone, the allocator does that only while it is in use.
pub fn give_back() {
    const SLICE_KIB: c_long = 64;
    // Two calls at once would take each other's setting for the usual one.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    // By default memory goes back in whole huge pages, so one live block would keep its page.
    let usual = mimalloc::option_get(mi_option_arena_purge_min_size);
    mimalloc::option_set(mi_option_arena_purge_min_size, SLICE_KIB);
    mimalloc::collect(true);
    mimalloc::option_set(mi_option_arena_purge_min_size, usual);
}
