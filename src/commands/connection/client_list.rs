//! The subcommands of CLIENT that look at other connections, or act on them.

use std::sync::Arc;

use crate::client::{Client, ClientId};
use crate::clock::UnixMillis;
use crate::commands::common::lifetime::millis_from_now;
use crate::engine::prelude::*;
use crate::engine::{Instance, describe_client};
use crate::keyspace::Pauser;

pub fn info(call: &mut Call) -> Result {
    let client = call.session.client.clone();
    reply_with_descriptions(call, &[client])
}

pub fn list(call: &mut Call) -> Result {
    let clients = &call.instance.clients;
    call.session.publish_activity();
    let chosen = match (call.args.option().as_deref(), call.args.len()) {
        (None, _) => clients.all(),
        (Some(b"TYPE"), 1) => {
            let class = Class::parse(&mut call.args)?;
            clients.all().into_iter().filter(|client| Class::of(client) == class).collect()
        }
        (Some(b"ID"), count @ 1..) => {
            let ids = (0..count).map(|_| call.args.integer_or(Error::new("ERR Invalid client ID")));
            ids.collect::<Result<Vec<_>>>()?
                .into_iter()
                .filter_map(|id| clients.get(id as ClientId))
                .collect()
        }
        _ => return Err(Error::SYNTAX),
    };
    reply_with_descriptions(call, &chosen)
}

pub fn kill(call: &mut Call) -> Result {
    let is_by_address_alone = call.args.len() == 1;
    let filter = match is_by_address_alone {
        true => Filter { address: call.args.next(), ..Filter::default() },
        false => Filter::parse(&mut call.args, call.session.client.id, call.instance)?,
    };
    let mut victims = call.instance.clients.all();
    victims.retain(|client| filter.admits(client, call.txn.now()));
    victims.iter().for_each(|victim| call.close(victim));
    match (is_by_address_alone, victims.len()) {
        (true, 0) => return Err(Error::new("ERR No such client")),
        (true, _) => call.reply.ok(),
        (false, count) => call.reply.count(count),
    }
    Ok(())
}

pub fn unblock(call: &mut Call) -> Result {
    if call.args.len() > 2 {
        return Err(call.unknown_subcommand());
    }
    let mut id = call.args.split_off(1).ok_or(Error::SYNTAX)?;
    let error = match call.args.option().as_deref() {
        None | Some(b"TIMEOUT") => None,
        Some(b"ERROR") => Some(Error::new("UNBLOCKED client unblocked via CLIENT UNBLOCK")),
        Some(_) => return Err(Error::new("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")),
    };
    let keyspace = &call.instance.keyspace;
    let is_unblocked = keyspace.waiter_of(id.integer()? as ClientId).is_some_and(|waiter| {
        let Some(on_timeout) = &waiter.awaited.on_timeout else { return false };
        keyspace.interrupt(&waiter, |reply| match &error {
            None => on_timeout(reply),
            Some(error) => keyspace.fail(&waiter, error, reply),
        })
    });
    call.reply.integer(is_unblocked);
    Ok(())
}

pub fn pause(call: &mut Call) -> Result {
    if call.args.len() > 2 {
        return Err(call.unknown_subcommand());
    }
    let mut millis = call.args.split_off(1).ok_or(Error::SYNTAX)?;
    let holds_all = match call.args.option().as_deref() {
        None | Some(b"ALL") => true,
        Some(b"WRITE") => false,
        Some(_) => return Err(Error::new("ERR CLIENT PAUSE mode must be WRITE or ALL")),
    };
    let until = millis_from_now(&mut millis, call.txn.now())?;
    call.instance.keyspace.pause.extend(Pauser::Client, until, holds_all);
    call.reply.ok();
    Ok(())
}

pub fn unpause(call: &mut Call) -> Result {
    call.instance.unpause(Pauser::Client);
    call.reply.ok();
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Normal,
    PubSub,
    Primary,
    Replica,
}

impl Class {
    fn parse(args: &mut Args) -> Result<Self> {
        let name = args.keyword()?;
        match &*name {
            b"NORMAL" => Ok(Self::Normal),
            b"PUBSUB" => Ok(Self::PubSub),
            b"MASTER" => Ok(Self::Primary),
            b"REPLICA" | b"SLAVE" => Ok(Self::Replica),
            _ => Err(Error::quoting("ERR Unknown client type '", name.original, "'")),
        }
    }

    fn of(client: &Client) -> Self {
        match *client.activity.lock() {
            activity if activity.is_primary => Self::Primary,
            activity if activity.is_replica => Self::Replica,
            activity if activity.is_subscribed() => Self::PubSub,
            _ => Self::Normal,
        }
    }
}

/// Which clients CLIENT KILL closes.
#[derive(Default)]
struct Filter<'a> {
    id: Option<ClientId>,
    class: Option<Class>,
    user: Option<&'a [u8]>,
    address: Option<&'a [u8]>,
    local_address: Option<&'a [u8]>,
    least_age_seconds: Option<i64>,
    spared: Option<ClientId>,
}

impl<'a> Filter<'a> {
    fn parse(args: &mut Args<'a>, caller: ClientId, instance: &Instance) -> Result<Self> {
        let mut filter = Self { spared: Some(caller), ..Self::default() };
        while let Some(option) = args.option() {
            match &*option {
                b"ID" => {
                    filter.id = Some(
                        args.count_or(1, Error::new("ERR client-id should be greater than 0"))?
                            as ClientId,
                    )
                }
                b"TYPE" => filter.class = Some(Class::parse(args)?),
                b"ADDR" => filter.address = Some(args.bytes()?),
                b"LADDR" => filter.local_address = Some(args.bytes()?),
                b"MAXAGE" => match args
                    .integer_or(Error::new("ERR maxage is not an integer or out of range"))?
                {
                    ..=0 => return Err(Error::new("ERR maxage should be greater than 0")),
                    seconds => filter.least_age_seconds = Some(seconds),
                },
                b"USER" => match args.bytes()? {
                    user if instance.acl.get(user).is_some() => filter.user = Some(user),
                    user => return Err(Error::quoting("ERR No such user '", user, "'")),
                },
                b"SKIPME" => match &*args.keyword()? {
                    b"YES" => filter.spared = Some(caller),
                    b"NO" => filter.spared = None,
                    _ => return Err(Error::SYNTAX),
                },
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(filter)
    }

    fn admits(&self, client: &Client, now: UnixMillis) -> bool {
        self.spared != Some(client.id)
            && self.id.is_none_or(|id| id == client.id)
            && self.user.is_none_or(|user| user == client.labels.lock().user)
            && self.class.is_none_or(|class| class == Class::of(client))
            && self.address.is_none_or(|address| address == client.endpoint.address.as_bytes())
            && self
                .local_address
                .is_none_or(|address| address == client.endpoint.local_address.as_bytes())
            && self.least_age_seconds.is_none_or(|age| (now - client.connected_at) / 1000 >= age)
    }
}

fn reply_with_descriptions(call: &mut Call, clients: &[Arc<Client>]) -> Result {
    call.session.publish_activity();
    let lines: String =
        clients.iter().map(|client| describe_client(call.instance, client)).collect();
    call.reply.verbatim(lines);
    Ok(())
}
