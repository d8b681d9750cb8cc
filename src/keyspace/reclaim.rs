//! Frees large values on a thread of their own, so that DEL and FLUSHALL return at once.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, mpsc};

use super::Entry;

/// Freeing a collection of this size takes about as long as handing it over.
const LARGE_BYTES: usize = 32 * 1024;

static PENDING: AtomicUsize = AtomicUsize::new(0);

/// How many values are waiting to be freed, in the whole process.
pub fn pending_count() -> usize {
    PENDING.load(Ordering::Relaxed)
}

/// Counts a value as pending until it is dropped.
struct Pending;

impl Drop for Pending {
    fn drop(&mut self) {
        PENDING.fetch_sub(1, Ordering::Relaxed);
    }
}

#[inline]
pub fn entry(entry: Entry) {
    // A string is one allocation, however long.
    if entry.as_string().is_none() {
        let bytes = entry.heap_bytes();
        value(entry, bytes);
    }
}

pub fn value(value: impl Send + 'static, bytes: usize) {
    static RECLAIMER: LazyLock<mpsc::Sender<Box<dyn Send>>> = LazyLock::new(|| {
        let (sender, receiver) = mpsc::channel();
        // If the thread cannot start, each value comes back in an error and is freed here.
        let thread = std::thread::Builder::new().name("reclaimer".into());
        let _ = thread.spawn(move || receiver.into_iter().for_each(drop));
        sender
    });
    if bytes >= LARGE_BYTES {
        PENDING.fetch_add(1, Ordering::Relaxed);
        let _ = RECLAIMER.send(Box::new((value, Pending)));
    }
}
