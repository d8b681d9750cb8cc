//! Blocked clients. The writer that fills a key serves its waiters, oldest first, before it unlocks.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ahash::HashMap;
use parking_lot::Mutex;

use super::context::{Context, Outgoing, ReadyKey};
use super::shard::Shard;
use super::waiter::{Awaited, Waiter};
use super::{Access, Entry, KeyHash, Keyspace, Kind, Transaction};
use crate::client::ClientId;
use crate::resp::{Error, Reply};
use crate::stats::CommandStat;

/// Every waiter, by client.
#[derive(Default)]
pub struct Blocked {
    by_client: Mutex<HashMap<ClientId, Arc<Waiter>>>,
    next_ticket: AtomicU64,
}

impl Keyspace {
    pub fn waiter_of(&self, client: ClientId) -> Option<Arc<Waiter>> {
        self.blocked.by_client.lock().get(&client).cloned()
    }

    pub fn waiters(&self) -> Vec<Arc<Waiter>> {
        self.blocked.by_client.lock().values().cloned().collect()
    }

    pub fn awaited_key_count(&self) -> usize {
        self.shards.iter().map(|shard| shard.waiters.keys().len()).sum()
    }

    /// Ends a wait with the given reply, unless it has ended already. Says whether it did.
    pub fn interrupt(&self, waiter: &Waiter, answer: impl FnOnce(&mut Reply)) -> bool {
        let reply = self.claim(waiter, |reply| {
            answer(reply);
            self.stats.local().of_command(waiter.awaited.command_id).add(CommandStat::Calls, 1);
            true
        });
        reply.map(|reply| waiter.awaited.client.send_answer(&reply)).is_some()
    }

    /// Answers a waiter with an error, and counts that.
    pub fn fail(&self, waiter: &Waiter, error: &Error, reply: &mut Reply) {
        reply.error(error);
        self.stats.count_error(error.code());
        self.stats.local().of_command(waiter.awaited.command_id).add(CommandStat::Failed, 1);
    }

    /// If nobody has claimed the waiter and `attempt` answers it, dismisses it and returns the answer.
    fn claim(&self, waiter: &Waiter, attempt: impl FnOnce(&mut Reply) -> bool) -> Option<Vec<u8>> {
        let Waiter { awaited, database, ticket, is_multi_shard, .. } = waiter;
        let mut reply = Reply::new(awaited.protocol);
        let mut is_claimed = waiter.is_claimed.lock();
        if *is_claimed || !attempt(&mut reply) {
            return None;
        }
        *is_claimed = true;
        for key in &awaited.keys {
            let shard = &self.shards[KeyHash::of(key).shard()];
            shard.waiters.leave(*database, key, *ticket);
            shard.multi_shard_waiters.fetch_sub(usize::from(*is_multi_shard), Ordering::Relaxed);
        }
        self.blocked.by_client.lock().remove(&awaited.client.id);
        Some(if awaited.wants_reply { std::mem::take(reply.buffer()) } else { Vec::new() })
    }
}

impl Context<'_> {
    /// Notes that a key has been written, if anyone waits for it.
    pub fn ready(&mut self, shard: &Shard, key: &[u8], may_have_lost_stream: bool) {
        if !shard.waiters.is_empty() && shard.waiters.first_from(self.database, key, 0).is_some() {
            self.ready_keys.push_back(ReadyKey {
                database: self.database,
                key: key.into(),
                may_have_lost_stream,
            });
        }
    }
}

impl Transaction<'_> {
    /// Makes the current command a waiter. It will need the same shards when it runs again.
    pub fn block(&mut self, awaited: Awaited) -> Arc<Waiter> {
        let Context { keyspace, database, .. } = self.context;
        let ticket = keyspace.blocked.next_ticket.fetch_add(1, Ordering::Relaxed);
        let is_multi_shard = self.locks.held().len() > 1;
        let waiter = Arc::new(Waiter {
            awaited,
            database,
            ticket,
            is_multi_shard,
            is_claimed: Mutex::new(false),
        });
        for key in &waiter.awaited.keys {
            let shard = &keyspace.shards[KeyHash::of(key).shard()];
            shard.waiters.join(database, key, ticket, waiter.clone());
            shard.multi_shard_waiters.fetch_add(usize::from(is_multi_shard), Ordering::Relaxed);
        }
        keyspace.blocked.by_client.lock().insert(waiter.awaited.client.id, waiter.clone());
        waiter
    }

    #[inline]
    pub fn has_ready_keys(&self) -> bool {
        !self.context.ready_keys.is_empty()
    }

    /// Offers each written key to its waiters. `lock` takes the shards of a waiter's command, and
    /// `retry` runs it and says whether it answered; that may ready further keys.
    pub fn serve_waiters(
        &mut self,
        lock: impl Fn(&mut Self, &Waiter),
        retry: impl Fn(&mut Self, &Waiter, &mut Reply) -> bool,
    ) {
        let keyspace = self.context.keyspace;
        // A long transaction may have outlasted the keys that it made.
        if self.locks.token.is_some() {
            self.context.now = keyspace.clock.now();
        }
        self.fix_time();
        while let Some(ReadyKey { database, key, may_have_lost_stream }) =
            self.context.ready_keys.pop_front()
        {
            let registry = &keyspace.shards[KeyHash::of(&key).shard()].waiters;
            let mut next_ticket = 0;
            while let Some(waiter) = registry.first_from(database, &key, next_ticket) {
                next_ticket = waiter.ticket + 1;
                self.context.database = database;
                self.append_effects();
                // SWAPDB only shows a key to its waiters, which is no reason to expire it.
                let entry = if may_have_lost_stream {
                    self.peek(&key)
                } else {
                    self.look_up(&key, Access::Check)
                };
                match entry.map(Entry::kind) {
                    None if !may_have_lost_stream => break,
                    kind if kind != Some(waiter.awaited.kind)
                        && waiter.awaited.kind != Kind::Stream =>
                    {
                        continue;
                    }
                    _ => {}
                }
                lock(self, &waiter);
                // The answer goes before any push that the command itself causes.
                let place = self.context.outbox.len();
                if let Some(reply) = keyspace.claim(&waiter, |reply| retry(self, &waiter, reply)) {
                    self.context
                        .outbox
                        .insert(place, Outgoing::Answer(waiter.awaited.client.clone(), reply));
                }
            }
        }
    }
}
