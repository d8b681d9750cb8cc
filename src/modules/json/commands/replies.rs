//! The forms in which a value is sent.

use crate::engine::prelude::*;
use crate::modules::json::budget::Refusal;
use crate::modules::json::formats::{Style, Writer};
use crate::modules::json::{Budget, Node, Number, Value};

pub const WRONG_FORMAT: Error = Error::new("ERR wrong reply format");
pub const NEEDS_RESP3: Error = Error::new("ERR FORMAT argument is not supported on RESP2");

/// What FORMAT chooses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    /// Null, booleans and numbers in RESP3's own types, and the rest as text.
    Scalars,
    /// Everything in RESP3's own types.
    Expanded,
}

impl Format {
    /// Commands differ in their word for text.
    pub fn parse(word: &str, for_text: &str) -> Result<Self> {
        match word {
            "EXPAND" => Ok(Self::Expanded),
            "EXPAND1" => Ok(Self::Scalars),
            _ if word == for_text => Ok(Self::Text),
            _ => Err(WRONG_FORMAT),
        }
    }
}

/// Replies with the JSON text that `write` writes.
#[inline]
pub fn text(
    reply: &mut Reply,
    style: Style,
    budget: &mut Budget,
    write: impl FnOnce(&mut Writer) -> std::result::Result<(), Refusal>,
) -> Result {
    let mut writer = Writer::new(style, budget);
    write(&mut writer)?;
    match writer.finish() {
        short if short.len() < Reply::SHORTEST_SHARED => reply.bulk(short),
        long => reply.shared_bulk(long.into_boxed_slice().into()),
    }
    Ok(())
}

pub fn value(
    reply: &mut Reply,
    node: Node,
    format: Format,
    style: Style,
    budget: &mut Budget,
) -> Result {
    let is_scalar = matches!(node.value(), Value::Null | Value::Boolean(_) | Value::Number(_));
    if format == Format::Text || format == Format::Scalars && !is_scalar {
        return text(reply, style, budget, |writer| writer.node(node));
    }
    budget.spend(node.size())?;
    expanded(reply, node);
    Ok(())
}

pub fn number(reply: &mut Reply, number: Number) {
    match number {
        Number::Integer(integer) => reply.integer(integer),
        _ => reply.double(number.as_f64()),
    }
}

/// JSON.RESP's form, which RESP2 can carry: an array begins with `[`, and an object with `{`.
pub fn marked(reply: &mut Reply, node: Node) {
    match node.value() {
        Value::Boolean(truth) => reply.simple(if truth { "true" } else { "false" }),
        Value::Array(elements) => {
            reply.array(1 + elements.len());
            reply.simple("[");
            elements.iter().for_each(|element| marked(reply, element.node));
        }
        Value::Object(members) => {
            reply.array(1 + 2 * members.len());
            reply.simple("{");
            for member in members.iter() {
                reply.bulk(member.name().bytes);
                marked(reply, member.node);
            }
        }
        _ => expanded(reply, node),
    }
}

fn expanded(reply: &mut Reply, node: Node) {
    match node.value() {
        Value::Null => reply.null(),
        Value::Boolean(truth) => reply.boolean(truth),
        Value::Number(it) => number(reply, it),
        Value::String(text) => reply.bulk(text.bytes),
        Value::Array(elements) => {
            reply.array(elements.len());
            elements.iter().for_each(|element| expanded(reply, element.node));
        }
        Value::Object(members) => {
            reply.map(members.len());
            for member in members.iter() {
                reply.bulk(member.name().bytes);
                expanded(reply, member.node);
            }
        }
    }
}
