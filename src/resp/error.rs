//! Error replies.

use std::borrow::Cow;

/// The outcome of anything that can end a command with an error reply.
pub type Result<T = ()> = std::result::Result<T, Error>;

/// The text of an error reply, beginning with its code: `ERR syntax error`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Cow<'static, [u8]>);

impl Error {
    pub const SYNTAX: Self = Self::new("ERR syntax error");
    pub const WRONG_TYPE: Self =
        Self::new("WRONGTYPE Operation against a key holding the wrong kind of value");
    pub const NOT_INTEGER: Self = Self::new("ERR value is not an integer or out of range");
    pub const NOT_FLOAT: Self = Self::new("ERR value is not a valid float");
    pub const NOT_POSITIVE: Self = Self::new("ERR value is out of range, must be positive");
    pub const OVERFLOW: Self = Self::new("ERR increment or decrement would overflow");
    pub const NOT_FINITE: Self = Self::new("ERR increment would produce NaN or Infinity");
    pub const NO_SUCH_KEY: Self = Self::new("ERR no such key");

    pub const fn new(text: &'static str) -> Self {
        Self(Cow::Borrowed(text.as_bytes()))
    }

    /// An error that quotes a client's bytes, which need not be UTF-8.
    pub fn quoting(before: &str, quoted: &[u8], after: &str) -> Self {
        Self([before.as_bytes(), quoted, after.as_bytes()].concat().into())
    }

    pub fn text(&self) -> &[u8] {
        &self.0
    }

    /// The first word, by which clients tell errors apart.
    pub fn code(&self) -> &[u8] {
        self.0.split(|&byte| byte == b' ').next().unwrap_or_default()
    }
}

impl From<String> for Error {
    fn from(text: String) -> Self {
        Self(text.into_bytes().into())
    }
}
