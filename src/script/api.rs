//! The `redis` table, which is also called `server`.

use mlua::{Lua, MultiValue, Table, Value, Variadic};
use sha1::{Digest, Sha1};

use super::calling;
use super::host::Run;
use super::native::{self, Failure, error_table};
use crate::journal::Destinations;
use crate::resp::{Error, Protocol};

const LOG_LEVELS: [&str; 4] = ["LOG_DEBUG", "LOG_VERBOSE", "LOG_NOTICE", "LOG_WARNING"];
const DESTINATIONS: [(&str, u8); 5] =
    [("REPL_NONE", 0), ("REPL_AOF", 1), ("REPL_SLAVE", 2), ("REPL_REPLICA", 2), ("REPL_ALL", 3)];

/// The part that a library may use while it loads.
pub fn basics(lua: &Lua) -> mlua::Result<Table> {
    let api = lua.create_table_from(LOG_LEVELS.into_iter().zip(0..))?;
    api.raw_set("REDIS_VERSION", crate::REDIS_VERSION)?;
    api.raw_set(
        "REDIS_VERSION_NUM",
        crate::REDIS_VERSION
            .split('.')
            .fold(0, |sum, part| sum << 8 | part.parse::<u32>().unwrap_or(0)),
    )?;
    api.raw_set("log", native::function(lua, log)?)?;
    Ok(api)
}

pub fn whole(lua: &Lua) -> mlua::Result<Table> {
    let api = basics(lua)?;
    DESTINATIONS.iter().try_for_each(|&(name, value)| api.raw_set(name, value))?;
    api.raw_set("call", calling::command_caller::<true>(lua)?)?;
    api.raw_set("pcall", calling::command_caller::<false>(lua)?)?;
    api.raw_set("acl_check_cmd", native::function_of_request(lua, acl_check_cmd)?)?;
    api.raw_set("error_reply", native::function(lua, error_reply)?)?;
    api.raw_set("status_reply", native::function(lua, status_reply)?)?;
    api.raw_set("sha1hex", native::function(lua, sha1hex)?)?;
    api.raw_set("setresp", native::function(lua, setresp)?)?;
    api.raw_set("set_repl", native::function(lua, set_repl)?)?;
    // Scripts are always journaled as their effects, and there is no debugger to stop in.
    api.raw_set("replicate_commands", lua.create_function(|_, ()| Ok(true))?)?;
    api.raw_set("breakpoint", lua.create_function(|_, ()| Ok(false))?)?;
    api.raw_set("debug", lua.create_function(|_, ()| Ok(()))?)?;
    Ok(api)
}

pub fn sha1_hex(text: &[u8]) -> [u8; 40] {
    let digest = Sha1::digest(text);
    std::array::from_fn(|index| {
        b"0123456789abcdef"[usize::from(digest[index / 2] >> (4 - index % 2 * 4) & 0xf)]
    })
}

fn in_run<R>(work: impl FnOnce(&mut Run) -> Result<R, Failure>) -> Result<R, Failure> {
    Run::with_current(work).unwrap_or(Err("the script cannot go on".into()))
}

fn acl_check_cmd(_: &Lua) -> Result<bool, Failure> {
    in_run(|run| {
        Ok(run.malformed.take().map_or_else(|| run.host.may_call(run.request.request()), Err)?)
    })
}

const WRONG_ARGUMENTS: Error = Error::new("ERR wrong number or type of arguments");

fn error_reply(lua: &Lua, arguments: Variadic<Value>) -> Result<Table, Failure> {
    let [Value::String(text)] = &arguments[..] else {
        return Ok(error_table(lua, &WRONG_ARGUMENTS)?);
    };
    let text = text.as_bytes();
    let text = text.strip_prefix(b"-").unwrap_or(&text);
    let end = text.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |last| last + 1);
    Ok(error_table(
        lua,
        &Error::quoting(if text.contains(&b' ') { "" } else { "ERR " }, &text[..end], ""),
    )?)
}

fn status_reply(lua: &Lua, arguments: Variadic<Value>) -> Result<Table, Failure> {
    let [Value::String(text)] = &arguments[..] else {
        return Ok(error_table(lua, &WRONG_ARGUMENTS)?);
    };
    Ok(lua.create_table_from([("ok", text)])?)
}

fn sha1hex(lua: &Lua, arguments: MultiValue) -> Result<Value, Failure> {
    let text = lua.coerce_string(only(arguments, "ERR wrong number of arguments")?)?;
    let digest = text.map_or_else(|| sha1_hex(b""), |text| sha1_hex(&text.as_bytes()));
    Ok(Value::String(lua.create_string(digest)?))
}

fn setresp(lua: &Lua, arguments: MultiValue) -> Result<(), Failure> {
    let protocol =
        match lua.coerce_number(only(arguments, "ERR redis.setresp() requires one argument.")?)? {
            Some(2.0) => Protocol::Resp2,
            Some(3.0) => Protocol::Resp3,
            _ => return Err(Error::new("ERR RESP version must be 2 or 3.").into()),
        };
    in_run(|run| {
        run.reply.protocol = protocol;
        Ok(())
    })
}

fn set_repl(lua: &Lua, arguments: MultiValue) -> Result<(), Failure> {
    let destinations = lua
        .coerce_number(only(arguments, "ERR redis.set_repl() requires one argument.")?)?
        .unwrap_or(0.0) as i64;
    let destinations = u8::try_from(destinations).ok().and_then(Destinations::from_bits);
    let destinations = destinations.ok_or(Error::new(
        "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.",
    ))?;
    in_run(|run| {
        run.host.set_destinations(destinations);
        Ok(())
    })
}

fn log(lua: &Lua, mut arguments: MultiValue) -> Result<(), Failure> {
    let level = arguments
        .pop_front()
        .filter(|_| !arguments.is_empty())
        .ok_or(Error::new("ERR redis.log() requires two arguments or more."))?;
    let level = lua
        .coerce_number(level)?
        .ok_or(Error::new("ERR First argument must be a number (log level)."))?;
    let words = arguments.into_iter().filter_map(|word| lua.coerce_string(word).ok()?);
    let line = Vec::from_iter(words.map(|word| word.to_string_lossy()))
        .join(" ")
        .replace(char::is_control, " ");
    match level as i64 {
        0 => tracing::trace!("{line}"),
        1 => tracing::debug!("{line}"),
        2 => tracing::info!("{line}"),
        3 => tracing::warn!("{line}"),
        _ => return Err(Error::new("ERR Invalid log level.").into()),
    }
    Ok(())
}

fn only(mut arguments: MultiValue, error: &'static str) -> Result<Value, Error> {
    arguments.pop_front().filter(|_| arguments.is_empty()).ok_or(Error::new(error))
}
