//! Commands that remove values, or empty them.

use super::optional_path;
use super::writing::{Limits, Targets, document_of, keep_outermost, rank, update};
use crate::engine::prelude::*;
use crate::modules::json::document::{Items, Location};
use crate::modules::json::path::Matches;
use crate::modules::json::{Document, Node, Path, Value};

pub fn commands() -> Vec<Command> {
    let define = |name, handler| {
        let command = Command::new(name, -2, WRITE, handler).key(1, RW | ACCESS | UPDATE);
        command.since("1.0.0").syntax("key [path]")
    };
    vec![
        define("json.del", del).summary("Deletes a JSON document, or values in it."),
        define("json.forget", del).summary("Another name for JSON.DEL."),
        define("json.clear", clear)
            .since("2.0.0")
            .summary("Empties arrays and objects in a JSON document, and sets numbers to 0."),
    ]
}

fn del(call: &mut Call) -> Result {
    let (key, path, limits) =
        (call.args.key()?, optional_path(&mut call.args)?, Limits::of(call.txn));
    call.txn.write(key, |handle| {
        let (count, is_gone) = match document_of(handle)? {
            None => (0, false),
            Some(_) if Path::is_root(path) => (1, true),
            Some(document) => {
                let count = remove_matches(document, path, &limits)?;
                (count, document.root().items().is_some_and(Items::is_empty))
            }
        };
        if count > 0 {
            if is_gone {
                handle.clear();
            }
            handle.changed(Event::module("json.del"));
        }
        call.reply.count(count);
        Ok(())
    })
}

fn remove_matches(document: &mut Document, path: &str, limits: &Limits) -> Result<usize> {
    fn parent(location: &Location) -> &[usize] {
        &location[..location.len() - 1]
    }
    let mut doomed = outermost(Targets::find(document, path, limits, None, |_| Some(()))?);
    // Inner containers come first, before a removal around them can move them.
    doomed.sort_by(|a, b| parent(b).cmp(parent(a)));
    for siblings in doomed.chunk_by(|a, b| parent(a) == parent(b)) {
        let positions = siblings.iter().filter_map(|location| location.last().copied());
        let container = parent(&siblings[0]);
        let Some(members) = document.root().at(container).as_object() else {
            document.remove_elements(container, &Vec::from_iter(positions));
            continue;
        };
        // The order decides how the members that stay are shuffled.
        let members = positions.filter_map(|position| members.get(position));
        let mut names = Vec::from_iter(members.map(|member| member.name().bytes.to_vec()));
        names.sort_by(|a, b| rank(a).cmp(&rank(b)));
        names.iter().for_each(|name| document.remove_member(container, name));
    }
    Ok(doomed.len())
}

fn clear(call: &mut Call) -> Result {
    let (key, path) = (call.args.key()?, optional_path(&mut call.args)?);
    call.args.end().map_err(|_| call.wrong_arity())?;
    update(call, key, |document, limits, reply| {
        let full = outermost(Targets::find(document, path, limits, None, cleared)?);
        for location in &full {
            let empty = cleared(document.root().at(location)).expect("it was picked for that");
            document.replace(location, empty);
        }
        reply.count(full.len());
        Ok(!full.is_empty())
    })
}

/// What a value becomes, unless it stays as it is.
fn cleared(node: Node) -> Option<Node<'static>> {
    match node.value() {
        Value::Number(number) if number.as_f64() != 0.0 => Some(Node::ZERO),
        Value::Array(elements) if !elements.is_empty() => Some(Node::EMPTY_ARRAY),
        Value::Object(members) if !members.is_empty() => Some(Node::EMPTY_OBJECT),
        _ => None,
    }
}

fn outermost<T>(targets: Targets<T>) -> Matches<Location> {
    let mut locations =
        targets.matches.into_iter().flatten().map(|(location, _)| location).collect();
    keep_outermost(&mut locations);
    locations
}
