//! A large array: a sorted directory of slices, each a [run](super::run) of elements.
//!
//! A slice answers for the indexes from its base up to the next one's. One that overflows is cut at
//! the roundest index between its ends. So a dense array has slices of one size, in whatever order it
//! was filled, and a division finds the right one. The directory is in pages, so that adding a slice
//! moves few others.
//!
//! An element that is too long to share a run has its own index as its base, and is never copied for
//! the sake of a neighbour.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::run::{self, Item, MOST_BYTES, Run};
use super::spacing::Spacing;
use super::{LAST_INDEX, stored};
use crate::collections::{Atom, Compactor, allocated_bytes};
use crate::rdb::Output;
use crate::values::stepwise::{MEMBERS_PER_STEP, Stepwise, Tap, Transfer};

const SLICES_PER_PAGE: usize = 256;

#[derive(Clone, Default)]
pub struct Sliced {
    /// No page is empty, and no slice.
    pages: Vec<Page>,
    count: usize,
    /// Of the slices and their runs.
    bytes: usize,
    tap: Tap<Self>,
}

#[derive(Clone)]
pub struct Slice {
    pub base: u64,
    pub run: Run<Box<[u8]>>,
}

#[derive(Clone)]
struct Page {
    /// Kept here, since the first slices of all pages would compete for one set of the cache.
    spacing: Spacing,
    slices: Vec<Slice>,
}

impl Page {
    fn new(slices: Vec<Slice>) -> Self {
        Self { spacing: Spacing::of(&slices, |slice| slice.base), slices }
    }
}

/// The number of a page, and a position in it.
type Place = (usize, usize);

impl Slice {
    fn heap_bytes(&self) -> usize {
        size_of::<Self>() + allocated_bytes(self.run.bytes.len())
    }

    /// Appends as many slices as the items need.
    fn cut(base: u64, items: &[Item], slices: &mut Vec<Self>) {
        match *items {
            [] => {}
            _ if run::fit_together(base, items) => {
                slices.push(Self { base, run: Run::of(base, items) })
            }
            [(base, _)] => slices.push(Self { base, run: Run::of(base, items) }),
            [(first, _), .., (last, _)] => {
                let boundary = last & (u64::MAX << (first ^ last).ilog2());
                let (low, high) = items.split_at(items.partition_point(|item| item.0 < boundary));
                Self::cut(base, low, slices);
                Self::cut(boundary, high, slices);
            }
        }
    }
}

impl Sliced {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn slice_count(&self) -> usize {
        self.pages.iter().map(|page| page.slices.len()).sum()
    }

    pub fn page_count(&self) -> usize {
        self.pages.len()
    }

    pub fn heap_bytes(&self) -> usize {
        size_of::<Self>() + self.pages.len() * size_of::<Page>() + self.bytes
    }

    /// The one that answers for an index.
    #[inline]
    pub fn slice(&self, index: u64) -> Option<&Slice> {
        self.locate(index).map(|(page, at)| &self.pages[page].slices[at])
    }

    /// Probably that one, found without reading any slice.
    #[inline]
    pub fn guess_slice(&self, index: u64) -> Option<&Slice> {
        let Page { spacing, slices } = &self.pages[self.page_of(index)?];
        slices.get(spacing.guess(index))
    }

    #[inline]
    pub fn get(&self, index: u64) -> Option<Atom<'_>> {
        let slice = self.slice(index)?;
        slice.run.view().get(index - slice.base)
    }

    /// Those that may hold any of these indexes.
    pub fn slices(
        &self,
        indexes: &RangeInclusive<u64>,
    ) -> impl DoubleEndedIterator<Item = &Slice> + use<'_> {
        let first = self.locate(*indexes.start()).unwrap_or_default();
        self.locate(*indexes.end()).into_iter().flat_map(move |last| {
            (first.0..last.0 + 1).flat_map(move |page| {
                let slices = &self.pages[page].slices;
                let end = if page == last.0 { last.1 + 1 } else { slices.len() };
                &slices[if page == first.0 { first.1 } else { 0 }..end]
            })
        })
    }

    /// Says whether the index was vacant.
    #[inline]
    pub fn set(&mut self, index: u64, atom: Atom) -> bool {
        self.tap.before_change(|progress, out| progress.keep(index, self.get(index), out));
        let place = self.locate(index);
        let in_place = place.and_then(|(page, at)| {
            let slice = &mut self.pages[page].slices[at];
            let old_bytes = slice.heap_bytes();
            let is_new = slice.run.set(index - slice.base, atom)?;
            self.bytes = self.bytes + slice.heap_bytes() - old_bytes;
            Some(is_new)
        });
        let is_new = in_place.unwrap_or_else(|| self.set_by_cutting(place, index, atom));
        self.count += usize::from(is_new);
        is_new
    }

    #[inline(never)]
    fn set_by_cutting(&mut self, place: Option<Place>, index: u64, atom: Atom) -> bool {
        let mut slices = Vec::new();
        let Some((page, at)) = place else {
            Slice::cut(0, &[(index, atom)], &mut slices);
            self.splice((0, 0), 0, slices);
            return true;
        };
        let Slice { base, run } = &self.pages[page].slices[at];
        if run.bytes.len() > MOST_BYTES && index > *base {
            Slice::cut(base + 1, &[(index, atom)], &mut slices);
            self.splice((page, at + 1), 0, slices);
            return true;
        }
        let mut items = Vec::from_iter(run.view().items(*base));
        let found = items.binary_search_by_key(&index, |item| item.0);
        match found {
            Ok(rank) => items[rank].1 = atom,
            Err(rank) => items.insert(rank, (index, atom)),
        }
        Slice::cut(*base, &items, &mut slices);
        self.splice((page, at), 1, slices);
        found.is_err()
    }

    /// Returns how many elements there were.
    pub fn remove(&mut self, indexes: RangeInclusive<u64>) -> usize {
        let (old_count, mut next) = (self.count, Some(*indexes.end()));
        // From the top down, where taking a slice out moves the fewest others.
        while let Some((page, at)) = next.and_then(|index| self.locate(index)) {
            let Slice { base, run } = &self.pages[page].slices[at];
            next = base.checked_sub(1).filter(|index| indexes.contains(index));
            let (removed, kept): (Vec<_>, Vec<_>) =
                run.view().items(*base).partition(|(index, _)| indexes.contains(index));
            if removed.is_empty() {
                continue;
            }
            self.tap.before_change(|progress, out| {
                removed.iter().for_each(|&(index, old)| progress.keep(index, Some(old), out));
            });
            self.count -= removed.len();
            let mut slices = Vec::new();
            Slice::cut(*base, &kept, &mut slices);
            self.splice((page, at), 1, slices);
        }
        old_count - self.count
    }

    /// Puts slices in the place of `replaced` others.
    fn splice(&mut self, (number, at): Place, replaced: usize, slices: Vec<Slice>) {
        if self.pages.is_empty() {
            self.pages = vec![Page::new(Vec::with_capacity(slices.len()))];
        }
        let Page { spacing, slices: page } = &mut self.pages[number];
        self.bytes += slices.iter().map(Slice::heap_bytes).sum::<usize>();
        self.bytes -=
            page.splice(at..at + replaced, slices).map(|old| old.heap_bytes()).sum::<usize>();
        *spacing = Spacing::of(page, |slice| slice.base);
        if page.is_empty() {
            self.pages.remove(number);
        } else if page.len() > SLICES_PER_PAGE {
            // An array that grows at its end leaves full pages behind.
            let is_appending = at + 1 >= SLICES_PER_PAGE;
            let rest = page.split_off(SLICES_PER_PAGE / if is_appending { 1 } else { 2 });
            page.shrink_to_fit();
            self.pages.insert(number + 1, Page::new(rest));
        } else if page.len() < page.capacity() / 4 {
            page.shrink_to_fit();
        }
    }

    /// `None` for an index before the first slice.
    #[inline]
    fn locate(&self, index: u64) -> Option<Place> {
        let number = self.page_of(index)?;
        let Page { spacing, slices } = &self.pages[number];
        Some((number, spacing.last_up_to(slices, index, |slice| slice.base)?))
    }

    #[inline]
    fn page_of(&self, index: u64) -> Option<usize> {
        let base = |page: &Page| page.spacing.first;
        Spacing::of(&self.pages, base).last_up_to(&self.pages, index, base)
    }

    /// A step is a page.
    pub fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        if cursor == 0 {
            compactor.vec(&mut self.pages);
        }
        let page = &mut self.pages.get_mut(cursor as usize)?.slices;
        compactor.vec(page);
        page.iter_mut().for_each(|slice| compactor.slice(&mut slice.run.bytes));
        Some(cursor + 1)
    }

    pub fn open_tap(&mut self, head: &Output) -> Arc<dyn Transfer> {
        self.tap.open(Progress::default(), head)
    }
}

#[derive(Default)]
pub struct Progress {
    /// All before it has been saved.
    next: u64,
    /// The later indexes whose old elements have been handed over, or that had none.
    changed: HashSet<u64, ahash::RandomState>,
}

impl Progress {
    fn keep(&mut self, index: u64, old: Option<Atom>, out: &mut Output) {
        if index >= self.next
            && self.changed.insert(index)
            && let Some(old) = old
        {
            stored::write_item((index, old), out);
        }
    }
}

impl Stepwise for Sliced {
    type Progress = Progress;

    fn tap(&self) -> &Tap<Self> {
        &self.tap
    }

    fn save_step(&self, progress: &mut Progress, out: &mut Output) -> bool {
        const BYTES_PER_STEP: usize = 32 << 10;
        let (start, mut count, mut bytes) = (progress.next, 0, 0);
        for Slice { base, run } in self.slices(&(start..=LAST_INDEX)) {
            if count >= MEMBERS_PER_STEP || bytes >= BYTES_PER_STEP {
                progress.next = *base;
                return true;
            }
            for item in run.view().items(*base).filter(|item| item.0 >= start) {
                if !progress.changed.remove(&item.0) {
                    stored::write_item(item, out);
                }
            }
            (count, bytes) = (count + run.view().len(), bytes + run.bytes.len());
        }
        progress.next = u64::MAX;
        false
    }
}

impl Drop for Sliced {
    fn drop(&mut self) {
        Tap::bequeath(self);
    }
}
