//! The allocator's memory, whose huge pages are made just before it needs them.
//!
//! The first touch of a huge page stops its thread for about 0.1 ms, or for several if a hypervisor
//! has to find the memory first. So the allocator gets an arena that reports each part that it
//! takes into use, and a thread touches the page after that. A heap that outgrows the arena goes on
//! in the allocator's own.
//!
//! The reports come from inside the allocator, so nothing may allocate under the lock. That is why
//! it is the standard library's.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use rustix::mm::{self, Advice, MapFlags, MprotectFlags, ProtFlags};
use rustix::process::{Resource, getrlimit};

use super::ledger::{ARENA_BYTES, CHUNK_BYTES, Ledger, PAGE_BYTES, is_huge};

const REVIEW_INTERVAL: Duration = Duration::from_secs(1);

static START: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
static LEDGER: Mutex<Ledger> = Mutex::new(Ledger::new());
static IS_PAGE_WANTED: Condvar = Condvar::new();

/// Reserves the arena and hands it to the allocator. If the system refuses, the allocator finds its
/// memory by itself.
///
/// # Safety
/// It must be called at most once. Reports about an earlier arena would be applied to the new one.
pub unsafe fn install() {
    // Under `ulimit -v`, the arena could use up most of the addresses that the process may have.
    if getrlimit(Resource::As).current.is_some() {
        return;
    }
    // The environment can turn this option on, and the allocator would then use memory unreported.
    mimalloc::option_set(mimalloc::sys::mi_option_page_commit_on_demand, 0);
    let alignment = mimalloc::Arena::min_alignment();
    let (length, flags) = (ARENA_BYTES + alignment, MapFlags::PRIVATE | MapFlags::NORESERVE);
    // SAFETY: the mapping is new, stays for ever, and reads as zeros wherever `report` opens it.
    unsafe {
        let Ok(mapped) = mm::mmap_anonymous(ptr::null_mut(), length, ProtFlags::empty(), flags)
        else {
            return;
        };
        let start = mapped.map_addr(|address| address.next_multiple_of(alignment));
        START.store(start, Ordering::Relaxed);
        let (is_committed, is_pinned, is_zero, any_node, is_exclusive) =
            (false, false, true, -1, false);
        mimalloc::sys::mi_manage_memory(
            start,
            ARENA_BYTES,
            is_committed,
            is_pinned,
            is_zero,
            any_node,
            is_exclusive,
            Some(report),
            ptr::null_mut(),
            ptr::null_mut(),
        );
    }
}

/// The allocator calls this before it uses a range, and when it is done with one. Returns whether a
/// taken range is usable, or whether a released one must be taken again before use.
unsafe extern "C" fn report(
    is_taken: bool,
    start: *mut c_void,
    length: usize,
    is_zero: *mut bool,
    _: *mut c_void,
) -> bool {
    let first = start.addr() - START.load(Ordering::Relaxed).addr();
    let range = first..first + length;
    if !is_taken {
        // SAFETY: the allocator has no more use for the contents.
        let is_released = unsafe { advise(range.clone(), Advice::LinuxDontNeed) };
        if is_released {
            let mut ledger = ledger();
            ledger.release(range.clone());
            ledger.update_splits(range, advise_size);
        }
        return is_released;
    }
    let mut ledger = ledger();
    while ledger.open_bytes < range.end {
        if !open_chunk(ledger.open_bytes) {
            return false;
        }
        ledger.open_bytes += CHUNK_BYTES;
    }
    let taken = ledger.take(range.clone());
    ledger.update_splits(range, advise_size);
    drop(ledger);
    if taken.wants_page {
        IS_PAGE_WANTED.notify_one();
    }
    // SAFETY: the allocator passes null, or a flag of its own.
    if let Some(is_zero) = unsafe { is_zero.as_mut() } {
        *is_zero = taken.was_unused;
    }
    true
}

/// Makes a chunk readable and writable, and says whether that worked. Until then the chunk counts
/// for nothing in the system's account of memory, or in a core dump.
fn open_chunk(first: usize) -> bool {
    let pages = (first..first + CHUNK_BYTES).step_by(PAGE_BYTES);
    let first_huge = pages.into_iter().find(|&page| is_huge(page)).unwrap_or(first + CHUNK_BYTES);
    let access = MprotectFlags::READ | MprotectFlags::WRITE;
    // SAFETY: the chunk is in the arena, and none of this changes its contents.
    unsafe {
        advise(first..first_huge, Advice::LinuxNoHugepage);
        advise(first_huge..first + CHUNK_BYTES, Advice::LinuxHugepage);
        mm::mprotect(address(first), CHUNK_BYTES, access).is_ok()
    }
}

/// Starts the thread that makes huge pages ahead of use. If that fails, each page is still made at
/// its first touch.
pub fn start_thread() {
    if !START.load(Ordering::Relaxed).is_null() {
        let _ = std::thread::Builder::new().name("pages".into()).spawn(keep_pages_ready);
    }
}

/// Makes the pages that the ledger wants, and gives up those that the heap has not grown into. It
/// sleeps while the heap does not grow.
fn keep_pages_ready() {
    let (mut ledger, mut last_review) = (ledger(), Instant::now());
    loop {
        if let Some(page) = ledger.next_wanted() {
            drop(ledger);
            // SAFETY: this changes no contents, even if the allocator has come to the page.
            unsafe { advise(page, Advice::LinuxPopulateWrite) };
            ledger = self::ledger();
        } else if !ledger.has_ready_pages() && !ledger.has_spare_slices() {
            ledger = IS_PAGE_WANTED.wait(ledger).expect("nothing panics under the lock");
            last_review = Instant::now();
        } else if let Some(time) = REVIEW_INTERVAL.checked_sub(last_review.elapsed()) {
            ledger = IS_PAGE_WANTED.wait_timeout(ledger, time).expect("as above").0;
        } else {
            // SAFETY: the allocator uses no part of such a page, and would need the lock to begin.
            let give_up = |unused| _ = unsafe { advise(unused, Advice::LinuxDontNeed) };
            while let Some(page) = ledger.trim_next(give_up) {
                ledger.update_splits(page, advise_size);
            }
            ledger.review(give_up);
            last_review = Instant::now();
        }
    }
}

fn advise_size(page: Range<usize>, is_huge: bool) {
    // SAFETY: neither advice changes the contents.
    unsafe { advise(page, if is_huge { Advice::LinuxHugepage } else { Advice::LinuxNoHugepage }) };
}

fn ledger() -> MutexGuard<'static, Ledger> {
    LEDGER.lock().expect("nothing panics under the lock")
}

fn address(offset: usize) -> *mut c_void {
    START.load(Ordering::Relaxed).wrapping_byte_add(offset)
}

/// # Safety
/// The advice must suit the use that the range is in.
unsafe fn advise(range: Range<usize>, advice: Advice) -> bool {
    // SAFETY: the range is in the arena, and the caller answers for the rest.
    unsafe { mm::madvise(address(range.start), range.len(), advice) }.is_ok()
}
