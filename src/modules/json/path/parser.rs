//! Reads a path. Spaces may stand between any two of its parts.

use super::expected::{self, Expected, Parts};
use super::{Condition, Name, Operator, Step, Steps, Term};
use crate::modules::json::document::{Builder, Node, Text};
use crate::modules::json::number::Number;
use crate::resp::Error;

/// In bytes. Its steps take many times that.
const LONGEST_PATH: usize = 1 << 20;
/// How many filters and parentheses may lie inside one another.
const DEEPEST_FILTER: usize = 32;

const OPERATORS: [(&str, Operator); 7] = [
    (">=", Operator::GreaterOrEqual),
    (">", Operator::Greater),
    ("<=", Operator::LessOrEqual),
    ("<", Operator::Less),
    ("==", Operator::Equal),
    ("!=", Operator::NotEqual),
    ("=~", Operator::Matches),
];

pub(super) fn parse(text: &str) -> Result<Steps, Error> {
    let mut steps = Steps::new();
    if super::Path::is_root(text) {
        return Ok(steps);
    } else if text.len() > LONGEST_PATH {
        return Err(Error::new("ERR the path is too long"));
    }
    let mut parser = Parser { text, offset: 0, depth: 0, expected: Expected::default() };
    // A legacy path stands for one with `$` or `$.` before it.
    let (implied_bytes, first) = match text.as_bytes() {
        [b'.', ..] => (1, Some(())),
        _ if super::Path::is_legacy(text) => (2, parser.after_dot().map(|step| steps.push(step))),
        _ => (0, parser.require("$")),
    };
    match first.and_then(|()| parser.steps(&mut steps)).and_then(|()| parser.end()) {
        Some(()) => Ok(steps),
        None if parser.depth > DEEPEST_FILTER => Err(Error::new("ERR the filter nests too deeply")),
        None => Err(parser.expected.into_error(implied_bytes)),
    }
}

/// A method that returns `None` has failed, and noted why.
struct Parser<'a> {
    text: &'a str,
    offset: usize,
    depth: usize,
    expected: Expected,
}

impl<'a> Parser<'a> {
    fn steps(&mut self, steps: &mut Steps) -> Option<()> {
        loop {
            self.note(expected::DESCENT);
            if self.eat("..") {
                steps.push(Step::Descend);
            } else if self.rest().starts_with(b"[") {
                steps.push(self.bracketed()?);
                continue;
            } else if !self.eat(".") {
                return Some(());
            }
            steps.push(self.after_dot()?);
        }
    }

    fn after_dot(&mut self) -> Option<Step> {
        self.name_or_wildcard().or_else(|| {
            self.note(expected::NAME | expected::WILDCARD);
            self.bracketed()
        })
    }

    fn bracketed(&mut self) -> Option<Step> {
        self.require("[")?;
        let step = self.in_brackets()?;
        self.require("]").map(|()| step)
    }

    #[inline]
    fn name_or_wildcard(&mut self) -> Option<Step> {
        self.skip_spaces();
        match self.take_while(|byte| byte.is_ascii_alphanumeric() || is_name_mark(byte)) {
            "" => self.eat("*").then_some(Step::Wildcard),
            name => Some(Step::Member(Name::from_slice(name.as_bytes()))),
        }
    }

    fn in_brackets(&mut self) -> Option<Step> {
        self.skip_spaces();
        let (start, first) = (self.offset, self.integer());
        if self.eat(":") {
            return Some(self.slice(first.unwrap_or(0)));
        }
        self.expected.note(start, expected::SLICE);
        if let Some(first) = first {
            return self.union(Step::Index(first), |parser| parser.index().map(Step::Index));
        }
        self.note(expected::INDEX);
        let member = |parser: &mut Self| parser.quoted().map(|(name, _)| Step::Member(name));
        if let Some(first) = member(self) {
            return self.union(first, member);
        }
        self.note(expected::QUOTED_NAMES);
        if self.eat("*") {
            return Some(Step::Wildcard);
        }
        self.note(expected::WILDCARD);
        self.require("?")?;
        self.filter().map(Step::Filter)
    }

    fn union(&mut self, first: Step, next: impl Fn(&mut Self) -> Option<Step>) -> Option<Step> {
        if !self.rest().starts_with(b",") {
            return Some(first);
        }
        let mut steps = vec![first];
        while self.eat(",") {
            steps.push(next(self)?);
        }
        Some(Step::Union(steps))
    }

    fn slice(&mut self, start: i64) -> Step {
        let (end, mut stride) = (self.index().unwrap_or(i64::MAX), 1);
        if self.eat(":") {
            if let [b'1'..=b'9', ..] = self.rest() {
                stride =
                    self.take_while(|byte| byte.is_ascii_digit()).parse().unwrap_or(usize::MAX);
            } else {
                self.note(expected::STRIDE);
            }
        }
        Step::Slice { start, end, stride }
    }

    /// `&&` binds more tightly than `||`.
    fn filter(&mut self) -> Option<Condition> {
        self.depth += 1;
        if self.depth > DEEPEST_FILTER {
            return None;
        }
        let any = self.joined("||", Condition::Any, |parser| {
            parser.joined("&&", Condition::All, Self::condition)
        })?;
        self.depth -= 1;
        self.note(expected::CONNECTIVE);
        Some(any)
    }

    fn joined(
        &mut self,
        connective: &str,
        join: fn(Vec<Condition>) -> Condition,
        operand: fn(&mut Self) -> Option<Condition>,
    ) -> Option<Condition> {
        let mut operands = vec![operand(self)?];
        while self.eat(connective) {
            operands.push(operand(self)?);
        }
        if operands.len() == 1 { operands.pop() } else { Some(join(operands)) }
    }

    fn condition(&mut self) -> Option<Condition> {
        if self.eat("(") {
            let inner = self.filter()?;
            return self.require(")").map(|()| inner);
        }
        let left = self.term(expected::COMPARISON)?;
        let Some((_, operator)) = OPERATORS.into_iter().find(|(sign, _)| self.eat(sign)) else {
            self.note(expected::OPERATOR);
            return Some(Condition::Exists(Box::new(left)));
        };
        Some(Condition::Compare(Box::new((left, operator, self.term(expected::TERM)?))))
    }

    fn term(&mut self, otherwise: Parts) -> Option<Term> {
        if self.eat("@") {
            return self.steps_of_term().map(Term::Current);
        } else if self.eat("$") {
            return self.steps_of_term().map(Term::Root);
        }
        let (mut builder, mut has_escapes) = (Builder::new(0), false);
        let words =
            [("true", Node::boolean(true)), ("false", Node::boolean(false)), ("null", Node::NULL)];
        if let Some((_, node)) = words.into_iter().find(|(word, _)| self.eat(word)) {
            builder.node(node);
        } else if let Some(number) = self.number() {
            builder.number(number);
        } else if let Some((text, is_escaped)) = self.quoted() {
            builder.string(Text::new(&text));
            has_escapes = is_escaped;
        } else {
            self.note(otherwise);
            return None;
        }
        Some(Term::Constant { value: builder.finish(), has_escapes })
    }

    /// The first needs no dot.
    fn steps_of_term(&mut self) -> Option<Vec<Step>> {
        let mut steps = Steps::from_iter(self.name_or_wildcard());
        if steps.is_empty() && !matches!(self.rest(), [b'.' | b'[', ..]) {
            self.note(expected::STEPS);
        } else {
            self.steps(&mut steps)?;
        }
        Some(steps.into_vec())
    }

    /// Its text, and whether that holds a backslash or a quote.
    fn quoted(&mut self) -> Option<(Name, bool)> {
        let &[quote @ (b'"' | b'\''), ref rest @ ..] = self.rest() else { return None };
        // Redis skips spaces even after an opening quote.
        let (mut rest, mut text) =
            (&rest[rest.iter().take_while(|&&it| it == b' ').count()..], Name::new());
        loop {
            match *rest.split_off_first()? {
                b'\\' => {
                    text.push(*rest.split_off_first().filter(|&&it| it == quote || it == b'\\')?)
                }
                byte if byte == quote => break,
                byte => text.push(byte),
            }
        }
        self.offset = self.text.len() - rest.len();
        let has_escapes = text.iter().any(|byte| b"\\\"'".contains(byte));
        Some((text, has_escapes))
    }

    /// There are no exponents.
    fn number(&mut self) -> Option<Number> {
        let start = self.offset;
        self.digits()?;
        if let [b'.', b'0'..=b'9', ..] = self.text.as_bytes()[self.offset..] {
            self.offset += 1;
            self.take_while(|byte| byte.is_ascii_digit());
        }
        let text = &self.text[start..self.offset];
        let float =
            || text.parse().ok().map(|float: f64| Number::Float(float.clamp(f64::MIN, f64::MAX)));
        text.parse().ok().map(Number::Integer).or_else(float)
    }

    fn index(&mut self) -> Option<i64> {
        let index = self.integer();
        if index.is_none() {
            self.note(expected::INDEX);
        }
        index
    }

    fn integer(&mut self) -> Option<i64> {
        let digits = self.digits()?;
        Some(digits.parse().unwrap_or(if digits.starts_with('-') { i64::MIN } else { i64::MAX }))
    }

    /// With their sign. A zero stands alone.
    fn digits(&mut self) -> Option<&'a str> {
        let rest = self.rest();
        let sign = usize::from(rest.starts_with(b"-"));
        let digits = match &rest[sign..] {
            [b'0', ..] => 1,
            rest => rest.iter().take_while(|byte| byte.is_ascii_digit()).count(),
        };
        (digits > 0).then(|| self.take(sign + digits))
    }

    fn end(&mut self) -> Option<()> {
        self.note(expected::END);
        self.rest().is_empty().then_some(())
    }

    #[inline]
    fn note(&mut self, parts: Parts) {
        self.skip_spaces();
        self.expected.note(self.offset, parts);
    }

    #[inline]
    fn require(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    #[inline]
    fn eat(&mut self, token: &str) -> bool {
        let is_next = self.rest().starts_with(token.as_bytes());
        self.offset += if is_next { token.len() } else { 0 };
        is_next
    }

    /// From the next thing that is no space.
    #[inline]
    fn rest(&mut self) -> &'a [u8] {
        self.skip_spaces();
        &self.text.as_bytes()[self.offset..]
    }

    #[inline]
    fn skip_spaces(&mut self) {
        while self.text.as_bytes().get(self.offset) == Some(&b' ') {
            self.offset += 1;
        }
    }

    #[inline]
    fn take_while(&mut self, is_wanted: impl Fn(u8) -> bool) -> &'a str {
        self.take(
            self.text.as_bytes()[self.offset..].iter().take_while(|&&it| is_wanted(it)).count(),
        )
    }

    #[inline]
    fn take(&mut self, length: usize) -> &'a str {
        self.offset += length;
        &self.text[self.offset - length..self.offset]
    }
}

/// What a name without quotes may hold, besides letters and digits.
fn is_name_mark(byte: u8) -> bool {
    matches!(byte, b'-' | b'_' | b'`' | b'~' | b'+' | b'#' | b'%' | b'$' | b'^' | b'/' | b':')
}
