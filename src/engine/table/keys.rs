//! Where a command's keys are among its arguments.

use super::flags::KeyFlags;
use crate::number::parse_integer;
use crate::resp::Request;

#[derive(Clone, Copy)]
pub struct KeySpec {
    pub start: Start,
    pub extent: Extent,
    pub step: usize,
    pub flags: KeyFlags,
}

#[derive(Clone, Copy)]
pub enum Start {
    Index(usize),
    /// At this index, unless the function finds keys that take its place.
    Replaceable(usize, Locate),
    /// After a keyword, which clients are told to look for from this argument on. An operand may
    /// have the same name as the keyword, so the server itself asks the function.
    Keyword(&'static str, isize, Locate),
    /// Clients are told that they cannot know.
    Unknown(Locate),
}

/// The index of the first key, if the request has one.
pub type Locate = fn(Request) -> Option<usize>;

#[derive(Clone, Copy)]
pub enum Extent {
    /// This many further arguments after the first key.
    Further(usize),
    /// All but this many arguments at the end.
    AllBut(usize),
    /// The first half of the remaining arguments.
    FirstHalf,
    /// The argument at the start says how many keys follow it.
    Counted,
}

impl KeySpec {
    /// The keys, or `None` if the request does not hold as many as it says.
    #[inline(always)]
    pub fn find<'a>(
        &self,
        request: Request<'a>,
    ) -> Option<impl Iterator<Item = &'a [u8]> + use<'a>> {
        let start = match self.start {
            Start::Index(index) => Some(index),
            Start::Replaceable(index, locate) => locate(request).is_none().then_some(index),
            Start::Keyword(.., locate) | Start::Unknown(locate) => locate(request),
        };
        let (mut next, end) = match (start, self.extent) {
            (None, _) => (0, 0),
            (Some(start), Extent::Further(count)) => (start, start + count + 1),
            (Some(start), Extent::AllBut(count)) => (start, request.len().checked_sub(count)?),
            (Some(start), Extent::FirstHalf) => (start, (start + request.len()) / 2),
            (Some(start), Extent::Counted) => {
                let count = usize::try_from(parse_integer(request.get(start)?)?).ok()?;
                let span = count.checked_mul(self.step)?.saturating_sub(self.step - 1);
                (start + 1, (start + 1).checked_add(span)?)
            }
        };
        let step = self.step;
        let keys = std::iter::from_fn(move || {
            let key = request.get(next).filter(|_| next < end);
            next += step;
            key
        });
        (end <= request.len()).then_some(keys)
    }
}
