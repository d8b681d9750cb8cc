//! A client that keeps every distinction of the wire. A library would merge the two nulls of RESP2
//! and lose the text of doubles, and both are part of what is tested.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use redis_protocol::resp2::encode::encode_borrowed;
use redis_protocol::resp2::types::BorrowedFrame;
use ruddle::internals::{Server, words};

/// Reached only by a test that is failing.
pub const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    Integer(i64),
    /// Any other value of one line: its type's byte, and its text.
    Line(u8, Vec<u8>),
    /// A bulk or verbatim string.
    Text(u8, Vec<u8>),
    /// An array, set or push, or a map's keys and values in turn.
    Items(u8, Vec<Value>),
}

impl Value {
    pub fn read(input: &mut impl BufRead) -> io::Result<Self> {
        let mut line = Vec::new();
        input.read_until(b'\n', &mut line)?;
        let [kind, ref text @ .., b'\r', b'\n'] = line[..] else {
            return Err(io::ErrorKind::UnexpectedEof.into());
        };
        let number = str::from_utf8(text).ok().and_then(|digits| digits.parse::<i64>().ok());
        Ok(match (kind, number) {
            (b':', Some(number)) => Self::Integer(number),
            (b'$' | b'=', Some(length @ 0..)) => {
                let mut text = vec![0; length as usize + 2];
                input.read_exact(&mut text)?;
                assert_eq!(text.split_off(length as usize), b"\r\n");
                Self::Text(kind, text)
            }
            (b'*' | b'~' | b'>' | b'%', Some(length @ 0..)) => {
                let count = if kind == b'%' { length * 2 } else { length };
                Self::Items(kind, (0..count).map(|_| Self::read(input)).collect::<Result<_, _>>()?)
            }
            _ => Self::Line(kind, text.into()),
        })
    }

    pub fn items(&self) -> &[Self] {
        if let Self::Items(_, items) = self { items } else { &[] }
    }

    pub fn bytes(&self) -> &[u8] {
        if let Self::Line(_, text) | Self::Text(_, text) = self { text } else { &[] }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.bytes()).into()
    }

    /// An integer, or a string that holds one.
    #[track_caller]
    pub fn integer(&self) -> i64 {
        if let Self::Integer(number) = self {
            *number
        } else {
            self.text().parse().unwrap_or_else(|_| panic!("{self} is no integer"))
        }
    }

    /// A map's value for a key.
    pub fn field(&self, name: &str) -> Option<&Self> {
        self.items().chunks(2).find(|pair| pair[0].bytes() == name.as_bytes()).map(|pair| &pair[1])
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Line(b'_' | b'$' | b'*', _))
    }

    pub fn is_error(&self) -> bool {
        matches!(self, Self::Line(b'-', _))
    }

    /// The same with its items in order, or for a map its pairs.
    pub fn sorted(&self) -> Self {
        self.sorted_in_groups(if let Self::Items(b'%', _) = self { 2 } else { 1 })
    }

    pub fn sorted_in_groups(&self, size: usize) -> Self {
        let Self::Items(kind, items) = self else { return self.clone() };
        let mut groups = Vec::from_iter(items.chunks(size));
        groups.sort();
        Self::Items(*kind, groups.concat())
    }
}

/// The notation of the conversations:
///
/// ```text
/// OK   -ERR text   7   "bulk"   nil   nil-array   [1, "a"]
/// RESP3:   null   ,1.5   #t   ="txt:verbatim"   {"a": 1}   ~["set"]   >["push"]
/// ```
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let sigil = |kind: &u8| {
            if b"+$*".contains(kind) { String::new() } else { char::from(*kind).into() }
        };
        match self {
            Self::Integer(number) => write!(f, "{number}"),
            Self::Line(b'$', _) => write!(f, "nil"),
            Self::Line(b'*', _) => write!(f, "nil-array"),
            Self::Line(b'_', _) => write!(f, "null"),
            Self::Line(kind, text) => write!(f, "{}{}", sigil(kind), String::from_utf8_lossy(text)),
            Self::Text(kind, text) => write!(f, "{}\"{}\"", sigil(kind), text.escape_ascii()),
            Self::Items(b'%', items) => write!(
                f,
                "{{{}}}",
                Vec::from_iter(items.chunks(2).map(|pair| format!("{}: {}", pair[0], pair[1])))
                    .join(", ")
            ),
            Self::Items(kind, items) => write!(
                f,
                "{}[{}]",
                sigil(kind),
                Vec::from_iter(items.iter().map(Self::to_string)).join(", ")
            ),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

pub fn encode(words: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let words = Vec::from_iter(words.iter().map(|word| BorrowedFrame::BulkString(word.as_ref())));
    let frame = BorrowedFrame::Array(&words);
    let mut bytes = vec![0; frame.encode_len(false)];
    encode_borrowed(&mut bytes, &frame, false).unwrap();
    bytes
}

pub struct Client(pub BufReader<TcpStream>);

impl Client {
    pub fn of(server: &Server) -> Self {
        Self::connect(server.addresses()[0]).unwrap()
    }

    pub fn connect(address: SocketAddr) -> io::Result<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        Ok(Self(BufReader::new(stream)))
    }

    /// Sends a command as it would be typed into redis-cli, and returns the reply.
    #[track_caller]
    pub fn ask(&mut self, line: &str) -> Value {
        self.send(line);
        self.receive()
    }

    #[track_caller]
    pub fn call(&mut self, words: &[impl AsRef<[u8]>]) -> Value {
        self.send_bytes(&encode(words));
        self.receive()
    }

    /// For a server that may be killed meanwhile.
    pub fn try_call(&mut self, words: &[impl AsRef<[u8]>]) -> io::Result<Value> {
        self.0.get_mut().write_all(&encode(words))?;
        Value::read(&mut self.0)
    }

    #[track_caller]
    pub fn send(&mut self, line: &str) {
        self.send_bytes(&encode(&words::split(line.as_bytes()).unwrap()));
    }

    #[track_caller]
    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.0.get_mut().write_all(bytes).unwrap();
    }

    #[track_caller]
    pub fn receive(&mut self) -> Value {
        Value::read(&mut self.0).unwrap()
    }

    /// One figure from INFO.
    #[track_caller]
    pub fn info(&mut self, field: &str) -> String {
        let (text, prefix) = (self.ask("INFO everything").text(), format!("{field}:"));
        text.lines().find_map(|line| line.strip_prefix(&prefix)).unwrap_or_default().into()
    }

    /// Waits until INFO has this figure.
    #[track_caller]
    pub fn await_info(&mut self, field: &str, value: &str) {
        super::eventually(&format!("{field} is {value}"), || self.info(field) == value);
    }

    /// Sends a command, and checks its reply. Three dots stand for any ending.
    #[track_caller]
    pub fn expect(&mut self, line: &str, expected: &str) {
        let reply = self.ask(line).to_string();
        let matches = expected
            .strip_suffix("...")
            .map_or(reply == expected, |start| reply.starts_with(start));
        assert!(matches, "{line} -> {expected}\n  but got {reply}");
    }

    /// All that comes until the server closes the connection.
    #[track_caller]
    pub fn read_to_close(&mut self) -> Vec<u8> {
        let mut rest = Vec::new();
        if let Err(error) = self.0.read_to_end(&mut rest) {
            assert_eq!(error.kind(), io::ErrorKind::ConnectionReset, "the connection stayed open");
        }
        rest
    }
}
