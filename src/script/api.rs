//! The `redis` table, which is also called `server`.

use mlua::{Lua, Table};
use sha1::{Digest, Sha1};

use super::calling::{self, push_error};
use super::host::ScriptRun;
use super::stack::{self, Functions, LuaValue, Result, Stack};
use crate::journal::Destinations;
use crate::resp::{self, Error, Protocol};

const LOG_LEVELS: [&str; 4] = ["LOG_DEBUG", "LOG_VERBOSE", "LOG_NOTICE", "LOG_WARNING"];
const DESTINATIONS: [(&str, u8); 5] =
    [("REPL_NONE", 0), ("REPL_AOF", 1), ("REPL_SLAVE", 2), ("REPL_REPLICA", 2), ("REPL_ALL", 3)];

const FUNCTIONS: Functions = &[
    ("call", calling::call),
    ("pcall", calling::pcall),
    ("acl_check_cmd", calling::acl_check_cmd),
    ("error_reply", error_reply),
    ("status_reply", status_reply),
    ("sha1hex", sha1hex),
    ("setresp", setresp),
    ("set_repl", set_repl),
    // Scripts are always journaled as their effects, and there is no debugger to stop in.
    ("replicate_commands", |stack| stack.push_boolean(true)),
    ("breakpoint", |stack| stack.push_boolean(false)),
    ("debug", |_| Ok(())),
];

/// The part that a library may use while it loads.
pub fn basics(lua: &Lua) -> resp::Result<Table> {
    let api = lua.create_table_from(LOG_LEVELS.into_iter().zip(0..))?;
    api.raw_set("REDIS_VERSION", crate::REDIS_VERSION)?;
    api.raw_set(
        "REDIS_VERSION_NUM",
        crate::REDIS_VERSION
            .split('.')
            .fold(0, |sum, part| sum << 8 | part.parse::<u32>().unwrap_or(0)),
    )?;
    api.raw_set("log", stack::function(lua, log)?)?;
    Ok(api)
}

pub fn whole(lua: &Lua) -> resp::Result<Table> {
    let api = basics(lua)?;
    DESTINATIONS.iter().try_for_each(|&(name, value)| api.raw_set(name, value))?;
    for &(name, native) in FUNCTIONS {
        api.raw_set(name, stack::function(lua, native)?)?;
    }
    Ok(api)
}

/// In lower-case hexadecimal.
pub type Sha = [u8; 40];

pub fn sha1_hex(text: &[u8]) -> Sha {
    let digest = Sha1::digest(text);
    std::array::from_fn(|index| {
        b"0123456789abcdef"[usize::from(digest[index / 2] >> (4 - index % 2 * 4) & 0xf)]
    })
}

const WRONG_ARGUMENTS: Error = Error::new("ERR wrong number or type of arguments");

fn error_reply(stack: &mut Stack) -> Result {
    let (1, LuaValue::String(text)) = (stack.count(), stack.argument(1)) else {
        return push_error(stack, &WRONG_ARGUMENTS);
    };
    let text = text.strip_prefix(b"-").unwrap_or(text);
    let end = text.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |last| last + 1);
    let error = Error::quoting(if text.contains(&b' ') { "" } else { "ERR " }, &text[..end], "");
    push_error(stack, &error)
}

fn status_reply(stack: &mut Stack) -> Result {
    match (stack.count(), stack.argument(1)) {
        (1, LuaValue::String(_)) => stack.push_wrapped("ok", |stack| stack.push_argument(1)),
        _ => push_error(stack, &WRONG_ARGUMENTS),
    }
}

fn sha1hex(stack: &mut Stack) -> Result {
    expect_one(stack, "ERR wrong number of arguments")?;
    stack.push_string(sha1_hex(&stack.argument(1).text().unwrap_or_default()))
}

fn setresp(stack: &mut Stack) -> Result {
    expect_one(stack, "ERR redis.setresp() requires one argument.")?;
    let protocol = match stack.number_if_any(1) {
        Some(2.0) => Protocol::Resp2,
        Some(3.0) => Protocol::Resp3,
        _ => return Err(Error::new("ERR RESP version must be 2 or 3.").into()),
    };
    ScriptRun::lend(|run| {
        run.reply.protocol = protocol;
        Ok(())
    })
}

fn set_repl(stack: &mut Stack) -> Result {
    expect_one(stack, "ERR redis.set_repl() requires one argument.")?;
    let destinations = stack.number_if_any(1).unwrap_or(0.0) as i64;
    let destinations = u8::try_from(destinations).ok().and_then(Destinations::from_bits);
    let destinations = destinations.ok_or(Error::new(
        "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.",
    ))?;
    ScriptRun::lend(|run| {
        run.host.set_destinations(destinations);
        Ok(())
    })
}

fn log(stack: &mut Stack) -> Result {
    if stack.count() < 2 {
        return Err(Error::new("ERR redis.log() requires two arguments or more.").into());
    }
    let level = stack
        .number_if_any(1)
        .ok_or(Error::new("ERR First argument must be a number (log level)."))?;
    let words = Vec::from_iter(stack.arguments().skip(1).filter_map(LuaValue::text));
    let line = String::from_utf8_lossy(&words.join(&b' ')).replace(char::is_control, " ");
    match level as i64 {
        0 => tracing::trace!("{line}"),
        1 => tracing::debug!("{line}"),
        2 => tracing::info!("{line}"),
        3 => tracing::warn!("{line}"),
        _ => return Err(Error::new("ERR Invalid log level.").into()),
    }
    Ok(())
}

fn expect_one(stack: &Stack, error: &'static str) -> Result {
    if stack.count() == 1 { Ok(()) } else { Err(Error::new(error).into()) }
}
