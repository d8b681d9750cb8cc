//! What a result's fields hold, and what expressions compute with.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::number::{parse_double, with_digits};
use crate::resp::{Error, Reply, Result};

/// One result: its fields, with their names. None is [missing](Value::Missing).
pub type Record = Vec<(Arc<[u8]>, Value)>;

#[derive(Clone, Debug)]
pub enum Value {
    /// The document does not have the field.
    Missing,
    Null,
    Number(f64),
    Text(Arc<[u8]>),
    List(Arc<[Value]>),
    Selection(Arc<Selection>),
}

/// What a JSON path selects, from dialect 3 on. It counts as its first value, and shows all.
#[derive(Debug)]
pub struct Selection {
    pub first: Value,
    /// A JSON array.
    pub all: Box<[u8]>,
    /// Whether there is one match, and that is no array.
    pub is_single: bool,
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Number(truth.into())
    }
}

impl From<Option<f64>> for Value {
    fn from(number: Option<f64>) -> Self {
        number.map_or(Self::Missing, Self::Number)
    }
}

impl Value {
    pub fn text(text: &[u8]) -> Self {
        Self::Text(text.into())
    }

    pub fn is_missing(&self) -> bool {
        matches!(self, Self::Missing)
    }

    /// `None` if it is missing or null.
    pub fn present(&self) -> Option<&Self> {
        Some(self).filter(|value| !matches!(value, Self::Missing | Self::Null))
    }

    /// What it counts as in computing, sorting and grouping.
    pub fn operand(&self) -> &Self {
        if let Self::Selection(selection) = self { &selection.first } else { self }
    }

    pub fn is_true(&self) -> bool {
        match self {
            Self::Missing | Self::Null => false,
            Self::Number(number) => *number != 0.0,
            Self::Text(text) => !text.is_empty(),
            Self::List(items) => !items.is_empty(),
            Self::Selection(selection) => selection.first.is_true(),
        }
    }

    pub fn as_text(&self) -> Option<&[u8]> {
        if let Self::Text(text) = self.operand() { Some(text) } else { None }
    }

    /// Also of text that is a number.
    pub fn to_number(&self) -> Option<f64> {
        match self.operand() {
            Self::Number(number) => Some(*number),
            Self::Text(text) => parse_double(text),
            _ => None,
        }
    }

    /// For a field that the schema says is a number.
    pub fn into_numeric(self) -> Self {
        match &self {
            Self::Text(text) => parse_double(text).map_or(self, Self::Number),
            _ => self,
        }
    }

    pub fn to_text(&self) -> Cow<'_, [u8]> {
        match self.operand() {
            Self::Text(text) => Cow::Borrowed(text),
            Self::Number(number) => number_text(*number).into_bytes().into(),
            _ => Cow::Borrowed(b""),
        }
    }

    /// A total order, for sorting: nulls, then numbers, text and lists.
    pub fn order(&self, other: &Self) -> Ordering {
        match (self.operand(), other.operand()) {
            (Self::Number(a), Self::Number(b)) => (a + 0.0).total_cmp(&(b + 0.0)),
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            (Self::List(a), Self::List(b)) => {
                let unequal = a.iter().zip(b.iter()).map(|(a, b)| a.order(b)).find(|it| it.is_ne());
                unequal.unwrap_or(a.len().cmp(&b.len()))
            }
            _ => self.rank().cmp(&other.rank()),
        }
    }

    /// As an expression compares: beside a number, text must be one too.
    pub fn compare(&self, other: &Self) -> Result<Ordering> {
        match (self.operand(), other.operand()) {
            (Self::Number(_), Self::Text(_)) | (Self::Text(_), Self::Number(_)) => {
                let numbers = self.to_number().zip(other.to_number());
                let (a, b) = numbers.ok_or(Error::new("Error converting string to number"))?;
                Ok(Self::Number(a).order(&Self::Number(b)))
            }
            _ => Ok(self.order(other)),
        }
    }

    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Text(text) => 2 * size_of::<usize>() + text.len(),
            Self::List(items) => items.iter().map(|it| size_of::<Self>() + it.heap_bytes()).sum(),
            Self::Selection(it) => size_of::<Selection>() + it.first.heap_bytes() + it.all.len(),
            _ => 0,
        }
    }

    /// In both protocols a number is text.
    pub fn write(&self, reply: &mut Reply) {
        match self {
            Self::Missing | Self::Null => reply.null(),
            Self::Number(_) | Self::Text(_) => reply.bulk(self.to_text()),
            Self::Selection(selection) => reply.bulk(&selection.all),
            Self::List(items) => {
                reply.array(items.len());
                items.iter().for_each(|item| item.write(reply));
            }
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Missing | Self::Null => 0,
            Self::Number(_) => 1,
            Self::Text(_) => 2,
            Self::List(_) => 3,
            Self::Selection(selection) => selection.first.rank(),
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.order(other).is_eq()
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        match self {
            Self::Missing | Self::Null => {}
            Self::Number(number) => (number + 0.0).to_bits().hash(hasher),
            Self::Text(text) => text.hash(hasher),
            Self::List(items) => items.hash(hasher),
            Self::Selection(selection) => selection.first.hash(hasher),
        }
    }
}

/// A whole number in full, and any other to twelve digits.
fn number_text(number: f64) -> String {
    match number {
        _ if number.is_nan() => "nan".into(),
        _ if number.is_infinite() => if number > 0.0 { "inf" } else { "-inf" }.into(),
        _ if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => (number as i64).to_string(),
        _ => with_digits(number, 12),
    }
}
