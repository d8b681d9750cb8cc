//! Commands that store values. A place where a value would nest too deeply is passed over, as in
//! Redis.

use std::collections::BTreeMap;

use super::places::{Condition, Places, Trail};
use super::writing::{Limits, document_of, keep_outermost};
use super::{TOO_DEEP, document_in, next_text, parse_value, utf8};
use crate::engine::prelude::*;
use crate::keyspace::{Entry, KeyHandle};
use crate::modules::json::formats::{bson, parse};
use crate::modules::json::number::Precision;
use crate::modules::json::{Budget, Document, Node, Path, to_text};

const NOT_AT_ROOT: Error = Error::new("ERR new objects must be created at the root");
const BAD_BSON: Error = Error::new("ERR the BSON is damaged, or holds a type that JSON lacks");

pub fn commands() -> Vec<Command> {
    let define = |name, handler| Command::new(name, -4, WRITE | DENYOOM, handler);
    vec![
        define("json.set", set)
            .key(1, RW | ACCESS | UPDATE)
            .prefetches_start()
            .since("1.0.0")
            .syntax(
                "key path value [NX|XX] [FPHA (BF16|FP16|FP32|FP64)] [FORMAT (STRING|JSON|BSON)]",
            )
            .summary("Stores a JSON document, or a value in one."),
        define("json.merge", merge)
            .key(1, RW | ACCESS | UPDATE)
            .since("2.6.0")
            .syntax("key path value [FORMAT (STRING|JSON|BSON)]")
            .summary("Applies a merge patch to values in a JSON document."),
        define("json.mset", mset)
            .keys(1, -1, 3, RW | ACCESS | UPDATE)
            .since("2.6.0")
            .syntax("(key path value)...")
            .summary("Stores values in several JSON documents."),
    ]
}

struct Options {
    condition: Condition,
    precision: Option<Precision>,
    is_bson: bool,
}

impl Options {
    /// JSON.MERGE has only FORMAT.
    fn parse(call: &mut Call, has_all: bool) -> Result<Self> {
        let mut options = Self { condition: Condition::Always, precision: None, is_bson: false };
        while let Some(option) = call.args.option() {
            let takes_condition = has_all && options.condition == Condition::Always;
            match &*option {
                b"NX" if takes_condition => options.condition = Condition::IfMissing,
                b"XX" if takes_condition => options.condition = Condition::IfPresent,
                b"FPHA" if has_all => {
                    options.precision = Some(match &*next_text(call)?.to_uppercase() {
                        "BF16" => Precision::BF16,
                        "FP16" => Precision::F16,
                        "FP32" => Precision::F32,
                        "FP64" => Precision::F64,
                        _ => return Err(Error::new("ERR invalid FPHA type")),
                    });
                }
                b"FORMAT" => match next_text(call)? {
                    word @ ("STRING" | "JSON" | "BSON") => options.is_bson = word == "BSON",
                    _ => return Err(Error::new("ERR wrong format")),
                },
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(options)
    }

    fn decode(&self, value: &[u8]) -> Result<Document> {
        let from_text =
            |text: &[u8]| parse(utf8(text)?, self.precision).map_err(|it| it.to_string().into());
        if !self.is_bson {
            return from_text(value);
        }
        let value = bson::decode(value).ok_or(BAD_BSON)?;
        from_text(&to_text(value.root()))
    }
}

fn set(call: &mut Call) -> Result {
    store(call, true, |document, path, value, condition, limits| {
        if Path::is_root(path) {
            let is_wanted = condition != Condition::IfMissing;
            return Ok(is_wanted.then(|| document.overwrite(value)).is_some());
        }
        let mut budget = limits.budget(document.heap_bytes());
        let places = plan(document.root(), path, value.root(), condition, limits, &mut budget)?;
        Ok(places.put_in_all(document, value.root()))
    })
}

fn merge(call: &mut Call) -> Result {
    store(call, false, |document, path, patch, condition, limits| {
        let (patch, mut budget) = (patch.root(), limits.budget(document.heap_bytes()));
        let mut places = Places::find(document.root(), path, condition, &mut budget)?;
        let all_have_room = places.keep_those_with_room(patch.depth());
        if places.new_name.is_some() {
            return if all_have_room {
                Ok(places.put_in_all(document, patch))
            } else {
                Err(TOO_DEEP)
            };
        }
        limits.admit(patch.size(), places.locations.len())?;
        let mut has_merged = false;
        for trail in places.trails(document.root(), &mut budget)? {
            if let Some(mut location) = trail.follow(document) {
                document.merge(&mut location, patch);
                has_merged = true;
            }
        }
        Ok(has_merged)
    })
}

/// Makes the key if it is missing. Otherwise `change` gets its document, the path and the value, and
/// says whether it has stored that.
#[inline]
fn store(
    call: &mut Call,
    has_all_options: bool,
    change: impl FnOnce(&mut Document, &str, Document, Condition, &mut Limits) -> Result<bool>,
) -> Result {
    let (key, path, value) = (call.args.key()?, next_text(call)?, call.args.bytes()?);
    let (options, mut limits) = (Options::parse(call, has_all_options)?, Limits::of(call.txn));
    call.txn.write(key, |handle| {
        let (document, value) = (document_of(handle)?, options.decode(value)?);
        let is_stored = match document {
            Some(document) => change(document, path, value, options.condition, &mut limits)?,
            None if options.condition == Condition::IfPresent => false,
            None if Path::is_root(path) => handle.get_or_create_with(|| value).is_ok(),
            None => return Err(NOT_AT_ROOT),
        };
        if is_stored {
            handle.changed(Event::module(call.command.name));
            call.reply.ok();
        } else {
            call.reply.null();
        }
        Ok(())
    })
}

/// The places for a value that replaces whatever is there. None lies inside another.
fn plan(
    root: Node,
    path: &str,
    value: Node,
    condition: Condition,
    limits: &mut Limits,
    budget: &mut Budget,
) -> Result<Places> {
    let mut places = Places::find(root, path, condition, budget)?;
    keep_outermost(&mut places.locations);
    places.keep_those_with_room(value.depth());
    limits.admit(value.size(), places.locations.len()).map(|()| places)
}

/// Every path is followed before the first change.
fn mset(call: &mut Call) -> Result {
    if !call.args.len().is_multiple_of(3) {
        return Err(call.wrong_arity());
    }
    let (words, mut limits) = (Vec::from_iter(call.args.rest()), Limits::of(call.txn));
    let (triples, _) = words.as_chunks();
    let sizes = BTreeMap::from_iter(triples.iter().map(|&[key, _, _]| {
        let document = call.txn.look_up(key, Access::Check).and_then(Entry::downcast);
        (key, document.map_or(0, Document::heap_bytes))
    }));
    let path_bytes: usize = triples.iter().map(|[_, path, _]| path.len()).sum();
    let mut budget = limits.budget(sizes.values().sum::<usize>() + path_bytes);

    let mut writes = Vec::with_capacity(triples.len());
    for &[key, path, value] in triples {
        let (document, path) = (document_in(call.txn.peek(key))?, utf8(path)?);
        let value = utf8(value).and_then(parse_value);
        let inside = if Path::is_root(path) {
            None
        } else {
            // Redis finds fault with the path first.
            let root = document.ok_or(NOT_AT_ROOT)?.root();
            let node = value.as_ref().map_or(Node::NULL, Document::root);
            let places = plan(root, path, node, Condition::Always, &mut limits, &mut budget)?;
            Some((places.trails(root, &mut budget)?, places))
        };
        writes.push((key, inside, value?));
    }
    for (key, inside, value) in writes {
        call.txn.write(key, |handle| {
            if put_planned(handle, inside, value) {
                handle.changed(Event::module("json.mset"));
            }
        });
    }
    call.reply.ok();
    Ok(())
}

/// With no places inside, the value is the whole document. Says whether it was stored.
fn put_planned(
    handle: &mut KeyHandle,
    inside: Option<(Vec<Trail>, Places)>,
    value: Document,
) -> bool {
    match (document_of(handle).expect("its type has been checked"), inside) {
        (Some(document), Some((trails, places))) => {
            let put = |trail: &&Trail| {
                trail.follow(document).is_some_and(|at| places.put(document, &at, value.root()))
            };
            trails.iter().filter(put).count() > 0
        }
        (Some(document), None) => {
            document.overwrite(value);
            true
        }
        (None, _) => handle.get_or_create_with(|| value).is_ok(),
    }
}
