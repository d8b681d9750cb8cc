//! Applying a journal: an append-only file, or a primary's stream.
//!
//! The handlers are the usual ones, but nothing is refused, and a transaction runs only once all of
//! it has come. A command that fails is skipped, as in Redis, where a journal can hold one. The
//! replay stops only where going on would lose data, or if `propagation-error-behavior` says so.

use std::sync::Arc;

use smallvec::SmallVec;

use super::call::{Call, Origin};
use super::table::Command;
use super::{Instance, Session, dispatch};
use crate::acl::Account;
use crate::client::Client;
use crate::config::ErrorBehavior;
use crate::keyspace::{Database, KeyHash, Source, Transaction};
use crate::resp::{Error, Limits, OwnedRequest, Reply, Request, RequestBuffer};
use crate::stats::Stat;

const GROUP: usize = 32;

pub struct Replayer {
    pub requests: RequestBuffer,
    /// Where each `REPLCONF GETACK` began that has not been answered.
    pub ack_requests: Vec<u64>,
    applier: Applier,
    multi: Option<Vec<QueuedCommand>>,
    applied: u64,
}

struct QueuedCommand {
    command: &'static Command,
    request: OwnedRequest,
    offset: u64,
}

#[derive(Debug, thiserror::Error)]
#[error("offset {offset}: {problem}")]
pub struct Fault {
    pub offset: u64,
    pub problem: String,
    /// Whether earlier commands of the same transaction have been applied.
    pub is_torn: bool,
    /// Whether the bytes are no command at all, as opposed to one that cannot be applied.
    pub is_damage: bool,
}

impl Replayer {
    pub fn new(instance: &Instance, client: Arc<Client>, database: Database) -> Self {
        let mut session = Session::new(client, Account::unrestricted(&instance.acl.catalog), true);
        session.database = database;
        Self {
            requests: RequestBuffer::default(),
            ack_requests: Vec::new(),
            applier: Applier { session, reply: Reply::default() },
            multi: None,
            applied: 0,
        }
    }

    /// How much of the input has had its effect. It never ends inside a command or a transaction.
    pub fn applied(&self) -> u64 {
        self.applied
    }

    pub fn session(&mut self) -> &mut Session {
        &mut self.applier.session
    }

    /// Applies all that is whole. `txn` must hold the token, and work for a primary or a file.
    pub fn apply<'k>(
        &mut self,
        instance: &'k Instance,
        txn: &mut Transaction<'k>,
    ) -> Result<(), Fault> {
        let limits = Limits { longest_bulk: txn.longest_string(), authenticated: true };
        loop {
            let count = self.requests.next_group(GROUP, limits).map_err(|error| {
                let fault = Fault::new(self.requests.parsed_offset(), Error::from(error).text());
                Fault { is_damage: true, ..fault }
            })?;
            if count > 1 {
                self.prefetch(instance, txn);
            }
            (0..count).try_for_each(|index| self.take(instance, txn, index))?;
            if self.multi.is_none() {
                self.applied = self.requests.parsed_offset();
            }
            if count == 0 {
                return Ok(());
            }
        }
    }

    /// Starts loading the keys of the group's one-key commands, as a pipeline does.
    fn prefetch(&self, instance: &Instance, txn: &mut Transaction) {
        let keys = self.requests.requests_from(0).filter_map(|request| {
            instance.table.usual_names.resolve(request)?.sole_key(request).map(KeyHash::of)
        });
        let keys = &mut SmallVec::<[_; GROUP]>::from_iter(keys);
        txn.prefetch(self.applier.session.database, keys, &[]);
    }

    fn take<'k>(
        &mut self,
        instance: &'k Instance,
        txn: &mut Transaction<'k>,
        index: usize,
    ) -> Result<(), Fault> {
        let (request, offset) = (self.requests.request(index), self.requests.offsets(index).start);
        // An annotation, such as a time stamp.
        if request.name().starts_with(b"#") {
            return Ok(());
        }
        let command = resolve(instance, request).map_err(|problem| Fault {
            is_damage: !request.name().iter().all(u8::is_ascii_graphic),
            ..Fault::new(offset, problem.as_bytes())
        })?;
        match (command.name, &mut self.multi) {
            ("multi", Some(_)) => return Err(Fault::new(offset, b"MULTI inside a transaction")),
            ("multi", None) => (self.multi, self.applied) = (Some(Vec::new()), offset),
            ("exec", Some(steps)) => {
                for (index, QueuedCommand { command, request, offset }) in steps.iter().enumerate()
                {
                    let outcome =
                        self.applier.run(instance, txn, command, request.borrow(), *offset);
                    outcome.map_err(|fault| Fault { is_torn: index > 0, ..fault })?;
                }
                self.multi = None;
                commit(instance, txn);
            }
            (_, Some(steps)) => {
                steps.push(QueuedCommand { command, request: request.to_owned(), offset })
            }
            ("replconf", None) => self.ack_requests.push(offset),
            (_, None) => {
                self.applier.run(instance, txn, command, request, offset)?;
                commit(instance, txn);
            }
        }
        Ok(())
    }
}

struct Applier {
    session: Session,
    reply: Reply,
}

impl Applier {
    fn run<'k>(
        &mut self,
        instance: &'k Instance,
        txn: &mut Transaction<'k>,
        command: &'static Command,
        request: Request,
        offset: u64,
    ) -> Result<(), Fault> {
        let Self { session, reply } = self;
        reply.truncate(0);
        session.last_command = Some(command);
        dispatch::lock_with_token(txn, command, request);
        let is_observed = txn.source() == Source::Primary;
        let mut call =
            Call::new(instance, txn, session, reply, command, request, Origin::Transaction);
        if is_observed {
            call.run()
        } else {
            call.run_handler()
        }
        let [b'-', error @ ..] = reply.bytes() else { return Ok(()) };
        // An error's first word is its code. The rest may quote a key.
        let hides = txn.config().diagnostics.hides_user_data;
        let shown = error.split(|&byte| hides && byte == b' ').next().unwrap_or_default();
        let fault = Fault::new(offset, &[command.name.as_bytes(), b" failed: ", shown].concat());
        txn.counters().add(Stat::UnexpectedErrorReplies, 1);
        if would_lose_data(command, error) || is_told_to_stop(txn) {
            return Err(fault);
        }
        let source = if is_observed { "the primary" } else { "the append-only file" };
        tracing::warn!("== CRITICAL == Skipping a command from {source}: {}", fault.problem);
        Ok(())
    }
}

/// Whether a command has failed because this server lacks a database, a type or a part of Lua that
/// the journal's writer had. Skipping it would drop data, or put it in the wrong database.
fn would_lose_data(command: &Command, error: &[u8]) -> bool {
    let says = |text: &str| memchr::memmem::find(error, text.as_bytes()).is_some();
    match command.name {
        "select" | "swapdb" | "move" | "copy" => says("DB index is out of range"),
        "restore" | "restore-asking" => !says("BUSYKEY"),
        "function|load" | "function|restore" => !says("already exists"),
        _ => false,
    }
}

/// A writable replica's own keys may be in its primary's way, so it never stops for an error.
fn is_told_to_stop(txn: &Transaction) -> bool {
    let settings = &txn.config().replication;
    match txn.source() {
        Source::Primary => settings.on_error != ErrorBehavior::Ignore && settings.is_read_only,
        Source::File | Source::Clients => settings.on_error == ErrorBehavior::Panic,
    }
}

/// A file's loader decides itself when others may come in.
fn commit<'k>(instance: &'k Instance, txn: &mut Transaction<'k>) {
    if txn.source() == Source::Primary {
        if txn.has_ready_keys() {
            txn.on_behalf_of(Source::Clients, |txn| dispatch::serve_waiters(instance, txn));
        }
        txn.commit();
    }
}

/// Effects have the usual names, whatever `rename-command` says. Redis's may have the new ones.
fn resolve(instance: &Instance, request: Request) -> Result<&'static Command, String> {
    let command =
        instance.table.usual_names.resolve(request).or_else(|| instance.commands.resolve(request));
    let name = || request.name()[..request.name().len().min(64)].escape_ascii();
    match command {
        None => Err(format!("unknown command '{}'", name())),
        Some(command) if command.accepts_count(request.len()) => Ok(command),
        Some(_) => Err(format!("wrong number of arguments for '{}'", name())),
    }
}

impl Fault {
    fn new(offset: u64, problem: &[u8]) -> Self {
        let problem =
            String::from_utf8_lossy(problem.trim_ascii_end()).replace(char::is_control, " ");
        Self { offset, problem, is_torn: false, is_damage: false }
    }
}
