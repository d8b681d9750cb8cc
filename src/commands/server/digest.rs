//! The checksums of DEBUG DIGEST and DEBUG DIGEST-VALUE. They are Redis's, so that a copy can be
//! compared with its original.
//!
//! They cover whether a key or a field has a deadline, but not which. Of a stream they cover only
//! the entries, and of a module's value only that it is one.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::BitXor;

use sha1::{Digest as _, Sha1};

use crate::collections::Atom;
use crate::keyspace::{Database, Entry, Kind, View};
use crate::number::{Decimal, DoubleText, decimal};
use crate::values::Array;
use crate::values::array::ALL_INDEXES;
use crate::values::list::End;
use crate::values::stream::Id;

/// Twenty bytes, which begin as zeros.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Digest([u8; 20]);

impl Digest {
    /// The entries may come in any order.
    pub fn of_dataset<'a>(entries: impl Iterator<Item = (Database, &'a Entry)>) -> Self {
        let mut databases = BTreeMap::<Database, Self>::new();
        for (database, entry) in entries {
            let keys = databases.entry(database).or_default();
            *keys = keys.with(Self::default().then(entry.key()).then_value(entry));
        }
        databases.into_iter().fold(Self::default(), |digest, (database, keys)| {
            digest.then(u32::from(database).to_be_bytes()) ^ keys
        })
    }

    pub fn of_value(entry: &Entry) -> Self {
        Self::default().then_value(entry)
    }

    /// Adds an item whose place among the others does not matter.
    fn with(self, item: impl AsRef<[u8]>) -> Self {
        self ^ Self(Sha1::digest(item).into())
    }

    /// Adds an item whose place matters.
    fn then(self, item: impl AsRef<[u8]>) -> Self {
        Self(Sha1::digest(self.with(item)).into())
    }

    fn with_mark_if(self, is_marked: bool, mark: &str) -> Self {
        if is_marked { self.with(mark) } else { self }
    }

    fn then_value(self, entry: &Entry) -> Self {
        let start = self.then(type_number(entry.kind()).to_be_bytes());
        let pair = |first: &[u8], second: &[u8]| Self::default().then(first).then(second);
        let value = match entry.view() {
            View::String(text) => start.then(text),
            View::List(list) => list.items(End::Left).fold(start, Self::then),
            View::Set(set) => set.iter().fold(start, Self::with),
            View::SortedSet(set) => {
                let members = set.iter().map(|(member, score)| pair(&member, &score_text(score)));
                members.fold(start, Self::with)
            }
            View::Hash(hash) => hash.iter().fold(start, |digest, field| {
                let expires = field.deadline.is_some();
                digest.with(pair(&field.name, &field.value).with_mark_if(expires, "!!hexpire!!"))
            }),
            View::Stream(stream) => stream.log.range(Id::ALL).fold(start, |digest, entry| {
                let id = format!("{}.{}", entry.id.millis, entry.id.sequence);
                let words = entry.fields.flat_map(|(name, value)| [name, value]);
                words.fold(digest.then(id), Self::then)
            }),
            View::Array(array) => start.then_array(array),
            View::Module(_) => start,
        };
        value.with_mark_if(entry.deadline().is_some(), "!!expire!!")
    }

    /// Redis adds each vacant index too, which for a very sparse array would never end.
    fn then_array(self, array: &Array) -> Self {
        const MOST_VACANCIES: u64 = 1 << 21;
        if array.len() - array.count() as u64 > MOST_VACANCIES {
            return array.items(ALL_INDEXES).fold(self, |digest, (index, atom)| {
                digest.then(index.to_be_bytes()).then(atom.text())
            });
        }
        let elements =
            (0..array.len()).map(|index| array.get(index).unwrap_or(Atom::Text(b"(null)")));
        elements.map(Atom::text).fold(self, Self::then)
    }
}

/// Redis's own number for a type.
fn type_number(kind: Kind) -> u32 {
    match kind {
        Kind::String => 0,
        Kind::List => 1,
        Kind::Set => 2,
        Kind::SortedSet => 3,
        Kind::Hash => 4,
        Kind::Module(_) => 5,
        Kind::Stream => 6,
        Kind::Array => 7,
    }
}

/// As in a reply, except that a whole number is written from its shortest digits like any other:
/// 100000000 is `1e+8`.
fn score_text(score: f64) -> Vec<u8> {
    const MOST_ZEROS: i32 = 7;
    if score == 0.0 || score.is_infinite() || score.fract() != 0.0 {
        return DoubleText::new(score).to_vec();
    }
    let Decimal { digits, last_place } = decimal(score.abs());
    let (sign, digits) = (if score < 0.0 { "-" } else { "" }, digits.to_string());
    if last_place <= MOST_ZEROS {
        return format!("{sign}{digits}{}", "0".repeat(last_place as usize)).into();
    }
    let (first, rest) = digits.split_at(1);
    let point = if rest.is_empty() { "" } else { "." };
    format!("{sign}{first}{point}{rest}e+{}", last_place + rest.len() as i32).into()
}

impl BitXor for Digest {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] ^ other.0[index]))
    }
}

impl AsRef<[u8]> for Digest {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}
