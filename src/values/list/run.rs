//! Reading a run of a list's items, whether a block or a short list holds them.

use super::End;
use crate::collections::Atom;

#[derive(Clone, Copy)]
pub struct Run<'a> {
    /// Linked [atoms](Atom), or only their insides if `firsts` has their first bytes.
    pub bytes: &'a [u8],
    pub firsts: Option<&'a [u8]>,
    /// The link at the end of linked atoms.
    pub last_link: u8,
    pub len: usize,
}

/// A place between two items, or at an end.
#[derive(Clone, Copy)]
pub struct Place {
    pub offset: usize,
    /// Among linked atoms, the first byte of the one on the left, or 0 if there is none.
    pub link: u8,
}

impl<'a> Run<'a> {
    #[inline]
    pub fn items(self, from: End) -> Items<'a> {
        Items { bytes: self.bytes, firsts: self.firsts, link: self.end(from).link, from }
    }

    /// The items from `index` on, left to right.
    pub fn items_from(self, index: usize) -> Items<'a> {
        let firsts = self.firsts.map(|firsts| &firsts[index..]);
        Items { firsts, ..self.linked_items_beyond(self.place_of(index), End::Left) }
    }

    /// Those that are left when a walk from one end has come to a place.
    #[inline]
    pub fn linked_items_beyond(self, Place { offset, link }: Place, from: End) -> Items<'a> {
        let bytes = if from == End::Left { &self.bytes[offset..] } else { &self.bytes[..offset] };
        Items { bytes, firsts: None, link, from }
    }

    #[inline]
    pub fn end(self, end: End) -> Place {
        match end {
            End::Left => Place { offset: 0, link: 0 },
            End::Right => Place { offset: self.bytes.len(), link: self.last_link },
        }
    }

    /// The place that is `count` items from one end.
    #[inline]
    pub fn place_from(self, end: End, count: usize) -> Place {
        let mut items = self.items(end);
        items.by_ref().take(count).for_each(drop);
        self.place_reached_by(&items)
    }

    #[inline]
    pub fn place_reached_by(self, &Items { bytes, link, from, .. }: &Items) -> Place {
        let offset = if from == End::Left { self.bytes.len() - bytes.len() } else { bytes.len() };
        Place { offset, link }
    }

    /// Where an item begins, found from the nearer end.
    #[inline]
    pub fn place_of(self, index: usize) -> Place {
        if index == 0 || index == self.len {
            self.end(if index == 0 { End::Left } else { End::Right })
        } else if index <= self.len / 2 {
            self.place_from(End::Left, index)
        } else {
            self.place_from(End::Right, self.len - index)
        }
    }
}

pub struct Items<'a> {
    /// Of the items that are still to come.
    bytes: &'a [u8],
    firsts: Option<&'a [u8]>,
    link: u8,
    from: End,
}

impl<'a> Iterator for Items<'a> {
    type Item = Atom<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Atom<'a>> {
        let (bytes, link) = (&mut self.bytes, &mut self.link);
        match (&mut self.firsts, self.from) {
            (None, End::Left) => Atom::take_linked(link, bytes),
            (None, End::Right) => Atom::take_last_linked(link, bytes),
            (Some(firsts), End::Left) => Some(Atom::take_inside(*firsts.split_off_first()?, bytes)),
            (Some(firsts), End::Right) => {
                Some(Atom::take_last_inside(*firsts.split_off_last()?, bytes))
            }
        }
    }
}
