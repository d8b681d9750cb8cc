//! The bound on the work of one command. A short path such as `$..*..*..*` can ask for far more
//! than its document holds, and so can a long INDENT.

use crate::resp::Error;

/// Steps that are left. Looking at a value is one, and so is a byte of the reply.
pub struct Budget(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    TooCostly,
    LargePattern,
}

impl Budget {
    /// For a journal, whose commands another server has accepted.
    pub const UNLIMITED: Self = Self(usize::MAX);
    /// Some hundreds of microseconds, for which a read may hold its locks.
    pub const BRIEF: Self = Self(1 << 16);

    const LEAST: usize = 1 << 24;
    const PER_BYTE: usize = 32;

    /// For documents that take so much memory.
    pub fn for_bytes(bytes: usize) -> Self {
        Self(bytes.saturating_mul(Self::PER_BYTE).saturating_add(Self::LEAST))
    }

    #[inline]
    pub fn spend(&mut self, steps: usize) -> Result<(), Refusal> {
        self.0 = self.0.saturating_sub(steps);
        if self.is_spent() { Err(Refusal::TooCostly) } else { Ok(()) }
    }

    #[inline]
    pub fn is_spent(&self) -> bool {
        self.0 == 0
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::new(match refusal {
            Refusal::TooCostly => "ERR the query is too costly for a document of this size",
            Refusal::LargePattern => "ERR the regular expression is too large",
        })
    }
}
