//! What the latch is built from, in forms that loom can schedule and check.

use std::time::Duration;

pub use loom::sync::atomic::AtomicUsize;
use loom::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Default)]
pub struct UnsafeCell<T>(loom::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    /// Counts as a write, so loom fails unless every earlier access happens before it.
    pub fn get(&self) -> *mut T {
        self.0.with_mut(|pointer| pointer)
    }
}

/// It orders no memory, so the models show that the latch's own atomics are enough.
#[derive(Default)]
pub struct Mutex<T>(AtomicBool, std::marker::PhantomData<T>);

pub struct Guard<'a>(&'a AtomicBool);

impl<T> Mutex<T> {
    pub fn try_lock_for(&self, _: Duration) -> Option<Guard<'_>> {
        if self.0.compare_exchange(false, true, Relaxed, Relaxed).is_ok() {
            return Some(Guard(&self.0));
        }
        loom::thread::yield_now();
        None
    }

    pub fn is_locked(&self) -> bool {
        self.0.load(Relaxed)
    }
}

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.0.swap(false, Relaxed);
    }
}

/// A model must run the same way every time, so here every spin runs out after one attempt.
pub struct Instant;

impl Instant {
    pub fn now() -> Self {
        Self
    }

    pub fn elapsed(&self) -> Duration {
        Duration::MAX
    }
}

pub fn sleep(_: Duration) {
    loom::thread::yield_now();
}
