//! The life of a command in the keyspace: [lock](super::locking), run, commit.

use std::sync::Arc;

use super::context::{Context, Journaling, Outgoing, Source};
use super::locks::Locks;
use super::timing::Timing;
use super::{Contended, Database, KeyHash, Keyspace};
use crate::client::ClientId;
use crate::config::Config;
use crate::journal::{Destinations, Effect, Mark, Stage};
use crate::pubsub::Message;
use crate::resp::{LargeRequest, Request};
use crate::stats::Counters;

/// A thread's access to the keyspace. It serves one command, or one MULTI block, from its locks to
/// [`Self::finish`], and then the next. It must not live across an `await`.
pub struct Transaction<'k> {
    /// Before the locks, so that it is dropped while they are held.
    pub(super) context: Context<'k>,
    pub(super) locks: Locks<'k>,
    pub(super) start_again_after: Option<Contended>,
    /// See [`Self::expect_key`].
    expected_key: Option<(*const [u8], KeyHash)>,
    pub(super) timing: Timing,
    /// The end of the last effects that went straight to the journal.
    pub(super) appended: Option<Mark>,
    pub(super) may_stage: bool,
    pub(super) stage: Option<Stage<'k>>,
    /// Whether the locks were [confirmed](Self::confirm_locks) for a command that may write.
    pub(super) is_locked_as_writer: bool,
}

impl<'k> Transaction<'k> {
    #[inline(always)]
    pub fn new(keyspace: &'k Keyspace, config: Arc<Config>) -> Self {
        Self {
            locks: Locks::new(&keyspace.shards),
            context: Context::new(keyspace, config),
            start_again_after: None,
            appended: None,
            may_stage: false,
            stage: None,
            expected_key: None,
            timing: Timing::new(keyspace),
            is_locked_as_writer: false,
        }
    }

    /// `proto-max-bulk-len`. The server that made a journal has applied its own.
    #[inline]
    pub fn longest_string(&self) -> usize {
        if self.context.source == Source::Clients { self.config().longest_bulk } else { 1 << 36 }
    }

    #[inline]
    pub fn config(&self) -> &Config {
        &self.context.config
    }

    /// Ends the transaction. Its settings can serve the next, which spares all threads counting their
    /// references to the same ones.
    #[inline(always)]
    pub fn into_config(self) -> Arc<Config> {
        let Self { context: Context { config, unpublished, .. }, locks, .. } = self;
        drop((unpublished, locks));
        config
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

    /// Whether something has changed under these locks that the journal does not have yet.
    pub fn has_uncommitted_writes(&self) -> bool {
        self.context.unpublished.has_written || !self.context.effects.is_empty()
    }

    /// Whether [`Self::end_command`] would journal the request as it came.
    pub fn would_journal_request(&self) -> bool {
        self.context.journaling == Journaling::Verbatim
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

    /// Lets a string that the next command sets keep the buffer of its request.
    #[inline]
    pub fn offer(&mut self, request: Option<&LargeRequest>) {
        self.context.large_request = request.cloned();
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
        self.deliver(message);
    }

    /// The same, for this server's subscribers alone.
    pub fn deliver(&mut self, message: Message) {
        self.context.outbox.push(Outgoing::Message(message));
    }

    /// Brings the counts of keys and of memory up to date with this thread's writes, as a commit
    /// would, but keeps the locks.
    pub fn publish_figures(&mut self) {
        self.context.unpublished.report_growth();
        self.context.unpublished.report_key_counts();
    }

    /// Sends out what the command made, and only then releases its shards.
    #[inline(always)]
    pub fn commit(&mut self) {
        self.append_effects();
        if !self.context.outbox.is_empty() || !self.context.broadcasts.is_empty() {
            // Whoever hears of this command may ask DBSIZE at once, which waits for no lock.
            self.context.unpublished.report_key_counts();
            self.context.empty_outbox();
        }
        self.context.unpublished.commit();
        let Some((_, follower)) = &mut self.context.follower else { return self.locks.release() };
        follower.commit();
        self.locks.release();
        follower.rest(self.locks.token.is_none());
    }

    /// [Commits](Self::commit), and gives up the token too.
    #[inline(always)]
    pub fn finish(&mut self) {
        self.commit();
        (self.locks.token, self.locks.has_had_turn, self.expected_key) = (None, false, None);
        self.timing.end_command(&mut self.context);
    }
}
