//! The cursor through which a handler reads its arguments.

use std::ops::{Deref, RangeInclusive};

use crate::number::{parse_double, parse_integer};
use crate::resp::{Error, Request, Result};

/// The arguments not yet read. As an iterator it gives each as it is; copy it to go through twice.
#[derive(Clone)]
pub struct Args<'a> {
    request: Request<'a>,
    next: usize,
    end: usize,
}

impl<'a> Args<'a> {
    #[inline]
    pub fn starting_at(request: Request<'a>, next: usize) -> Self {
        Self { request, next, end: request.len() }
    }

    /// The whole request, whatever has been read of it.
    pub fn request(&self) -> Request<'a> {
        self.request
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.next == self.end
    }

    /// The next argument. If there is none, that is a syntax error.
    #[inline]
    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        self.next().ok_or(Error::SYNTAX)
    }

    #[inline]
    pub fn key(&mut self) -> Result<&'a [u8]> {
        self.bytes()
    }

    #[inline]
    pub fn integer(&mut self) -> Result<i64> {
        self.integer_or(Error::NOT_INTEGER)
    }

    #[inline]
    pub fn integer_or(&mut self, error: Error) -> Result<i64> {
        parse_integer(self.bytes()?).ok_or(error)
    }

    /// An integer, with Redis's usual error if it is out of range.
    pub fn integer_in(&mut self, range: RangeInclusive<i64>) -> Result<i64> {
        let (number, (least, most)) = (self.integer()?, range.clone().into_inner());
        let error =
            || format!("ERR value is out of range, value must between {least} and {most}").into();
        range.contains(&number).then_some(number).ok_or_else(error)
    }

    /// A number of things, `least` or more, with one error for whatever is wrong with it.
    pub fn count_or(&mut self, least: usize, error: Error) -> Result<usize> {
        let count = parse_integer(self.bytes()?).and_then(|count| usize::try_from(count).ok());
        count.filter(|&count| count >= least).ok_or(error)
    }

    #[inline]
    pub fn double(&mut self) -> Result<f64> {
        self.double_or(Error::NOT_FLOAT)
    }

    #[inline]
    pub fn double_or(&mut self, error: Error) -> Result<f64> {
        parse_double(self.bytes()?).ok_or(error)
    }

    /// The next argument, if any, in capitals: `match &*option { b"NX" => ...`.
    #[inline]
    pub fn option(&mut self) -> Option<Keyword<'a>> {
        self.next().map(Keyword::new)
    }

    /// As [`Self::option`], where one must come.
    #[inline]
    pub fn keyword(&mut self) -> Result<Keyword<'a>> {
        self.bytes().map(Keyword::new)
    }

    /// Reads the next argument if it is this keyword, in any case, and says whether it did.
    #[inline]
    pub fn eat(&mut self, keyword: &str) -> bool {
        let matches =
            self.clone().next().is_some_and(|next| next.eq_ignore_ascii_case(keyword.as_bytes()));
        self.next += usize::from(matches);
        matches
    }

    /// The arguments after the first that is this keyword, for a command that looks for its options
    /// anywhere. It reads nothing.
    #[inline]
    pub fn after(&self, keyword: &str) -> Option<Self> {
        let mut args = self.clone();
        args.any(|word| word.eq_ignore_ascii_case(keyword.as_bytes())).then_some(args)
    }

    /// Splits off the next `count` arguments, if there are that many.
    #[inline]
    pub fn split_off(&mut self, count: usize) -> Option<Self> {
        let front =
            Self { end: self.next.checked_add(count).filter(|&end| end <= self.end)?, ..*self };
        self.next = front.end;
        Some(front)
    }

    /// Splits off all that is left.
    #[inline]
    pub fn rest(&mut self) -> Self {
        std::mem::replace(self, Self { next: self.end, ..*self })
    }

    /// What is left, two at a time, or `None` if one would be left over.
    #[inline]
    pub fn pairs(
        &mut self,
    ) -> Option<impl ExactSizeIterator<Item = (&'a [u8], &'a [u8])> + Clone + use<'a>> {
        let Self { request, next, end } = self.rest();
        let argument = move |index| request.get(index).unwrap_or_default();
        let pairs = (next..end).step_by(2).map(move |index| (argument(index), argument(index + 1)));
        (end - next).is_multiple_of(2).then_some(pairs)
    }

    /// Anything left over is a syntax error.
    #[inline]
    pub fn end(&self) -> Result {
        if self.is_empty() { Ok(()) } else { Err(Error::SYNTAX) }
    }
}

impl<'a> Iterator for Args<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let argument = self.request.get(self.next).filter(|_| self.next < self.end)?;
        self.next += 1;
        Some(argument)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.end - self.next, Some(self.end - self.next))
    }
}

impl ExactSizeIterator for Args<'_> {}

/// An argument in capitals, for matching against keywords.
pub struct Keyword<'a> {
    capitals: [u8; Keyword::LONGEST],
    /// As the client sent it.
    pub original: &'a [u8],
}

impl<'a> Keyword<'a> {
    const LONGEST: usize = 32;

    #[inline]
    fn new(original: &'a [u8]) -> Self {
        let mut capitals = [0; Keyword::LONGEST];
        capitals
            .iter_mut()
            .zip(original)
            .for_each(|(capital, byte)| *capital = byte.to_ascii_uppercase());
        Self { capitals, original }
    }
}

impl Deref for Keyword<'_> {
    type Target = [u8];

    /// An argument too long to be a keyword stays as it is.
    #[inline]
    fn deref(&self) -> &[u8] {
        self.capitals.get(..self.original.len()).unwrap_or(self.original)
    }
}
