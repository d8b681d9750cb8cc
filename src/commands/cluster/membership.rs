//! The subcommands that change a cluster's nodes, their roles and their epochs.

use std::net::IpAddr;

use super::{RESHAPES, VARIES, node, reshape};
use crate::cluster::message::{Address, NodeFlags, NodeId};
use crate::cluster::state::FailoverMode;
use crate::cluster::{BUS_PORT_OFFSET, Locked};
use crate::engine::prelude::*;
use crate::number::parse_integer;

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("cluster|meet", -4, RESHAPES, |call| reshape(call, meet))
            .since("3.0.0")
            .syntax("ip port:int [cluster-bus-port:int]")
            .summary("Joins this node and another into one cluster."),
        Command::new("cluster|forget", 3, RESHAPES, |call| reshape(call, forget))
            .since("3.0.0")
            .syntax("node-id")
            .summary("Takes a node out of the cluster."),
        Command::new("cluster|replicate", 3, RESHAPES, |call| reshape(call, replicate))
            .since("3.0.0")
            .syntax("node-id")
            .summary("Makes this node a replica of a primary."),
        Command::new("cluster|failover", -2, RESHAPES, |call| reshape(call, failover))
            .since("3.0.0")
            .syntax("[FORCE|TAKEOVER]")
            .summary("Has this replica take its primary's place."),
        Command::new("cluster|reset", -2, ADMIN | NOSCRIPT | STALE | ALL_SHARDS, reset)
            .since("3.0.0")
            .syntax("[HARD|SOFT]")
            .summary("Has this node forget the others, and its slots."),
        Command::new("cluster|set-config-epoch", 3, RESHAPES, |call| {
            reshape(call, set_config_epoch)
        })
        .since("3.0.0")
        .syntax("config-epoch:int")
        .summary("Gives a new node its first epoch."),
        Command::new("cluster|bumpepoch", 2, RESHAPES, |call| reshape(call, bumpepoch))
            .tips(VARIES)
            .since("3.0.0")
            .summary("Gives this node the highest epoch, without a vote."),
        Command::new("cluster|saveconfig", 2, RESHAPES, |call| reshape(call, saveconfig))
            .since("3.0.0")
            .summary("Writes nodes.conf."),
    ]
}

fn meet(call: &mut Call, state: &mut Locked) -> Result {
    if call.args.len() > 3 {
        return Err(call.unknown_subcommand());
    }
    let (host, port_text) = (call.args.bytes()?, call.args.bytes()?);
    let number = |kind, text| {
        parse_integer(text).ok_or_else(|| {
            Error::quoting(&format!("ERR Invalid {kind} port specified: "), text, "")
        })
    };
    let port = number("base", port_text)?;
    let bus_port = match call.args.next() {
        Some(text) => number("bus", text)?,
        None => port.saturating_add(BUS_PORT_OFFSET.into()),
    };
    let ip = str::from_utf8(host).ok().and_then(|host| host.parse::<IpAddr>().ok());
    let (Some(ip), Ok(port @ 1..), Ok(bus_port @ 1..)) =
        (ip, u16::try_from(port), u16::try_from(bus_port))
    else {
        let address = [host, b":", port_text].concat();
        return Err(Error::quoting("ERR Invalid node address specified: ", &address, ""));
    };
    let (port, tls_port) =
        if call.txn.config().tls.secures_cluster { (0, port) } else { (port, 0) };
    state.meet(Address { ip: ip.to_string().into(), port, tls_port, bus_port });
    Ok(())
}

fn forget(call: &mut Call, state: &mut Locked) -> Result {
    // Word of it may have come over the bus first.
    let named = NodeId::parse(call.args.clone().bytes()?);
    if named.is_some_and(|id| state.is_banned(id) && state.node(id).is_none()) {
        return Ok(());
    }
    match node(&mut call.args, state)? {
        id if id == state.myself().id => {
            Err(Error::new("ERR I tried hard but I can't forget myself..."))
        }
        id if Some(id) == state.myself().primary => Err(Error::new("ERR Can't forget my master!")),
        id => {
            state.forget(id);
            Ok(())
        }
    }
}

fn replicate(call: &mut Call, state: &mut Locked) -> Result {
    let (id, myself) = (node(&mut call.args, state)?, state.myself());
    if id == myself.id {
        return Err(Error::new("ERR Can't replicate myself"));
    }
    if !state.node(id).is_some_and(|node| node.is_primary()) {
        return Err(Error::new("ERR I can only replicate a master, not a replica."));
    }
    if myself.is_primary() && (myself.is_voter() || call.txn.key_count() > 0) {
        return Err(Error::new(
            "ERR To set a master the node must be empty and without assigned slots.",
        ));
    }
    state.replicate(id);
    Ok(())
}

fn failover(call: &mut Call, state: &mut Locked) -> Result {
    let mode = match (call.args.option().as_deref(), call.args.len()) {
        (_, 1..) => return Err(call.unknown_subcommand()),
        (None, _) => FailoverMode::Agreed,
        (Some(b"FORCE"), _) => FailoverMode::Force,
        (Some(b"TAKEOVER"), _) => FailoverMode::Takeover,
        _ => return Err(Error::SYNTAX),
    };
    if state.myself().is_primary() {
        return Err(Error::new("ERR You should send CLUSTER FAILOVER to a replica"));
    }
    let primary = state.primary_of(state.myself());
    let primary = primary.ok_or(Error::new("ERR I'm a replica but my master is unknown to me"))?;
    if mode == FailoverMode::Agreed
        && (primary.is(NodeFlags::FAILED) || !state.is_connected(primary.id))
    {
        return Err(Error::new("ERR Master is down or failed, please use CLUSTER FAILOVER FORCE"));
    }
    state.fail_over(mode);
    Ok(())
}

fn reset(call: &mut Call) -> Result {
    reshape(call, |call, state| {
        let is_hard = match (call.args.option().as_deref(), call.args.len()) {
            (_, 1..) => return Err(call.unknown_subcommand()),
            (None | Some(b"SOFT"), _) => false,
            (Some(b"HARD"), _) => true,
            _ => return Err(Error::SYNTAX),
        };
        let has_keys = call.txn.key_count() > 0;
        if has_keys && state.myself().is_primary() {
            return Err(Error::new(
                "ERR CLUSTER RESET can't be called with master nodes containing keys",
            ));
        }
        state.renew_secret().map_err(|problem| format!("ERR {problem}"))?;
        if has_keys {
            call.txn.discard(None);
            call.txn.publish_figures();
            call.txn.journal(|effect| effect.word("FLUSHALL"));
        }
        state.reset(is_hard);
        Ok(())
    })
}

fn set_config_epoch(call: &mut Call, state: &mut Locked) -> Result {
    match call.args.integer()? {
        epoch @ ..0 => Err(format!("ERR Invalid config epoch specified: {epoch}").into()),
        _ if state.nodes().len() > 1 => Err(Error::new(
            "ERR The user can assign a config epoch only when the node does not know any other node.",
        )),
        _ if state.myself().config_epoch != 0 => {
            Err(Error::new("ERR Node config epoch is already non-zero"))
        }
        epoch => {
            state.set_config_epoch(epoch as u64);
            Ok(())
        }
    }
}

fn bumpepoch(call: &mut Call, state: &mut Locked) -> Result {
    let outcome = if state.bump_epoch() { "BUMPED" } else { "STILL" };
    call.reply.simple(&format!("{outcome} {}", state.myself().config_epoch));
    Ok(())
}

fn saveconfig(_: &mut Call, state: &mut Locked) -> Result {
    state.save();
    Ok(())
}
