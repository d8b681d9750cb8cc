//! The shards' latch under loom, which runs each model in every order that weak memory allows.
//! `.ci/soundness loom` runs them.

#![cfg(test)]

extern crate self as stand_ins;

#[allow(dead_code, reason = "the models use only part of it")]
#[path = "../../src/keyspace/latch.rs"]
mod latch;
mod primitives;

use std::sync::Arc;

use latch::{Holder, Latch, Latched};
use primitives::{AtomicUsize, Instant, Mutex, UnsafeCell, sleep};

type Shard = Latch<u32>;

impl Latched for Shard {
    type Value = u32;

    fn latch(&self) -> &Self {
        self
    }
}

/// Runs two functions side by side on two shards, and hands `check` their results and the values.
fn race<R: 'static>(
    [first, second]: [fn(&[Shard; 2]) -> R; 2],
    check: impl Fn([R; 2], [u32; 2]) + Send + Sync + 'static,
) {
    loom::model(move || {
        let shards = Arc::new(<[Shard; 2]>::default());
        let shared = shards.clone();
        let thread = loom::thread::spawn(move || second(&shared));
        let results = [first(&shards), thread.join().unwrap()];
        let mut holder = Holder::new();
        assert!(shards.iter().all(|shard| holder.try_take(shard)), "a latch was left taken");
        check(results, shards.each_ref().map(|shard| *holder.get(shard).unwrap()));
    });
}

#[test]
fn waiters_lose_no_increment() {
    let add = |[shard, _]: &[Shard; 2]| *Holder::new().take(shard) += 1;
    race([add, add], |_, values| assert_eq!(values, [2, 0]));
}

#[test]
fn only_an_attempt_that_succeeds_reaches_the_value() {
    let try_to_add = |[shard, _]: &[Shard; 2]| {
        let mut holder = Holder::new();
        let is_taken = holder.take_promptly(shard);
        assert_eq!(holder.get_mut(shard).map(|value| *value += 1).is_some(), is_taken);
        u32::from(is_taken)
    };
    race([try_to_add, try_to_add], |[first, second], [value, _]| {
        assert!(value > 0 && value == first + second);
    });
}

#[test]
fn a_holder_that_has_left_no_longer_reaches_the_value() {
    let add_and_leave = |[shard, _]: &[Shard; 2]| {
        let mut holder = Holder::new();
        *holder.take(shard) += 1;
        holder.leave_all();
        assert!(holder.get(shard).is_none());
    };
    race([add_and_leave, add_and_leave], |_, values| assert_eq!(values, [2, 0]));
}

/// The locking rule: one command waits for its shards, and another takes all of its own or none.
#[test]
fn opposite_orders_neither_deadlock_nor_show_half_a_write() {
    let write = |[first, second]: &[Shard; 2]| {
        let mut holder = Holder::new();
        *holder.take(first) = 1;
        *holder.take(second) = 1;
    };
    let read = |[first, second]: &[Shard; 2]| {
        let mut holder = Holder::new();
        if holder.try_take(second) && holder.try_take(first) {
            assert_eq!(holder.get(first), holder.get(second));
        }
    };
    race([write, read], |_, values| assert_eq!(values, [1, 1]));
}
