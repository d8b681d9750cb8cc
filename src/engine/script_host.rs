//! A script's run: the checks before it, and its way back to the commands.
//!
//! The script holds the token, takes each shard at first touch and keeps it to its end. So it is
//! atomic whatever keys it uses, and plain commands on other shards go on beside it. One that is
//! [confined](super::confinement) to its declared keys has locked those instead.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::admission::{self, OUT_OF_MEMORY};
use super::args::Args;
use super::call::{Call, Origin};
use super::confinement::BEYOND_KEYS;
use super::routing::ScriptRouting;
use super::table::Command;
use super::table::flags::*;
use super::{Instance, Session, access, dispatch};
use crate::journal::Destinations;
use crate::keyspace::{KeyHash, Source, Transaction};
use crate::resp::{Error, Reply, Request, Result};
use crate::script::{Busy, Host, Invocation, Outcome, Running, ScriptFlags};
use crate::stats::CommandStat;

/// A script that has run for this long gets its worker replaced.
const HAND_OVER_AFTER: Duration = Duration::from_millis(5);
const KILLED: Error = Error::new("ERR Script killed by user with SCRIPT KILL...");

/// `flags` is `None` for a script without a shebang, which is judged command by command instead.
pub fn run_script<'a>(
    call: &mut Call<'a, '_>,
    flags: Option<ScriptFlags>,
    keys: Args<'a>,
    script: impl FnOnce(Invocation<Args<'a>>) -> Result<Outcome>,
) -> Result {
    let Call { args, txn, reply, session, instance, command, .. } = call;
    let routing = instance.routing.as_ref();
    let routing = routing.map(|routing| routing.begin_script(flags, keys.clone())).transpose()?;
    let is_read_only = command.flags.contains(READONLY)
        || flags.is_some_and(|flags| flags.contains(ScriptFlags::NO_WRITES));
    let gates = instance.keyspace.gates.raised();
    if admission::is_stale(txn.config(), gates)
        && !flags.is_some_and(|flags| flags.contains(ScriptFlags::ALLOW_STALE))
    {
        return Err(match flags {
            None => admission::PRIMARY_DOWN,
            Some(_) => Error::new(
                "MASTERDOWN Link with MASTER is down, replica-serve-stale-data is set to 'no' and \
                 'allow-stale' flag is not set on the script.",
            ),
        });
    }
    if let Some(flags) = flags.filter(|flags| !flags.contains(ScriptFlags::NO_WRITES)) {
        let is_writable =
            check_writable(instance, txn).map_err(|error| match error == admission::READ_ONLY {
                true => {
                    Error::new("READONLY Can not run script with write flag on readonly replica")
                }
                false => error,
            });
        if is_read_only {
            return Err(Error::new(
                "ERR Can not execute a script with write flag using *_ro command.",
            ));
        }
        is_writable?;
        if session.is_out_of_memory && !flags.contains(ScriptFlags::ALLOW_OOM) {
            return Err(OUT_OF_MEMORY);
        }
    }

    let (database, memory_limit) = (session.database, txn.config().lua_memory_limit);
    let refuses_growth = flags.is_none() && session.is_out_of_memory;
    let is_function = command.name.starts_with("fcall");
    let running = txn.has_token().then_some(&instance.scripting.running);
    running.into_iter().for_each(Running::begin);
    txn.fix_time();
    let mut host = ScriptHost {
        txn,
        session,
        instance,
        request: args.request(),
        running,
        has_written: false,
        is_function,
        is_read_only,
        refuses_growth,
        routing,
        first_interrupt: None,
    };
    let outcome =
        script(Invocation { keys, arguments: args.rest(), host: &mut host, reply, memory_limit });
    drop(host);
    session.database = database;

    match outcome? {
        Outcome::Replied => {}
        Outcome::Failed(error) => return Err(error),
        // That error is in the statistics already.
        Outcome::FailedInCommand(error) => {
            reply.error(&error);
            txn.counters().of_command(command.id).add(CommandStat::Failed, 1);
        }
    }
    Ok(())
}

/// Old journals hold scripts, not their effects, and a replay is never refused.
#[inline]
fn check_writable(instance: &Instance, txn: &Transaction) -> Result {
    match txn.source() {
        Source::Clients => {
            admission::check_writable(instance, txn.config(), instance.keyspace.gates.raised())
        }
        Source::Primary | Source::File => Ok(()),
    }
}

struct ScriptHost<'a, 'k> {
    txn: &'a mut Transaction<'k>,
    session: &'a mut Session,
    instance: &'k Instance,
    request: Request<'a>,
    /// `None` for a confined script, which has no loop and so never needs killing.
    running: Option<&'k Running>,
    has_written: bool,
    is_function: bool,
    is_read_only: bool,
    /// Out of memory, a script may not begin to write. One that has begun must be able to finish.
    refuses_growth: bool,
    /// `None` outside a cluster.
    routing: Option<Box<dyn ScriptRouting>>,
    /// Most scripts end before any.
    first_interrupt: Option<Instant>,
}

impl ScriptHost<'_, '_> {
    fn admit(&mut self, command: &'static Command, request: Request) -> Result {
        let flags = command.flags;
        let may_debug = || {
            self.instance.lets_scripts_debug.load(Ordering::Relaxed)
                && self.txn.config().debug_command.admits(self.session.client.endpoint.is_local)
        };
        if flags.contains(NOSCRIPT) && !(flags.contains(FOR_DEBUGGING) && may_debug()) {
            return Err(Error::new("ERR This Redis command is not allowed from script"));
        }
        access::enforce(self.instance, self.session, command, request, Origin::Script).map_err(
            |refusal| Error::quoting("ERR ACL failure in script: ", &refusal.brief(), ""),
        )?;
        if !flags.contains(STALE)
            && admission::is_stale(self.txn.config(), self.instance.keyspace.gates.raised())
        {
            return Err(Error::new("ERR Can not execute the command on a stale replica"));
        }
        if self.is_read_only && flags.intersects(WRITE | MAY_REPLICATE) {
            return Err(Error::new("ERR Write commands are not allowed from read-only scripts."));
        }
        if self.running.is_none() && !self.has_locks_for(command, request) {
            return Err(Error::new(
                "ERR The script has strayed from the keys that it was proved to use",
            ));
        }
        if let Some(routing) = &mut self.routing {
            if self.txn.has_token() {
                dispatch::lock_with_token(self.txn, command, request);
            }
            routing.check(self.session, self.txn, command, request)?;
        }
        if flags.contains(WRITE) {
            // One that has begun to write must be able to finish.
            if !self.has_written {
                check_writable(self.instance, self.txn)?;
            }
            if self.refuses_growth && flags.contains(DENYOOM) {
                return Err(OUT_OF_MEMORY);
            }
            (self.refuses_growth, self.has_written) = (false, true);
            if self.running.is_some_and(|running| !running.claim_write()) {
                return Err(KILLED);
            }
        }
        Ok(())
    }

    /// The check at run time behind the proof.
    fn has_locks_for(&self, command: &Command, request: Request) -> bool {
        let mut has_all = !command.flags.intersects(BEYOND_KEYS);
        command.for_each_key(request, |key, _| has_all &= self.txn.holds(KeyHash::of(key)));
        has_all
    }
}

impl Host for ScriptHost<'_, '_> {
    fn call(&mut self, request: Request, reply: &mut Reply) {
        let instance = self.instance;
        let admitted = match instance.commands.resolve(request) {
            None => Err(Error::new("ERR Unknown Redis command called from script")),
            Some(command) if !command.accepts_count(request.len()) => {
                Err(Error::new("ERR Wrong number of args calling Redis command from script"))
            }
            Some(command) => self.admit(command, request).map(|()| command),
        };
        match admitted {
            Ok(command) => {
                let Self { txn, session, .. } = self;
                if txn.has_token() {
                    dispatch::lock_with_token(txn, command, request);
                }
                txn.lap();
                Call::new(instance, txn, session, reply, command, request, Origin::Script).run();
            }
            Err(error) => {
                dispatch::refuse(instance, instance.commands.resolve(request), &error, reply)
            }
        }
    }

    fn may_call(&mut self, request: Request) -> Result<bool> {
        let command = self
            .instance
            .commands
            .resolve(request)
            .ok_or(Error::new("ERR Invalid command passed to redis.acl_check_cmd()"))?;
        if !command.accepts_count(request.len()) {
            return Err(Error::new("ERR Wrong number of args for redis.acl_check_cmd()"));
        }
        Ok(access::check(&self.session.account, command, request).is_ok())
    }

    fn set_destinations(&mut self, destinations: Destinations) {
        self.txn.set_destinations(destinations);
    }

    fn check_interrupt(&mut self) -> Result {
        let Some(running) = self.running else { return Ok(()) };
        let now = Instant::now();
        let started = self.first_interrupt.get_or_insert(now);
        // Lua 5.1 cannot yield here, so another thread must serve the other connections.
        if now - *started > HAND_OVER_AFTER {
            crate::workers::hand_over();
        }
        let threshold = Duration::from_millis(self.txn.config().busy_after_millis);
        if !threshold.is_zero() && now - *started >= threshold && !running.is_busy() {
            tracing::warn!(
                "Slow script detected: still in execution after {} milliseconds.",
                threshold.as_millis()
            );
            running.declare(Some(Busy {
                is_function: self.is_function,
                request: self.request.to_owned(),
                started: *started,
            }));
        }
        if running.is_killed() { Err(KILLED) } else { Ok(()) }
    }
}

impl Drop for ScriptHost<'_, '_> {
    fn drop(&mut self) {
        self.txn.set_destinations(Destinations::all());
        if self.first_interrupt.is_some() {
            self.instance.scripting.running.declare(None);
        }
    }
}
