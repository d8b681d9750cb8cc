//! One request's way: admit it, lock for it, run it, serve the waiters that it readied, commit.

use super::call::{Call, Origin};
use super::session::ReplyMode;
use super::table::Command;
use super::table::flags::*;
use super::{Instance, Session};
use crate::keyspace::{Contended, Db, KeyHash, Waiter};
use crate::resp::{Error, Reply, Request, Result};
use crate::stats::CommandStat;

/// How much of a client's text an error about an unknown command quotes.
const LONGEST_QUOTE: usize = 128;

pub struct Dispatcher<'a, 'k> {
    pub instance: &'k Instance,
    pub db: Db<'k>,
    pub session: &'a mut Session,
    pub reply: &'a mut Reply,
}

impl Dispatcher<'_, '_> {
    /// If it is contended, nothing has happened yet.
    #[inline]
    pub fn dispatch(
        &mut self,
        command: Option<&'static Command>,
        request: Request,
        keys: &[KeyHash],
    ) -> std::result::Result<(), Contended> {
        self.session.last_command = command;
        self.session.reply_start = self.reply.len();
        match (self.admit(command, request), &mut self.session.transaction) {
            (Err(error), _) => self.reject(command, &error),
            (Ok(command), Some(transaction)) if !command.flags.contains(NOT_QUEUED) => {
                transaction.push(command, request);
                self.reply.simple("QUEUED");
            }
            (Ok(command), _) => {
                self.lock(command, keys)?;
                self.execute(command, request);
            }
        }
        if self.session.reply_mode != ReplyMode::On {
            self.silence(command);
        }
        self.db.finish();
        Ok(())
    }

    /// Ends the connection with an error that belongs to no command.
    pub fn close_with(&mut self, error: &Error) {
        tracing::debug!(
            "Closing client {}: {}",
            self.session.client.endpoint.address,
            error.text().escape_ascii()
        );
        self.instance.keyspace.stats.count_error(error.code());
        self.reply.error(error);
        self.session.is_closing = true;
    }

    #[inline]
    fn admit(
        &mut self,
        command: Option<&'static Command>,
        request: Request,
    ) -> Result<&'static Command> {
        let Some(command) = command else { return Err(self.unknown(request)) };
        let (flags, config, session) = (command.flags, self.db.config(), &*self.session);
        if !command.accepts_count(request.len()) {
            return Err(command.wrong_arity());
        }
        if flags.contains(FOR_DEBUGGING)
            && !config.debug_command.admits(session.client.endpoint.is_local)
        {
            return Err(Error::new(
                "ERR DEBUG command not allowed. If the enable-debug-command option is set to \"local\", you can run it from a local connection, otherwise you need to set this option in the configuration file, and then restart the server.",
            ));
        }
        if session.must_authenticate(config) && !flags.contains(NO_AUTH) {
            return Err(Error::new("NOAUTH Authentication required."));
        }
        if flags.contains(NO_MULTI) && session.transaction.is_some() {
            return Err(Error::new("ERR Command not allowed inside a transaction"));
        }
        if config.min_replicas_to_write > 0
            && config.min_replicas_max_lag > 0
            && self.needs(command).contains(WRITE)
        {
            return Err(Error::new("NOREPLICAS Not enough good replicas to write."));
        }
        if session.is_subscribed() && !self.reply.is_resp3() && !flags.contains(WHILE_SUBSCRIBED) {
            let allowed = "only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context";
            return Err(format!("ERR Can't execute '{}': {allowed}", command.name).into());
        }
        Ok(command)
    }

    /// A command's flags, with those of the transaction that it would run.
    #[inline]
    fn needs(&self, command: &Command) -> Flags {
        match &self.session.transaction {
            Some(transaction) if command.flags.contains(RUNS_QUEUE) => {
                command.flags | transaction.flags
            }
            _ => command.flags,
        }
    }

    #[inline]
    fn lock(&mut self, command: &Command, keys: &[KeyHash]) -> std::result::Result<(), Contended> {
        let needs = self.needs(command);
        if needs.intersects(ROAMS | ALL_SHARDS | CHANNELS | RUNS_QUEUE) {
            self.lock_beyond_keys(needs)?;
        }
        keys.iter().try_for_each(|&key| self.db.lock_key(key))?;
        if needs.contains(WRITE) { self.db.prepare_to_write() } else { Ok(()) }
    }

    fn lock_beyond_keys(&mut self, needs: Flags) -> std::result::Result<(), Contended> {
        // A transaction takes everything up front, so that its time can stand still for every key.
        if needs.contains(ALL_SHARDS) || needs.contains(ROAMS | RUNS_QUEUE) {
            return self.db.lock_everything();
        }
        if needs.contains(ROAMS) {
            return self.db.require_token();
        }
        if needs.contains(CHANNELS) {
            self.db.lock_channels()?;
        }
        if let Some(transaction) =
            self.session.transaction.as_ref().filter(|_| needs.contains(RUNS_QUEUE))
        {
            self.session.watches.lock(&mut self.db)?;
            for (command, request) in &transaction.queue {
                lock_keys(&mut self.db, command, request.borrow())?;
            }
        }
        Ok(())
    }

    #[inline]
    fn execute(&mut self, command: &'static Command, request: Request) {
        let Self { instance, db, session, reply } = self;
        // Mail from before the locks goes out before this reply, and any later mail after it.
        session.collect_mail(reply);
        session.reply_start = reply.len();
        Call {
            args: Call::arguments(command, request),
            db,
            reply,
            session,
            instance,
            command,
            origin: Origin::Connection,
        }
        .run();
        session.command_count += 1;
        if db.has_ready_keys() {
            serve_waiters(instance, db);
        }
    }

    #[cold]
    fn reject(&mut self, command: Option<&Command>, error: &Error) {
        let stats = &self.instance.keyspace.stats;
        if self.session.is_closing {
            return;
        }
        if let Some(command) = command {
            stats.local().add_for_command(command.id, CommandStat::Rejected, 1);
        }
        let mut error = error.clone();
        if command.is_some_and(|command| command.flags.contains(RUNS_QUEUE)) {
            self.session.end_transaction(&self.instance.keyspace);
            let reason = error.text().strip_prefix(b"ERR ").unwrap_or(error.text());
            error = Error::quoting("EXECABORT Transaction discarded because of: ", reason, "");
        } else if let Some(transaction) = &mut self.session.transaction {
            transaction.is_spoiled = true;
        }
        stats.count_error(error.code());
        self.reply.error(&error);
    }

    #[cold]
    fn unknown(&mut self, request: Request) -> Error {
        let (name, quoted) =
            (request.name(), |text: &[u8], room: usize| text[..text.len().min(room)].to_vec());
        // A web page can make a browser post to this port, with commands in the body.
        if name.eq_ignore_ascii_case(b"POST") || name.eq_ignore_ascii_case(b"Host:") {
            tracing::warn!(
                "Closing client {}: it sent an HTTP request, which may be an attack",
                self.session.client.endpoint.address
            );
            self.session.is_closing = true;
        }
        if let (Some(container), Some(word)) = (self.instance.commands.get(name), request.get(1)) {
            let advice = format!("'. Try {} HELP.", container.name.to_uppercase());
            return Error::quoting(
                "ERR unknown subcommand '",
                &quoted(word, LONGEST_QUOTE),
                &advice,
            );
        }
        let mut arguments = Vec::new();
        for argument in request.iter().skip(1) {
            let Some(room @ 1..) = LONGEST_QUOTE.checked_sub(arguments.len()) else { break };
            arguments.extend([b"'", &quoted(argument, room)[..], b"' "].concat());
        }
        let between: &[u8] =
            if arguments.is_empty() { b"'" } else { b"', with args beginning with: " };
        Error::quoting(
            "ERR unknown command '",
            &[&quoted(name, LONGEST_QUOTE), between, &arguments].concat(),
            "",
        )
    }

    #[cold]
    fn silence(&mut self, command: Option<&Command>) {
        if !command.is_some_and(|command| command.flags.contains(PUSHES)) {
            self.reply.truncate(self.session.reply_start);
        }
        self.session.reply_mode = self.session.reply_mode.for_next_command();
    }
}

fn lock_keys(
    db: &mut Db,
    command: &Command,
    request: Request,
) -> std::result::Result<(), Contended> {
    let mut outcome = Ok(());
    command.for_each_key(request, |key, _| {
        if outcome.is_ok() {
            outcome = db.lock_key(KeyHash::of(key));
        }
    });
    outcome
}

/// Runs blocked commands again, on behalf of their clients.
#[cold]
fn serve_waiters<'k>(instance: &'k Instance, db: &mut Db<'k>) {
    let command_of = |waiter: &Waiter| {
        instance.commands.resolve(waiter.awaited.request.borrow()).expect("it ran before")
    };
    db.serve_waiters(
        |db, waiter| {
            let locked = lock_keys(db, command_of(waiter), waiter.awaited.request.borrow());
            assert!(locked.is_ok(), "a writer takes the token if a waiter needs other shards");
        },
        |db, waiter, reply| {
            let (command, awaited) = (command_of(waiter), &waiter.awaited);
            let session = &mut Session::new(awaited.client.clone(), true);
            (session.database, session.touches) = (waiter.database, awaited.touches);
            let args = Call::arguments(command, awaited.request.borrow());
            Call { args, db, reply, session, instance, command, origin: Origin::Waiter }.run();
            reply.len() > 0
        },
    );
}
