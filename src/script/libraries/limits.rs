//! Bounds on what the libraries do outside Lua's own memory limit. No script can lift them.

use std::io;

use super::{Failure, Result};

/// Levels of tables in a document. It is also cjson's default, which a script can only lower.
pub const DEEPEST_NESTING: usize = 1000;

/// A small table can stand for a huge text, since its parts can be shared. This is as much as
/// fits in a string value.
const LONGEST_OUTPUT: usize = 512 << 20;

/// Values that one call returns. Lua has 8,000 slots for them, and mlua needs some.
pub const MOST_RESULTS: usize = 7900;

/// Goes a level down in a recursion. The script may have used up most of the thread's stack
/// already, in which case the recursion goes on in a new one.
pub fn descend<R>(level: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(64 << 10, 1 << 20, level)
}

/// A string in the making.
#[derive(Default)]
pub struct Output(Vec<u8>);

impl Output {
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    #[inline]
    pub fn push(&mut self, bytes: &[u8]) -> Result {
        Ok(io::Write::write_all(self, bytes)?)
    }
}

impl io::Write for Output {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.len() > LONGEST_OUTPUT - self.0.len() {
            return Err(io::Error::other("resulting string too large"));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        error.to_string().into()
    }
}
