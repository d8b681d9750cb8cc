//! Blocked clients. The writer that fills a key serves its waiters, oldest first, before it unlocks.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ahash::HashMap;
use parking_lot::Mutex;

use super::context::{Context, Outgoing, ReadyKey};
use super::registry::{PARTY_BYTES, Ticket, key_bytes};
use super::shard::Shard;
use super::{Database, Entry, KeyHash, Keyspace, Kind, Transaction};
use crate::acl::Account;
use crate::client::{Client, ClientId};
use crate::clock::UnixMillis;
use crate::resp::{Error, OwnedRequest, Protocol, Reply};
use crate::stats::CommandStat;

pub type Answer = Box<dyn Fn(&mut Reply) + Send + Sync>;

/// What a blocked command waits for, and how to answer it.
pub struct Awaited {
    pub keys: Vec<Box<[u8]>>,
    /// The command is tried again when a key holds this; for a stream, after any change.
    pub kind: Kind,
    pub deadline: Option<UnixMillis>,
    /// `None` if the wait is for work that cannot be called off.
    pub on_timeout: Option<Answer>,
    pub request: OwnedRequest,
    pub command_id: usize,
    pub client: Arc<Client>,
    pub account: Arc<Account>,
    pub protocol: Protocol,
    pub touches: bool,
    /// False under CLIENT REPLY OFF.
    pub wants_reply: bool,
}

pub struct Waiter {
    pub awaited: Awaited,
    pub database: Database,
    ticket: Ticket,
    /// Whether the command needs more than one shard.
    is_multi_shard: bool,
    /// A waiter is claimed once: by a writer, by its time-out, or by its client's leaving. A writer
    /// holds this lock while it tries the command.
    is_claimed: Mutex<bool>,
}

impl Waiter {
    /// Here and in the shards.
    pub fn heap_bytes(&self) -> usize {
        let Awaited { request, keys, .. } = &self.awaited;
        let of_keys = keys.iter().map(|key| key.len() + key_bytes(key) + PARTY_BYTES);
        size_of::<Self>() + request.heap_bytes() + of_keys.sum::<usize>()
    }

    pub fn is_over(&self) -> bool {
        *self.is_claimed.lock()
    }
}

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
                self.context.append_effects();
                // SWAPDB only shows a key to its waiters, which is no reason to expire it.
                let entry = if may_have_lost_stream { self.peek(&key) } else { self.find(&key) };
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
