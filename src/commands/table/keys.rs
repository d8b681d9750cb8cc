//! Where a command's keys are among its arguments.

use super::flags::KeyFlags;
use crate::number::parse_integer;
use crate::resp::Request;

#[derive(Clone, Copy)]
pub struct KeySpec {
    pub start: usize,
    pub extent: Extent,
    pub step: usize,
    pub flags: KeyFlags,
}

#[derive(Clone, Copy)]
pub enum Extent {
    /// The keys run from the start to this argument. -1 is the last.
    Through(isize),
    /// The argument at the start says how many keys follow it.
    Counted,
}

impl KeySpec {
    /// The keys, or `None` if the request does not hold as many as it says.
    #[inline]
    pub fn find<'a>(
        self,
        request: Request<'a>,
    ) -> Option<impl Iterator<Item = &'a [u8]> + use<'a>> {
        let (mut next, end) = match self.extent {
            Extent::Through(last @ 0..) => (self.start, last as usize + 1),
            Extent::Through(from_end) => {
                (self.start, request.len().checked_add_signed(from_end + 1)?)
            }
            Extent::Counted => {
                let count = usize::try_from(parse_integer(request.get(self.start)?)?).ok()?;
                let span = count.checked_mul(self.step)?.saturating_sub(self.step - 1);
                (self.start + 1, (self.start + 1).checked_add(span)?)
            }
        };
        let keys = std::iter::from_fn(move || {
            let key = request.get(next).filter(|_| next < end);
            next += self.step;
            key
        });
        (end <= request.len()).then_some(keys)
    }
}
