//! The options of SET and its relatives.

use xxhash_rust::xxh3::xxh3_64;

use crate::commands::common::lifetime::{Lifetime, TimeForm};
use crate::engine::prelude::*;
use crate::keyspace::KeyHandle;

const DIGEST_DIGITS: usize = 16;

/// What DIGEST answers.
pub fn digest(text: &[u8]) -> String {
    format!("{:0DIGEST_DIGITS$x}", xxh3_64(text))
}

/// IFEQ, IFNE, IFDEQ or IFDNE, with its operand.
#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    is_of_digest: bool,
    wants_equal: bool,
    operand: &'a [u8],
}

impl<'a> Comparison<'a> {
    /// Reads the operand, if `option` is a comparison.
    pub fn parse(option: &[u8], args: &mut Args<'a>) -> Option<Self> {
        let (is_of_digest, wants_equal) = match option {
            b"IFEQ" => (false, true),
            b"IFNE" => (false, false),
            b"IFDEQ" => (true, true),
            b"IFDNE" => (true, false),
            _ => return None,
        };
        Some(Self { is_of_digest, wants_equal, operand: args.next()? })
    }

    /// A missing string equals nothing.
    pub fn holds_for(self, text: Option<&[u8]>) -> Result<bool> {
        let is_equal = match text {
            None => false,
            Some(text) if !self.is_of_digest => text == self.operand,
            Some(text) if self.operand.len() == DIGEST_DIGITS => {
                self.operand.eq_ignore_ascii_case(digest(text).as_bytes())
            }
            Some(_) => return Err(Error::new("ERR must be exactly 16 hexadecimal characters")),
        };
        Ok(is_equal == self.wants_equal)
    }
}

/// What is to become of a key's deadline.
#[derive(Clone, Copy, Default)]
pub enum Expiry<'a> {
    #[default]
    Unspecified,
    Keep,
    Persist,
    Set(Lifetime<'a>),
}

/// Which command's options are being read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grammar {
    Set,
    Msetex,
    Getex,
}

#[derive(Default)]
pub struct StringOptions<'a> {
    /// NX is `Some(false)`, and XX is `Some(true)`.
    pub must_exist: Option<bool>,
    pub comparison: Option<Comparison<'a>>,
    pub returns_old: bool,
    pub expiry: Expiry<'a>,
}

impl<'a> StringOptions<'a> {
    /// An option may come again, but one that contradicts another is a syntax error.
    #[inline(always)]
    pub fn parse(args: &mut Args<'a>, dialect: Grammar) -> Result<Self> {
        let mut options = Self::default();
        let (is_set, is_getex) = (dialect == Grammar::Set, dialect == Grammar::Getex);
        while let Some(option) = args.option() {
            match (&*option, options.expiry) {
                (b"NX", _) if !is_getex && options.must_exist != Some(true) => {
                    options.must_exist = Some(false)
                }
                (b"XX", _) if !is_getex && options.must_exist != Some(false) => {
                    options.must_exist = Some(true)
                }
                (b"GET", _) if is_set => options.returns_old = true,
                (b"KEEPTTL", Expiry::Unspecified | Expiry::Keep) if !is_getex => {
                    options.expiry = Expiry::Keep
                }
                (b"PERSIST", Expiry::Unspecified | Expiry::Persist) if is_getex => {
                    options.expiry = Expiry::Persist
                }
                (option, earlier) if let Some(form) = TimeForm::of_option(option) => {
                    match earlier {
                        Expiry::Set(earlier) if earlier.form != form => return Err(Error::SYNTAX),
                        Expiry::Keep | Expiry::Persist => return Err(Error::SYNTAX),
                        _ => options.expiry = Expiry::Set(Lifetime { form, amount: args.bytes()? }),
                    }
                }
                (option, _) if is_set && options.must_exist.is_none() => {
                    options.compare(Comparison::parse(option, args))?
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(options)
    }

    /// The deadline that EX or one of its relatives asks for.
    #[inline]
    pub fn deadline(&self, call: &Call) -> Result<Option<i64>> {
        match self.expiry {
            Expiry::Set(lifetime) => lifetime.deadline(call).map(Some),
            _ => Ok(None),
        }
    }

    /// Whether the conditions let this key be set.
    #[inline]
    pub fn admit(&self, handle: &KeyHandle) -> Result<bool> {
        if self.must_exist.is_some_and(|must_exist| must_exist != handle.entry().is_some()) {
            return Ok(false);
        }
        self.comparison.map_or(Ok(true), |comparison| comparison.holds_for(handle.string()?))
    }

    fn compare(&mut self, new: Option<Comparison<'a>>) -> Result {
        let kind = |comparison: Comparison| (comparison.is_of_digest, comparison.wants_equal);
        let new = new.filter(|&new| self.comparison.is_none_or(|old| kind(old) == kind(new)));
        self.comparison = Some(new.ok_or(Error::SYNTAX)?);
        Ok(())
    }
}
