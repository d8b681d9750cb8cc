//! The tokens of a query. Punctuation that means nothing only parts words.

use crate::modules::search::arguments::shown;
use crate::modules::search::text::{is_escapable, is_word_byte};
use crate::resp::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Token<'a> {
    Term(Term<'a>),
    /// A term with a star before it, after it, or both.
    Affix {
        term: Term<'a>,
        is_open_before: bool,
        is_open_after: bool,
    },
    Wildcard(Term<'a>),
    Field(&'a [u8]),
    /// Such as `>=`, right after a field.
    Comparison(&'static str),
    Arrow,
    Mark(u8),
    End,
}

/// Its text still has its backslashes.
#[derive(Clone, Copy, PartialEq)]
pub enum Term<'a> {
    /// A word or a number.
    Bare(&'a [u8]),
    Quoted(&'a [u8]),
    Parameter(&'a [u8]),
}

/// A query's tokens, with one of lookahead.
pub struct Tokens<'a> {
    text: &'a [u8],
    dialect: u8,
    next: Token<'a>,
    /// Where the next token is.
    start: usize,
    end: usize,
    /// Where the one before it is.
    last: (usize, usize),
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a [u8], dialect: u8) -> Self {
        let mut tokens = Self { text, dialect, next: Token::End, start: 0, end: 0, last: (0, 0) };
        tokens.take();
        tokens
    }

    pub fn peek(&self) -> Token<'a> {
        self.next
    }

    pub fn take(&mut self) -> Token<'a> {
        let taken = self.next;
        self.last = (self.start, self.end);
        self.start = self.end;
        loop {
            match self.scan(&self.text[self.start..], matches!(taken, Token::Field(_))) {
                Some((token, length)) => {
                    (self.next, self.end) = (token, self.start + length);
                    return taken;
                }
                None => self.start += 1,
            }
        }
    }

    /// Takes the next if it is this mark, and says whether it did.
    pub fn eat(&mut self, mark: u8) -> bool {
        self.next == Token::Mark(mark) && self.take() != Token::End
    }

    pub fn expect(&mut self, mark: u8) -> Result {
        if self.eat(mark) { Ok(()) } else { Err(self.unexpected()) }
    }

    /// Takes the next if it is this word, in any case, and says whether it did.
    pub fn eat_word(&mut self, word: &str) -> bool {
        matches!(self.next, Token::Term(Term::Bare(next)) if next.eq_ignore_ascii_case(word.as_bytes()))
            && self.take() != Token::End
    }

    pub fn term(&mut self) -> Result<Term<'a>> {
        let Token::Term(term) = self.next else { return Err(self.unexpected()) };
        self.take();
        Ok(term)
    }

    /// Whether the text after the next token begins with this mark.
    pub fn is_second(&self, mark: u8) -> bool {
        self.text[self.end..].trim_ascii_start().first() == Some(&mark)
    }

    /// The error for a next token that does not belong there.
    pub fn unexpected(&self) -> Error {
        let place = if self.next == Token::End { self.last } else { (self.start, self.end) };
        self.error_at("Syntax error", place)
    }

    /// An error about the token that was taken last.
    pub fn error(&self, problem: &str) -> Error {
        self.error_at(problem, self.last)
    }

    fn error_at(&self, problem: &str, (start, end): (usize, usize)) -> Error {
        let token = &self.text[start..end.min(start + 128)];
        let token = token.strip_prefix(b"@").or(token.strip_prefix(b"$")).unwrap_or(token);
        format!("{problem} at offset {start} near {}", shown(token)).into()
    }

    /// The token that some text begins with, and its length.
    fn scan(&self, text: &'a [u8], follows_field: bool) -> Option<(Token<'a>, usize)> {
        let starred = |start: usize| {
            let (term, length) = self.scan_term(&text[start..])?;
            let (is_open_before, is_open_after) =
                (start > 0, text.get(start + length) == Some(&b'*'));
            let is_plain = !(is_open_before || is_open_after);
            let token = if is_plain {
                Token::Term(term)
            } else {
                Token::Affix { term, is_open_before, is_open_after }
            };
            Some((token, start + length + usize::from(is_open_after)))
        };
        let comparison = || {
            let mut operators = ["==", "!=", ">=", "<=", ">", "<"].into_iter();
            let operator = operators.find(|it| text.starts_with(it.as_bytes()))?;
            (follows_field && self.dialect > 1)
                .then_some((Token::Comparison(operator), operator.len()))
        };
        let wildcard = || {
            let pattern =
                self.scan_quoted(text.strip_prefix(b"w").filter(|_| self.dialect > 1)?)?;
            let parameter =
                pattern.strip_prefix(b"$").filter(|name| word_length(name) == name.len());
            Some((
                Token::Wildcard(parameter.map_or(Term::Quoted(pattern), Term::Parameter)),
                pattern.len() + 3,
            ))
        };
        let mark = || b"|(){}[]:;-~*%\"".contains(&text[0]).then_some((Token::Mark(text[0]), 1));
        match text {
            [] => Some((Token::End, 0)),
            [b'=', b'>', ..] => Some((Token::Arrow, 2)),
            [b'@', rest @ ..] => {
                leading_word(rest).map(|name| (Token::Field(name), 1 + name.len()))
            }
            [b'*', ..] => starred(1).or_else(mark),
            _ => wildcard().or_else(|| starred(0)).or_else(comparison).or_else(mark),
        }
    }

    fn scan_term(&self, text: &'a [u8]) -> Option<(Term<'a>, usize)> {
        if let Some(name) = text.strip_prefix(b"$").and_then(leading_word) {
            return Some((Term::Parameter(name), 1 + name.len()));
        }
        if let Some(inside) = self.scan_quoted(text) {
            return Some((Term::Quoted(inside), inside.len() + 2));
        }
        let length = word_length(text).max(number_length(text));
        (length > 0).then(|| (Term::Bare(&text[..length]), length))
    }

    fn scan_quoted(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        let (&quote, rest) = text.split_first()?;
        if !(quote == b'"' || (quote == b'\'' && self.dialect > 1)) {
            return None;
        }
        let mut length = 0;
        while *rest.get(length)? != quote {
            length += if rest[length] == b'\\' { 2 } else { 1 };
        }
        Some(&rest[..length])
    }
}

fn leading_word(text: &[u8]) -> Option<&[u8]> {
    Some(&text[..word_length(text)]).filter(|word| !word.is_empty())
}

fn word_length(text: &[u8]) -> usize {
    let mut length = 0;
    loop {
        length += match text[length..] {
            [b'\\', next, ..] if is_escapable(next) => 2,
            [byte, ..] if is_word_byte(byte) => 1,
            _ => return length,
        };
    }
}

/// Zero unless the text begins with a number.
fn number_length(text: &[u8]) -> usize {
    let after = |start: usize, set: &[u8]| {
        start + usize::from(text.get(start).is_some_and(|it| set.contains(it)))
    };
    let after_digits =
        |start: usize| start + text[start..].iter().take_while(|it| it.is_ascii_digit()).count();
    let sign = after(0, b"+-");
    if leading_word(&text[sign..]).is_some_and(|word| word.eq_ignore_ascii_case(b"inf")) {
        return sign + "inf".len();
    }
    let (whole, point) = (after_digits(sign), after(after_digits(sign), b"."));
    let mantissa = if after_digits(point) > point { after_digits(point) } else { whole };
    let (letter, exponent) = (after(mantissa, b"eE"), after(after(mantissa, b"eE"), b"+-"));
    match () {
        () if mantissa == sign => 0,
        () if letter > mantissa && after_digits(exponent) > exponent => after_digits(exponent),
        () => mantissa,
    }
}
