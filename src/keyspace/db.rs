//! The life of a command: lock, run, commit.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::context::{Context, Journaling, Outgoing};
use super::locks::Locks;
use super::shard::{CHANNELS, LOCKS};
use super::{Contended, Database, KeyHash, Keyspace, Token};
use crate::clock::UnixMillis;
use crate::config::Config;
use crate::journal::Effect;
use crate::pubsub::Message;
use crate::resp::Request;
use crate::stats::Counters;
use crate::types::Table;
use crate::types::table::Position;

/// Commands that arrived together share one reading of the clock for this long.
const FRESH_FOR_NANOS: u64 = 100_000;

/// A thread's access to the keyspace, for a run of commands with no `await` among them.
pub struct Db<'k> {
    pub(super) locks: Locks<'k>,
    pub(super) context: Context<'k>,
    last_lap: u64,
    clock_read_at: u64,
}

impl<'k> Db<'k> {
    pub fn new(keyspace: &'k Keyspace, config: Arc<Config>) -> Self {
        let ticks = keyspace.stats.ticks();
        Self {
            locks: Locks::new(&keyspace.shards),
            context: Context::new(keyspace, config),
            last_lap: ticks,
            clock_read_at: ticks,
        }
    }

    #[inline]
    pub fn now(&self) -> UnixMillis {
        self.context.now
    }

    /// Reads the stopwatch. One command's end is the next one's start, so each costs one reading.
    #[inline]
    pub fn lap(&mut self) -> u64 {
        self.last_lap = self.context.keyspace.stats.ticks();
        self.last_lap
    }

    #[inline]
    pub fn last_lap(&self) -> u64 {
        self.last_lap
    }

    #[inline]
    pub fn config(&self) -> &Config {
        &self.context.config
    }

    pub fn set_config(&mut self, config: Arc<Config>) {
        self.context.config = config;
    }

    #[inline]
    pub fn counters(&self) -> &'k Counters {
        self.context.counters
    }

    /// Does some work in another database. A key is in the same shard in all of them.
    pub fn within<R>(&mut self, database: Database, work: impl FnOnce(&mut Self) -> R) -> R {
        let own = std::mem::replace(&mut self.context.database, database);
        let result = work(self);
        self.context.database = own;
        result
    }

    /// Starts loading what lookups of these keys will need: all their buckets, then all their
    /// entries, so that the cache misses overlap. It skips a shard that is busy.
    pub fn prefetch(&self, database: Database, keys: &[KeyHash]) {
        self.for_each_free_table(database, keys, Table::prefetch_bucket);
        self.for_each_free_table(database, keys, Table::prefetch_item);
    }

    #[inline]
    fn for_each_free_table(
        &self,
        database: Database,
        keys: &[KeyHash],
        visit: impl Fn(&Table<super::Entry>, Position),
    ) {
        for key in keys {
            if let Some(contents) = self.context.keyspace.shards[key.shard()].contents.try_lock()
                && let Some(partition) = contents.partition(database)
            {
                visit(&partition.table, key.position());
            }
        }
    }

    /// Lets the next command wait for its locks, and take more as it runs.
    pub fn grant(&mut self, token: Token<'k>) {
        self.locks.token = Some(token);
    }

    pub fn require_token(&self) -> Result<(), Contended> {
        if self.locks.token.is_some() { Ok(()) } else { Err(Contended) }
    }

    #[inline]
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

    /// A writer serves the waiters on its keys, and one of them may need further shards.
    #[inline]
    pub fn prepare_to_write(&self) -> Result<(), Contended> {
        let shards = &self.context.keyspace.shards;
        let has_wide_waiters =
            |shard: usize| shards[shard].wide_waiters.load(Ordering::Relaxed) > 0;
        if self.locks.held().any(has_wide_waiters) { self.require_token() } else { Ok(()) }
    }

    #[inline]
    pub(super) fn lock_shard(&mut self, shard: usize) -> Result<(), Contended> {
        let contents = self.locks.acquire(shard)?;
        // Another thread has read the clock since we did, and time must not run backwards here.
        if contents.last_seen > self.context.now {
            self.context.now = self.context.keyspace.clock.now();
        }
        contents.last_seen = self.context.now;
        Ok(())
    }

    /// `touches` is whether the command's lookups count as accesses.
    #[inline]
    pub fn begin_command(&mut self, database: Database, touches: bool) {
        (self.context.database, self.context.touches) = (database, touches);
    }

    /// Journals the request, if it changed anything and its handler did not [say what](Self::journal).
    #[inline]
    pub fn end_command(&mut self, name: &str, request: Request) {
        if std::mem::replace(&mut self.context.journaling, Journaling::Nothing)
            == Journaling::Verbatim
        {
            self.context.record(|effect| effect.word(name).words(request.iter().skip(1)));
        }
    }

    /// Journals an effect in place of the request. A command may have several.
    #[inline]
    pub fn journal(&mut self, spell: impl FnOnce(Effect) -> Effect) {
        self.context.owe_journal(Journaling::Rewritten);
        self.context.record(spell);
    }

    /// Queues a message until the command or its transaction ends.
    pub fn publish(&mut self, message: Message) {
        self.context.outbox.push(Outgoing::Message(message));
    }

    /// Sends out what the command made, and only then releases its shards.
    #[inline]
    pub fn commit(&mut self) {
        self.context.append_effects();
        if !self.context.outbox.is_empty() {
            self.context.empty_outbox();
        }
        self.context.has_written = false;
        self.locks.release();
    }

    /// [Commits](Self::commit), and gives up the token too.
    #[inline]
    pub fn finish(&mut self) {
        self.commit();
        self.locks.token = None;
        let Keyspace { clock, stats, .. } = self.context.keyspace;
        if stats.nanos_of(self.last_lap.wrapping_sub(self.clock_read_at)) > FRESH_FOR_NANOS {
            (self.context.now, self.clock_read_at) = (clock.now(), self.last_lap);
        }
    }
}

impl Drop for Db<'_> {
    /// A panic costs only its connection, unless it may have left half a write for others to see.
    fn drop(&mut self) {
        if std::thread::panicking() && self.context.has_written {
            tracing::error!("A command failed in the middle of a write. Aborting.");
            std::process::abort();
        }
    }
}
