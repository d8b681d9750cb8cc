//! Follows a path through a document, depth first, and pays for each value that it looks at.

use std::cmp::Ordering;
use std::slice;

use super::patterns::Patterns;
use super::{Condition, Operator, Step, Term};
use crate::modules::json::budget::{Budget, Refusal};
use crate::modules::json::document::{Items, Location, Node, Shape, Value};

/// `true` ends the search: what was sought has been found.
type Found = Result<bool, Refusal>;
type Visit<'v, 'a> = &'v mut dyn FnMut(&mut Walk, Node<'a>) -> Found;

pub(super) struct Walk<'b> {
    pub budget: &'b mut Budget,
    /// Of the value that is being visited.
    pub location: Location,
    patterns: Patterns,
}

/// Shows `visit` each match, until it has had enough.
#[inline]
pub(super) fn search<'a>(
    steps: &[Step],
    root: Node<'a>,
    budget: &mut Budget,
    visit: Visit<'_, 'a>,
) -> Found {
    let mut walk = Walk { budget, location: Location::new(), patterns: Patterns::default() };
    walk.follow(steps, root, &mut Search { root, visit })
}

struct Search<'v, 'a> {
    /// What `$` means in a filter.
    root: Node<'a>,
    visit: Visit<'v, 'a>,
}

impl Walk<'_> {
    fn follow<'a>(&mut self, steps: &[Step], node: Node<'a>, search: &mut Search<'_, 'a>) -> Found {
        self.budget.spend(1)?;
        let [step, rest @ ..] = steps else { return (search.visit)(self, node) };
        let Some(items) = node.items() else { return Ok(false) };
        let choices = match step {
            Step::Member(_) | Step::Index(_) => slice::from_ref(step),
            Step::Union(choices) => choices,
            _ => return self.scan(steps, node, items, search),
        };
        any(choices, |choice| {
            let name_bytes = if let Step::Member(name) = choice { name.len() } else { 0 };
            self.budget.spend(items.search_cost() + name_bytes / 16)?;
            pick(choice, items).map_or(Ok(false), |child| self.enter(rest, child, search))
        })
    }

    /// For the steps that go through many entries.
    fn scan<'a>(
        &mut self,
        steps: &[Step],
        node: Node<'a>,
        items: Items<'a>,
        search: &mut Search<'_, 'a>,
    ) -> Found {
        let rest = &steps[1..];
        let children = (0..).zip(items.iter().map(|entry| entry.node));
        match steps[0] {
            Step::Descend => Ok(self.follow(rest, node, search)?
                || any(children, |child| self.enter(steps, child, search))?),
            Step::Filter(ref condition) => any(children, |child| {
                Ok(self.holds(condition, child.1, search.root)?
                    && self.enter(rest, child, search)?)
            }),
            Step::Slice { start, end, stride } if node.as_array().is_some() => {
                let (start, end) = (position(start, items), position(end, items).min(items.len()));
                self.budget.spend(items.search_cost() + end.saturating_sub(start))?;
                let elements = (start..end).zip(items.iter_from(start).map(|entry| entry.node));
                any(elements.step_by(stride), |child| self.enter(rest, child, search))
            }
            Step::Wildcard => any(children, |child| self.enter(rest, child, search)),
            _ => Ok(false),
        }
    }

    #[inline]
    fn enter<'a>(
        &mut self,
        steps: &[Step],
        (position, node): (usize, Node<'a>),
        search: &mut Search<'_, 'a>,
    ) -> Found {
        self.location.push(position);
        let found = self.follow(steps, node, search);
        self.location.pop();
        found
    }

    fn holds(&mut self, condition: &Condition, current: Node, root: Node) -> Found {
        match condition {
            Condition::Any(options) => any(options, |option| self.holds(option, current, root)),
            Condition::All(needs) => {
                any(needs, |need| self.holds(need, current, root).map(|holds| !holds))
                    .map(|fails| !fails)
            }
            Condition::Exists(term) => self.any_of(term, current, root, &mut |_, _| Ok(true)),
            Condition::Compare(comparison) => {
                let (left, operator, right) = &**comparison;
                if *operator == Operator::Matches && !can_match(left, right) {
                    return self.budget.spend(1).map(|()| false);
                }
                // A term with several matches needs only one that does. `!=` is the opposite of `==`.
                let holds = self.any_of(left, current, root, &mut |walk, left| {
                    walk.any_of(right, current, root, &mut |walk, right| {
                        walk.compare(left, *operator, right)
                    })
                })?;
                Ok(holds != (*operator == Operator::NotEqual))
            }
        }
    }

    fn any_of<'a>(
        &mut self,
        term: &'a Term,
        current: Node<'a>,
        root: Node<'a>,
        visit: Visit<'_, 'a>,
    ) -> Found {
        // In Redis, a filter inside a term takes the start of that term for its `$`.
        let (steps, root) = match term {
            Term::Constant { value, .. } => (&[][..], value.root()),
            Term::Current(steps) => (&steps[..], current),
            Term::Root(steps) => (&steps[..], root),
        };
        self.follow(steps, root, &mut Search { root, visit })
    }

    fn compare(&mut self, left: Node, operator: Operator, right: Node) -> Found {
        self.budget.spend(left.size().min(right.size()) / 4)?;
        let is_ordered = |test: fn(Ordering) -> bool| order(left, right).is_some_and(test);
        Ok(match operator {
            Operator::Equal | Operator::NotEqual => {
                left.equals(right, |left, right| left.compare(right) == Some(Ordering::Equal))
            }
            Operator::Less => is_ordered(Ordering::is_lt),
            Operator::LessOrEqual => is_ordered(Ordering::is_le),
            Operator::Greater => is_ordered(Ordering::is_gt),
            Operator::GreaterOrEqual => is_ordered(Ordering::is_ge),
            Operator::Matches => match left.as_text().zip(right.as_text()) {
                Some((text, pattern)) => {
                    self.patterns.is_match(pattern, text.bytes, self.budget)?
                }
                None => false,
            },
        })
    }
}

#[inline]
fn any<T>(items: impl IntoIterator<Item = T>, mut test: impl FnMut(T) -> Found) -> Found {
    for item in items {
        if test(item)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The entry that a name or an index stands for, and its position.
#[inline]
fn pick<'a>(step: &Step, items: Items<'a>) -> Option<(usize, Node<'a>)> {
    match (step, items.shape()) {
        (Step::Member(name), Shape::Object) => items.find(name),
        (&Step::Index(index), Shape::Array) => {
            let position = position(index, items);
            items.get(position).map(|element| (position, element.node))
        }
        _ => None,
    }
}

/// A negative index counts from the end, and stops at the first element.
#[inline]
fn position(index: i64, array: Items) -> usize {
    usize::try_from(index).unwrap_or_else(|_| array.len().saturating_add_signed(index as isize))
}

/// Redis's `=~` fails for a constant text, and for a pattern that is written with an escape.
fn can_match(text: &Term, pattern: &Term) -> bool {
    !matches!(text, Term::Constant { .. })
        && !matches!(pattern, Term::Constant { has_escapes: true, .. })
}

/// Only scalars of one type have an order.
fn order(left: Node, right: Node) -> Option<Ordering> {
    match (left.value(), right.value()) {
        (Value::Null, Value::Null) => Some(Ordering::Equal),
        (Value::Boolean(left), Value::Boolean(right)) => Some(left.cmp(&right)),
        (Value::Number(left), Value::Number(right)) => left.compare(right),
        (Value::String(left), Value::String(right)) => Some(left.bytes.cmp(right.bytes)),
        _ => None,
    }
}
