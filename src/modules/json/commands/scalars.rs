//! Commands that change numbers, booleans and strings.

use std::collections::BTreeMap;

use super::writing::{Targets, update};
use super::{LEGACY_ROOT, NOT_STRING, next_text, parse_operand, replies};
use crate::engine::prelude::*;
use crate::modules::json::document::{Entry, Items, Text};
use crate::modules::json::path::Matches;
use crate::modules::json::{Node, Number, Value};
use crate::number::parse_integer;

const NO_NUMBER: Error = Error::new("ERR Path does not exist or does not contains a number");
const NO_BOOLEAN: Error = Error::new("ERR Path does not exist or not a bool");
const NO_STRING: Error = Error::new("ERR Path does not exist or not a string");
const OVERFLOW: Error = Error::new("ERR numeric overflow");
const NOT_FINITE: Error = Error::new("ERR result is not a number");

pub fn commands() -> Vec<Command> {
    let define = |name, arity, flags, handler| {
        Command::new(name, arity, flags, handler)
            .key(1, RW | ACCESS | UPDATE)
            .prefetches_start()
            .since("1.0.0")
    };
    let arithmetic =
        |name, handler| define(name, 4, WRITE, handler).syntax("key path number:float");
    vec![
        arithmetic("json.numincrby", |call| calculate(call, Operation::ADD))
            .summary("Adds to numbers in a JSON document."),
        arithmetic("json.nummultby", |call| calculate(call, Operation::MULTIPLY))
            .summary("Multiplies numbers in a JSON document."),
        arithmetic("json.numpowby", |call| calculate(call, Operation::RAISE))
            .summary("Raises numbers in a JSON document to a power."),
        define("json.toggle", 3, WRITE, toggle)
            .since("2.0.0")
            .syntax("key path")
            .summary("Flips booleans in a JSON document."),
        define("json.strappend", -3, WRITE | DENYOOM, strappend)
            .syntax("key [path] value")
            .summary("Appends to strings in a JSON document."),
    ]
}

struct Operation {
    on_integers: fn(i128, i128) -> Option<i128>,
    on_floats: fn(f64, f64) -> f64,
}

impl Operation {
    const ADD: Self = Self { on_integers: i128::checked_add, on_floats: |a, b| a + b };
    const MULTIPLY: Self = Self { on_integers: i128::checked_mul, on_floats: |a, b| a * b };
    const RAISE: Self = Self {
        on_integers: |base, power| base.checked_pow(power.try_into().ok()?),
        on_floats: f64::powf,
    };

    /// Redis has rules of its own for the elements of an array, which show only at the extremes:
    /// there integers go on to `u64::MAX`. `array` finds the one that `left` is in.
    fn apply<'a>(
        &self,
        left: Number,
        right: Number,
        array: impl Fn() -> Option<Items<'a>>,
    ) -> Result<Number> {
        let integer = |number| match number {
            Number::Integer(integer) => Some(i128::from(integer)),
            Number::Unsigned(integer) if array().is_some() => Some(integer.into()),
            _ => None,
        };
        if let (Some(left), Some(right)) = (integer(left), integer(right)) {
            let result = (self.on_integers)(left, right).ok_or(OVERFLOW)?;
            let unsigned = || array().and(result.try_into().ok()).map(Number::Unsigned);
            return result.try_into().ok().map(Number::Integer).or_else(unsigned).ok_or(OVERFLOW);
        }
        Number::float((self.on_floats)(left.as_f64(), right.as_f64())).ok_or_else(|| {
            let is_float =
                |element: Entry| matches!(as_number(element.node), Some(Number::Float(_)));
            if array().is_some_and(|array| array.iter().all(is_float)) {
                OVERFLOW
            } else {
                NOT_FINITE
            }
        })
    }
}

fn calculate(call: &mut Call, operation: Operation) -> Result {
    let (key, path) = (call.args.key()?, next_text(call)?);
    let operand = parse_number(next_text(call)?);
    update(call, key, |document, limits, reply| {
        // RESP3 knows no legacy paths here.
        let if_legacy = (!reply.is_resp3()).then_some(NO_NUMBER);
        let mut targets = Targets::find(document, path, limits, if_legacy, as_number)?;
        // A number that is matched again goes on from its last result.
        let (may_repeat, mut latest) = (targets.matches.len() > 1, BTreeMap::new());
        for (location, number) in targets.matches.iter_mut().flatten() {
            let array = || document.root().at(location.split_last()?.1).as_array();
            let old = *latest.get(&location[..]).unwrap_or(number);
            *number = operation.apply(old, operand.clone()?, array)?;
            if may_repeat {
                latest.insert(&location[..], *number);
            }
        }
        targets.iter().for_each(|(location, number)| document.set_number(location, *number));
        reply_with_numbers(reply, &targets);
        Ok(targets.count() > 0)
    })
}

fn parse_number(text: &str) -> Result<Number> {
    match parse_integer(text.as_bytes()) {
        Some(integer) => Ok(Number::Integer(integer)),
        None => as_number(parse_operand(text)?.root()).ok_or(Error::new("bad input number")),
    }
}

fn as_number(node: Node) -> Option<Number> {
    if let Value::Number(number) = node.value() { Some(number) } else { None }
}

/// In RESP2 they are JSON text.
fn reply_with_numbers(reply: &mut Reply, targets: &Targets<Number>) {
    let numbers = Matches::from_iter(targets.matches.iter().map(|it| Some(it.as_ref()?.1)));
    if reply.is_resp3() {
        return targets.reply(reply, &numbers, |reply, &number| replies::number(reply, number));
    }
    let mut text = Vec::with_capacity(32);
    if let Some(number) = targets.legacy_outcome(&numbers) {
        number.write(&mut text);
    } else {
        text.push(b'[');
        for number in numbers {
            match number {
                Some(number) => number.write(&mut text),
                None => text.extend(b"null"),
            }
            text.push(b',');
        }
        text.pop_if(|last| *last == b',');
        text.push(b']');
    }
    reply.bulk(text);
}

fn toggle(call: &mut Call) -> Result {
    let (key, path) = (call.args.key()?, next_text(call)?);
    update(call, key, |document, limits, reply| {
        let pick = |node: Node| matches!(node.value(), Value::Boolean(_)).then_some(());
        let targets = Targets::find(document, path, limits, Some(NO_BOOLEAN), pick)?;
        let truths = targets.change(|location| {
            let truth = matches!(document.root().at(location).value(), Value::Boolean(false));
            document.replace(location, Node::boolean(truth));
            truth
        });
        match targets.legacy_outcome(&truths) {
            Some(truth) => reply.bulk(truth.to_string()),
            None => targets.reply(reply, &truths, |reply, &truth| reply.integer(truth)),
        }
        Ok(targets.count() > 0)
    })
}

fn strappend(call: &mut Call) -> Result {
    let key = call.args.key()?;
    let path = if call.args.len() > 1 { next_text(call)? } else { LEGACY_ROOT };
    let tail = parse_operand(next_text(call)?);
    update(call, key, |document, limits, reply| {
        let pick = |node: Node| node.as_text().map(drop);
        let targets = Targets::find(document, path, limits, Some(NO_STRING), pick)?;
        // Redis finds fault with the value only once it has a string to append to.
        let tail = match tail.as_ref().map(|tail| tail.root().as_text()) {
            _ if targets.count() == 0 => Text::new(b""),
            tail => tail.map_err(Error::clone)?.ok_or(NOT_STRING)?,
        };
        limits.admit(tail.bytes.len(), targets.count())?;
        Ok(targets.resize(reply, |location| document.extend_string(location, tail)))
    })
}
