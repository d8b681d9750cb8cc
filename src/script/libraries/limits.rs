//! Bounds on what the libraries do outside Lua's own memory limit. No script can lift them.

use std::io;

use crate::script::stack::{Failure, Result};

/// Levels of tables in a document, which a thread's stack holds with ease. It is also cjson's
/// default, which a script can only lower.
pub const DEEPEST_NESTING: usize = 1000;

/// A small table can stand for a huge text, since its parts can be shared. This is as much as
/// fits in a string value.
const LONGEST_OUTPUT: usize = 512 << 20;
const TOO_LARGE: &str = "resulting string too large";

/// Values that one call returns. Lua has 8,000 slots for them, and the work needs some.
pub const MOST_RESULTS: usize = 7900;

/// A string in the making.
pub struct StringBuilder(Vec<u8>);

impl Default for StringBuilder {
    fn default() -> Self {
        Self(Vec::with_capacity(512))
    }
}

impl StringBuilder {
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    #[inline]
    pub fn push(&mut self, bytes: &[u8]) -> Result {
        if bytes.len() > LONGEST_OUTPUT - self.0.len() {
            return Err(TOO_LARGE.into());
        }
        self.0.extend_from_slice(bytes);
        Ok(())
    }
}

impl io::Write for StringBuilder {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.push(bytes).map(|()| bytes.len()).map_err(|_| io::Error::other(TOO_LARGE))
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
