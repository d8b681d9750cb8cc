//! Paths, in the dialect of RedisJSON 8.8. It is older than RFC 9535: it has `=~`, and neither `!`
//! nor functions. A path that does not begin with `$` is a *legacy* path, of which commands use one
//! match.

mod expected;
mod parser;
mod patterns;
mod walk;

use smallvec::SmallVec;

use super::budget::{Budget, Refusal};
use super::document::{Document, Location, Node};
use crate::resp::Error;

/// Names and indexes of the usual lengths take no allocation, to parse or to follow.
pub struct Path {
    steps: Steps,
}

type Steps = SmallVec<[Step; 4]>;
type Name = SmallVec<[u8; 24]>;

enum Step {
    Member(Name),
    Index(i64),
    /// `['a','b']` or `[0,2]`.
    Union(Vec<Step>),
    Slice {
        start: i64,
        end: i64,
        stride: usize,
    },
    Wildcard,
    /// `..`: the value itself, and all that is inside it.
    Descend,
    Filter(Condition),
}

enum Condition {
    Any(Vec<Condition>),
    All(Vec<Condition>),
    Exists(Box<Term>),
    Compare(Box<(Term, Operator, Term)>),
}

enum Term {
    Constant {
        value: Document,
        has_escapes: bool,
    },
    /// `@`
    Current(Vec<Step>),
    /// `$`
    Root(Vec<Step>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Matches,
}

pub type Matches<T> = SmallVec<[T; 1]>;

/// The steps that keeping a match costs, which bound the memory of all of them.
const MATCH_COST: usize = 32;

impl Path {
    pub fn parse(text: &str) -> Result<Self, Error> {
        parser::parse(text).map(|steps| Self { steps })
    }

    pub fn is_legacy(text: &str) -> bool {
        !matches!(text.as_bytes(), [b'$'] | [b'$', b'.' | b'[', ..])
    }

    pub fn is_root(text: &str) -> bool {
        matches!(text, "$" | ".")
    }

    /// Whether it is all names and indexes, and so has one match at most.
    pub fn is_definite(&self) -> bool {
        self.steps.iter().all(|step| matches!(step, Step::Member(_) | Step::Index(_)))
    }

    /// Takes the last step off, if it is a name.
    pub fn pop_name(&mut self) -> Option<Vec<u8>> {
        let Some(Step::Member(name)) = self.steps.last() else { return None };
        let name = name.to_vec();
        self.steps.pop();
        Some(name)
    }

    /// The matches in Redis's order. A value may be among them more than once.
    pub fn select<'a>(
        &self,
        root: Node<'a>,
        budget: &mut Budget,
    ) -> Result<Matches<Node<'a>>, Refusal> {
        let mut matches = Matches::new();
        walk::search(&self.steps, root, budget, &mut |walk, node| {
            matches.push(node);
            walk.budget.spend(MATCH_COST).map(|()| false)
        })?;
        Ok(matches)
    }

    pub fn first<'a>(
        &self,
        root: Node<'a>,
        budget: &mut Budget,
    ) -> Result<Option<Node<'a>>, Refusal> {
        let mut first = None;
        walk::search(&self.steps, root, budget, &mut |_, node| {
            first = Some(node);
            Ok(true)
        })?;
        Ok(first)
    }

    /// As [`Self::select`], with where each match is.
    pub fn locate<'a>(
        &self,
        root: Node<'a>,
        budget: &mut Budget,
    ) -> Result<Matches<(Location, Node<'a>)>, Refusal> {
        let mut matches = Matches::new();
        walk::search(&self.steps, root, budget, &mut |walk, node| {
            matches.push((Location::from_slice(&walk.location), node));
            walk.budget.spend(MATCH_COST + 2 * walk.location.len()).map(|()| false)
        })?;
        Ok(matches)
    }
}
