//! Reading a run of a list's items, whether a block or a short list holds them.

use super::End;
use crate::collections::Atom;

#[derive(Clone, Copy)]
pub struct Run<'a> {
    /// Mirrored [atoms](Atom), or only their insides if `firsts` has their first bytes.
    pub bytes: &'a [u8],
    pub firsts: Option<&'a [u8]>,
    pub len: usize,
}

impl<'a> Run<'a> {
    #[inline]
    pub fn items(self, from: End) -> Items<'a> {
        Items { bytes: self.bytes, firsts: self.firsts, from }
    }

    /// The items from `index` on, left to right.
    pub fn items_from(self, index: usize) -> Items<'a> {
        let firsts = self.firsts.map(|firsts| &firsts[index..]);
        Items { bytes: &self.bytes[self.offset_of(index)..], firsts, from: End::Left }
    }

    /// How many of `bytes` belong to `count` items at one end.
    #[inline]
    pub fn bytes_of(self, end: End, count: usize) -> usize {
        let mut items = self.items(end);
        items.by_ref().take(count).for_each(drop);
        self.bytes.len() - items.bytes.len()
    }

    /// Where an item begins in `bytes`, found from the nearer end.
    #[inline]
    pub fn offset_of(self, index: usize) -> usize {
        if index == 0 || index == self.len {
            if index == 0 { 0 } else { self.bytes.len() }
        } else if index <= self.len / 2 {
            self.bytes_of(End::Left, index)
        } else {
            self.bytes.len() - self.bytes_of(End::Right, self.len - index)
        }
    }
}

pub struct Items<'a> {
    /// Of the items that are still to come.
    pub bytes: &'a [u8],
    firsts: Option<&'a [u8]>,
    from: End,
}

impl<'a> Items<'a> {
    pub fn mirrored(bytes: &'a [u8], from: End) -> Self {
        Self { bytes, firsts: None, from }
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = Atom<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Atom<'a>> {
        let bytes = &mut self.bytes;
        match (&mut self.firsts, self.from) {
            (None, End::Left) => Atom::take_mirrored(bytes),
            (None, End::Right) => Atom::take_last_mirrored(bytes),
            (Some(firsts), End::Left) => Some(Atom::take_inside(*firsts.split_off_first()?, bytes)),
            (Some(firsts), End::Right) => {
                Some(Atom::take_last_inside(*firsts.split_off_last()?, bytes))
            }
        }
    }
}
