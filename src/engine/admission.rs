//! Whether a connection's request may run at all.

use std::sync::atomic::Ordering;

use super::call::Origin;
use super::table::Command;
use super::table::flags::*;
use super::{Instance, Session, access};
use crate::config::Config;
use crate::keyspace::Gate;
use crate::resp::{Error, Request, Result};

pub const OUT_OF_MEMORY: Error =
    Error::new("OOM command not allowed when used memory > 'maxmemory'.");

pub const READ_ONLY: Error = Error::new("READONLY You can't write against a read only replica.");
pub const PRIMARY_DOWN: Error =
    Error::new("MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.");

/// How much of a client's text an error about an unknown command quotes.
const LONGEST_QUOTE: usize = 128;

/// The checks, in the order in which Redis makes them.
#[inline(always)]
pub fn admit(
    instance: &Instance,
    config: &Config,
    session: &Session,
    command: &Command,
    request: Request,
    gates: Gate,
) -> Result {
    let flags = command.flags;
    if !command.accepts_count(request.len()) {
        return Err(command.wrong_arity());
    }
    if flags.contains(FOR_DEBUGGING)
        && !config.debug_command.admits(session.client.endpoint.is_local)
    {
        return Err(Error::new(
            "ERR DEBUG command not allowed. If the enable-debug-command option is set to \
             \"local\", you can run it from a local connection, otherwise you need to set this \
             option in the configuration file, and then restart the server.",
        ));
    }
    if session.must_authenticate(&instance.acl) && !flags.contains(NO_AUTH) {
        return Err(Error::new("NOAUTH Authentication required."));
    }
    if flags.contains(NO_MULTI) && session.multi.is_some() {
        return Err(Error::new("ERR Command not allowed inside a transaction"));
    }
    access::enforce(instance, session, command, request, Origin::Connection)
        .map_err(|refusal| Error::quoting("NOPERM ", &refusal.brief(), ""))?;
    check_state(instance, config, session, command, gates)
        .map_err(|error| redirection(instance, config, session, command, request).unwrap_or(error))
}

/// A request is routed once it has its locks. But if it belongs elsewhere, this node's troubles are
/// not its client's.
#[cold]
fn redirection(
    instance: &Instance,
    config: &Config,
    session: &Session,
    command: &Command,
    request: Request,
) -> Option<Error> {
    let routing = instance.routing.as_ref()?;
    routing.check_request(&instance.scripting, config, session, None, command, request).err()
}

#[inline(always)]
fn check_state(
    instance: &Instance,
    config: &Config,
    session: &Session,
    command: &Command,
    gates: Gate,
) -> Result {
    let (flags, needs) = (command.flags, session.needs(command));
    // Queuing takes memory too, whatever the command.
    if session.is_out_of_memory && (needs.contains(DENYOOM) || session.would_queue(command)) {
        return Err(OUT_OF_MEMORY);
    }
    if needs.contains(WRITE) {
        check_writable(instance, config, gates)?;
    }
    if session.is_subscribed() && !session.is_resp3() && !flags.contains(WHILE_SUBSCRIBED) {
        return Err(not_while_subscribed(command));
    }
    if !gates.is_empty() {
        check_gates(instance, config, session, command, gates)?;
    }
    if instance.scripting.running.is_busy() && !flags.contains(ALLOW_BUSY) {
        instance.scripting.running.check_not_busy()?;
    }
    if (session.is_monitor || session.is_replica)
        && flags.intersects(READONLY | WRITE | MAY_REPLICATE | RUNS_SCRIPT)
    {
        return Err(Error::new("ERR Replica can't interact with the keyspace"));
    }
    Ok(())
}

#[inline]
pub fn check_writable(instance: &Instance, config: &Config, gates: Gate) -> Result {
    if gates.is_empty() && config.replication.least_replicas == 0 {
        Ok(())
    } else {
        refuse_write(instance, config, gates)
    }
}

#[cold]
fn refuse_write(instance: &Instance, config: &Config, gates: Gate) -> Result {
    check_disk(instance, config, gates)?;
    let settings = &config.replication;
    if gates.contains(Gate::REPLICA) {
        return if settings.is_read_only { Err(READ_ONLY) } else { Ok(()) };
    }
    if settings.most_lag_seconds > 0
        && instance.keyspace.gates.good_replicas.load(Ordering::Relaxed) < settings.least_replicas
    {
        return Err(Error::new("NOREPLICAS Not enough good replicas to write."));
    }
    Ok(())
}

fn check_disk(instance: &Instance, config: &Config, gates: Gate) -> Result {
    if gates.contains(Gate::SAVE_FAILED)
        && config.persistence.stops_writes_on_error
        && config.persistence.saves_by_itself()
    {
        return Err(Error::new(
            "MISCONF Redis is configured to save RDB snapshots, but it's currently unable to \
             persist to disk. Commands that may modify the data set are disabled, because this \
             instance is configured to report errors during writes if RDB snapshotting fails \
             (stop-writes-on-bgsave-error option). Please check the Redis logs for details about \
             the RDB error.",
        ));
    }
    if gates.contains(Gate::AOF_FAILED)
        && let Some(error) = instance.keyspace.gates.reason(Gate::AOF_FAILED)
    {
        return Err(format!("MISCONF Errors writing to the AOF file: {error}").into());
    }
    Ok(())
}

pub fn is_stale(config: &Config, gates: Gate) -> bool {
    gates.contains(Gate::TORN)
        || (gates.contains(Gate::STALE) && !config.replication.serves_stale_data)
        || is_stopped_by_disk(config, gates)
}

/// Whether this is a replica that takes no more from its primary, since it could not store it.
pub fn is_stopped_by_disk(config: &Config, gates: Gate) -> bool {
    gates.contains(Gate::REPLICA | Gate::AOF_FAILED) && !config.replication.ignores_disk_errors
}

#[inline(never)]
fn check_gates(
    instance: &Instance,
    config: &Config,
    session: &Session,
    command: &Command,
    gates: Gate,
) -> Result {
    // Health checks and Sentinel learn of a failing disk, or of a replica that is stuck, this way.
    // Sentinel would take MASTERDOWN for a sign of health.
    if command.flags.contains(CHECKS_HEALTH) {
        check_disk(instance, config, gates)?;
        if let Some(problem) = instance.keyspace.gates.reason(Gate::UNREPLICATED) {
            return Err(format!("MISCONF This replica cannot follow its master: {problem}").into());
        }
    }
    if is_stale(config, gates) && !session.all_have(command, STALE) {
        if is_stopped_by_disk(config, gates) {
            check_disk(instance, config, gates)?;
        }
        return Err(PRIMARY_DOWN);
    }
    if gates.contains(Gate::LOADING) && !session.all_have(command, LOADING) {
        return Err(Error::new("LOADING Redis is loading the dataset in memory"));
    }
    Ok(())
}

#[cold]
fn not_while_subscribed(command: &Command) -> Error {
    let allowed =
        "only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context";
    format!("ERR Can't execute '{}': {allowed}", command.name).into()
}

/// A web page can make a browser post to this port, with commands in the body.
pub fn is_http(request: Request) -> bool {
    request.name().eq_ignore_ascii_case(b"POST") || request.name().eq_ignore_ascii_case(b"Host:")
}

#[cold]
pub fn unknown_command(instance: &Instance, request: Request) -> Error {
    let (name, quoted) =
        (request.name(), |text: &[u8], room: usize| text[..text.len().min(room)].to_vec());
    if let (Some(container), Some(word)) = (instance.commands.get(name), request.get(1)) {
        let advice = format!("'. Try {} HELP.", container.name.to_uppercase());
        return Error::quoting("ERR unknown subcommand '", &quoted(word, LONGEST_QUOTE), &advice);
    }
    let mut arguments = Vec::new();
    for argument in request.iter().skip(1) {
        let Some(room @ 1..) = LONGEST_QUOTE.checked_sub(arguments.len()) else { break };
        arguments.extend([b"'", &quoted(argument, room)[..], b"' "].concat());
    }
    let between: &[u8] = if arguments.is_empty() { b"'" } else { b"', with args beginning with: " };
    Error::quoting(
        "ERR unknown command '",
        &[&quoted(name, LONGEST_QUOTE), between, &arguments].concat(),
        "",
    )
}
