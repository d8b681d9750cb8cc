//! A document as the keyspace holds it, and reading one of its fields.

use std::sync::Arc;

use smallvec::SmallVec;

use super::expression::{Record, Selection, Value};
use crate::clock::UnixMillis;
use crate::keyspace::Entry;
use crate::modules::json::{self, Budget, Node, Path};
use crate::resp::{Error, Result};
use crate::values::Hash;

/// The type of the keys that an index covers.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum KeyType {
    #[default]
    Hash,
    Json,
}

impl KeyType {
    /// Whether a place stands for all that match it, and not only for the first.
    pub fn gives_all_matches(self, dialect: u8) -> bool {
        self == Self::Json && dialect >= 3
    }
}

pub const KEY_TYPES: [(&str, KeyType); 2] = [("HASH", KeyType::Hash), ("JSON", KeyType::Json)];

/// Where in a document something is: a field's name in a hash, or a path in JSON.
#[derive(Clone)]
pub struct Location {
    pub text: Box<[u8]>,
    path: Option<Arc<Path>>,
}

impl Location {
    pub fn new(text: &[u8], key_type: KeyType) -> Result<Self> {
        let parse = || {
            let text = str::from_utf8(text).ok()?;
            // Unlike the JSON commands, search reads `$name` as `$.name`.
            let name = text.strip_prefix('$').filter(|_| Path::is_legacy(text));
            Path::parse(name.unwrap_or(text)).ok().map(Arc::new)
        };
        let invalid = || Error::quoting("Invalid JSONPath '", text, "'");
        let path = (key_type == KeyType::Json).then(|| parse().ok_or_else(invalid)).transpose()?;
        Ok(Self { text: text.into(), path })
    }

    /// As a query names one. In JSON only a path with a dollar finds anything.
    pub fn in_query(text: &[u8], key_type: KeyType) -> Self {
        let location = Self::new(text, key_type).ok().filter(|_| text.starts_with(b"$"));
        location.unwrap_or(Self { text: text.into(), path: None })
    }

    pub fn may_match_several(&self) -> bool {
        self.path.as_ref().is_some_and(|path| !path.is_definite())
    }

    /// A path that would cost too much to follow finds nothing.
    pub fn select<'a>(&self, document: &'a json::Document) -> SmallVec<[Node<'a>; 1]> {
        let budget = &mut Budget::for_bytes(document.heap_bytes());
        self.path
            .as_ref()
            .and_then(|it| it.select(document.root(), budget).ok())
            .unwrap_or_default()
    }
}

#[derive(Clone, Copy)]
pub enum Content<'a> {
    /// With the time at which its fields must be alive.
    Hash(&'a Hash, UnixMillis),
    Json(&'a json::Document),
}

impl<'a> Content<'a> {
    pub fn of(entry: &'a Entry, now: UnixMillis) -> Option<Self> {
        let hash = entry.downcast().map(|hash| Self::Hash(hash, now));
        hash.or_else(|| entry.downcast().map(Self::Json))
    }

    pub fn key_type(self) -> KeyType {
        match self {
            Self::Hash(..) => KeyType::Hash,
            Self::Json(_) => KeyType::Json,
        }
    }

    /// What is at a place. Of a path that is the first match, or from dialect 3 on all.
    pub fn value(self, location: &Location, dialect: u8) -> Value {
        match self {
            Self::Hash(hash, now) => {
                let field = hash.get(&location.text).filter(|field| field.is_live(now));
                field.map_or(Value::Missing, |field| Value::text(&field.value))
            }
            Self::Json(document) => match &location.select(document)[..] {
                [] => Value::Missing,
                [first, ..] if !self.key_type().gives_all_matches(dialect) => json_value(*first),
                all => selection(all).unwrap_or(Value::Missing),
            },
        }
    }

    /// For the definition of an index, which has no dialect.
    pub fn first_value(self, location: &Location) -> Value {
        self.value(location, 2)
    }

    /// Every field of a hash, or a JSON document as one field called `$`.
    pub fn all(self, dialect: u8) -> Record {
        match self {
            Self::Hash(hash, now) => {
                let live = hash.iter().filter(|field| field.is_live(now));
                live.map(|field| ((*field.name).into(), Value::text(&field.value))).collect()
            }
            Self::Json(document) => {
                let root = document.root();
                let text = match self.key_type().gives_all_matches(dialect) {
                    true => Value::text(&json_array(&[root])),
                    false => Value::text(&json::to_text(root)),
                };
                vec![((*b"$").into(), text)]
            }
        }
    }
}

fn json_value(node: Node) -> Value {
    match node.value() {
        json::Value::Null => Value::Null,
        json::Value::Boolean(truth) => truth.into(),
        // A double would round a large integer.
        json::Value::Number(number) if number.as_f64().abs() < 9e15 => {
            Value::Number(number.as_f64())
        }
        json::Value::String(text) => Value::text(text.bytes),
        _ => Value::text(&json::to_text(node)),
    }
}

/// An array counts as its first item. As in Redis, an empty one gives nothing.
fn selection(nodes: &[Node]) -> Option<Value> {
    let node = *nodes.first()?;
    let first = match node.as_array() {
        Some(items) => items.iter().next()?.node,
        None => node,
    };
    Some(Value::Selection(Arc::new(Selection {
        first: json_value(first),
        all: json_array(nodes).into(),
        is_single: nodes.len() == 1 && node.as_array().is_none(),
    })))
}

fn json_array(nodes: &[Node]) -> Vec<u8> {
    let items = Vec::from_iter(nodes.iter().copied().map(json::to_text));
    [b"[", &items.join(&b',')[..], b"]"].concat()
}
