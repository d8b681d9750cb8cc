//! The locking rule: **only the holder of the one global token may wait for a shard while it holds
//! another, and nobody waits for the token while holding a shard.**
//!
//! So a command takes all its locks before it starts. If it cannot get them promptly it lets go of
//! all, queues for the token, and starts again. The token's holder may wait for any shard in any
//! order, because whoever has that shard is not waiting for anything.

use std::sync::atomic::{AtomicI64, Ordering};

use super::Keyspace;
use super::latch::Holder;
use super::shard::{Contents, LOCKS, Shard};
use crate::clock::UnixMillis;

#[repr(align(128))]
pub struct GlobalToken {
    token: tokio::sync::Mutex<()>,
    /// The fixed time of the token's holder, while it runs a command that takes shards as it goes.
    /// Otherwise it is the greatest time, so that no other command is ahead of it.
    pub time: AtomicI64,
}

impl Default for GlobalToken {
    fn default() -> Self {
        Self { token: tokio::sync::Mutex::new(()), time: AtomicI64::new(UnixMillis::MAX) }
    }
}

/// The global token, while it is held.
pub struct Token<'k> {
    global_token: &'k GlobalToken,
    _guard: tokio::sync::MutexGuard<'k, ()>,
}

impl Drop for Token<'_> {
    fn drop(&mut self) {
        self.global_token.time.store(UnixMillis::MAX, Ordering::Release);
    }
}

impl Keyspace {
    /// Queues for the token.
    pub async fn token(&self) -> Token<'_> {
        Token { _guard: self.global_token.token.lock().await, global_token: &self.global_token }
    }

    /// [`Self::token`], for a thread that may block.
    pub fn blocking_token(&self) -> Token<'_> {
        Token { _guard: self.global_token.token.blocking_lock(), global_token: &self.global_token }
    }

    /// The token, if nobody has it or is waiting for it.
    pub fn free_token(&self) -> Option<Token<'_>> {
        Some(Token {
            _guard: self.global_token.token.try_lock().ok()?,
            global_token: &self.global_token,
        })
    }
}

/// The command has not started, and must try again with the [`Token`].
pub struct Contended;

/// The shards that one command holds.
pub struct Locks<'k> {
    shards: &'k [Shard; LOCKS],
    holder: Holder<'k, Shard>,
    pub token: Option<Token<'k>>,
}

impl<'k> Locks<'k> {
    pub fn new(shards: &'k [Shard; LOCKS]) -> Self {
        Self { shards, holder: Holder::with_room(32), token: None }
    }

    #[inline(always)]
    pub fn acquire(&mut self, shard: usize) -> Result<&mut Contents, Contended> {
        let shard = &self.shards[shard];
        if !self.holder.try_take(shard) {
            self.wait_for(shard);
        }
        self.holder.get_mut(shard).ok_or(Contended)
    }

    /// Takes a shard if that needs no waiting.
    #[inline(always)]
    pub fn try_acquire(&mut self, shard: usize) {
        self.holder.try_take(&self.shards[shard]);
    }

    /// A shard that is held, or that the token's holder now takes.
    #[inline(always)]
    pub fn get_mut(&mut self, shard: usize) -> &mut Contents {
        let shard = &self.shards[shard];
        if !self.holder.holds(shard) {
            return self.take_on_demand(shard);
        }
        self.holder.get_mut(shard).expect("it is held")
    }

    #[inline]
    pub fn get(&self, shard: usize) -> &Contents {
        self.if_held(shard).expect("the key was looked up before")
    }

    #[inline(always)]
    pub fn if_held(&self, shard: usize) -> Option<&Contents> {
        self.holder.get(&self.shards[shard])
    }

    #[inline]
    pub fn held(&self) -> &[&'k Shard] {
        self.holder.held()
    }

    #[inline]
    pub fn release(&mut self) {
        self.holder.leave_all();
    }

    #[cold]
    fn take_on_demand(&mut self, shard: &'k Shard) -> &mut Contents {
        assert!(
            self.token.is_some(),
            "a command touched a key that its definition does not declare"
        );
        self.holder.take(shard)
    }

    /// A wait that gives up cannot deadlock.
    #[cold]
    fn wait_for(&mut self, shard: &'k Shard) {
        if self.token.is_some() {
            self.holder.take(shard);
        } else {
            self.holder.take_promptly(shard);
        }
    }
}
