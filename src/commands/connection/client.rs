//! CLIENT, and those of its subcommands that concern the caller's own connection.

use super::client_list::{info, kill, list, pause, unblock, unpause};
use super::tracking::{caching, getredir, tracking, trackinginfo};
use crate::client::Labels;
use crate::engine::prelude::*;
use crate::engine::session::ReplyMode;

pub fn command() -> Command {
    let own = NOSCRIPT | LOADING | STALE;
    let (admin, on_all_nodes) =
        (own | ADMIN, "request_policy:all_nodes response_policy:all_succeeded");
    let subcommands = vec![
        Command::new("client|id", 2, own, id)
            .since("5.0.0")
            .summary("Returns this connection's number."),
        Command::new("client|getname", 2, own, getname)
            .since("2.6.9")
            .summary("Returns this connection's name."),
        Command::new("client|setname", 3, own, setname)
            .tips(on_all_nodes)
            .since("2.6.9")
            .syntax("connection-name")
            .summary("Names this connection."),
        Command::new("client|setinfo", 4, own, setinfo)
            .tips(on_all_nodes)
            .since("7.2.0")
            .syntax("(LIB-NAME libname|LIB-VER libver)")
            .summary("Says which client library this connection uses."),
        Command::new("client|reply", 3, own, reply)
            .since("3.2.0")
            .syntax("(ON|OFF|SKIP)")
            .summary("Turns replies on or off, or skips the next."),
        Command::new("client|no-touch", 3, own, no_touch)
            .since("7.2.0")
            .syntax("(ON|OFF)")
            .summary("Keeps this connection's commands from counting as use of a key."),
        Command::new("client|no-evict", 3, admin, no_evict)
            .since("7.0.0")
            .syntax("(ON|OFF)")
            .summary("Keeps this connection from being closed to save memory."),
        Command::new("client|info", 2, own, info)
            .tips("nondeterministic_output")
            .since("6.2.0")
            .summary("Describes this connection."),
        Command::new("client|list", -2, admin, list)
            .tips("nondeterministic_output")
            .since("2.4.0")
            .syntax("[TYPE (NORMAL|MASTER|REPLICA|PUBSUB)] [ID client-id:int...]")
            .summary("Describes the connections."),
        Command::new("client|kill", -3, admin, kill)
            .since("2.4.0")
            .syntax(
                "(address|(ID client-id:int|TYPE (NORMAL|MASTER|SLAVE|REPLICA|PUBSUB)|USER \
                 username|ADDR address|LADDR address|SKIPME (YES|NO)|MAXAGE maxage:int)...)",
            )
            .summary("Closes connections."),
        Command::new("client|unblock", -3, admin, unblock)
            .since("5.0.0")
            .syntax("client-id:int [TIMEOUT|ERROR]")
            .summary("Ends another connection's wait."),
        Command::new("client|pause", -3, admin | ALL_SHARDS, pause)
            .since("3.0.0")
            .syntax("timeout:int [WRITE|ALL]")
            .summary("Holds all commands, or all writes, for some milliseconds."),
        Command::new("client|unpause", 2, admin, unpause).since("6.2.0").summary("Ends a pause."),
        Command::new("client|tracking", -3, own, tracking)
            .since("6.0.0")
            .syntax(
                "(ON|OFF) [REDIRECT client-id:int] [(PREFIX prefix)...] [BCAST] [OPTIN] [OPTOUT] \
                 [NOLOOP]",
            )
            .summary("Asks to be told when keys in the client's cache change."),
        Command::new("client|caching", 3, own, caching)
            .since("6.0.0")
            .syntax("(YES|NO)")
            .summary("Says whether the next command's keys will be cached."),
        Command::new("client|getredir", 2, own, getredir)
            .since("6.0.0")
            .summary("Returns the connection that gets this one's invalidations."),
        Command::new("client|trackinginfo", 2, own, trackinginfo)
            .since("6.2.0")
            .summary("Describes this connection's tracking."),
        Command::help("client|help", "5.0.0"),
    ];
    Command::container("client", subcommands)
        .since("2.4.0")
        .summary("Inspects and changes connections.")
}

fn id(call: &mut Call) -> Result {
    call.reply.integer(call.session.client.id as i64);
    Ok(())
}

fn getname(call: &mut Call) -> Result {
    let labels = call.session.client.labels.lock();
    call.reply.bulk_or_null(Some(&labels.name).filter(|name| !name.is_empty()));
    Ok(())
}

fn setname(call: &mut Call) -> Result {
    let name = name(call.args.bytes()?)?;
    call.session.relabel(|labels| labels.name = name);
    call.reply.ok();
    Ok(())
}

fn setinfo(call: &mut Call) -> Result {
    let (attribute, text) = (call.args.keyword()?, call.args.bytes()?);
    let field: fn(&mut Labels) -> &mut String = match &*attribute {
        b"LIB-NAME" => |labels| &mut labels.library_name,
        b"LIB-VER" => |labels| &mut labels.library_version,
        _ => return Err(Error::quoting("ERR Unrecognized option '", attribute.original, "'")),
    };
    let text = label(text, attribute.original)?;
    call.session.relabel(|labels| *field(labels) = text);
    call.reply.ok();
    Ok(())
}

pub fn name(text: &[u8]) -> Result<String> {
    label(text, b"Client names")
}

/// CLIENT LIST parts its fields by spaces and its clients by newlines, so a label may have neither.
fn label(text: &[u8], subject: &[u8]) -> Result<String> {
    let label = str::from_utf8(text).ok().filter(|_| text.iter().all(u8::is_ascii_graphic));
    label.map(String::from).ok_or_else(|| {
        Error::quoting("ERR ", subject, " cannot contain spaces, newlines or special characters.")
    })
}

fn reply(call: &mut Call) -> Result {
    call.session.reply_mode = match (&*call.args.keyword()?, call.session.reply_mode) {
        (b"ON", _) => ReplyMode::On,
        (b"OFF", _) | (b"SKIP", ReplyMode::Off) => ReplyMode::Off,
        (b"SKIP", _) => ReplyMode::SkipNext,
        _ => return Err(Error::SYNTAX),
    };
    call.reply.ok();
    Ok(())
}

fn no_touch(call: &mut Call) -> Result {
    call.session.touches = !is_on(&mut call.args)?;
    call.reply.ok();
    Ok(())
}

fn no_evict(call: &mut Call) -> Result {
    call.session.no_evict = is_on(&mut call.args)?;
    call.reply.ok();
    Ok(())
}

fn is_on(args: &mut Args) -> Result<bool> {
    match &*args.keyword()? {
        b"ON" => Ok(true),
        b"OFF" => Ok(false),
        _ => Err(Error::SYNTAX),
    }
}
