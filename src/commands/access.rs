//! Holds a request against its user's ACL rules.

use super::call::Origin;
use super::connection::describe_client;
use super::prelude::*;
use super::{Instance, Session};
use crate::acl::{Account, Attempt, Denial, Incident, KeyAccess, Reason};
use crate::pubsub::Scope;
use crate::resp::Request;

/// How much of a refused key or user name ACL LOG keeps.
const LONGEST_LOGGED: usize = 1024;

pub struct Refusal {
    pub reason: Reason,
    /// The command, key or channel.
    pub object: Vec<u8>,
    pub user: Vec<u8>,
}

impl Refusal {
    /// For the user, who is not told which key or channel it was.
    pub fn brief(&self) -> Vec<u8> {
        match self.reason {
            Reason::Key | Reason::Channel => {
                format!("No permissions to access a {}", self.reason.name()).into()
            }
            _ => self.in_full(),
        }
    }

    pub fn in_full(&self) -> Vec<u8> {
        let verb: &[u8] = if self.reason == Reason::Command { b"run" } else { b"access" };
        [
            b"User ",
            &self.user[..],
            b" has no permissions to ",
            verb,
            b" the '",
            &self.object,
            b"' ",
            self.reason.name().as_bytes(),
        ]
        .concat()
    }
}

/// [Checks](check) a request, and logs a refusal.
#[inline]
pub fn enforce(
    instance: &Instance,
    session: &Session,
    command: &Command,
    request: Request,
    origin: Origin,
) -> std::result::Result<(), Refusal> {
    if session.account.is_unrestricted() {
        return Ok(());
    }
    check(&session.account, command, request)
        .inspect_err(|refusal| log(instance, session, refusal, origin))
}

pub fn check(
    account: &Account,
    command: &Command,
    request: Request,
) -> std::result::Result<(), Refusal> {
    let attempt = attempt(command, request);
    account.user().check(&attempt).map_err(|denial| {
        let (reason, object) = match denial {
            Denial::Command => (Reason::Command, command.name.as_bytes()),
            Denial::Key(index) => (Reason::Key, attempt.keys[index].0),
            Denial::Channel(index) => (Reason::Channel, attempt.channels[index]),
        };
        Refusal { reason, object: object.into(), user: account.name.clone() }
    })
}

/// Whether one selector allows both this request and the reading of every key, as SORT's BY and
/// GET need: the keys that they will read cannot be known beforehand.
pub fn may_read_any_key(call: &Call) -> bool {
    let attempt = attempt(call.command, call.args.request());
    call.session
        .account
        .user()
        .selectors
        .iter()
        .any(|selector| selector.reads_all_keys() && selector.check(&attempt).is_ok())
}

#[cold]
pub fn log(instance: &Instance, session: &Session, refusal: &Refusal, origin: Origin) {
    let context = match origin {
        Origin::Script => "lua",
        _ if origin == Origin::Transaction || session.transaction.is_some() => "multi",
        _ => "toplevel",
    };
    let [object, user] = [&refusal.object, &refusal.user]
        .map(|text| text[..text.len().min(LONGEST_LOGGED)].to_vec());
    session.publish_activity();
    let client = describe_client(instance, &session.client);
    let incident = Incident { reason: refusal.reason, context, object, user };
    instance.acl.log.lock().record(
        incident,
        client,
        instance.keyspace.clock.now(),
        instance.config().acl.log_len,
    );
}

/// Closes the clients whose user is gone, or may no longer hear a channel that they listen to.
pub fn enforce_changes(call: &mut Call) {
    let (instance, subscriptions) = (call.instance, call.instance.keyspace.pubsub.subscriptions());
    for client in instance.clients.all() {
        let name = client.labels.lock().user.clone();
        let may_stay = instance.acl.get(&name).is_some_and(|account| {
            subscriptions.get(&client.id).into_iter().flatten().all(|(scope, name)| {
                let attempt = Attempt {
                    channels: vec![name],
                    are_channels_patterns: *scope == Scope::Pattern,
                    ..Attempt::default()
                };
                account.user().check(&attempt).is_ok()
            })
        });
        if !may_stay {
            call.close(&client);
        }
    }
}

fn attempt<'a>(command: &Command, request: Request<'a>) -> Attempt<'a> {
    let narrowed = command.narrow_key_flags.map(|narrow| narrow(Call::arguments(command, request)));
    let mut keys = Vec::new();
    command.for_each_key(request, |key, flags| {
        let (flags, mut access) = (narrowed.unwrap_or(flags), KeyAccess::empty());
        access.set(KeyAccess::READ, flags.contains(ACCESS));
        access.set(KeyAccess::WRITE, flags.intersects(INSERT | UPDATE | DELETE));
        keys.push((key, access));
    });
    let channel_count = match command.name {
        "publish" | "spublish" => 1,
        "subscribe" | "ssubscribe" | "psubscribe" => usize::MAX,
        _ => 0,
    };
    Attempt {
        command_id: (!command.flags.contains(NO_AUTH)).then_some(command.id),
        first_argument: request.get(1),
        keys,
        channels: request.iter().skip(1).take(channel_count).collect(),
        are_channels_patterns: command.name == "psubscribe",
    }
}
