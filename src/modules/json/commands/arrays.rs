//! Commands that change arrays.

use super::replies::{self, Format, NEEDS_RESP3};
use super::writing::{Limits, Targets, update};
use super::{NO_ARRAY, TOO_DEEP, integer, next_text, optional_path, parse_value, utf8};
use crate::engine::prelude::*;
use crate::modules::json::document::{DEEPEST, Entry};
use crate::modules::json::formats::Style;
use crate::modules::json::{Budget, Document, Path};
use crate::number::parse_integer;

pub fn commands() -> Vec<Command> {
    let define = |name, arity, flags, handler| {
        Command::new(name, arity, flags, handler).key(1, RW | ACCESS | UPDATE).since("1.0.0")
    };
    vec![
        define("json.arrappend", -3, WRITE | DENYOOM, arrappend)
            .syntax("key path value...")
            .summary("Appends values to arrays in a JSON document."),
        define("json.arrinsert", -5, WRITE | DENYOOM, arrinsert)
            .syntax("key path index:int value...")
            .summary("Inserts values before an element of arrays in a JSON document."),
        define("json.arrpop", -2, WRITE, arrpop)
            .syntax("key [FORMAT (STRINGS|EXPAND1|EXPAND)] [path [index:int]]")
            .summary("Removes an element from arrays in a JSON document, and returns it."),
        define("json.arrtrim", 5, WRITE, arrtrim)
            .syntax("key path start:int stop:int")
            .summary("Cuts arrays in a JSON document down to a range."),
    ]
}

fn arrappend(call: &mut Call) -> Result {
    let (key, path) = (call.args.key()?, next_text(call)?);
    if call.args.is_empty() {
        return Err(call.wrong_arity());
    }
    insert(call, key, path, None)
}

fn arrinsert(call: &mut Call) -> Result {
    let (key, path, index) = (call.args.key()?, next_text(call)?, integer(call.args.bytes()?)?);
    insert(call, key, path, Some(index))
}

/// Without an index, it appends.
fn insert(call: &mut Call, key: &[u8], path: &str, index: Option<i64>) -> Result {
    let values =
        call.args.rest().map(|text| parse_value(utf8(text)?)).collect::<Result<Vec<_>>>()?;
    let elements = Vec::from_iter(values.iter().map(|value| Entry::element(value.root())));
    let depth = 1 + values.iter().map(|value| value.root().depth()).max().unwrap_or(0);
    let position = |length: usize| match index {
        Some(index @ ..0) => length.checked_add_signed(index as isize),
        Some(index) => Some(index as usize).filter(|&index| index <= length),
        None => Some(length),
    };
    update(call, key, |document, limits, reply| {
        let mut targets = find_arrays(document, path, limits)?;
        if index.is_some() {
            targets = targets.sorted(document);
        }
        for (location, length) in targets.iter() {
            position(*length).ok_or(Error::new("ERR index out of bounds"))?;
            (location.len() + depth <= DEEPEST).then_some(()).ok_or(TOO_DEEP)?;
        }
        limits.admit(values.iter().map(|value| value.root().size()).sum(), targets.count())?;
        Ok(targets.resize(reply, |location| {
            let length = document.items_at(location).len();
            let position = position(length).expect("the array has not shrunk");
            document.splice(location, position..position, &elements);
            length + elements.len()
        }))
    })
}

fn arrpop(call: &mut Call) -> Result {
    let (key, mut format) = (call.args.key()?, Format::Text);
    if call.args.len() > 1 && call.args.eat("FORMAT") {
        format = Format::parse(next_text(call)?, "STRINGS")?;
        if !call.reply.is_resp3() {
            return Err(NEEDS_RESP3);
        }
    }
    let path = optional_path(&mut call.args)?;
    // Redis takes anything that is no integer for the last element too.
    let index = call.args.next().and_then(parse_integer).unwrap_or(-1);
    if format != Format::Text && Path::is_legacy(path) {
        return Err(Error::new("Legacy paths are supported only with FORMAT STRINGS"));
    }
    let mut has_changed = false;
    update(call, key, |document, limits, reply| {
        let targets = find_arrays(document, path, limits)?.sorted(document);
        let popped = targets.change(|location| {
            let elements = document.items_at(location);
            let position = nearest_position(index, elements.len());
            let element = Document::from(elements.get(position)?.node);
            document.splice(location, position..position + 1, &[]);
            Some(element)
        });
        targets.reply(reply, &popped, |reply, element| {
            let Some(element) = element else { return reply.null() };
            let mut budget = Budget::UNLIMITED;
            replies::value(reply, element.root(), format, Style::default(), &mut budget)
                .expect("there is no limit");
        });
        has_changed = Path::is_legacy(path) || popped.iter().flatten().any(Option::is_some);
        Ok(has_changed)
    })?;
    // A replay speaks RESP2, and would refuse FORMAT.
    if has_changed {
        call.txn.journal(|effect| effect.word("JSON.ARRPOP").word(key).word(path).number(index));
    }
    Ok(())
}

fn arrtrim(call: &mut Call) -> Result {
    let (key, path) = (call.args.key()?, next_text(call)?);
    let (start, stop) = (integer(call.args.bytes()?)?, integer(call.args.bytes()?)?);
    update(call, key, |document, limits, reply| {
        let targets = find_arrays(document, path, limits)?.sorted(document);
        Ok(targets.resize(reply, |location| {
            let length = document.items_at(location).len();
            let end = (nearest_position(stop, length) + 1).min(length);
            let start = if start < length as i64 { nearest_position(start, length) } else { end };
            for cut in [end..length, 0..start.min(end)].into_iter().filter(|cut| !cut.is_empty()) {
                document.splice(location, cut, &[]);
            }
            end.saturating_sub(start)
        }))
    })
}

/// With the length of each.
fn find_arrays(document: &Document, path: &str, limits: &Limits) -> Result<Targets<usize>> {
    Targets::find(document, path, limits, Some(NO_ARRAY), |node| Some(node.as_array()?.len()))
}

/// A negative index counts from the end.
fn nearest_position(index: i64, length: usize) -> usize {
    match usize::try_from(index) {
        Ok(index) => index.min(length.saturating_sub(1)),
        Err(_) => length.saturating_add_signed(index as isize),
    }
}
