//! A reply in RESP2, read as it arrives. A decoder of whole buffers would begin again with each
//! piece of a large one.

use std::io::{self, BufRead, ErrorKind, Read};

use crate::number::parse_integer;

const DEEPEST_NESTING: usize = 32;
const LONGEST_LINE: u64 = 64 * 1024;

#[derive(Clone, PartialEq)]
pub enum Value {
    Nil,
    Integer(i64),
    Text(Vec<u8>),
    Error(String),
    List(Vec<Value>),
}

impl Value {
    pub fn read(input: &mut impl BufRead) -> io::Result<Self> {
        Self::read_nested(input, 0)
    }

    fn read_nested(input: &mut impl BufRead, depth: usize) -> io::Result<Self> {
        let malformed = || io::Error::other("the reply is not in Redis's protocol");
        let mut line = Vec::new();
        if input.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? == 0 {
            return Err(io::Error::new(ErrorKind::UnexpectedEof, "the connection was closed"));
        }
        let [kind, rest @ .., b'\r', b'\n'] = &line[..] else { return Err(malformed()) };
        Ok(match (kind, parse_integer(rest)) {
            (b'+', _) => Self::Text(rest.into()),
            (b'-', _) => Self::error(rest),
            (b':', Some(number)) => Self::Integer(number),
            (b'$' | b'*', Some(-1)) => Self::Nil,
            (b'$', Some(length @ 0..)) => {
                let mut text = Vec::new();
                input.by_ref().take(length as u64).read_to_end(&mut text)?;
                input.read_exact(&mut [0; 2])?;
                Self::Text(text)
            }
            (b'*', Some(count @ 0..)) if depth < DEEPEST_NESTING => {
                let items = (0..count).map(|_| Self::read_nested(input, depth + 1));
                Self::List(items.collect::<io::Result<_>>()?)
            }
            _ => return Err(malformed()),
        })
    }

    /// A server quotes the arguments of a command that it does not know, passwords included.
    fn error(text: &[u8]) -> Self {
        let text = String::from_utf8_lossy(text);
        let own_words = text.split(", with args beginning").next().unwrap_or_default();
        Self::Error(own_words.replace(char::is_control, " "))
    }

    /// Empty unless it is a list.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    /// Empty unless it is text.
    pub fn bytes(&self) -> &[u8] {
        if let Self::Text(text) = self { text } else { &[] }
    }

    pub fn integer(&self) -> Option<i64> {
        if let Self::Integer(number) = self { Some(*number) } else { None }
    }

    /// For a list of names and values in turn.
    pub fn pairs(&self) -> impl Iterator<Item = (&[u8], &Self)> {
        self.items().as_chunks().0.iter().map(|[name, value]| (name.bytes(), value))
    }

    pub fn field(&self, name: &str) -> &Self {
        let pair = self.pairs().find(|(known, _)| *known == name.as_bytes());
        pair.map_or(&Self::Nil, |(_, value)| value)
    }
}
