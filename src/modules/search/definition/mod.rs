//! What FT.CREATE says: which keys an index covers, and which of their fields.

mod field;
mod parse;
mod recreate;
pub mod stored;
mod vector;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use field::{Field, FieldFlags, FieldKind};
pub use vector::{GraphShape, Similarity, VectorField};

use super::content::{Content, KeyType, Location};
use super::expression::{Expression, Value};
use super::text::{Language, StopWords};
use super::timer::Timer;
use crate::acl::KeyAccess;
use crate::engine::{Call, access};
use crate::resp::{Error, Result};

/// The place of a field in its schema.
pub type FieldId = usize;

/// Some of the text fields, a bit for each.
pub type TextFields = u128;

#[derive(Clone, Default)]
pub struct Definition {
    pub name: Box<[u8]>,
    pub key_type: KeyType,
    /// At least one, which may be empty.
    pub prefixes: Vec<Box<[u8]>>,
    pub filter: Option<KeyFilter>,
    pub language: Language,
    pub language_field: Option<Location>,
    pub score: f64,
    pub score_field: Option<Location>,
    pub payload_field: Option<Location>,
    pub flags: IndexFlags,
    /// For a TEMPORARY index: how long it lasts without being used.
    pub idle_seconds: Option<u64>,
    pub stop_words: StopWords,
    /// The groups that each word is in.
    pub synonyms: BTreeMap<Vec<u8>, Vec<Vec<u8>>>,
    pub fields: Vec<Field>,
}

bitflags::bitflags! {
    /// The options of FT.CREATE that have no operand, under their own names. Only SKIPINITIALSCAN,
    /// NOFREQS and NOFIELDS change what is indexed: the others save memory that is not spent here.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct IndexFlags: u8 {
        const NOFREQS = 1;
        const NOFIELDS = 1 << 1;
        const NOOFFSETS = 1 << 2;
        const NOHL = 1 << 3;
        const MAXTEXTFIELDS = 1 << 4;
        const SKIPINITIALSCAN = 1 << 5;
        const INDEXALL = 1 << 6;
    }
}

/// The FILTER that a document must pass.
#[derive(Clone)]
pub struct KeyFilter {
    pub text: Box<[u8]>,
    expression: Arc<Expression>,
    /// The fields that it reads, in the order of its columns.
    names: Vec<Box<[u8]>>,
}

impl KeyFilter {
    fn parse(text: &[u8]) -> Result<Self> {
        let mut names = Vec::new();
        let expression = Expression::parse(text, &mut |name| {
            names.push(name.into());
            Ok(names.len() - 1)
        })?;
        Ok(Self { text: text.into(), expression: expression.into(), names })
    }
}

impl Definition {
    pub fn field_named(&self, name: &[u8]) -> Option<(FieldId, &Field)> {
        self.fields.iter().enumerate().find(|(_, field)| *field.name == *name)
    }

    /// That of the field with this name. Any other name is itself a place in a document.
    pub fn location_of(&self, name: &[u8]) -> Location {
        match self.field_named(name) {
            Some((_, field)) => field.location.clone(),
            None => Location::in_query(name, self.key_type),
        }
    }

    pub fn has_prefix_of(&self, key: &[u8]) -> bool {
        self.prefixes.iter().any(|prefix| key.starts_with(prefix))
    }

    /// Whether a key that has one of its prefixes is to be indexed. A filter that fails says no.
    pub fn admits(&self, key: &[u8], content: Content) -> bool {
        const FILTER_MILLIS: u64 = 100;
        let passes = |filter: &KeyFilter| {
            let value = |name: &[u8]| match name {
                b"__key" => Value::text(key),
                _ => content.first_value(&self.location_of(name)),
            };
            let row = Vec::from_iter(filter.names.iter().map(|name| value(name)));
            filter.expression.holds(&row, &Timer::start(FILTER_MILLIS))
        };
        content.key_type() == self.key_type && self.filter.as_ref().is_none_or(passes)
    }

    /// An index shows its keys' values, so it is only for a user who may use every key it could have.
    pub fn check_access(&self, call: &Call, wanted: KeyAccess) -> Result {
        let is_allowed = call.session.account.is_unrestricted()
            || self.prefixes.iter().all(|prefix| access::may_use_prefix(call, prefix, wanted));
        let refusal = "NOPERM User does not have the required permissions to query the index";
        is_allowed.then_some(()).ok_or(Error::new(refusal))
    }

    /// The text fields of which something holds.
    pub fn text_fields_where(&self, holds: impl Fn(&Field) -> bool) -> TextFields {
        self.fields.iter().filter(|field| holds(field)).fold(0, |all, it| all | it.text_bit())
    }
}
