//! What time it is for a command. Commands run on many threads, each with its own reading of the
//! clock, yet keys must expire as if the commands ran one after another. Three rules see to that.
//!
//! **Time stands still during a command**, a transaction or a script.
//!
//! **In a shard, time never runs backwards.** Say that `k` expires at 100. Thread A reads 100 from
//! the clock and is then delayed, while thread B reads 101 and answers that `k` is gone. A must not
//! find it alive after that. So each shard remembers the time of its last command, and a command
//! that is behind reads the clock again when it takes the lock.
//!
//! **Nobody expires a key ahead of the token's holder.** Say that `a` and `b` both expire at 100. A
//! script starts at 100, finds `a`, and has not yet touched the shard of `b`. At 101 a GET would
//! delete `b`, and the script would then find one key alive and the other gone. So a command that
//! takes its shards as it goes publishes its time. A command that is ahead of that time, in a shard
//! where a timer is due, queues for the token instead of running.

use std::sync::atomic::Ordering;

use super::{Keyspace, Transaction};
use crate::clock::UnixMillis;
use crate::sys::cpu::{fence_after_clock, fence_before_clock};

impl Transaction<'_> {
    #[inline]
    pub fn now(&self) -> UnixMillis {
        self.context.now
    }

    /// The time that deadlines are held against. In a replay nothing is ever expired: the journal
    /// itself says when a key expired, and until then its commands found the key alive.
    #[inline]
    pub fn expiry_time(&self) -> UnixMillis {
        self.context.expiry_time()
    }

    /// Keeps the time as it is, whatever further locks are taken before the end of the command.
    pub fn fix_time(&mut self) {
        self.timing.is_fixed = true;
    }

    /// Reads the stopwatch. One command's end is the next one's start, so each costs one reading.
    #[inline]
    pub fn lap(&mut self) -> u64 {
        self.timing.last_lap = self.context.keyspace.stats.ticks();
        self.timing.last_lap
    }

    #[inline]
    pub fn last_lap(&self) -> u64 {
        self.timing.last_lap
    }

    /// Fixes the time at the present, and tells the other threads. It is for the token's holder.
    pub(super) fn fix_and_publish_time(&mut self) {
        let Keyspace { global_token, clock, .. } = self.context.keyspace;
        // A thread that misses this store has read the clock before we do, so it is not ahead.
        global_token.time.store(UnixMillis::MIN, Ordering::SeqCst);
        fence_before_clock();
        (self.context.now, self.timing.is_fixed) = (clock.now(), true);
        global_token.time.store(self.context.now, Ordering::Release);
    }

    #[inline]
    pub(super) fn is_ahead_of_token_holder(&self) -> bool {
        // This pairs with the fence above: our reading of the clock must come before this load.
        fence_after_clock();
        self.context.keyspace.global_token.time.load(Ordering::SeqCst) < self.now()
    }
}
