//! A shard's mutex, made for being taken millions of times a second and almost never waited for.
//!
//! Taking it costs one atomic read-modify-write, and leaving it only a store, because nobody is
//! woken: a waiter spins and naps until it finds the latch free. A latch also records which
//! [`Holder`] has it, so a command can reach any of its shards without keeping a guard for each.
//!
//! `.ci/loom/` compiles this file against stand-ins for its primitives, and explores its races.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::Ordering;
use std::time::Duration;
#[cfg(not(loom))]
use std::{cell::UnsafeCell, sync::atomic::AtomicUsize, thread::sleep, time::Instant};

#[cfg(not(loom))]
use parking_lot::Mutex;
#[cfg(loom)]
use stand_ins::{AtomicUsize, Instant, Mutex, UnsafeCell, sleep};

const NOBODY: usize = 0;
/// How long a waiter spins. Nearly every command holds a shard for less than this.
const PROMPTLY: Duration = Duration::from_micros(20);
const LONGEST_NAP: Duration = Duration::from_millis(1);

#[derive(Default)]
#[repr(C)]
pub struct Latch<T> {
    holder: AtomicUsize,
    /// Locked by the waiter whose turn is next. Others do not take the latch meanwhile, since a
    /// busy thread could otherwise take it again and again while the waiter naps.
    next_in_line: Mutex<()>,
    value: UnsafeCell<T>,
}

// SAFETY: the value is reached only through its one holder, as with any mutex.
unsafe impl<T: Send> Sync for Latch<T> {}

/// Something that contains a latch.
///
/// `latch` should return the same one every time. If it does not, a latch may stay taken for ever,
/// but no value is exposed: [`Holder`] checks the very latch that it then reads or releases.
pub trait Latched {
    type Value;

    fn latch(&self) -> &Latch<Self::Value>;
}

/// Holds any number of latches, and leaves them when it is dropped.
pub struct Holder<'k, L: Latched> {
    held: Vec<&'k L>,
    /// No other holder has had, or will have, the same.
    name: usize,
    /// A holder lends values as a mutex guard does, and must not be kept across an `await`.
    _stays_on_its_thread: PhantomData<*const ()>,
}

impl<'k, L: Latched> Holder<'k, L> {
    #[inline]
    pub fn new() -> Self {
        Self {
            held: reused(SPARE_LIST.take()),
            name: new_name(),
            _stays_on_its_thread: PhantomData,
        }
    }

    #[inline]
    pub fn held(&self) -> &[&'k L] {
        &self.held
    }

    #[inline(always)]
    pub fn holds(&self, latched: &L) -> bool {
        self.is_named_in(latched.latch())
    }

    #[inline(always)]
    pub fn get(&self, latched: &'k L) -> Option<&L::Value> {
        let latch = latched.latch();
        // SAFETY: only this holder writes its name into a latch, and only this holder takes it out
        // again, which needs `&mut self` and so ends the loan.
        self.is_named_in(latch).then(|| unsafe { &*latch.value.get() })
    }

    #[inline(always)]
    pub fn get_mut(&mut self, latched: &'k L) -> Option<&mut L::Value> {
        let latch = latched.latch();
        // SAFETY: as in `get`, and `&mut self` rules out any other loan.
        self.is_named_in(latch).then(|| unsafe { &mut *latch.value.get() })
    }

    /// Takes a latch if that needs no waiting, and says whether it is held now.
    #[inline(always)]
    pub fn try_take(&mut self, latched: &'k L) -> bool {
        let latch = latched.latch();
        match latch.holder.load(Ordering::Relaxed) {
            NOBODY => !latch.next_in_line.is_locked() && self.claim(latched),
            holder => holder == self.name,
        }
    }

    /// As [`Self::try_take`], but it spins for long enough to let an ordinary command finish.
    #[cold]
    pub fn take_promptly(&mut self, latched: &'k L) -> bool {
        spin_until(|| self.try_take(latched))
    }

    /// Waits for as long as it takes.
    #[cold]
    pub fn take(&mut self, latched: &'k L) -> &mut L::Value {
        self.take_while(latched, |_| true);
        self.get_mut(latched).expect("it has just been taken")
    }

    /// Waits in line, and says whether it got the latch. Before each nap it asks `goes_on`, which is
    /// told how long it has waited.
    #[cold]
    pub fn take_while(
        &mut self,
        latched: &'k L,
        mut goes_on: impl FnMut(Duration) -> bool,
    ) -> bool {
        if self.try_take(latched) {
            return true;
        }
        let (latch, started, mut turn) = (latched.latch(), Instant::now(), None);
        let is_free = || latch.holder.load(Ordering::Relaxed) == NOBODY;
        loop {
            turn = turn.or_else(|| latch.next_in_line.try_lock_for(LONGEST_NAP / 4));
            if turn.is_some() && spin_until(|| is_free() && self.claim(latched)) {
                return true;
            }
            if !goes_on(started.elapsed()) {
                return false;
            }
            if turn.is_some() {
                sleep(LONGEST_NAP.min(started.elapsed() / 8));
            }
        }
    }

    #[inline]
    pub fn leave_all(&mut self) {
        while let Some(latched) = self.held.pop() {
            let latch = latched.latch();
            if self.is_named_in(latch) {
                latch.holder.store(NOBODY, Ordering::Release);
            }
        }
    }

    /// A relaxed load is enough, because the only store that can make this true is this thread's.
    #[inline(always)]
    fn is_named_in(&self, latch: &Latch<L::Value>) -> bool {
        latch.holder.load(Ordering::Relaxed) == self.name
    }

    #[inline(always)]
    fn claim(&mut self, latched: &'k L) -> bool {
        let holder = &latched.latch().holder;
        let is_taken = holder
            .compare_exchange(NOBODY, self.name, Ordering::Acquire, Ordering::Relaxed)
            .is_ok();
        if is_taken {
            self.held.push(latched);
        }
        is_taken
    }
}

impl<L: Latched> Drop for Holder<'_, L> {
    fn drop(&mut self) {
        self.leave_all();
        SPARE_LIST.set(reused(std::mem::take(&mut self.held)));
    }
}

thread_local! {
    /// The last holder's empty list, which spares the next an allocation.
    static SPARE_LIST: Cell<Vec<usize>> = const { Cell::new(Vec::new()) };
}

/// An empty list as one of another type of the same size, with the same allocation.
#[inline]
fn reused<Old, New>(empty: Vec<Old>) -> Vec<New> {
    empty.into_iter().map(|_| unreachable!("it is empty")).collect()
}

/// Each thread reserves names a block at a time, so that threads seldom touch the shared count.
#[inline]
fn new_name() -> usize {
    const BLOCK: usize = 1 << 20;
    static RESERVED: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(BLOCK);
    thread_local!(static NEXT: Cell<usize> = const { Cell::new(NOBODY) });
    let mut name = NEXT.get();
    if name.is_multiple_of(BLOCK) {
        name = RESERVED.fetch_add(BLOCK, Ordering::Relaxed);
    }
    NEXT.set(name + 1);
    name
}

/// Tries until [`PROMPTLY`] has passed, and says whether an attempt succeeded.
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

#[cfg(all(test, not(loom)))]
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
        let (mut first, mut second) = (Holder::new(), Holder::new());
        assert!(first.try_take(&latch) && first.try_take(&latch));
        assert_eq!(first.held().len(), 1);
        *first.get_mut(&latch).unwrap() = 7;
        assert!(!second.take_promptly(&latch) && second.get(&latch).is_none());
        drop(first);
        assert!(second.try_take(&latch));
        assert_eq!(second.get(&latch), Some(&7));
    }

    /// Gives its first latch a number of times, and its second from then on.
    struct Fickle<'a>([&'a Latch<u32>; 2], Cell<usize>);

    impl Latched for Fickle<'_> {
        type Value = u32;

        fn latch(&self) -> &Latch<u32> {
            self.0[usize::from(self.1.replace(self.1.get().saturating_sub(1)) == 0)]
        }
    }

    #[test]
    fn a_latch_that_is_swapped_for_another_is_neither_read_nor_released() {
        let (own, foreign) = (Latch::default(), Latch::default());
        let mut other = Holder::new();
        *other.take(&foreign) = 7;
        let fickle = Fickle([&own, &foreign], Cell::new(usize::MAX));
        let mut holder = Holder::new();
        assert!(holder.try_take(&fickle));
        fickle.1.set(1);
        assert_eq!(holder.get(&fickle), Some(&0));
        fickle.1.set(1);
        assert_eq!(holder.get_mut(&fickle), Some(&mut 0));
        holder.leave_all();
        assert!(other.holds(&foreign));
    }

    #[test]
    fn a_waiter_goes_before_the_holder_that_comes_back() {
        let latch = Latch::<u32>::default();
        let mut holder = Holder::new();
        holder.take(&latch);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                *Holder::new().take(&latch) = 7;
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
        const ROUNDS: u32 = if cfg!(miri) { 50 } else { 20_000 };
        let latch = Latch::<u32>::default();
        let count_up = || {
            let mut holder = Holder::new();
            for _ in 0..ROUNDS {
                *holder.take(&latch) += 1;
                holder.leave_all();
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(count_up)));
        assert_eq!(latch.value.into_inner(), 4 * ROUNDS);
    }
}
