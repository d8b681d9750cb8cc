//! The locking rule: **only the holder of the one global token may wait for a shard while it holds
//! another, and nobody waits for the token while holding a shard.**
//!
//! So a command takes all its locks before it starts. If it cannot get one promptly it lets go of all,
//! and queues for that shard without keeping a thread. At the head of that queue it waits for the
//! shard, holding nothing else, and starts again. Only if another of its shards is then busy does it
//! queue for the token. The token's holder may wait for any shard in any order, because whoever has
//! that shard is not waiting for anything.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use super::Keyspace;
use super::latch::Holder;
use super::shard::{Contents, LOCKS, Shard};
use crate::clock::UnixMillis;
use crate::workers;

/// A worker that has waited this long for a shard has another thread serve its other clients.
const HAND_OVER_AFTER: Duration = Duration::from_micros(200);
/// After this long the head of a shard's queue starts again without the shard, since by now it may
/// be owed a refusal such as BUSY.
const LONGEST_TURN: Duration = Duration::from_millis(20);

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
    pub async fn wait(&self, contended: Contended) -> Permit<'_> {
        match contended {
            Contended::Shard(shard) => Permit::Turn(shard, self.shard_queues[shard].lock().await),
            Contended::Token => self.token().await.into(),
        }
    }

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

/// The command has not started. It must [wait](Keyspace::wait) for this, and then try again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contended {
    Shard(usize),
    Token,
}

/// What a command has waited for, to be [granted](super::Transaction::grant) to its next attempt.
pub enum Permit<'k> {
    /// It is at the head of this shard's queue.
    Turn(usize, tokio::sync::MutexGuard<'k, ()>),
    Token(Token<'k>),
}

impl<'k> From<Token<'k>> for Permit<'k> {
    fn from(token: Token<'k>) -> Self {
        Self::Token(token)
    }
}

/// The shards that one command holds.
pub struct Locks<'k> {
    shards: &'k [Shard; LOCKS],
    holder: Holder<'k, Shard>,
    pub token: Option<Token<'k>>,
    /// Whether the command has been given a shard that it queued for. It does so only once, or two
    /// busy shards could send it back and forth for ever.
    pub has_had_turn: bool,
}

impl<'k> Locks<'k> {
    pub fn new(shards: &'k [Shard; LOCKS]) -> Self {
        Self { shards, holder: Holder::new(), token: None, has_had_turn: false }
    }

    pub fn grant(&mut self, permit: Permit<'k>) {
        match permit {
            Permit::Token(token) => self.token = Some(token),
            Permit::Turn(shard, _head_of_queue) => {
                debug_assert!(self.held().is_empty());
                self.has_had_turn = self.wait_for(&self.shards[shard], LONGEST_TURN);
            }
        }
    }

    #[inline(always)]
    pub fn acquire(&mut self, index: usize) -> Result<&mut Contents, Contended> {
        let shard = &self.shards[index];
        if !self.holder.try_take(shard) {
            self.contend_for(index)?;
        }
        Ok(self.holder.get_mut(shard).expect("it is held"))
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

    /// Looks at a shard that is held, or that is free. It holds no more shards afterwards than before.
    pub fn glance_at(&self, shard: usize, look: impl FnMut(&Contents)) {
        let (shard, mut other) = (&self.shards[shard], Holder::new());
        other.try_take(shard);
        self.holder.get(shard).or(other.get(shard)).into_iter().for_each(look);
    }

    /// Looks at a shard for a moment, waiting for it if need be. So either no other may be held, or
    /// the token must be.
    pub fn with<R>(&mut self, index: usize, look: impl FnOnce(&Contents) -> R) -> R {
        if self.token.is_some() {
            return look(self.get_mut(index));
        }
        debug_assert!(self.held().is_empty());
        self.wait_for(&self.shards[index], Duration::MAX);
        let result = look(self.get(index));
        self.release();
        result
    }

    #[inline]
    pub fn for_each_held(&mut self, mut visit: impl FnMut(&mut Contents)) {
        for index in 0..self.held().len() {
            visit(self.holder.get_mut(self.holder.held()[index]).expect("it is held"));
        }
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
        self.wait_for(shard, Duration::MAX);
        self.holder.get_mut(shard).expect("it has just been taken")
    }

    /// A wait that gives up cannot deadlock.
    #[cold]
    fn contend_for(&mut self, index: usize) -> Result<(), Contended> {
        let shard = &self.shards[index];
        let is_taken = match self.token {
            Some(_) => self.wait_for(shard, Duration::MAX),
            None => self.holder.take_promptly(shard),
        };
        match (is_taken, self.has_had_turn) {
            (true, _) => Ok(()),
            (false, false) => Err(Contended::Shard(index)),
            (false, true) => Err(Contended::Token),
        }
    }

    fn wait_for(&mut self, shard: &'k Shard, patience: Duration) -> bool {
        self.holder.take_while(shard, |waited| {
            if waited > HAND_OVER_AFTER {
                workers::hand_over();
            }
            waited < patience
        })
    }
}
