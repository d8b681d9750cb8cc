//! One request's way: make room, admit it, lock for it, run it, serve the waiters that it readied,
//! commit.

use super::call::{Call, Origin};
use super::confinement::BEYOND_KEYS;
use super::session::ReplyMode;
use super::table::Command;
use super::table::flags::*;
use super::{Instance, Session, access, admission};
use crate::keyspace::{Contended, Gate, KeyHash, Pauser, Transaction, Waiter};
use crate::resp::{Error, Reply, Request};
use crate::script::ScriptFlags;
use crate::stats::CommandStat;

/// PFCOUNT is a read to its clients, but it stores the count that it has worked out.
const MAY_CHANGE_KEYS: Flags = WRITE.union(MAY_REPLICATE);

/// Why a batch ended.
#[derive(PartialEq, Eq)]
pub enum Stop {
    NeedsInput,
    /// The next request must wait for a shard, or for the token.
    Contended(Contended),
    /// The next request must wait out a CLIENT PAUSE.
    Paused,
    /// The next request may write, and must wait until a snapshot's copies are on disk.
    NeedsRoom,
    /// There may be more requests, but first the output is to be sent and others are to run.
    Yield,
    /// The session is blocked or closing, or its client was killed.
    Suspended,
}

impl From<Contended> for Stop {
    fn from(contended: Contended) -> Self {
        Self::Contended(contended)
    }
}

pub struct Dispatcher<'a, 'k> {
    pub instance: &'k Instance,
    pub txn: Transaction<'k>,
    pub session: &'a mut Session,
    pub reply: &'a mut Reply,
}

impl Dispatcher<'_, '_> {
    /// If it stops, the request has had no effect yet, and must be dispatched again.
    #[inline]
    pub fn dispatch(
        &mut self,
        command: Option<&'static Command>,
        request: Request,
        keys: &[KeyHash],
    ) -> Result<(), Stop> {
        self.session.last_command = command;
        self.session.reply_start = self.reply.len();
        self.session.is_out_of_memory = self.txn.is_over_limit() && self.make_room()?;
        match command {
            None => self.reject_unknown(request),
            Some(command) => self.dispatch_known(command, request, keys)?,
        }
        if self.session.reply_mode != ReplyMode::On {
            self.silence(command);
        }
        self.txn.finish();
        Ok(())
    }

    /// Whether the next request may follow at once. The output must not have passed `pause_at`.
    #[inline(always)]
    pub fn may_go_on(&self, pause_at: usize) -> Result<(), Stop> {
        let Session { is_closing, waiter, client, .. } = &*self.session;
        if *is_closing || waiter.is_some() || client.is_killed() || self.reply.has_overflowed() {
            return Err(Stop::Suspended);
        }
        if self.reply.len() > pause_at { Err(Stop::Yield) } else { Ok(()) }
    }

    /// Ends the connection with an error that belongs to no command.
    pub fn close_with(&mut self, error: &Error) {
        tracing::debug!("Closing client {}: {}", self.session.client, error.text().escape_ascii());
        refuse(self.instance, None, error, self.reply);
        self.session.is_closing = true;
    }

    #[inline(always)]
    fn dispatch_known(
        &mut self,
        command: &'static Command,
        request: Request,
        keys: &[KeyHash],
    ) -> Result<(), Stop> {
        let Self { instance, txn, session, .. } = self;
        let (keyspace, needs) = (&instance.keyspace, session.needs(command));
        let gates = keyspace.gates.raised();
        if let Err(error) =
            admission::admit(instance, txn.config(), session, command, request, gates)
        {
            if awaits_failover(instance, &error) {
                return Err(Stop::Paused);
            }
            self.reject(Some(command), error);
            return Ok(());
        }
        if session.would_queue(command) {
            return self.queue(command, request, keys);
        }
        if gates.contains(Gate::BACKLOGGED) && needs.intersects(WRITE | RUNS_SCRIPT) {
            return Err(Stop::NeedsRoom);
        }
        if needs.intersects(BEYOND_KEYS) {
            self.lock_beyond_keys(command, needs, request, keys)?;
        } else {
            self.lock(keys, needs.intersects(MAY_CHANGE_KEYS))?;
        }
        // It was admitted to a server that has changed since, so it starts again.
        if keyspace.gates.raised() != gates {
            return Err(Stop::Yield);
        }
        if self.is_turned_away(command, request) {
            return Ok(());
        }
        if keyspace.pause.holds_writes(self.txn.now()) && self.is_held_by_pause(command, request) {
            return Err(Stop::Paused);
        }
        if let (Some(key), &[hash]) = (command.sole_key(request), keys) {
            self.txn.expect_key(key, hash);
        }
        self.execute(command, request);
        let Some(contended) = self.txn.must_start_again() else { return Ok(()) };
        // It has changed nothing itself, but a key that it looked at may have expired.
        self.txn.commit();
        Err(contended.into())
    }

    #[inline(never)]
    fn queue(
        &mut self,
        command: &'static Command,
        request: Request,
        keys: &[KeyHash],
    ) -> Result<(), Stop> {
        if self.instance.routing.is_some() {
            self.lock(keys, false)?;
        }
        if !self.is_turned_away(command, request) {
            self.session.multi.iter_mut().for_each(|multi| multi.push(command, request));
            self.reply.simple("QUEUED");
        }
        Ok(())
    }

    /// Refuses a request that a cluster does not serve on this node. Its keys must be locked.
    #[inline(always)]
    fn is_turned_away(&mut self, command: &Command, request: Request) -> bool {
        let Self {
            instance: Instance { routing: Some(routing), scripting, .. }, txn, session, ..
        } = self
        else {
            return false;
        };
        let verdict =
            routing.check_request(scripting, txn.config(), session, Some(txn), command, request);
        verdict.map_err(|error| self.reject(Some(command), error)).is_err()
    }

    /// Evicts keys, and says whether memory is still short.
    #[cold]
    fn make_room(&mut self) -> Result<bool, Stop> {
        if self.instance.scripting.running.is_busy() {
            return Ok(false);
        }
        Ok(!self.txn.evict()?)
    }

    #[inline(always)]
    fn lock(&mut self, keys: &[KeyHash], writes: bool) -> Result<(), Contended> {
        for &key in keys {
            self.txn.lock_key(key)?;
        }
        self.txn.confirm_locks(writes)
    }

    #[inline(never)]
    fn lock_beyond_keys(
        &mut self,
        command: &Command,
        needs: Flags,
        request: Request,
        keys: &[KeyHash],
    ) -> Result<(), Contended> {
        self.session.local_script = None;
        // Without a key it would hold no shard, and so would not wait for a change of the gates.
        if command.flags.contains(RUNS_SCRIPT)
            && !keys.is_empty()
            && !self.txn.has_token()
            && let Some(script) = self.instance.scripting.local_script(command.name, request)
        {
            self.lock(keys, true)?;
            // Only now does it have its place among the commands, before or after a SCRIPT FLUSH.
            if script.is_forgotten() {
                return Err(Contended::Token);
            }
            self.session.local_script = Some(script);
            return Ok(());
        }
        self.lock_whole(command, needs)?;
        self.lock(keys, needs.intersects(MAY_CHANGE_KEYS))
    }

    /// Takes the token, every shard, the channels, or what a queued transaction needs.
    fn lock_whole(&mut self, command: &Command, needs: Flags) -> Result<(), Contended> {
        if command.flags.contains(LOCKS_LESS_ALONE)
            || (command.flags.contains(INTERRUPTS) && self.instance.scripting.running.is_busy())
        {
            return Ok(());
        }
        // A transaction takes everything up front, so that its time can stand still for every key.
        if needs.contains(ALL_SHARDS) || needs.contains(LOCKS_ON_DEMAND | RUNS_QUEUE) {
            return self.txn.lock_everything();
        }
        if needs.contains(LOCKS_ON_DEMAND) {
            return self.txn.lock_on_demand();
        }
        if needs.contains(CHANNELS) {
            self.txn.lock_channels()?;
        }
        if let Some(multi) = self.session.multi.as_ref().filter(|_| needs.contains(RUNS_QUEUE)) {
            self.session.watches.lock(&mut self.txn)?;
            for (command, request) in &multi.queue {
                lock_keys(&mut self.txn, command, request.borrow())?;
            }
        }
        Ok(())
    }

    #[cold]
    fn is_held_by_pause(&self, command: &Command, request: Request) -> bool {
        if command.flags.contains(IGNORES_PAUSE) || self.session.is_replica {
            return false;
        }
        let writes = |command: &Command, request| {
            command.flags.intersects(WRITE | MAY_REPLICATE)
                || match &self.session.local_script {
                    Some(script) if command.flags & (RUNS_SCRIPT | READONLY) == RUNS_SCRIPT => {
                        ScriptFlags::may_write(script.flags)
                    }
                    _ => self.instance.scripting.may_write(command.name, request),
                }
        };
        let queue = self
            .session
            .multi
            .iter()
            .filter(|_| command.flags.contains(RUNS_QUEUE))
            .flat_map(|multi| &multi.queue);
        self.instance.keyspace.pause.holds_all(self.txn.now())
            || std::iter::once((command, request))
                .chain(queue.map(|(command, request)| (*command, request.borrow())))
                .any(|(command, request)| writes(command, request))
    }

    #[inline]
    fn execute(&mut self, command: &'static Command, request: Request) {
        let Self { instance, txn, session, reply } = self;
        // Mail from before the locks goes out before this reply, and any later mail after it.
        session.collect_mail(reply);
        session.reply_start = reply.len();
        Call::new(instance, txn, session, reply, command, request, Origin::Connection).run();
        if txn.has_ready_keys() {
            serve_waiters(instance, txn);
        }
    }

    #[cold]
    fn reject_unknown(&mut self, request: Request) {
        if admission::is_http(request) {
            tracing::warn!(
                "Closing client {}: it sent an HTTP request, which may be an attack",
                self.session.client
            );
            self.session.is_closing = true;
        } else {
            self.reject(None, admission::unknown_command(self.instance, request));
        }
    }

    #[cold]
    fn reject(&mut self, command: Option<&Command>, mut error: Error) {
        if command.is_some_and(|command| command.flags.contains(RUNS_QUEUE)) {
            self.session.end_multi(&self.instance.keyspace);
            if !self.instance.routing.as_ref().is_some_and(|routing| routing.is_own_error(&error)) {
                let reason = error.text().strip_prefix(b"ERR ").unwrap_or(error.text());
                error = Error::quoting("EXECABORT Transaction discarded because of: ", reason, "");
            }
        } else if let Some(multi) = &mut self.session.multi {
            multi.is_spoiled = true;
        }
        if self.session.multi.is_none() {
            self.session.asked_at = None;
        }
        refuse(self.instance, command, &error, self.reply);
    }

    #[cold]
    fn silence(&mut self, command: Option<&Command>) {
        if !command.is_some_and(|command| command.flags.contains(PUSHES)) {
            self.reply.truncate(self.session.reply_start);
        }
        self.session.reply_mode = self.session.reply_mode.for_next_command();
    }
}

/// A writer that is told READONLY must find the new primary ready.
#[cold]
fn awaits_failover(instance: &Instance, refusal: &Error) -> bool {
    let keyspace = &instance.keyspace;
    *refusal == admission::READ_ONLY
        && keyspace.pause.is_held_by(Pauser::Failover, keyspace.clock.now())
}

/// Answers a request that will not run, and counts that.
#[cold]
pub fn refuse(instance: &Instance, command: Option<&Command>, error: &Error, reply: &mut Reply) {
    let stats = &instance.keyspace.stats;
    if let Some(command) = command {
        stats.local().of_command(command.id).add(CommandStat::Rejected, 1);
    }
    stats.count_error(error.code());
    reply.error(error);
}

/// Takes the locks of a command that a script or a waiter adds to those of the running one.
pub fn lock_with_token(txn: &mut Transaction, command: &Command, request: Request) {
    let locked = match command.flags {
        flags if flags.contains(ALL_SHARDS) => txn.lock_everything(),
        flags if flags.contains(CHANNELS) => txn.lock_channels(),
        _ => lock_keys(txn, command, request),
    };
    assert!(locked.is_ok(), "whoever may need further shards has taken the token");
}

fn lock_keys(txn: &mut Transaction, command: &Command, request: Request) -> Result<(), Contended> {
    let mut outcome = Ok(());
    command.for_each_key(request, |key, _| {
        if outcome.is_ok() {
            outcome = txn.lock_key(KeyHash::of(key));
        }
    });
    outcome
}

/// Runs blocked commands again, on behalf of their clients.
#[cold]
pub fn serve_waiters<'k>(instance: &'k Instance, txn: &mut Transaction<'k>) {
    let command_of = |waiter: &Waiter| {
        instance.commands.resolve(waiter.awaited.request.borrow()).expect("it ran before")
    };
    txn.serve_waiters(
        |txn, waiter| lock_with_token(txn, command_of(waiter), waiter.awaited.request.borrow()),
        |txn, waiter, reply| {
            let (command, awaited) = (command_of(waiter), &waiter.awaited);
            let (request, session) = (
                awaited.request.borrow(),
                &mut Session::new(awaited.client.clone(), awaited.account.clone(), true),
            );
            (session.database, session.touches) = (waiter.database, awaited.touches);
            // The user's rules may have changed during the wait.
            match access::check(&session.account, command, request) {
                Ok(()) => {
                    Call::new(instance, txn, session, reply, command, request, Origin::Waiter).run()
                }
                Err(refusal) => refuse(
                    instance,
                    Some(command),
                    &Error::quoting("NOPERM ", &refusal.brief(), ""),
                    reply,
                ),
            }
            reply.len() > 0
        },
    );
}
