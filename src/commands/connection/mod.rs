//! Commands about the connection itself.

mod client;
mod client_list;
mod tracking;

use super::common::modules::write_modules;
use crate::REDIS_VERSION;
use crate::acl::{DEFAULT_USER, Reason};
use crate::commands::cluster;
use crate::config::Config;
use crate::engine::Origin;
use crate::engine::access::{self, Refusal};
use crate::engine::prelude::*;
use crate::engine::session::ReplyMode;
use crate::replication::Replication;
use crate::resp::{Protocol, Request};

pub fn commands() -> Vec<Command> {
    let handshake = NOSCRIPT | LOADING | STALE | FAST | NO_AUTH | ALLOW_BUSY;
    let exit = handshake | NOT_QUEUED | WHILE_SUBSCRIBED;
    vec![
        Command::new("ping", -1, CHECKS_HEALTH | FAST | WHILE_SUBSCRIBED, ping)
            .tips("request_policy:all_shards response_policy:all_succeeded")
            .since("1.0.0")
            .syntax("[message]")
            .summary("Answers PONG, or with the message."),
        Command::new("echo", 2, LOADING | STALE | FAST, echo)
            .since("1.0.0")
            .syntax("message")
            .summary("Answers with the message."),
        Command::new("select", 2, LOADING | STALE | FAST, select)
            .since("1.0.0")
            .syntax("index:int")
            .summary("Chooses the database for this connection."),
        Command::new("auth", -2, handshake, auth)
            .secrets(|_, _, index| index >= 1)
            .since("1.0.0")
            .syntax("[username] password")
            .summary("Logs in."),
        Command::new("hello", -1, handshake, hello)
            .secrets(follows_auth)
            .since("6.0.0")
            .syntax("[protover:int [AUTH (username password)] [SETNAME clientname]]")
            .summary("Chooses RESP2 or RESP3, and describes the server."),
        Command::new("reset", 1, exit | CHANNELS, reset)
            .since("6.2.0")
            .summary("Makes the connection as it was when new."),
        Command::new("quit", -1, exit, quit).since("1.0.0").summary("Closes the connection."),
        client::command(),
    ]
}

fn ping(call: &mut Call) -> Result {
    let message = call.args.next();
    call.args.end().map_err(|_| call.wrong_arity())?;
    match message {
        _ if call.session.is_subscribed()
            && !call.session.is_resp3()
            && call.origin != Origin::Script =>
        {
            call.reply.bulks([b"pong", message.unwrap_or_default()])
        }
        Some(message) => call.reply.bulk(message),
        None => call.reply.simple("PONG"),
    }
    Ok(())
}

fn echo(call: &mut Call) -> Result {
    call.reply.bulk(call.args.bytes()?);
    Ok(())
}

fn select(call: &mut Call) -> Result {
    if call.args.clone().integer().is_ok_and(|index| index != 0) {
        cluster::forbid(call)?;
    }
    call.session.database = call.database()?;
    call.reply.ok();
    Ok(())
}

fn auth(call: &mut Call) -> Result {
    let (first, second) = (call.args.bytes()?, call.args.next());
    call.args.end()?;
    match second {
        Some(secret) if first == cluster::INTERNAL_USER => cluster::log_in_as_node(call, secret)?,
        Some(password) => authenticate(call, first, password)?,
        None if call.instance.acl.default.user().takes_any_password => {
            return Err(Error::new(
                "ERR AUTH <password> called without any password configured for the default user. \
                 Are you sure your configuration is correct?",
            ));
        }
        None => authenticate(call, DEFAULT_USER, first)?,
    }
    call.reply.ok();
    Ok(())
}

fn authenticate(call: &mut Call, user: &[u8], password: &[u8]) -> Result {
    let Some(account) = call.instance.acl.authenticate(user, password) else {
        let refusal = Refusal {
            reason: Reason::Auth,
            object: call.args.request().name().into(),
            user: user.into(),
        };
        access::log(call.instance, call.session, &refusal, call.origin);
        return Err(Error::new("WRONGPASS invalid username-password pair or user is disabled."));
    };
    call.session.log_in(account, true);
    Ok(())
}

fn hello(call: &mut Call) -> Result {
    let mut protocol = call.reply.protocol;
    if !call.args.is_empty() {
        protocol = match call
            .args
            .integer_or(Error::new("ERR Protocol version is not an integer or out of range"))?
        {
            2 => Protocol::Resp2,
            3 => Protocol::Resp3,
            _ => return Err(Error::new("NOPROTO unsupported protocol version")),
        };
    }
    let (mut credentials, mut name) = (None, None);
    while let Some(option) = call.args.option() {
        match (&*option, call.args.len()) {
            (b"AUTH", 2..) => credentials = Some((call.args.bytes()?, call.args.bytes()?)),
            (b"SETNAME", 1..) => name = Some(client::name(call.args.bytes()?)?),
            _ => {
                return Err(Error::quoting(
                    "ERR Syntax error in HELLO option '",
                    option.original,
                    "'",
                ));
            }
        }
    }
    if let Some((user, password)) = credentials {
        authenticate(call, user, password)?;
    }
    if call.session.must_authenticate(&call.instance.acl) {
        return Err(Error::new(
            "NOAUTH HELLO must be called with the client already authenticated, otherwise the \
             HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and \
             select the RESP protocol version at the same time",
        ));
    }
    if let Some(name) = name {
        call.session.relabel(|labels| labels.name = name);
    }
    switch_protocol(call, protocol);
    describe_server(call);
    Ok(())
}

fn describe_server(call: &mut Call) {
    let (reply, mode) = (&mut *call.reply, cluster::mode(call.txn.config()));
    let role =
        if call.instance.service::<Replication>().is_primary() { "master" } else { "replica" };
    reply.map(7);
    ["server", "redis", "version", REDIS_VERSION, "proto"].iter().for_each(|word| reply.bulk(word));
    reply.integer(reply.protocol as i64);
    reply.bulk("id");
    reply.integer(call.session.client.id as i64);
    ["mode", mode, "role", role, "modules"].iter().for_each(|word| reply.bulk(word));
    write_modules(reply, call.instance.table);
}

fn switch_protocol(call: &mut Call, protocol: Protocol) {
    (call.reply.protocol, call.session.protocol) = (protocol, protocol);
    call.session.client.set_protocol(protocol);
}

fn reset(call: &mut Call) -> Result {
    if call.session.is_replica {
        return Err(Error::new("ERR can only reset normal client connections"));
    }
    let session = &mut *call.session;
    call.instance.withdraw(session);
    session.collect_mail(call.reply);
    (session.database, session.reply_mode, session.touches, session.no_evict) =
        (0, ReplyMode::On, true, false);
    (session.wants_debugger, session.reads_replicas) = (false, false);
    session.log_in(call.instance.acl.default.clone(), call.instance.acl.default.is_open());
    session.relabel(|labels| labels.name = String::new());
    switch_protocol(call, Protocol::Resp2);
    call.reply.simple("RESET");
    Ok(())
}

fn quit(call: &mut Call) -> Result {
    call.session.is_closing = true;
    call.reply.ok();
    Ok(())
}

/// HELLO has a user and a password after AUTH.
fn follows_auth(_: &Config, request: Request, index: usize) -> bool {
    let mut earlier = (index.saturating_sub(2)..index).filter_map(|earlier| request.get(earlier));
    earlier.any(|word| word.eq_ignore_ascii_case(b"AUTH"))
}
