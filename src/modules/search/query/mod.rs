//! The query language, in dialects 1 to 4. From the second on they differ only in their replies.

mod attributes;
mod explain;
mod operands;
mod parser;
mod tokens;
mod words;

use std::ops::RangeInclusive;

use ahash::HashMap;

pub use operands::{area, number_range};
pub use parser::parse;

use super::definition::{Definition, FieldId, TextFields};
use super::text::{Language, Variant};
use crate::values::geo::Area;

/// What the rest of a request says about how its query is read.
#[derive(Clone, Default)]
pub struct Syntax<'a> {
    pub dialect: u8,
    /// A parameter's value is one word, number or vector. It is never parsed as query text.
    pub parameters: HashMap<&'a [u8], &'a [u8]>,
    pub language: Option<Language>,
    /// Whether a word stands only for itself.
    pub is_verbatim: bool,
    /// From EXPANDER: the one kind of variant that a word has.
    pub only_variant: Option<Variant>,
    pub keeps_stop_words: bool,
    /// From INFIELDS.
    pub text_fields: Option<TextFields>,
    pub proximity: Proximity,
}

pub struct Query {
    pub filter: Clause,
    /// For KNN: how many of those that pass the filter, and near to what.
    pub nearest: Option<(usize, VectorQuery)>,
}

pub struct Clause {
    pub kind: Kind,
    pub weight: f64,
}

pub enum Kind {
    Nothing,
    Everything,
    /// It is also matched by its variants, such as its stem.
    Word {
        word: Vec<u8>,
        variants: Vec<Vec<u8>>,
        fields: TextFields,
    },
    Pattern {
        pattern: Pattern,
        fields: TextFields,
    },
    Tags(FieldId, Vec<Pattern>),
    Numbers(FieldId, RangeInclusive<f64>),
    Within(FieldId, Area),
    Missing(FieldId),
    /// With the radius.
    Near(f64, VectorQuery),
    All(Vec<Clause>, Proximity),
    Any(Vec<Clause>),
    Not(Box<Clause>),
    /// It matches everything, and only adds to the score.
    Optional(Box<Clause>),
}

pub enum Pattern {
    Exact(Vec<u8>),
    Prefix(Vec<u8>),
    Suffix(Vec<u8>),
    Infix(Vec<u8>),
    /// With `*`, `?` and backslashes.
    Wildcard(Vec<u8>),
    Fuzzy {
        word: Vec<u8>,
        most_edits: usize,
        /// Whether the empty value of an INDEXEMPTY field counts as a word. In dialect 1 it does not.
        admits_empty: bool,
    },
}

/// Where the words of an intersection must be. The default is anywhere.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Proximity {
    /// How many other words may lie among them.
    pub slop: Option<u32>,
    pub is_in_order: bool,
}

impl Proximity {
    const PHRASE: Self = Self { slop: Some(0), is_in_order: true };
}

pub struct VectorQuery {
    pub field: FieldId,
    /// In the form of the field's index.
    pub vector: Vec<u8>,
    parameter: Vec<u8>,
    /// What the results call the distance, if they have it.
    pub distance_name: Option<Vec<u8>>,
    pub breadth: Option<usize>,
    pub epsilon: Option<f64>,
    pub is_exact: bool,
}

impl From<Kind> for Clause {
    fn from(kind: Kind) -> Self {
        Self { kind, weight: 1.0 }
    }
}

impl Clause {
    /// Those directly inside it.
    pub fn parts(&self) -> &[Self] {
        match &self.kind {
            Kind::All(parts, _) | Kind::Any(parts) => parts,
            Kind::Not(part) | Kind::Optional(part) => std::slice::from_ref(part),
            _ => &[],
        }
    }

    /// Visits it and all inside it, in the order of the text.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.parts().iter().for_each(|part| part.walk(visit));
    }
}

impl Query {
    /// The vector queries that give the results a distance, each with its name and its radius.
    pub fn distances(&self) -> Vec<(&[u8], &VectorQuery, f64)> {
        let mut queries =
            Vec::from_iter(self.nearest.iter().map(|(_, query)| (query, f64::INFINITY)));
        self.filter.walk(&mut |clause| {
            if let Kind::Near(radius, query) = &clause.kind {
                queries.push((query, *radius));
            }
        });
        let named = queries
            .into_iter()
            .map(|(it, radius)| Some((it.distance_name.as_deref()?, it, radius)));
        named.flatten().collect()
    }

    /// Whether something holds of any clause of its filter.
    pub fn has_clause(&self, holds: impl Fn(&Clause) -> bool) -> bool {
        let mut is_found = false;
        self.filter.walk(&mut |clause| is_found |= holds(clause));
        is_found
    }

    /// Narrows it to what passes some more clauses too.
    pub fn require(&mut self, mut clauses: Vec<Clause>) {
        if !clauses.is_empty() {
            clauses.push(std::mem::replace(&mut self.filter, Kind::Nothing.into()));
            self.filter = Kind::All(clauses, Proximity::default()).into();
        }
    }

    /// What FT.EXPLAIN shows.
    pub fn explain(&self, definition: &Definition) -> String {
        explain::query(self, definition)
    }
}
