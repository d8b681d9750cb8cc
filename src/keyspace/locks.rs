//! The locking rule: **only the holder of the one roaming token may wait for a shard while it holds
//! another, and nobody waits for the token while holding a shard.**
//!
//! So a command takes all its locks before it starts. If it cannot get them promptly it lets go of
//! all, queues for the token, and starts again. The token's holder may wait for any shard in any
//! order, because whoever has that shard is not waiting for anything.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use parking_lot::MutexGuard;

use super::Keyspace;
use super::shard::{Contents, LOCKS, Shard};
use crate::clock::UnixMillis;

/// Longer than nearly every command holds a shard. A wait that gives up cannot deadlock.
const PROMPTLY: Duration = Duration::from_micros(20);

/// A few microseconds, which outlasts another thread's prefetching.
const SPINS: u32 = 64;

#[repr(align(128))]
pub struct Roaming {
    token: tokio::sync::Mutex<()>,
    /// The time at which a command that takes shards as it goes is running, or the greatest time.
    pub time: AtomicI64,
}

impl Default for Roaming {
    fn default() -> Self {
        Self { token: tokio::sync::Mutex::new(()), time: AtomicI64::new(UnixMillis::MAX) }
    }
}

/// The roaming token.
pub struct Token<'k> {
    roaming: &'k Roaming,
    _guard: tokio::sync::MutexGuard<'k, ()>,
}

impl Drop for Token<'_> {
    fn drop(&mut self) {
        self.roaming.time.store(UnixMillis::MAX, Ordering::Release);
    }
}

impl Keyspace {
    /// Queues for the token.
    pub async fn token(&self) -> Token<'_> {
        Token { _guard: self.roaming.token.lock().await, roaming: &self.roaming }
    }

    /// [`Self::token`], for a thread that may block.
    pub fn blocking_token(&self) -> Token<'_> {
        Token { _guard: self.roaming.token.blocking_lock(), roaming: &self.roaming }
    }

    /// The token, if nobody has it or is waiting for it.
    pub fn free_token(&self) -> Option<Token<'_>> {
        Some(Token { _guard: self.roaming.token.try_lock().ok()?, roaming: &self.roaming })
    }
}

/// The command has not started, and must try again with the [`Token`].
pub struct Contended;

/// The shards that one command holds.
pub struct Locks<'k> {
    shards: &'k [Shard; LOCKS],
    held: Vec<(usize, MutexGuard<'k, Contents>)>,
    /// Where each shard is in `held`. A cell is stale unless that place names the shard, so
    /// releasing needs no clearing.
    places: [u16; LOCKS],
    pub token: Option<Token<'k>>,
}

impl<'k> Locks<'k> {
    pub fn new(shards: &'k [Shard; LOCKS]) -> Self {
        Self { shards, held: Vec::with_capacity(32), places: [0; LOCKS], token: None }
    }

    #[inline(always)]
    pub fn acquire(&mut self, shard: usize) -> Result<&mut Contents, Contended> {
        let place = match self.place(shard) {
            Some(place) => place,
            None => {
                let guard = self.shards[shard].contents.try_lock();
                self.keep(shard, guard.or_else(|| self.wait_for(shard)).ok_or(Contended)?)
            }
        };
        Ok(&mut self.held[place].1)
    }

    /// Takes a shard if that needs no waiting.
    #[inline(always)]
    pub fn try_acquire(&mut self, shard: usize) {
        if self.place(shard).is_none()
            && let Some(guard) = self.shards[shard].contents.try_lock()
        {
            self.keep(shard, guard);
        }
    }

    /// A shard that is held, or that the token's holder now takes.
    #[inline(always)]
    pub fn get_mut(&mut self, shard: usize) -> &mut Contents {
        let place = self.place(shard).unwrap_or_else(|| self.roam_to(shard));
        &mut self.held[place].1
    }

    #[inline]
    pub fn get(&self, shard: usize) -> &Contents {
        self.if_held(shard).expect("the key was looked up before")
    }

    #[inline(always)]
    pub fn if_held(&self, shard: usize) -> Option<&Contents> {
        self.place(shard).map(|place| &*self.held[place].1)
    }

    pub fn held(&self) -> impl Iterator<Item = usize> {
        self.held.iter().map(|&(shard, _)| shard)
    }

    /// Unlocks fairly, or a busy thread could starve the token's holder.
    #[inline]
    pub fn release(&mut self) {
        while let Some((_, guard)) = self.held.pop() {
            MutexGuard::unlock_fair(guard);
        }
    }

    #[inline(always)]
    fn keep(&mut self, shard: usize, guard: MutexGuard<'k, Contents>) -> usize {
        let place = self.held.len();
        self.places[shard] = place as u16;
        self.held.push((shard, guard));
        place
    }

    #[inline(always)]
    fn place(&self, shard: usize) -> Option<usize> {
        let place = usize::from(self.places[shard]);
        self.held.get(place).is_some_and(|(held, _)| *held == shard).then_some(place)
    }

    #[cold]
    fn wait_for(&self, shard: usize) -> Option<MutexGuard<'k, Contents>> {
        let mutex = &self.shards[shard].contents;
        // The mutex itself spins only briefly before it calls the system.
        (0..SPINS).take_while(|_| mutex.is_locked()).for_each(|_| std::hint::spin_loop());
        if self.token.is_some() { Some(mutex.lock()) } else { mutex.try_lock_for(PROMPTLY) }
    }

    #[cold]
    fn roam_to(&mut self, shard: usize) -> usize {
        let is_locked = self.token.is_some() && self.acquire(shard).is_ok();
        assert!(is_locked, "a command touched a key that its row does not declare");
        self.held.len() - 1
    }
}
