//! A shard's mutex, made for being taken millions of times a second and almost never waited for.
//!
//! Taking it costs one atomic instruction and leaving it none, since nobody is woken: a waiter looks
//! again by itself. It also names its [`Holder`], so the holder needs no guards to find its shards.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const NOBODY: usize = 0;
/// Longer than nearly every command holds a shard.
const PROMPTLY: Duration = Duration::from_micros(20);
const LONGEST_NAP: Duration = Duration::from_millis(1);

#[derive(Default)]
#[repr(C)]
pub struct Latch<T> {
    holder: AtomicUsize,
    /// Held by the one who is next. Others stand back meanwhile, or a busy thread could starve it.
    next_in_line: Mutex<()>,
    value: UnsafeCell<T>,
}

// SAFETY: the value is reached only through its one holder, as with any mutex.
unsafe impl<T: Send> Sync for Latch<T> {}

/// Something that has a latch.
pub trait Latched {
    type Value;

    fn latch(&self) -> &Latch<Self::Value>;
}

/// Holds any number of latches, and leaves them when it is dropped.
pub struct Holder<'k, L: Latched> {
    held: Vec<&'k L>,
    /// Its address is a name that no other holder has.
    name: Box<u8>,
    /// It lends values as a guard would, and must not be kept across an `await`.
    _stays_on_its_thread: PhantomData<*const ()>,
}

impl<'k, L: Latched> Holder<'k, L> {
    pub fn with_room(latches: usize) -> Self {
        let (held, name) = (Vec::with_capacity(latches), Box::default());
        Self { held, name, _stays_on_its_thread: PhantomData }
    }

    #[inline]
    pub fn held(&self) -> &[&'k L] {
        &self.held
    }

    #[inline(always)]
    pub fn holds(&self, latched: &L) -> bool {
        latched.latch().holder.load(Ordering::Relaxed) == self.name()
    }

    #[inline(always)]
    pub fn get(&self, latched: &'k L) -> Option<&L::Value> {
        // SAFETY: only this holder writes its name there, and it can leave only through `&mut self`.
        self.holds(latched).then(|| unsafe { &*latched.latch().value.get() })
    }

    #[inline(always)]
    pub fn get_mut(&mut self, latched: &'k L) -> Option<&mut L::Value> {
        // SAFETY: as in `get`, and `&mut self` rules out any other loan.
        self.holds(latched).then(|| unsafe { &mut *latched.latch().value.get() })
    }

    /// Takes a latch if that needs no waiting, and says whether it is held now.
    #[inline(always)]
    pub fn try_take(&mut self, latched: &'k L) -> bool {
        match latched.latch().holder.load(Ordering::Relaxed) {
            NOBODY => !latched.latch().next_in_line.is_locked() && self.claim(latched),
            holder => holder == self.name(),
        }
    }

    /// As [`Self::try_take`], but it outlasts another's usual command.
    #[cold]
    pub fn take_promptly(&mut self, latched: &'k L) -> bool {
        spin_until(|| self.try_take(latched))
    }

    /// Waits for as long as it takes.
    #[cold]
    pub fn take(&mut self, latched: &'k L) -> &mut L::Value {
        if !self.try_take(latched) {
            let (latch, started) = (latched.latch(), Instant::now());
            let _turn = latch.next_in_line.lock();
            let is_free = || latch.holder.load(Ordering::Relaxed) == NOBODY;
            while !spin_until(|| is_free() && self.claim(latched)) {
                std::thread::sleep(LONGEST_NAP.min(started.elapsed() / 8));
            }
        }
        self.get_mut(latched).expect("it has just been taken")
    }

    #[inline]
    pub fn leave_all(&mut self) {
        while let Some(latched) = self.held.pop() {
            latched.latch().holder.store(NOBODY, Ordering::Release);
        }
    }

    #[inline(always)]
    fn claim(&mut self, latched: &'k L) -> bool {
        let holder = &latched.latch().holder;
        let is_taken = holder
            .compare_exchange(NOBODY, self.name(), Ordering::Acquire, Ordering::Relaxed)
            .is_ok();
        if is_taken {
            self.held.push(latched);
        }
        is_taken
    }

    #[inline(always)]
    fn name(&self) -> usize {
        (&raw const *self.name).addr()
    }
}

impl<L: Latched> Drop for Holder<'_, L> {
    fn drop(&mut self) {
        self.leave_all();
    }
}

/// Gives up after [`PROMPTLY`], and says whether it succeeded.
fn spin_until(mut succeeds: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !succeeds() {
        if started.elapsed() > PROMPTLY {
            return false;
        }
        std::hint::spin_loop();
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Latched for Latch<u32> {
        type Value = u32;

        fn latch(&self) -> &Self {
            self
        }
    }

    #[test]
    fn only_the_holder_reaches_the_value_until_it_leaves() {
        let latch = Latch::<u32>::default();
        let (mut first, mut second) = (Holder::with_room(1), Holder::with_room(1));
        assert!(first.try_take(&latch) && first.try_take(&latch));
        assert_eq!(first.held().len(), 1);
        *first.get_mut(&latch).unwrap() = 7;
        assert!(!second.take_promptly(&latch) && second.get(&latch).is_none());
        drop(first);
        assert!(second.try_take(&latch));
        assert_eq!(second.get(&latch), Some(&7));
    }

    #[test]
    fn a_waiter_goes_before_the_holder_that_comes_back() {
        let latch = Latch::<u32>::default();
        let mut holder = Holder::with_room(1);
        holder.take(&latch);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                *Holder::with_room(1).take(&latch) = 7;
            });
            while !latch.next_in_line.is_locked() {
                std::thread::yield_now();
            }
            holder.leave_all();
            assert_eq!(*holder.take(&latch), 7);
        });
    }

    #[test]
    fn no_increment_is_lost_among_threads() {
        let latch = Latch::<u32>::default();
        let count_up = || {
            let mut holder = Holder::with_room(1);
            for _ in 0..20_000 {
                *holder.take(&latch) += 1;
                holder.leave_all();
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(count_up)));
        assert_eq!(latch.value.into_inner(), 80_000);
    }
}
