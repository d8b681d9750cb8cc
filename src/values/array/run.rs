//! A few elements of an array, packed in the order of their indexes.
//!
//! ```text
//! | offsets: len × width | the first byte of each atom | the inside of each atom |
//! ```
//!
//! An offset is an index less the run's base. If they are 0, 1, 2 and so on, the run is *dense*: its
//! width is 0, and they take no room. The first bytes lie together so that finding an element reads
//! none of the others, unless they are long.

use std::ops::{DerefMut, Range};

use crate::collections::atom::read_unsigned;
use crate::collections::{Atom, Blob};

pub const MOST_ITEMS: usize = 64;
/// A change moves at most this much. It is one of the allocator's size classes.
pub const MOST_BYTES: usize = 1280;

/// An index or an offset, and the element there.
pub type Item<'a> = (u64, Atom<'a>);

/// The bytes come last, so that an entry can embed them.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Run<B> {
    len: u8,
    width: u8,
    pub bytes: B,
}

pub trait Buffer: DerefMut<Target = [u8]> + Default {
    /// Replaces a range with `added` bytes, and returns those for the caller to fill.
    fn replace(&mut self, range: Range<usize>, added: usize) -> &mut [u8];
}

impl Buffer for Blob {
    #[inline]
    fn replace(&mut self, range: Range<usize>, added: usize) -> &mut [u8] {
        self.splice(range, added)
    }
}

impl Buffer for Box<[u8]> {
    #[inline]
    fn replace(&mut self, range: Range<usize>, added: usize) -> &mut [u8] {
        if added != range.len() {
            let (old_len, new_len) = (self.len(), self.len() - range.len() + added);
            let mut bytes = Vec::from(std::mem::take(self));
            bytes.reserve_exact(new_len.saturating_sub(old_len));
            bytes.resize(new_len.max(old_len), 0);
            bytes.copy_within(range.end..old_len, range.start + added);
            bytes.truncate(new_len);
            *self = bytes.into();
        }
        &mut self[range.start..][..added]
    }
}

/// Whether items with these offsets, or with indexes from this base, may share a run.
pub fn fit_together(base: u64, items: &[Item]) -> bool {
    items.len() <= MOST_ITEMS && size_of_run(base, items) <= MOST_BYTES
}

fn size_of_run(base: u64, items: &[Item]) -> usize {
    let insides: usize = items.iter().map(|(_, atom)| atom.inside_size()).sum();
    let width = items.last().map_or(0, |(last, _)| width_for(items.len(), last - base));
    items.len() * (width + 1) + insides
}

fn width_for(len: usize, last_offset: u64) -> usize {
    if last_offset == len as u64 - 1 { 0 } else { last_offset.ilog2() as usize / 8 + 1 }
}

impl<B: Buffer> Run<B> {
    /// The items are in order, and none lies before `base`.
    pub fn of(base: u64, items: &[Item]) -> Self {
        let len = items.len();
        let width = items.last().map_or(0, |(last, _)| width_for(len, last - base));
        let mut bytes = B::default();
        let (offsets, rest) =
            bytes.replace(0..0, size_of_run(base, items)).split_at_mut(len * width);
        let (firsts, mut insides) = rest.split_at_mut(len);
        for (rank, (index, atom)) in items.iter().enumerate() {
            offsets[rank * width..][..width]
                .copy_from_slice(&(index - base).to_le_bytes()[..width]);
            let inside;
            (inside, insides) = insides.split_at_mut(atom.inside_size());
            firsts[rank] = atom.write_inside(inside);
        }
        Self { len: len as u8, width: width as u8, bytes }
    }

    #[inline]
    pub fn view(&self) -> Run<&[u8]> {
        Run { len: self.len, width: self.width, bytes: &self.bytes }
    }

    /// Says whether the offset was vacant. `None`, and no change, if there is no room.
    #[inline]
    pub fn set(&mut self, offset: u64, atom: Atom) -> Option<bool> {
        let view = self.view();
        let rank = match view.search(offset) {
            Ok(rank) => rank,
            Err(rank) => return self.insert(rank, offset, atom).then_some(true),
        };
        let (old, first_at) = (view.inside(rank), view.firsts_start() + rank);
        if self.bytes.len() - old.len() + atom.inside_size() > MOST_BYTES {
            return None;
        }
        let first = atom.write_inside(self.bytes.replace(old, atom.inside_size()));
        self.bytes[first_at] = first;
        Some(false)
    }

    fn insert(&mut self, rank: usize, offset: u64, atom: Atom) -> bool {
        let view = self.view();
        let len = view.len() + 1;
        let width = width_for(len, view.last_offset().unwrap_or(0).max(offset));
        if width != usize::from(self.width) {
            let mut items = Vec::from_iter(view.items(0));
            items.insert(rank, (offset, atom));
            let run = fit_together(0, &items).then(|| Self::of(0, &items));
            return run.map(|run| *self = run).is_some();
        }
        if len > MOST_ITEMS || self.bytes.len() + width + 1 + atom.inside_size() > MOST_BYTES {
            return false;
        }
        let (offset_at, first_at) = (rank * width, view.firsts_start() + rank);
        let inside_at = view.inside_start(rank);
        // One gap is made, and what lies before it moves up to leave the other two.
        let gap = self.bytes.replace(inside_at..inside_at, width + 1 + atom.inside_size());
        let first = atom.write_inside(&mut gap[width + 1..]);
        let bytes = &mut *self.bytes;
        bytes.copy_within(first_at..inside_at, first_at + width + 1);
        bytes.copy_within(offset_at..first_at, offset_at + width);
        bytes[first_at + width] = first;
        bytes[offset_at..][..width].copy_from_slice(&offset.to_le_bytes()[..width]);
        self.len += 1;
        true
    }
}

impl<'a> Run<&'a [u8]> {
    pub fn len(self) -> usize {
        self.len.into()
    }

    pub fn is_dense(self) -> bool {
        self.width == 0
    }

    pub fn last_offset(self) -> Option<u64> {
        Some(self.offset(self.len().checked_sub(1)?))
    }

    #[inline]
    pub fn get(self, offset: u64) -> Option<Atom<'a>> {
        let rank = self.search(offset).ok()?;
        Some(Atom::take_inside(self.firsts()[rank], &mut &self.bytes[self.inside_start(rank)..]))
    }

    /// With `base` added to their offsets.
    pub fn items(self, base: u64) -> Items<'a> {
        Items {
            run: self,
            base,
            ranks: 0..self.len(),
            insides: &self.bytes[self.inside_start(0)..],
        }
    }

    /// Where an element would begin if the run were dense, and all were of one size.
    #[inline]
    pub fn guess_place(self, offset: u64) -> *const u8 {
        let (len, rank) = (self.len(), offset as usize % MOST_ITEMS);
        self.bytes.as_ptr().wrapping_add(len + (self.bytes.len() - len) * rank / len.max(1))
    }

    /// The rank that an offset has, or would have.
    #[inline]
    fn search(self, offset: u64) -> Result<usize, usize> {
        if self.is_dense() {
            return if offset < self.len.into() { Ok(offset as usize) } else { Err(self.len()) };
        }
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = (low + high) / 2;
            if self.offset(middle) < offset { low = middle + 1 } else { high = middle }
        }
        if low < self.len() && self.offset(low) == offset { Ok(low) } else { Err(low) }
    }

    #[inline]
    fn offset(self, rank: usize) -> u64 {
        match usize::from(self.width) {
            0 => rank as u64,
            width => read_unsigned(&self.bytes[rank * width..][..width]),
        }
    }

    #[inline]
    fn firsts_start(self) -> usize {
        self.len() * usize::from(self.width)
    }

    #[inline]
    fn firsts(self) -> &'a [u8] {
        &self.bytes[self.firsts_start()..][..self.len()]
    }

    #[inline]
    fn inside_start(self, rank: usize) -> usize {
        let start = self.firsts_start() + self.len();
        start + Atom::size_of_insides(&self.firsts()[..rank], &self.bytes[start..])
    }

    #[inline]
    fn inside(self, rank: usize) -> Range<usize> {
        let start = self.inside_start(rank);
        start..start + Atom::size_of_insides(&self.firsts()[rank..=rank], &self.bytes[start..])
    }
}

pub struct Items<'a> {
    run: Run<&'a [u8]>,
    base: u64,
    ranks: Range<usize>,
    insides: &'a [u8],
}

impl<'a> Iterator for Items<'a> {
    type Item = Item<'a>;

    #[inline]
    fn next(&mut self) -> Option<Item<'a>> {
        let rank = self.ranks.next()?;
        let atom = Atom::take_inside(self.run.firsts()[rank], &mut self.insides);
        Some((self.base + self.run.offset(rank), atom))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.ranks.size_hint()
    }
}

impl DoubleEndedIterator for Items<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        let rank = self.ranks.next_back()?;
        let atom = Atom::take_last_inside(self.run.firsts()[rank], &mut self.insides);
        Some((self.base + self.run.offset(rank), atom))
    }
}
