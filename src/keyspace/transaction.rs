//! The life of a command: lock, run, commit.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::context::{Context, Journaling, Outgoing, Source};
use super::locks::Locks;
use super::shard::{CHANNELS, LOCKS, Shard};
use super::{Contended, Database, KeyHash, Keyspace, Token};
use crate::client::ClientId;
use crate::clock::UnixMillis;
use crate::config::Config;
use crate::journal::{Destinations, Effect, Mark};
use crate::pubsub::Message;
use crate::resp::Request;
use crate::stats::Counters;

/// Commands that arrived together share one reading of the clock for this long.
const FRESH_FOR_NANOS: u64 = 100_000;

/// A thread's access to the keyspace, for a run of commands with no `await` among them.
pub struct Transaction<'k> {
    pub(super) locks: Locks<'k>,
    pub(super) context: Context<'k>,
    /// See [`Self::expect_key`].
    expected_key: Option<(*const [u8], KeyHash)>,
    is_time_fixed: bool,
    /// Whether the locks were [confirmed](Self::confirm_locks) for a command that may write.
    is_locked_as_writer: bool,
    last_lap: u64,
    clock_read_at: u64,
}

impl<'k> Transaction<'k> {
    pub fn new(keyspace: &'k Keyspace, config: Arc<Config>) -> Self {
        let ticks = keyspace.stats.ticks();
        Self {
            locks: Locks::new(&keyspace.shards),
            context: Context::new(keyspace, config),
            expected_key: None,
            is_time_fixed: false,
            is_locked_as_writer: false,
            last_lap: ticks,
            clock_read_at: ticks,
        }
    }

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

    /// `proto-max-bulk-len`. The server that made a journal has applied its own.
    #[inline]
    pub fn longest_string(&self) -> usize {
        if self.context.source == Source::Clients { self.config().longest_bulk } else { 1 << 36 }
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

    /// Lets the next command wait for its locks, and take more as it runs.
    pub fn grant(&mut self, token: Token<'k>) {
        self.locks.token = Some(token);
    }

    pub fn has_token(&self) -> bool {
        self.locks.token.is_some()
    }

    /// Whether the locks are enough to change a key, and to serve the clients that wait for it.
    pub(super) fn may_write(&self) -> bool {
        self.is_locked_as_writer || self.has_token()
    }

    /// Whether something has changed under these locks that the journal does not have yet.
    pub fn has_uncommitted_writes(&self) -> bool {
        self.context.has_written || !self.context.effects.is_empty()
    }

    /// Whether [`Self::end_command`] would journal the request as it came.
    pub fn would_journal_request(&self) -> bool {
        self.context.journaling == Journaling::Verbatim
    }

    /// No shard may be held yet.
    fn require_token(&mut self) -> Result<(), Contended> {
        if self.locks.token.is_none() {
            self.locks.token = Some(self.context.keyspace.free_token().ok_or(Contended)?);
        }
        Ok(())
    }

    /// Prepares for a command that takes shards as it goes. Its time stands still from now on, and
    /// others leave alone the keys that it would still find alive.
    pub fn lock_on_demand(&mut self) -> Result<(), Contended> {
        self.require_token()?;
        let Keyspace { global_token, clock, .. } = self.context.keyspace;
        // Whoever misses this has read the clock before we do.
        global_token.time.store(UnixMillis::MIN, Ordering::SeqCst);
        (self.context.now, self.is_time_fixed) = (clock.now(), true);
        global_token.time.store(self.context.now, Ordering::Release);
        Ok(())
    }

    /// Keeps the time as it is, whatever further locks are taken before the end of the command.
    pub fn fix_time(&mut self) {
        self.is_time_fixed = true;
    }

    /// Says where further effects are to go.
    pub fn set_destinations(&mut self, destinations: Destinations) {
        self.context.destinations = destinations;
    }

    /// Does some work for the primary, or for a file.
    pub fn on_behalf_of<R>(&mut self, source: Source, work: impl FnOnce(&mut Self) -> R) -> R {
        let own = std::mem::replace(&mut self.context.source, source);
        let result = work(self);
        self.context.source = own;
        result
    }

    pub fn source(&self) -> Source {
        self.context.source
    }

    /// Where this thread's last effects end in the journal, if it has had any.
    #[inline]
    pub fn appended(&self) -> Option<Mark> {
        self.context.appended
    }

    #[inline(always)]
    pub fn lock_key(&mut self, key: KeyHash) -> Result<(), Contended> {
        self.lock_shard(key.shard())
    }

    /// Spares the command hashing this slice again. It must stay as it is until [`Self::finish`].
    #[inline(always)]
    pub fn expect_key(&mut self, key: &[u8], hash: KeyHash) {
        self.expected_key = Some((key, hash));
    }

    #[inline(always)]
    pub(super) fn hash_of(&self, key: &[u8]) -> KeyHash {
        match self.expected_key {
            Some((expected, hash)) if std::ptr::eq(expected, key) => hash,
            _ => KeyHash::of(key),
        }
    }

    pub fn lock_channels(&mut self) -> Result<(), Contended> {
        self.lock_shard(CHANNELS)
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

    pub fn lock_everything(&mut self) -> Result<(), Contended> {
        self.require_token()?;
        (0..LOCKS).try_for_each(|shard| self.lock_shard(shard))
    }

    /// Checks that the locks taken are enough without the token. They are not if a key in them may
    /// be expired that a roaming command would still find alive, or if a writer would have to serve
    /// a waiter that needs further shards.
    #[inline]
    pub fn confirm_locks(&mut self, writes: bool) -> Result<(), Contended> {
        self.is_locked_as_writer = writes;
        let (keyspace, now) = (self.context.keyspace, self.now());
        let is_ahead_of_holder = keyspace.global_token.time.load(Ordering::SeqCst) < now;
        if !(writes || is_ahead_of_holder) || self.locks.token.is_some() {
            return Ok(());
        }
        let needs_token = |shard: &&Shard| {
            (writes && shard.multi_shard_waiters.load(Ordering::Relaxed) > 0)
                || (is_ahead_of_holder && shard.next_timer.load(Ordering::Relaxed) <= now)
        };
        if self.locks.held().iter().any(needs_token) { Err(Contended) } else { Ok(()) }
    }

    #[inline(always)]
    pub(super) fn lock_shard(&mut self, shard: usize) -> Result<(), Contended> {
        let contents = self.locks.acquire(shard)?;
        // Another thread has read the clock since we did, and time must not run backwards here.
        if contents.last_seen > self.context.now {
            if self.is_time_fixed {
                return Ok(());
            }
            self.context.now = self.context.keyspace.clock.now();
        }
        contents.last_seen = self.context.now;
        Ok(())
    }

    /// `touches` is whether the command's lookups count as accesses.
    #[inline]
    pub fn begin_command(&mut self, client: ClientId, database: Database, touches: bool) {
        (self.context.client, self.context.database, self.context.touches) =
            (client, database, touches);
    }

    /// Journals the request, if it changed anything and its handler did not [say what](Self::journal).
    #[inline]
    pub fn end_command(&mut self, name: &str, request: Request) {
        if std::mem::replace(&mut self.context.journaling, Journaling::Nothing)
            == Journaling::Verbatim
        {
            // A subcommand's own word is still among the arguments.
            let command = || name.split('|').take(1);
            self.context.record(|effect| effect.words(command()).words(request.iter().skip(1)));
        }
    }

    /// Journals an effect in place of the request. A command may have several.
    #[inline]
    pub fn journal(&mut self, write: impl FnOnce(Effect) -> Effect) {
        self.context.owe_journal(Journaling::Rewritten);
        self.context.record(write);
    }

    /// Queues a message until the command or its transaction ends.
    pub fn publish(&mut self, message: Message) {
        let name = if message.is_sharded { "SPUBLISH" } else { "PUBLISH" };
        self.context.record_for(self.context.destinations & Destinations::REPLICAS, |effect| {
            effect.word(name).word(&message.channel).word(&message.payload)
        });
        self.context.outbox.push(Outgoing::Message(message));
    }

    /// Sends out what the command made, and only then releases its shards.
    #[inline]
    pub fn commit(&mut self) {
        self.context.append_effects();
        if !self.context.outbox.is_empty() || !self.context.broadcasts.is_empty() {
            self.context.empty_outbox();
        }
        self.context.has_written = false;
        self.locks.release();
    }

    /// [Commits](Self::commit), and gives up the token too.
    #[inline(always)]
    pub fn finish(&mut self) {
        self.commit();
        (self.locks.token, self.expected_key, self.is_time_fixed) = (None, None, false);
        let Keyspace { clock, stats, .. } = self.context.keyspace;
        if stats.nanos_of(self.last_lap.wrapping_sub(self.clock_read_at)) > FRESH_FOR_NANOS {
            (self.context.now, self.clock_read_at) = (clock.now(), self.last_lap);
        }
    }
}

impl Drop for Transaction<'_> {
    /// A panic costs only its connection, unless it may have left half a write for others to see.
    fn drop(&mut self) {
        self.context.report_growth();
        if std::thread::panicking() && self.context.has_written {
            tracing::error!("A command failed in the middle of a write. Aborting.");
            std::process::abort();
        }
    }
}
