//! Holds a request against its user's ACL rules.

use std::sync::Arc;

use super::call::{Call, Origin};
use super::describe::describe_client;
use super::table::flags::*;
use super::table::{ChannelArguments, Command};
use super::{Instance, Session};
use crate::acl::{Account, Attempt, Denial, Incident, KeyAccess, Proviso, Reason};
use crate::client::Client;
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
#[inline(always)]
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
    std::hint::cold_path();
    check(&session.account, command, request)
        .inspect_err(|refusal| log(instance, session, refusal, origin))
}

pub fn check(
    account: &Account,
    command: &Command,
    request: Request,
) -> std::result::Result<(), Refusal> {
    judge(account, command, &attempt(command, request))
}

/// [Checks](check) a request, and allows for commands that `rename-command` has taken away, which
/// limits even a user who may do everything.
pub fn check_with_renamings(
    instance: &Instance,
    account: &Account,
    command: &Command,
    request: Request,
) -> std::result::Result<(), Refusal> {
    let proviso = proviso_with_renamings(instance, command);
    judge(account, command, &Attempt { proviso, ..attempt(command, request) })
}

pub fn proviso_with_renamings(instance: &Instance, command: &Command) -> Option<Proviso> {
    let renamings = &instance.config().renamed_commands;
    let is_renamed =
        |name: &str| renamings.iter().any(|(old, _)| old.eq_ignore_ascii_case(name.as_bytes()));
    // Whoever has given this command another name too has thought of it.
    let is_overlooked =
        command.as_powerful_as?.into_iter().any(is_renamed) && !is_renamed(command.name);
    if is_overlooked { Some(Proviso::OnlyByName) } else { command.proviso }
}

fn judge(
    account: &Account,
    command: &Command,
    attempt: &Attempt,
) -> std::result::Result<(), Refusal> {
    account.user().check(attempt).map_err(|denial| {
        let (reason, object) = match denial {
            Denial::Command => (Reason::Command, command.name.as_bytes()),
            Denial::Key(index) => (Reason::Key, attempt.keys[index].0),
            Denial::Channel(index) => (Reason::Channel, attempt.channels[index]),
        };
        Refusal { reason, object: object.into(), user: account.name.clone() }
    })
}

/// Whether one selector allows both this request and some access to every key with a prefix.
pub fn may_use_prefix(call: &Call, prefix: &[u8], access: KeyAccess) -> bool {
    let attempt = attempt(call.command, call.args.request());
    let user = call.session.account.user();
    user.selectors.iter().any(|it| it.allows_prefix(prefix, access) && it.check(&attempt).is_ok())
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

/// Whether the user may read a key that the request does not name.
pub fn may_read(call: &Call, key: &[u8]) -> bool {
    let attempt = || Attempt { keys: vec![(key, KeyAccess::READ)], ..Attempt::default() };
    call.session.account.is_unrestricted() || call.session.account.user().check(&attempt()).is_ok()
}

#[cold]
pub fn log(instance: &Instance, session: &Session, refusal: &Refusal, origin: Origin) {
    let context = match origin {
        Origin::Script => "lua",
        _ if origin == Origin::Transaction || session.multi.is_some() => "multi",
        _ => "toplevel",
    };
    session.publish_activity();
    record(instance, &session.client, refusal, context);
}

/// The first enabled user among those that a client's TLS certificate names. If it names only
/// others, ACL LOG says so.
pub fn certified_account(
    instance: &Instance,
    client: &Client,
    names: &[String],
) -> Option<Arc<Account>> {
    let mut accounts = names.iter().filter_map(|name| instance.acl.get(name.as_bytes()));
    let found = accounts.find(|account| account.user().is_enabled);
    if let (None, Some(name)) = (&found, names.last()) {
        let (reason, user) = (Reason::Certificate, name.as_bytes().into());
        record(instance, client, &Refusal { reason, object: Vec::new(), user }, "toplevel");
    }
    found
}

fn record(instance: &Instance, client: &Client, refusal: &Refusal, context: &'static str) {
    let [object, user] = [&refusal.object, &refusal.user]
        .map(|text| text[..text.len().min(LONGEST_LOGGED)].to_vec());
    let client = describe_client(instance, client);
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
    let channel_count = match command.channels {
        ChannelArguments::None => 0,
        ChannelArguments::First => 1,
        ChannelArguments::All | ChannelArguments::AllAsPatterns => usize::MAX,
    };
    Attempt {
        command_id: (!command.flags.contains(NO_AUTH)).then_some(command.id),
        proviso: command.proviso,
        first_argument: request.get(1),
        keys,
        channels: request.iter().skip(1).take(channel_count).collect(),
        are_channels_patterns: command.channels == ChannelArguments::AllAsPatterns,
    }
}
