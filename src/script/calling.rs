//! `redis.call`: from Lua's values to a request, and from its reply to Lua's values.

use super::host::ScriptRun;
use super::stack::{Failure, LuaValue, Result, Stack};
use crate::number::{DoubleText, parse_double, parse_integer};
use crate::resp::{Error, RequestBuilder};

pub fn call(stack: &mut Stack) -> Result {
    ScriptRun::lend(|run| {
        if let Some(fatal_error) = &run.fatal_error {
            return Err(fatal_error.clone().into());
        }
        build_request(stack, &mut run.request)?;
        run.reply.truncate(0);
        run.host.call(run.request.request(), &mut run.reply);
        match run.reply.bytes() {
            _ if run.reply.has_overflowed() => Err(Failure::OutOfMemory),
            [] => Ok(()),
            mut reply @ [b'-', ..] => Err(Error::quoting("", take_line(&mut reply).1, "").into()),
            mut reply => push_reply(stack, &mut reply),
        }
    })
}

/// Returns an error reply instead of raising it.
pub fn pcall(stack: &mut Stack) -> Result {
    match call(stack) {
        Err(Failure::Reply(error)) => push_error(stack, &error),
        other => other,
    }
}

pub fn acl_check_cmd(stack: &mut Stack) -> Result {
    ScriptRun::lend(|run| {
        build_request(stack, &mut run.request)?;
        stack.push_boolean(run.host.may_call(run.request.request())?)
    })
}

pub fn push_error(stack: &mut Stack, error: &Error) -> Result {
    push_text(stack, "err", error.text())
}

/// Pushes `{name = text}`.
fn push_text(stack: &mut Stack, name: &str, text: &[u8]) -> Result {
    stack.push_wrapped(name, |stack| stack.push_string(text))
}

/// Numbers keep all their digits, which Lua's `tostring` would cut to 14.
fn build_request(stack: &Stack, request: &mut RequestBuilder) -> Result {
    const NO_COMMAND: Error =
        Error::new("ERR Please specify at least one argument for this redis lib call");
    const WRONG_TYPE: Error =
        Error::new("ERR Lua redis lib command arguments must be strings or integers");
    request.clear();
    for argument in stack.arguments() {
        match argument {
            LuaValue::String(word) => request.push(word),
            LuaValue::Number(number) => request.push(&DoubleText::new(number + 0.0)),
            _ => return Err(WRONG_TYPE.into()),
        }
    }
    if stack.count() == 0 { Err(NO_COMMAND.into()) } else { Ok(()) }
}

/// Pushes the first value of an encoded reply, which is the server's own and so well-formed.
fn push_reply(stack: &mut Stack, encoded: &mut &[u8]) -> Result {
    let (kind, line) = take_line(encoded);
    let number = parse_integer(line);
    match (kind, number.and_then(|length| usize::try_from(length).ok())) {
        (b':', _) => stack.push_number(number.unwrap_or_default() as f64),
        (b'$', Some(length)) => stack.push_string(take_bulk(encoded, length)),
        (b'*' | b'>', Some(length)) => {
            let mut array = stack.push_table(length, 0)?;
            (0..length).try_for_each(|_| {
                push_reply(stack, encoded)?;
                array.append(stack)
            })
        }
        (b'%' | b'~', Some(length)) => {
            let is_map = kind == b'%';
            stack.push_wrapped(if is_map { "map" } else { "set" }, |stack| {
                let mut table = stack.push_table(0, length)?;
                (0..length).try_for_each(|_| {
                    push_reply(stack, encoded)?;
                    if is_map { push_reply(stack, encoded) } else { stack.push_boolean(true) }?;
                    table.insert(stack)
                })
            })
        }
        (b'=', Some(length)) => stack.push_wrapped("verbatim_string", |stack| {
            let (text, mut parts) = (take_bulk(encoded, length), stack.push_table(0, 1)?);
            parts.set(stack, "format", |stack| stack.push_string(&text[..3]))?;
            parts.set(stack, "string", |stack| stack.push_string(&text[4..]))
        }),
        (b'|', Some(pairs)) => {
            for _ in 0..pairs * 2 {
                push_reply(stack, encoded)?;
                stack.discard();
            }
            push_reply(stack, encoded)
        }
        (b'+', _) => push_text(stack, "ok", line),
        (b'-', _) => push_text(stack, "err", line),
        (b'(', _) => push_text(stack, "big_number", line),
        (b',', _) => stack.push_wrapped("double", |stack| {
            stack.push_number(parse_double(line).unwrap_or(f64::NAN))
        }),
        (b'_', _) => stack.push_nil(),
        _ => stack.push_boolean(kind == b'#' && line == b"t"),
    }
}

/// A line's first byte, and its rest.
fn take_line<'a>(encoded: &mut &'a [u8]) -> (u8, &'a [u8]) {
    let length = encoded.iter().position(|&byte| byte == b'\r').unwrap_or_default();
    let line = take_bulk(encoded, length);
    (line[0], &line[1..])
}

fn take_bulk<'a>(encoded: &mut &'a [u8], length: usize) -> &'a [u8] {
    let text = &encoded[..length];
    *encoded = &encoded[length + 2..];
    text
}
