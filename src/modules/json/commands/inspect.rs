//! Commands that tell something about each match.

use std::mem::discriminant;

use super::reading::read;
use super::{NO_ARRAY, NO_KEY, NO_PATH, NOT_STRING};
use super::{integer, next_text, optional_path, parse_operand, replies};
use crate::engine::prelude::*;
use crate::modules::json::{Budget, Document, Node, Number, Path, Value};
use crate::resp::Request;

const NO_OBJECT: Error = Error::new("ERR Path does not exist or not an object");
const NOT_OBJECT: Error = Error::new("WRONGTYPE wrong type of path value - expected object");
const NOT_ARRAY: Error = Error::new("WRONGTYPE wrong type of path value - expected array");

pub fn commands() -> Vec<Command> {
    let define = |name, arity, handler| {
        let command = Command::new(name, arity, READONLY, handler).key(1, RO | ACCESS);
        command.since("1.0.0").syntax("key [path]")
    };
    vec![
        define("json.type", -2, type_of).summary("Returns the types of values in a JSON document."),
        define("json.strlen", -2, strlen)
            .summary("Returns the lengths of strings in a JSON document, in bytes."),
        define("json.arrlen", -2, arrlen)
            .summary("Returns the lengths of arrays in a JSON document."),
        define("json.objlen", -2, objlen)
            .summary("Returns how many members objects in a JSON document have."),
        define("json.objkeys", -2, objkeys)
            .summary("Returns the names in objects of a JSON document."),
        define("json.resp", -2, resp)
            .summary("Returns values of a JSON document in the protocol's own types."),
        define("json.arrindex", -4, arrindex)
            .syntax("key path value [start:int [stop:int]]")
            .summary("Returns where a value first is in arrays of a JSON document."),
        Command::new("json.debug", -2, READONLY, debug)
            .unknown_keys(locate_debugged_key, RO)
            .since("1.0.0")
            .syntax("(MEMORY key [path]|HELP)")
            .summary("Returns the memory that values in a JSON document take."),
    ]
}

fn type_of(call: &mut Call) -> Result {
    let (key, path) = (call.args.key()?, optional_path(&mut call.args)?);
    if call.reply.is_resp3() {
        call.reply.array(1);
    }
    describe(call, key, path, Absences::NULL, |node, _, reply| {
        reply.bulk(match node.value() {
            Value::Null => "null",
            Value::Boolean(_) => "boolean",
            Value::Number(Number::Float(_)) => "number",
            Value::Number(_) => "integer",
            Value::String(_) => "string",
            Value::Array(_) => "array",
            Value::Object(_) => "object",
        });
        Ok(())
    })
}

fn strlen(call: &mut Call) -> Result {
    let absences = Absences { key: |_| Err(NO_KEY), ..Absences::NO_PATH };
    length(call, absences, |node| Ok(node.as_text().ok_or(NOT_STRING)?.bytes.len()))
}

fn arrlen(call: &mut Call) -> Result {
    let absences = Absences { key: |_| Err(NO_KEY), ..Absences::NO_PATH };
    length(call, absences, |node| Ok(node.as_array().ok_or(NO_ARRAY)?.len()))
}

fn objlen(call: &mut Call) -> Result {
    let absences = Absences { key: |_| Err(NO_OBJECT), ..Absences::NULL };
    length(call, absences, |node| Ok(node.as_object().ok_or(NOT_OBJECT)?.len()))
}

fn length(call: &mut Call, absences: Absences, of: fn(Node) -> Result<usize>) -> Result {
    let (key, path) = (call.args.key()?, optional_path(&mut call.args)?);
    describe(call, key, path, absences, |node, _, reply| of(node).map(|length| reply.count(length)))
}

fn objkeys(call: &mut Call) -> Result {
    let (key, path) = (call.args.key()?, optional_path(&mut call.args)?);
    let absences = Absences { key: |_| Err(NO_KEY), ..Absences::NULL };
    describe(call, key, path, absences, |node, budget, reply| {
        let members = node.as_object().ok_or(NO_OBJECT)?;
        reply.array(members.len());
        for name in members.iter().map(|member| member.name().bytes) {
            budget.spend(8 + name.len())?;
            reply.bulk(name);
        }
        Ok(())
    })
}

fn resp(call: &mut Call) -> Result {
    let (key, path) = (call.args.key()?, optional_path(&mut call.args)?);
    describe(call, key, path, Absences::NO_PATH, |node, budget, reply| {
        budget.spend(node.size())?;
        replies::marked(reply, node);
        Ok(())
    })
}

fn arrindex(call: &mut Call) -> Result {
    let (key, path, sought) = (call.args.key()?, next_text(call)?, next_text(call)?);
    let mut bound = || call.args.next().map_or(Ok(0), integer);
    let (start, stop) = (bound()?, bound()?);
    call.args.end().map_err(|_| call.wrong_arity())?;
    let sought = parse_operand(sought)?;
    let absences =
        Absences { key: |_| Err(NO_PATH), legacy_key: |_| Err(NO_PATH), ..Absences::NO_PATH };
    describe(call, key, path, absences, |node, budget, reply| {
        let elements = node.as_array().ok_or(NOT_ARRAY)?;
        let length = elements.len() as i64;
        let start = if start < 0 { start + length } else { start.min(length - 1) }.max(0);
        let stop = if stop <= 0 { stop + length } else { stop };
        let mut found = -1;
        for (index, element) in (start..stop).zip(elements.iter_from(start as usize)) {
            budget.spend(element.node.size().min(sought.root().size()))?;
            if element.node.equals(sought.root(), are_identical) {
                found = index;
                break;
            }
        }
        reply.integer(found);
        Ok(())
    })
}

/// Unlike in a filter, `1` is not `1.0`.
fn are_identical(left: Number, right: Number) -> bool {
    discriminant(&left) == discriminant(&right) && left == right
}

fn debug(call: &mut Call) -> Result {
    match &*call.args.keyword()? {
        b"MEMORY" => {
            let key = call.args.next().ok_or_else(|| call.wrong_arity())?;
            memory(call, key)
        }
        b"HELP" => {
            call.reply.bulks([
                "MEMORY <key> [path] - reports memory usage",
                "HELP                - this message",
            ]);
            Ok(())
        }
        _ => Err(Error::new("ERR unknown subcommand - try `JSON.DEBUG HELP`")),
    }
}

fn locate_debugged_key(request: Request) -> Option<usize> {
    (request.len() > 2 && request.get(1)?.eq_ignore_ascii_case(b"MEMORY")).then_some(2)
}

fn memory(call: &mut Call, key: &[u8]) -> Result {
    let path = optional_path(&mut call.args)?;
    let absences = Absences {
        key: |reply| {
            reply.array(0);
            Ok(())
        },
        legacy_key: |reply| {
            reply.count(0);
            Ok(())
        },
        ..Absences::NO_PATH
    };
    let own_bytes = if Path::is_root(path) { size_of::<Document>() } else { 0 };
    describe(call, key, path, absences, |node, _, reply| {
        reply.count(own_bytes + node.size());
        Ok(())
    })
}

/// What a command answers when there is nothing to describe. Hardly two of Redis's agree.
#[derive(Clone, Copy)]
struct Absences {
    /// For a missing key and a `$` path.
    key: fn(&mut Reply) -> Result,
    legacy_key: fn(&mut Reply) -> Result,
    /// Whether a legacy path that is malformed, or has no match, gets null instead of an error.
    forgives_legacy_path: bool,
}

impl Absences {
    const NULL: Self = Self { key: null, legacy_key: null, forgives_legacy_path: true };
    const NO_PATH: Self = Self { forgives_legacy_path: false, ..Self::NULL };
}

fn null(reply: &mut Reply) -> Result {
    reply.null();
    Ok(())
}

/// Has `answer` reply for each match, or for the first of a legacy path. It fails for a value of the
/// wrong type, which among several matches becomes a null.
fn describe(
    call: &mut Call,
    key: &[u8],
    text: &str,
    absences: Absences,
    answer: impl Fn(Node, &mut Budget, &mut Reply) -> Result,
) -> Result {
    read(call, key, |root, budget, reply| match (root, Path::is_legacy(text)) {
        (None, false) => (absences.key)(reply),
        (None, true) => (absences.legacy_key)(reply),
        (Some(root), false) => {
            let matches = Path::parse(text)?.select(root, budget)?;
            reply.array(matches.len());
            matches.into_iter().try_for_each(|node| match answer(node, budget, reply) {
                Err(_) if !budget.is_spent() => null(reply),
                outcome => outcome,
            })
        }
        (Some(root), true) => {
            let first = match Path::parse(text) {
                Ok(path) => path.first(root, budget)?.ok_or(NO_PATH),
                Err(error) => Err(error),
            };
            match first {
                Err(_) if absences.forgives_legacy_path => null(reply),
                first => answer(first?, budget, reply),
            }
        }
    })
}
