//! JSON's tokens.

use std::borrow::Cow;

use super::number;
use crate::script::stack::Failure;

#[derive(PartialEq)]
pub enum Token<'a> {
    ObjectStart,
    ObjectEnd,
    ArrayStart,
    ArrayEnd,
    Colon,
    Comma,
    String(Cow<'a, [u8]>),
    Number(f64),
    Boolean(bool),
    Null,
    End,
    /// What is wrong. The error comes from the parser, which knows what it expected.
    Invalid(&'static str),
}

pub struct Lexer<'a> {
    text: &'a [u8],
    reads_any_number: bool,
    next: usize,
    /// Where the last token began, or where it went wrong.
    blamed: usize,
}

impl<'a> Lexer<'a> {
    /// A zero byte ends the text, as it does in C.
    pub fn new(text: &'a [u8], reads_any_number: bool) -> Self {
        let text = &text[..memchr::memchr(0, text).unwrap_or(text.len())];
        Self { text, reads_any_number, next: 0, blamed: 0 }
    }

    /// The place of the last token, from 1.
    pub fn character(&self) -> usize {
        self.blamed + 1
    }

    /// Takes this punctuation if it comes at once, as it usually does. That is quicker than a token.
    #[inline]
    pub fn eat(&mut self, punctuation: u8) -> bool {
        let is_next = self.text.get(self.next) == Some(&punctuation);
        self.next += usize::from(is_next);
        is_next
    }

    pub fn token(&mut self) -> Token<'a> {
        while matches!(self.rest(), [b' ' | b'\t' | b'\n' | b'\r', ..]) {
            self.next += 1;
        }
        self.blamed = self.next;
        let (token, length) = match self.rest() {
            [] => (Token::End, 0),
            [b'{', ..] => (Token::ObjectStart, 1),
            [b'}', ..] => (Token::ObjectEnd, 1),
            [b'[', ..] => (Token::ArrayStart, 1),
            [b']', ..] => (Token::ArrayEnd, 1),
            [b':', ..] => (Token::Colon, 1),
            [b',', ..] => (Token::Comma, 1),
            [b'"', ..] => return self.string().map_or_else(Token::Invalid, Token::String),
            [b'-' | b'0'..=b'9', ..] => self.number(),
            rest if rest.starts_with(b"true") => (Token::Boolean(true), 4),
            rest if rest.starts_with(b"false") => (Token::Boolean(false), 5),
            rest if rest.starts_with(b"null") => (Token::Null, 4),
            rest if self.reads_any_number && number::is_beyond_json(rest) => self.number(),
            _ => (Token::Invalid("invalid token"), 0),
        };
        self.next += length;
        token
    }

    /// The error for the last token.
    #[cold]
    pub fn unexpected(&self, token: &Token, expected: &str) -> Failure {
        let found = match token {
            Token::ObjectStart => "T_OBJ_BEGIN",
            Token::ObjectEnd => "T_OBJ_END",
            Token::ArrayStart => "T_ARR_BEGIN",
            Token::ArrayEnd => "T_ARR_END",
            Token::Colon => "T_COLON",
            Token::Comma => "T_COMMA",
            Token::String(_) => "T_STRING",
            Token::Number(_) => "T_NUMBER",
            Token::Boolean(_) => "T_BOOLEAN",
            Token::Null => "T_NULL",
            Token::End => "T_END",
            Token::Invalid(problem) => problem,
        };
        format!("Expected {expected} but found {found} at character {}", self.character()).into()
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.next..]
    }

    fn number(&self) -> (Token<'a>, usize) {
        let is_allowed = self.reads_any_number || !number::is_beyond_json(self.rest());
        match number::read(self.rest()) {
            Some((number, length)) if is_allowed => (Token::Number(number), length),
            _ => (Token::Invalid("invalid number"), 0),
        }
    }

    /// A string without escapes is not copied.
    fn string(&mut self) -> Result<Cow<'a, [u8]>, &'static str> {
        let mut unescaped = Vec::new();
        self.next += 1;
        loop {
            let rest = self.rest();
            let (plain, rest) =
                rest.split_at(memchr::memchr2(b'"', b'\\', rest).unwrap_or(rest.len()));
            self.next += plain.len();
            if rest.starts_with(b"\"") {
                self.next += 1;
                return Ok(if unescaped.is_empty() {
                    plain.into()
                } else {
                    unescaped.extend(plain);
                    unescaped.into()
                });
            }
            let (character, length) = escape(rest).inspect_err(|_| self.blamed = self.next)?;
            unescaped.extend(plain);
            unescaped.extend(character.encode_utf8(&mut [0; 4]).bytes());
            self.next += length;
        }
    }
}

/// The character that the escape at the start of the text stands for, and the escape's length.
fn escape(text: &[u8]) -> Result<(char, usize), &'static str> {
    let character = match text {
        [] => return Err("unexpected end of string"),
        [_, b'u', ..] => return unicode_escape(text).ok_or("invalid unicode escape code"),
        [_, b'b', ..] => '\x08',
        [_, b'f', ..] => '\x0c',
        [_, b'n', ..] => '\n',
        [_, b'r', ..] => '\r',
        [_, b't', ..] => '\t',
        [_, itself @ (b'"' | b'\\' | b'/'), ..] => char::from(*itself),
        _ => return Err("invalid escape code"),
    };
    Ok((character, 2))
}

/// One `\uXXXX`, or two for a surrogate pair.
fn unicode_escape(text: &[u8]) -> Option<(char, usize)> {
    const LENGTH: usize = r"\uXXXX".len();
    let units = text.chunks_exact(LENGTH).map_while(|escape| {
        let mut digits = escape.strip_prefix(br"\u")?.iter();
        digits.try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
    });
    let character = char::decode_utf16(units).next()?.ok()?;
    Some((character, LENGTH * character.len_utf16()))
}
