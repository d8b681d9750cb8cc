//! How a command gets its shards, under the [rule that prevents deadlock](super::locks).
//!
//! Take `MSET a 1 b 2`, with `a` in shard 7 and `b` in shard 200, while a slow command on another
//! thread holds shard 200:
//!
//! 1. [`Transaction::lock_key`] takes shard 7, spins briefly for shard 200, and fails with
//!    [`Contended::Shard`]. Nothing has been changed yet.
//! 2. The connection lets go of shard 7, and queues for shard 200. Its thread serves others.
//! 3. At the head of the queue, it [grants](Transaction::grant) its turn to a new transaction, which
//!    waits for shard 200 and keeps it. The command starts again, and takes shard 7 too.
//! 4. Had shard 7 been busy by then, it would have failed with [`Contended::Token`], let go again,
//!    and come back a third time with the token, free to wait for each shard.
//! 5. [`Transaction::confirm_locks`] passes, the handler runs, and [`Transaction::finish`] journals
//!    the command and only then releases the shards.
//!
//! Nearly always the first step succeeds.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::shard::{CHANNELS, LOCKS, Shard};
use super::{Contended, KeyHash, Keyspace, Permit, Token, Transaction};
use crate::config::Config;
use crate::resp;

impl<'k> Transaction<'k> {
    #[inline(always)]
    pub fn lock_key(&mut self, key: KeyHash) -> Result<(), Contended> {
        self.lock_shard(key.shard())
    }

    pub fn lock_channels(&mut self) -> Result<(), Contended> {
        self.lock_shard(CHANNELS)
    }

    pub fn lock_everything(&mut self) -> Result<(), Contended> {
        self.require_token()?;
        (0..LOCKS).try_for_each(|shard| self.lock_shard(shard))
    }

    /// Prepares for a command that does not know its keys beforehand, such as a script. It takes
    /// each shard when it first touches it.
    pub fn lock_on_demand(&mut self) -> Result<(), Contended> {
        self.require_token()?;
        self.fix_and_publish_time();
        Ok(())
    }

    /// The last step before a command runs. It fails if the command needs the token after all:
    /// because it might expire a key that the token's holder must still [find alive](super::time), or
    /// because it writes, and would have to serve a waiter whose other keys are in other shards.
    #[inline]
    pub fn confirm_locks(&mut self, writes: bool) -> Result<(), Contended> {
        self.is_locked_as_writer = writes;
        let (now, is_ahead_of_holder) = (self.now(), self.is_ahead_of_token_holder());
        if !(writes || is_ahead_of_holder) || self.locks.token.is_some() {
            return Ok(());
        }
        let needs_token = |shard: &&Shard| {
            (writes && shard.multi_shard_waiters.load(Ordering::Relaxed) > 0)
                || (is_ahead_of_holder && shard.next_timer.load(Ordering::Relaxed) <= now)
        };
        if self.locks.held().iter().any(needs_token) { Err(Contended::Token) } else { Ok(()) }
    }

    /// Takes the shard of a key that a command with `FURTHER_KEYS` has learned of, and says whether
    /// it did. It must come before the first change. If it fails the handler returns at once, with
    /// no error, and the command [starts again](Self::must_start_again).
    pub fn lock_further(&mut self, key: &[u8]) -> bool {
        let locked = self.lock_key(KeyHash::of(key));
        self.start_again_after =
            locked.and_then(|()| self.confirm_locks(self.is_locked_as_writer)).err();
        self.start_again_after.is_none()
    }

    /// [`Self::lock_further`] for several keys, with an error for the handler to pass on, which no
    /// client sees. The time stands still from here on, so that no key that was found expires.
    pub fn lock_all_further(&mut self, keys: impl IntoIterator<Item: AsRef<[u8]>>) -> resp::Result {
        keys.into_iter().try_for_each(|key| {
            self.fix_time();
            let is_locked =
                self.holds(KeyHash::of(key.as_ref())) || self.lock_further(key.as_ref());
            is_locked.then_some(()).ok_or(resp::Error::new("TRYAGAIN A key is busy"))
        })
    }

    /// For a task. It holds the token and every shard, and its time is the present.
    pub fn exclusive(keyspace: &'k Keyspace, config: Arc<Config>, token: Token<'k>) -> Self {
        let mut txn = Self::new(keyspace, config);
        txn.grant(token);
        txn.lock_all_with_token();
        txn
    }

    /// Takes every shard, for a command that has the token.
    pub fn lock_all_with_token(&mut self) {
        assert!(self.locks.token.is_some() && self.lock_everything().is_ok());
    }

    /// Gives the next command what it has waited for. With the token it may wait for its locks, and
    /// take more as it runs. No shard may be held.
    pub fn grant(&mut self, permit: impl Into<Permit<'k>>) {
        self.locks.grant(permit.into());
    }

    /// Whether a command that takes shards as it goes has found one busy. It has had no effect and
    /// made no reply, and is to start again.
    #[inline]
    pub fn must_start_again(&self) -> Option<Contended> {
        self.start_again_after
    }

    pub fn holds(&self, key: KeyHash) -> bool {
        self.locks.if_held(key.shard()).is_some()
    }

    pub fn has_token(&self) -> bool {
        self.locks.token.is_some()
    }

    /// Whether the locks are enough to change a key, and to serve the clients that wait for it.
    pub(super) fn may_write(&self) -> bool {
        self.is_locked_as_writer || self.has_token()
    }

    /// Takes the token if it is free. No shard may be held yet.
    fn require_token(&mut self) -> Result<(), Contended> {
        if self.locks.token.is_none() {
            self.locks.token = Some(self.context.keyspace.free_token().ok_or(Contended::Token)?);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn lock_shard(&mut self, shard: usize) -> Result<(), Contended> {
        let contents = self.locks.acquire(shard)?;
        self.timing.enter_shard(&mut contents.last_seen, &mut self.context);
        Ok(())
    }
}
