//! The grammar of an expression.

use super::{Expression, Operator, Value, functions};
use crate::modules::search::arguments::shown;
use crate::modules::search::text::{is_word_byte, unescaped};
use crate::number::parse_double;
use crate::resp::{Error, Result};

const DEEPEST: usize = 128;

/// From the loosest to the tightest. Where one begins with another, the longer comes first.
const RANKS: [&[(&str, Operator)]; 6] = [
    &[("||", Operator::Or)],
    &[("&&", Operator::And)],
    &[
        ("==", Operator::Equal),
        ("!=", Operator::Unequal),
        ("<=", Operator::AtMost),
        ("<", Operator::Less),
        (">=", Operator::AtLeast),
        (">", Operator::Greater),
    ],
    &[("+", Operator::Add), ("-", Operator::Subtract)],
    &[("*", Operator::Multiply), ("/", Operator::Divide), ("%", Operator::Remainder)],
    &[("^", Operator::Power)],
];
/// What `!` takes in.
const COMPARISONS: usize = 2;
const POWERS: usize = 5;

pub fn parse(text: &[u8], column_of: &mut dyn FnMut(&[u8]) -> Result<usize>) -> Result<Expression> {
    let mut parser = Parser { text, rest: text, depth: 0, column_of };
    let expression = parser.nested(0)?;
    if parser.rest.trim_ascii().is_empty() { Ok(expression) } else { Err(parser.unexpected()) }
}

struct Parser<'a> {
    text: &'a [u8],
    rest: &'a [u8],
    depth: usize,
    column_of: &'a mut dyn FnMut(&[u8]) -> Result<usize>,
}

impl<'a> Parser<'a> {
    fn nested(&mut self, rank: usize) -> Result<Expression> {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(format!("The expression is nested more than {DEEPEST} deep").into());
        }
        self.chain(rank).inspect(|_| self.depth -= 1)
    }

    fn chain(&mut self, rank: usize) -> Result<Expression> {
        let Some(operators) = RANKS.get(rank) else { return self.operand() };
        let (first, mut rest) = (self.chain(rank + 1)?, Vec::new());
        while let Some(&(_, operator)) = operators.iter().find(|(spelling, _)| self.eat(spelling)) {
            // Powers go from the right.
            rest.push((
                operator,
                if rank == POWERS { self.nested(rank)? } else { self.chain(rank + 1)? },
            ));
        }
        Ok(if rest.is_empty() { first } else { Expression::Chain(first.into(), rest) })
    }

    fn operand(&mut self) -> Result<Expression> {
        let zero = || Box::new(Expression::Literal(Value::Number(0.0)));
        if self.eat("(") {
            return self.nested(0).and_then(|inner| self.expect(")").map(|()| inner));
        }
        if self.eat("!") {
            return Ok(Expression::Not(self.nested(COMPARISONS)?.into()));
        }
        for (sign, operator) in [("-", Operator::Subtract), ("+", Operator::Add)] {
            if self.eat(sign) {
                return Ok(Expression::Chain(zero(), vec![(operator, self.nested(RANKS.len())?)]));
            }
        }
        if self.eat("@") {
            let name = unescaped(self.word()?);
            return Ok(Expression::Property((self.column_of)(&name)?, name.into()));
        }
        match self.rest {
            [quote @ (b'"' | b'\''), ..] => self.quoted(*quote).map(Expression::Literal),
            [b'0'..=b'9' | b'.', ..] => self.number().map(Expression::Literal),
            _ => self.named(),
        }
    }

    /// A constant or a call.
    fn named(&mut self) -> Result<Expression> {
        let name = self.word()?;
        let lowercase = name.to_ascii_lowercase();
        if !self.eat("(") {
            return match &*lowercase {
                b"null" => Ok(Expression::Literal(Value::Null)),
                b"inf" => Ok(Expression::Literal(Value::Number(f64::INFINITY))),
                _ => Err(Error::quoting("Unknown symbol '", name, "'")),
            };
        }
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(self.nested(0)?);
        }
        let wrong_count = |got: usize| {
            Error::from(format!("Function '{}' does not take {got} arguments", shown(name)))
        };
        match (&*lowercase, &arguments[..]) {
            (b"exists", &[Expression::Property(column, _)]) => Ok(Expression::Exists(column)),
            (b"exists", _) => Err(Error::new("Function 'exists' takes one property")),
            (b"case", _) => arguments
                .try_into()
                .map(Expression::Case)
                .map_err(|it: Vec<_>| wrong_count(it.len())),
            _ => {
                let function = functions::named(&lowercase)?;
                let count = arguments.len();
                function
                    .arity
                    .contains(&count)
                    .then_some(Expression::Call(function, arguments))
                    .ok_or_else(|| wrong_count(count))
            }
        }
    }

    fn quoted(&mut self, quote: u8) -> Result<Value> {
        let mut end = 1;
        while *self.rest.get(end).ok_or_else(|| self.unexpected())? != quote {
            end += if self.rest[end] == b'\\' { 2 } else { 1 };
        }
        Ok(Value::text(&unescaped(&self.take(end + 1)[1..end])))
    }

    fn number(&mut self) -> Result<Value> {
        let belongs = |&place: &usize| match self.rest[place] {
            b'0'..=b'9' | b'.' | b'e' | b'E' => true,
            b'+' | b'-' => self.rest[place - 1].eq_ignore_ascii_case(&b'e'),
            _ => false,
        };
        let length = (0..self.rest.len()).take_while(belongs).count();
        let number = parse_double(&self.rest[..length]).ok_or_else(|| self.unexpected())?;
        self.take(length);
        Ok(Value::Number(number))
    }

    fn word(&mut self) -> Result<&'a [u8]> {
        let mut length = 0;
        loop {
            length += match self.rest[length..] {
                [b'\\', _, ..] => 2,
                [byte, ..] if is_word_byte(byte) => 1,
                _ if length == 0 => return Err(self.unexpected()),
                _ => return Ok(self.take(length)),
            };
        }
    }

    fn take(&mut self, length: usize) -> &'a [u8] {
        self.rest.split_off(..length).expect("they were just seen")
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.strip_prefix(text.as_bytes()).inspect(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, text: &str) -> Result {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn unexpected(&self) -> Error {
        let (offset, near) =
            (self.text.len() - self.rest.len(), &self.rest[..self.rest.len().min(32)]);
        format!("Syntax error at offset {offset} near '{}'", shown(near)).into()
    }
}
