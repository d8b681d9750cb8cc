//! The words of a filter.

use serde_json::Value;

use super::operand::Operator;
use crate::number::parse_double;

/// Where one begins with another, the longer comes first.
const OPERATORS: [(&str, Operator); 19] = [
    ("or", Operator::Or),
    ("||", Operator::Or),
    ("and", Operator::And),
    ("&&", Operator::And),
    ("==", Operator::Equal),
    ("!=", Operator::Unequal),
    ("<=", Operator::AtMost),
    ("<", Operator::Less),
    (">=", Operator::AtLeast),
    (">", Operator::Greater),
    ("in", Operator::In),
    ("+", Operator::Add),
    ("-", Operator::Subtract),
    ("**", Operator::Power),
    ("*", Operator::Multiply),
    ("/", Operator::Divide),
    ("%", Operator::Remainder),
    ("not", Operator::Not),
    ("!", Operator::Not),
];

pub enum Token<'a> {
    Literal(Value),
    Attribute(&'a [u8]),
    Operator(Operator),
    Open,
    Close,
}

/// A fault is given as the text from there on.
type Scanned<'a, T> = Result<T, &'a [u8]>;

pub struct Tokens<'a> {
    rest: &'a [u8],
    /// Whether a minus would be a subtraction, and not a number's sign.
    follows_operand: bool,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { rest: text, follows_operand: false }
    }

    pub fn next(&mut self) -> Scanned<'a, Option<Token<'a>>> {
        self.rest = self.rest.trim_ascii_start();
        let rest = self.rest;
        let token = match rest {
            [] => return Ok(None),
            _ if self.eat(b'(') => Token::Open,
            _ if self.eat(b')') => Token::Close,
            _ if self.eat(b'[') => Token::Literal(self.list()?),
            _ if self.eat(b'.') => Token::Attribute(
                self.take_while(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)),
            ),
            [b'-', ..] if self.follows_operand => self.word()?,
            [b'"' | b'\'' | b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => {
                Token::Literal(self.scalar()?)
            }
            _ => self.word()?,
        };
        self.follows_operand = !matches!(token, Token::Operator(_) | Token::Open);
        Ok(Some(token))
    }

    /// An operator, or `null`.
    fn word(&mut self) -> Scanned<'a, Token<'a>> {
        let mut spellings = OPERATORS.iter();
        let strip = |&(word, it): &(&str, _)| Some((self.rest.strip_prefix(word.as_bytes())?, it));
        if let Some((rest, operator)) = spellings.find_map(strip) {
            self.rest = rest;
            return Ok(Token::Operator(operator));
        }
        match self.take_while(|byte| byte.is_ascii_alphabetic() || b"+-*%/!()<>=|&".contains(&byte))
        {
            b"null" => Ok(Token::Literal(Value::Null)),
            _ => Err(self.rest),
        }
    }

    /// Its bracket has been read.
    fn list(&mut self) -> Scanned<'a, Value> {
        let mut items = Vec::new();
        while !self.eat(b']') {
            items.push(self.scalar()?);
            if !self.eat(b',') && !self.rest.starts_with(b"]") {
                return Err(self.rest);
            }
        }
        Ok(items.into())
    }

    /// A string or a number.
    fn scalar(&mut self) -> Scanned<'a, Value> {
        if let [quote @ (b'"' | b'\''), rest @ ..] = self.rest {
            self.rest = rest;
            return self.text(*quote);
        }
        let sign = if self.eat(b'-') { -1.0 } else { 1.0 };
        if !self.rest.first().is_some_and(u8::is_ascii_digit) {
            return Err(self.rest);
        }
        let digits = self.take_while(|byte| byte.is_ascii_digit() || b".eE".contains(&byte));
        // JSON has no infinity, and the greatest number compares nearly as one does.
        Ok((sign * parse_double(digits).ok_or(self.rest)?.min(f64::MAX)).into())
    }

    /// A backslash makes the next character an ordinary one.
    fn text(&mut self, quote: u8) -> Scanned<'a, Value> {
        let mut text = Vec::new();
        loop {
            match *self.rest.split_off_first().ok_or(self.rest)? {
                b'\\' => text.extend(self.rest.split_off_first()),
                byte if byte == quote => return Ok(String::from_utf8_lossy(&text).into()),
                byte => text.push(byte),
            }
        }
    }

    /// Reads any spaces, and then this byte if it comes next.
    fn eat(&mut self, byte: u8) -> bool {
        self.rest = self.rest.trim_ascii_start();
        let after = self.rest.strip_prefix(&[byte]);
        after.inspect(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, belongs: impl Fn(u8) -> bool) -> &'a [u8] {
        let length = self.rest.iter().take_while(|&&byte| belongs(byte)).count();
        self.rest.split_off(..length).unwrap_or_default()
    }
}
