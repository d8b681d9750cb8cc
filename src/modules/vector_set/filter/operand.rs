//! The values in a filter, and its operators.

use serde_json::Value;

use crate::number::parse_double;

#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Null,
    Number(f64),
    Text(&'a str),
    List(&'a [Value]),
}

impl From<bool> for Operand<'_> {
    fn from(truth: bool) -> Self {
        Self::Number(truth.into())
    }
}

impl<'a> Operand<'a> {
    /// An object is no operand.
    pub fn of(value: &'a Value) -> Option<Self> {
        Some(match value {
            Value::Null => Self::Null,
            Value::Bool(truth) => (*truth).into(),
            Value::Number(number) => Self::Number(number.as_f64()?),
            Value::String(text) => Self::Text(text),
            Value::Array(items) => Self::List(items),
            Value::Object(_) => return None,
        })
    }

    pub fn is_true(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Number(number) => *number != 0.0,
            Self::Text(text) => !text.is_empty(),
            Self::List(_) => true,
        }
    }

    /// Whatever is no number counts as zero.
    fn number(&self) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Text(text) => parse_double(text.trim_ascii_start().as_bytes()).unwrap_or(0.0),
            Self::Null | Self::List(_) => 0.0,
        }
    }

    fn equals(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Null, _) | (_, Self::Null) => matches!((self, other), (Self::Null, Self::Null)),
            _ => self.number() == other.number(),
        }
    }

    fn contains(&self, part: &Self) -> bool {
        match (self, part) {
            (Self::List(items), _) => {
                items.iter().filter_map(Self::of).any(|item| item.equals(part))
            }
            (Self::Text(text), Self::Text(part)) => text.contains(part),
            _ => false,
        }
    }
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
    In,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    Not,
}

impl Operator {
    pub fn operands(self) -> usize {
        if self == Self::Not { 1 } else { 2 }
    }

    /// Whether it is applied before one that comes later in the text.
    pub fn precedes(self, later: Self) -> bool {
        match later {
            Self::Not | Self::Power => self.rank() > later.rank(),
            _ => self.rank() >= later.rank(),
        }
    }

    /// For one with two operands.
    pub fn apply<'a>(self, left: &Operand<'a>, right: &Operand<'a>) -> Operand<'a> {
        let compare = |holds: fn(&f64, &f64) -> bool| holds(&left.number(), &right.number()).into();
        let compute =
            |work: fn(f64, f64) -> f64| Operand::Number(work(left.number(), right.number()));
        match self {
            Self::Or => (left.is_true() || right.is_true()).into(),
            Self::And => (left.is_true() && right.is_true()).into(),
            Self::Equal => left.equals(right).into(),
            Self::Unequal => (!left.equals(right)).into(),
            Self::Less => compare(f64::lt),
            Self::AtMost => compare(f64::le),
            Self::Greater => compare(f64::gt),
            Self::AtLeast => compare(f64::ge),
            Self::In => right.contains(left).into(),
            Self::Add => compute(|a, b| a + b),
            Self::Subtract => compute(|a, b| a - b),
            Self::Multiply => compute(|a, b| a * b),
            Self::Divide => compute(|a, b| a / b),
            Self::Remainder => compute(|a, b| a % b),
            Self::Power => compute(f64::powf),
            Self::Not => unreachable!("it has one operand"),
        }
    }

    fn rank(self) -> u8 {
        match self {
            Self::Or => 0,
            Self::And => 1,
            Self::Equal | Self::Unequal | Self::In => 2,
            Self::Less | Self::AtMost | Self::Greater | Self::AtLeast => 2,
            Self::Add | Self::Subtract => 3,
            Self::Multiply | Self::Divide | Self::Remainder => 4,
            Self::Power => 5,
            Self::Not => 6,
        }
    }
}
