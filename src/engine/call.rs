//! One execution of one command: what its handler is given.

use std::sync::Arc;

use super::args::Args;
use super::session::Caching;
use super::table::Command;
use super::table::flags::LOCKS_LESS_ALONE;
use super::table::flags::{READONLY, RUNS_SCRIPT, SKIP_MONITOR};
use super::{Instance, Session};
use crate::client::Client;
use crate::clock::UnixMillis;
use crate::keyspace::{Answer, Awaited, Database, Kind, Transaction, Waiter};
use crate::number::Extended;
use crate::resp::{Error, Reply, Request, Result};
use crate::stats::CommandStat;
use crate::workers::{self, Work};

pub struct Call<'a, 'k> {
    pub args: Args<'a>,
    pub txn: &'a mut Transaction<'k>,
    pub reply: &'a mut Reply,
    pub session: &'a mut Session,
    pub instance: &'k Instance,
    pub command: &'static Command,
    pub origin: Origin,
}

/// Why a handler is running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Connection,
    /// EXEC, or the replay of a journal.
    Transaction,
    Script,
    /// A writer is trying a blocked client's command again.
    Waiter,
}

/// What a blocking command does when it finds nothing.
pub struct Wait<'a> {
    pub keys: Args<'a>,
    pub kind: Kind,
    /// From [`Call::timeout`].
    pub deadline: Option<UnixMillis>,
    /// The reply inside a transaction or a script, where nothing may block.
    pub on_refusal: fn(&mut Reply),
}

impl<'a, 'k> Call<'a, 'k> {
    #[inline]
    pub fn new(
        instance: &'k Instance,
        txn: &'a mut Transaction<'k>,
        session: &'a mut Session,
        reply: &'a mut Reply,
        command: &'static Command,
        request: Request<'a>,
        origin: Origin,
    ) -> Self {
        Self {
            args: Self::arguments(command, request),
            txn,
            reply,
            session,
            instance,
            command,
            origin,
        }
    }

    /// A cursor at the first argument after the command's name.
    #[inline]
    pub fn arguments(command: &Command, request: Request<'a>) -> Args<'a> {
        Args::starting_at(request, if command.is_subcommand { 2 } else { 1 })
    }

    /// Runs the handler, counts the call and shows it to observers.
    #[inline(always)]
    pub fn run(mut self) {
        let (command, started, reply_start) = (self.command, self.txn.last_lap(), self.reply.len());
        self.run_handler();
        if command.flags.contains(LOCKS_LESS_ALONE) && self.txn.must_start_again().is_some() {
            return self.reply.truncate(self.session.reply_start);
        }
        if self.session.caching != Caching::Off {
            self.track_reads();
        }
        if !command.flags.contains(SKIP_MONITOR) {
            self.announce();
        }

        let (counters, ticks) = (self.txn.counters(), self.txn.lap().saturating_sub(started));
        self.session.command_count += 1;
        // A command that blocks is counted when it ends.
        if self.session.waiter.is_none() && (self.origin != Origin::Waiter || self.reply.len() > 0)
        {
            let (counters, nanos) =
                (counters.of_command(command.id), self.instance.keyspace.stats.nanos_of(ticks));
            counters.add(CommandStat::Calls, 1);
            counters.add(CommandStat::Ticks, ticks as i64);
            if self.txn.config().diagnostics.tracks_latency {
                counters.add_duration(nanos);
            }
            self.observe(nanos);
            if self.instance.observers.hot_keys.is_on() {
                self.weigh_keys(nanos, reply_start);
            }
        }
    }

    /// The part of [`Self::run`] that is no matter of statistics or observers.
    #[inline(always)]
    pub fn run_handler(&mut self) {
        let (command, request, reply_start) = (self.command, self.args.request(), self.reply.len());
        self.txn.begin_command(self.session.client.id, self.session.database, self.session.touches);
        if let Err(error) = (command.handler)(self) {
            self.fail(reply_start, &error);
        }
        self.txn.end_command(command.name, request);
    }

    /// Remembers the keys that the client may now keep in its cache.
    fn track_reads(&mut self) {
        let Self { txn, session, command, .. } = self;
        let is_cached = match session.caching {
            Caching::EveryRead => true,
            Caching::OptIn => session.is_caching_reversed,
            Caching::OptOut => !session.is_caching_reversed,
            Caching::Off | Caching::Broadcast => false,
        };
        if is_cached && command.flags & (READONLY | RUNS_SCRIPT) == READONLY {
            command.for_each_key(self.args.request(), |key, _| txn.track(key, session.client.id));
        }
        // CLIENT CACHING holds for the next command, transaction or script.
        if self.origin == Origin::Connection
            && session.multi.is_none()
            && !command.name.starts_with("client|")
        {
            session.is_caching_reversed = false;
        }
    }

    /// Commits early, for a long read that has taken its own share of the values, so that nobody
    /// waits for the rest of its work. The handler may touch no key afterwards. A transaction or a
    /// script keeps its locks, and so does a client whose reads have yet to be tracked.
    pub fn release_locks(&mut self) {
        if self.origin == Origin::Connection && self.session.caching == Caching::Off {
            self.txn.finish();
        }
    }

    /// Closes a connection. The caller's own gets its reply first.
    pub fn close(&mut self, client: &Client) {
        if client.id == self.session.client.id {
            self.session.is_closing = true
        } else {
            self.instance.kill(client)
        }
    }

    #[cold]
    fn fail(&mut self, reply_start: usize, error: &Error) {
        if self.txn.must_start_again().is_some() {
            return;
        }
        debug_assert!(
            !self.txn.would_journal_request(),
            "a command that fails after a change must journal that change itself"
        );
        self.reply.truncate(reply_start);
        self.reply.error(error);
        self.instance.keyspace.stats.count_error(error.code());
        self.txn.counters().of_command(self.command.id).add(CommandStat::Failed, 1);
    }

    pub fn wrong_arity(&self) -> Error {
        self.command.wrong_arity()
    }

    /// Redis's error for a subcommand that it does not know, or not with these arguments.
    pub fn unknown_subcommand(&self) -> Error {
        let container = self.command.name.split('|').next().unwrap_or_default().to_uppercase();
        let word = self.args.request().get(1).unwrap_or_default();
        let advice = format!("'. Try {container} HELP.");
        Error::quoting(
            "ERR unknown subcommand or wrong number of arguments for '",
            &word[..word.len().min(128)],
            &advice,
        )
    }

    /// Reads the number of a database.
    pub fn database(&mut self) -> Result<Database> {
        let index = self.args.integer_in(i32::MIN.into()..=i32::MAX.into())?;
        self.database_numbered(index)
    }

    pub fn database_numbered(&self, index: i64) -> Result<Database> {
        let database = Database::try_from(index)
            .ok()
            .filter(|&index| usize::from(index) < self.txn.config().databases);
        database.ok_or(Error::new("ERR DB index is out of range"))
    }

    /// Reads a blocking command's time-out in seconds, and returns its deadline. Zero has none.
    pub fn timeout(&mut self) -> Result<Option<UnixMillis>> {
        const OUT_OF_RANGE: Error = Error::new("ERR timeout is out of range");
        let seconds = Extended::parse(self.args.bytes()?)
            .ok_or(Error::new("ERR timeout is not a float or out of range"))?;
        match seconds.to_millis() {
            Some(0) => Ok(None),
            Some(millis @ 1..) => self.txn.now().checked_add(millis).map(Some).ok_or(OUT_OF_RANGE),
            None if seconds > Extended::ZERO => Err(OUT_OF_RANGE),
            _ => Err(Error::new("ERR timeout is negative")),
        }
    }

    /// Puts off the reply until one of the keys holds a value of that kind. Then the handler runs
    /// again, from the start, for the writer that put it there.
    pub fn block(&mut self, wait: Wait) -> Result {
        self.block_as(wait, self.args.request())
    }

    /// As [`Self::block`], but what runs again is this form of the request, with the same keys.
    pub fn block_as(&mut self, wait: Wait, request: Request) -> Result {
        match self.origin {
            Origin::Transaction | Origin::Script => (wait.on_refusal)(self.reply),
            Origin::Waiter => {}
            Origin::Connection => {
                let on_timeout = Some(Box::new(Reply::null_array) as Answer);
                self.suspend(Awaited {
                    keys: wait.keys.map(Box::from).collect(),
                    kind: wait.kind,
                    ..self.awaited(request, wait.deadline, on_timeout)
                });
            }
        }
        Ok(())
    }

    /// Lets a task finish the command, while its client waits as a blocked one does. The task holds
    /// no lock, and runs to its end even if the client leaves.
    pub fn defer(&mut self, work: impl Future<Output = Result<Reply>> + Send + 'static) -> Result {
        if self.origin != Origin::Connection {
            return Err(Error::new("ERR Command not allowed inside a transaction"));
        }
        let waiter = self.suspend(self.awaited(self.args.request(), None, None));
        let instance = self.instance.shared();
        workers::spawn(Work::Client, async move {
            let (outcome, keyspace) = (work.await, &instance.keyspace);
            keyspace.interrupt(&waiter, |reply| match outcome {
                Ok(answer) => reply.raw(answer.bytes()),
                Err(error) => keyspace.fail(&waiter, &error, reply),
            });
        });
        Ok(())
    }

    /// A wait on no key.
    pub fn awaited(
        &self,
        request: Request,
        deadline: Option<UnixMillis>,
        on_timeout: Option<Answer>,
    ) -> Awaited {
        Awaited {
            keys: Vec::new(),
            kind: Kind::String,
            deadline,
            on_timeout,
            request: request.to_owned(),
            command_id: self.command.id,
            account: self.session.account.clone(),
            client: self.session.client.clone(),
            protocol: self.reply.protocol,
            touches: self.session.touches,
            wants_reply: !self.session.reply_mode.is_silent(),
        }
    }

    pub fn suspend(&mut self, awaited: Awaited) -> Arc<Waiter> {
        self.session.waiter.insert(self.txn.block(awaited)).clone()
    }
}
