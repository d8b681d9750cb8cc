//! The expressions of APPLY and FILTER, in FT.AGGREGATE and in FT.CREATE.

mod functions;
mod parser;
mod value;

use smallvec::SmallVec;

use functions::Function;
pub use value::{Record, Selection, Value};

use super::timer::Timer;
use crate::resp::{Error, Result};

pub enum Expression {
    Literal(Value),
    /// The column of the row, and its name.
    Property(usize, Box<[u8]>),
    Exists(usize),
    Not(Box<Expression>),
    /// Operators of one rank, which apply from the left. Such a chain adds no depth, however long.
    Chain(Box<Expression>, Vec<(Operator, Expression)>),
    /// A condition, and what it is if that holds and if not.
    Case(Box<[Expression; 3]>),
    Call(&'static Function, Vec<Expression>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

impl Expression {
    /// `column_of` is asked for each property.
    pub fn parse(text: &[u8], column_of: &mut dyn FnMut(&[u8]) -> Result<usize>) -> Result<Self> {
        parser::parse(text, column_of)
    }

    /// As an index's FILTER reads it: a condition that cannot be worked out, as for a missing field,
    /// is false, and the others still count.
    pub fn holds(&self, row: &[Value], timer: &Timer) -> bool {
        match self {
            Self::Not(inner) => !inner.holds(row, timer),
            Self::Chain(first, rest)
                if matches!(rest[..], [(Operator::Or | Operator::And, _), ..]) =>
            {
                rest.iter().fold(
                    first.holds(row, timer),
                    |left, (operator, right)| match operator {
                        Operator::Or => left || right.holds(row, timer),
                        _ => left && right.holds(row, timer),
                    },
                )
            }
            _ => self.evaluate(row, timer).is_ok_and(|it| it.is_true()),
        }
    }

    pub fn evaluate(&self, row: &[Value], timer: &Timer) -> Result<Value> {
        let of = |inner: &Self| inner.evaluate(row, timer);
        let column = |column: &usize| row.get(*column).filter(|value| !value.is_missing());
        let value = match self {
            Self::Literal(value) => value.clone(),
            Self::Property(place, name) => column(place).cloned().ok_or_else(|| {
                let start = "Could not find the value for a parameter name, consider using EXISTS if applicable for ";
                Error::quoting(start, name, "")
            })?,
            Self::Exists(place) => column(place).and_then(Value::present).is_some().into(),
            Self::Not(inner) => (!of(inner)?.is_true()).into(),
            Self::Chain(first, rest) => {
                rest.iter().try_fold(of(first)?, |left, (operator, right)| operator.apply(&left, || of(right)))?
            }
            Self::Case(parts) => of(&parts[if of(&parts[0])?.is_true() { 1 } else { 2 }])?,
            Self::Call(function, arguments) => {
                (function.apply)(&arguments.iter().map(of).collect::<Result<SmallVec<[_; 4]>>>()?)?
            }
        };
        timer.spend(4 + value.as_text().map_or(0, |text| text.len() / 16)).map(|()| value)
    }
}

impl Operator {
    /// The right side is worked out only if it matters.
    fn apply(self, left: &Value, right: impl Fn() -> Result<Value>) -> Result<Value> {
        let compare =
            |holds: fn(std::cmp::Ordering) -> bool| Ok(holds(left.compare(&right()?)?).into());
        let equals = || right().map(|right| left.compare(&right).is_ok_and(|it| it.is_eq()));
        let compute = |work: fn(f64, f64) -> f64| {
            let numbers = left.to_number().zip(right()?.to_number());
            let (a, b) = numbers.ok_or(Error::new("Invalid numeric value"))?;
            Ok(Value::Number(work(a, b)))
        };
        match self {
            Self::Or => Ok((left.is_true() || right()?.is_true()).into()),
            Self::And => Ok((left.is_true() && right()?.is_true()).into()),
            Self::Equal => Ok(equals()?.into()),
            Self::Unequal => Ok((!equals()?).into()),
            Self::Less => compare(|it| it.is_lt()),
            Self::AtMost => compare(|it| it.is_le()),
            Self::Greater => compare(|it| it.is_gt()),
            Self::AtLeast => compare(|it| it.is_ge()),
            Self::Add => compute(|a, b| a + b),
            Self::Subtract => compute(|a, b| a - b),
            Self::Multiply => compute(|a, b| a * b),
            Self::Divide => compute(|a, b| a / b),
            Self::Remainder => compute(|a, b| a % b),
            Self::Power => compute(f64::powf),
        }
    }
}
