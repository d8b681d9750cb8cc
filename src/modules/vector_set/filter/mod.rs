//! VSIM's FILTER: an expression over the JSON attributes of an element.
//!
//! It is parsed and run without recursion, so no nesting can overflow the stack.

mod attributes;
mod operand;
mod tokens;

use serde_json::Value;
use smallvec::SmallVec;

use crate::resp::{Error, Result};
use operand::{Operand, Operator};
use tokens::{Token, Tokens};

/// It runs for each element that a search meets.
const LONGEST_EXPRESSION: usize = 1 << 20;

pub struct Filter {
    /// In postfix order. It leaves one operand on the stack.
    steps: Vec<Step>,
    /// The attributes that it reads, sorted.
    names: Vec<Box<[u8]>>,
}

enum Step {
    Literal(Value),
    Attribute(Box<[u8]>),
    Apply(Operator),
}

impl Filter {
    pub fn parse(text: &[u8]) -> Result<Self> {
        if text.len() > LONGEST_EXPRESSION {
            return Err(Error::new("ERR the FILTER expression is too long"));
        }
        let steps = to_postfix(text).map_err(|rest| {
            let near = if rest.is_empty() { text } else { rest };
            Error::quoting("ERR syntax error in FILTER expression near: ", near, "")
        })?;
        let mut names = Vec::from_iter(steps.iter().filter_map(|step| match step {
            Step::Attribute(name) => Some(name.clone()),
            _ => None,
        }));
        names.sort();
        names.dedup();
        Ok(Self { steps, names })
    }

    /// An element that lacks an attribute which is read, or whose JSON is invalid, is not accepted.
    pub fn accepts(&self, json: &[u8]) -> bool {
        self.evaluate(json).unwrap_or(false)
    }

    fn evaluate(&self, json: &[u8]) -> Option<bool> {
        let attributes = attributes::read(json, &self.names)?;
        let mut stack = SmallVec::<[Operand; 8]>::new();
        for step in &self.steps {
            let operand = match step {
                Step::Literal(value) => Operand::of(value)?,
                Step::Attribute(name) => {
                    Operand::of(attributes[self.names.binary_search(name).ok()?].as_ref()?)?
                }
                Step::Apply(Operator::Not) => (!stack.pop()?.is_true()).into(),
                Step::Apply(operator) => {
                    let (right, left) = (stack.pop()?, stack.pop()?);
                    operator.apply(&left, &right)
                }
            };
            stack.push(operand);
        }
        Some(stack.pop()?.is_true())
    }
}

/// Dijkstra's shunting yard. It fails with the text from the fault on, or with all of it.
fn to_postfix(text: &[u8]) -> std::result::Result<Vec<Step>, &[u8]> {
    // `None` is an open parenthesis.
    let (mut steps, mut waiting) = (Vec::new(), Vec::<Option<Operator>>::new());
    let mut tokens = Tokens::new(text);
    while let Some(token) = tokens.next()? {
        match token {
            Token::Literal(value) => steps.push(Step::Literal(value)),
            Token::Attribute(name) => steps.push(Step::Attribute(name.into())),
            Token::Open => waiting.push(None),
            Token::Close => {
                while let Some(operator) = waiting.pop().ok_or(text)? {
                    steps.push(Step::Apply(operator));
                }
            }
            Token::Operator(operator) => {
                let is_due =
                    |top: &mut Option<Operator>| top.is_some_and(|it| it.precedes(operator));
                while let Some(Some(earlier)) = waiting.pop_if(is_due) {
                    steps.push(Step::Apply(earlier));
                }
                waiting.push(Some(operator));
            }
        }
    }
    while let Some(operator) = waiting.pop() {
        steps.push(Step::Apply(operator.ok_or(text)?));
    }
    let depth = steps.iter().try_fold(0usize, |depth, step| match step {
        Step::Apply(operator) => Some(depth.checked_sub(operator.operands())? + 1),
        _ => Some(depth + 1),
    });
    if depth == Some(1) { Ok(steps) } else { Err(text) }
}
