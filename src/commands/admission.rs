//! Whether a connection's request may run at all.

use super::call::Origin;
use super::prelude::*;
use super::{Instance, Session, access};
use crate::config::Config;
use crate::resp::Request;

pub const OUT_OF_MEMORY: Error =
    Error::new("OOM command not allowed when used memory > 'maxmemory'.");

/// How much of a client's text an error about an unknown command quotes.
const LONGEST_QUOTE: usize = 128;

/// The checks, in the order in which Redis makes them.
#[inline]
pub fn admit(
    instance: &Instance,
    config: &Config,
    session: &Session,
    command: &Command,
    request: Request,
) -> Result {
    let (flags, needs) = (command.flags, session.needs(command));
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
    if session.must_authenticate(instance) && !flags.contains(NO_AUTH) {
        return Err(Error::new("NOAUTH Authentication required."));
    }
    if flags.contains(NO_MULTI) && session.transaction.is_some() {
        return Err(Error::new("ERR Command not allowed inside a transaction"));
    }
    access::enforce(instance, session, command, request, Origin::Connection)
        .map_err(|refusal| Error::quoting("NOPERM ", &refusal.brief(), ""))?;
    if config.extras.cluster.is_enabled {
        super::cluster::check_request(session, command, request)?;
    }
    // Queuing takes memory too, whatever the command.
    if session.is_out_of_memory && (needs.contains(DENYOOM) || session.would_queue(command)) {
        return Err(OUT_OF_MEMORY);
    }
    if needs.contains(WRITE) {
        check_replicas(config)?;
    }
    if session.is_subscribed() && !session.is_resp3() && !flags.contains(WHILE_SUBSCRIBED) {
        let allowed = "only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context";
        return Err(format!("ERR Can't execute '{}': {allowed}", command.name).into());
    }
    if instance.scripting.running.is_busy() && !flags.contains(ALLOW_BUSY) {
        instance.scripting.running.check_not_busy()?;
    }
    if session.is_monitor && flags.intersects(READONLY | WRITE | MAY_REPLICATE | RUNS_SCRIPT) {
        return Err(Error::new("ERR Replica can't interact with the keyspace"));
    }
    Ok(())
}

#[inline]
pub fn check_replicas(config: &Config) -> Result {
    let needs_replicas = config.min_replicas_to_write > 0 && config.min_replicas_max_lag > 0;
    if needs_replicas {
        Err(Error::new("NOREPLICAS Not enough good replicas to write."))
    } else {
        Ok(())
    }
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
