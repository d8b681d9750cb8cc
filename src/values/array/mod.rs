//! Arrays: strings at any indexes below 2⁶⁴-1, and a cursor for appending.
//!
//! A small one is a single [run](run), which can lie in its key's allocation. A larger one is
//! [sliced](sliced). A vacant index takes no memory, and no time to pass over.

mod ring;
mod run;
mod sliced;
mod spacing;
mod stored;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

pub use run::{Item, MOST_ITEMS as SLICE_SIZE};
pub use stored::as_float;

use crate::collections::prefetch::{Lines, NO_LINES, Step};
use crate::collections::table::Position;
use crate::collections::{Atom, Blob, Compactor, UnalignedBox};
use crate::values::Value;
use run::Run;
use sliced::Sliced;

/// One less than the largest number, so that an array's length is a number too.
pub const LAST_INDEX: u64 = u64::MAX - 1;
pub const ALL_INDEXES: RangeInclusive<u64> = 0..=LAST_INDEX;

#[derive(Clone)]
#[repr(C)]
pub struct Array {
    /// As bytes, which need no padding after the key.
    cursor: [u8; 8],
    form: Form,
}

#[derive(Clone)]
#[repr(u8)]
enum Form {
    Small(Run<Blob>),
    Sliced(UnalignedBox<Sliced>),
}

impl Default for Array {
    fn default() -> Self {
        Self { cursor: [0; 8], form: Form::Small(Run::default()) }
    }
}

/// The slices of one kind, and the elements in them.
#[derive(Clone, Copy, Default)]
pub struct SliceTally {
    pub slices: usize,
    pub elements: usize,
}

impl Array {
    /// How many indexes have an element.
    pub fn count(&self) -> usize {
        match &self.form {
            Form::Small(run) => run.view().len(),
            Form::Sliced(sliced) => sliced.count(),
        }
    }

    /// One more than the highest of them.
    pub fn len(&self) -> u64 {
        let last = self.runs(&ALL_INDEXES).next_back();
        last.and_then(|(base, run)| Some(base + run.last_offset()? + 1)).unwrap_or(0)
    }

    /// Where the next element is appended. Beyond [`LAST_INDEX`], none can be.
    pub fn cursor(&self) -> u64 {
        u64::from_ne_bytes(self.cursor)
    }

    pub fn seek(&mut self, cursor: u64) {
        self.cursor = cursor.to_ne_bytes();
    }

    #[inline]
    pub fn get(&self, index: u64) -> Option<Atom<'_>> {
        match &self.form {
            Form::Small(run) => run.view().get(index),
            Form::Sliced(sliced) => sliced.get(index),
        }
    }

    pub fn items(&self, indexes: RangeInclusive<u64>) -> impl DoubleEndedIterator<Item = Item<'_>> {
        let items = self.runs(&indexes).flat_map(|(base, run)| run.items(base));
        items.filter(move |(index, _)| indexes.contains(index))
    }

    /// Says whether the index was vacant.
    #[inline]
    pub fn set(&mut self, index: u64, atom: Atom) -> bool {
        let run = match &mut self.form {
            Form::Small(run) => run,
            Form::Sliced(sliced) => return sliced.set(index, atom),
        };
        if let Some(is_new) = run.set(index, atom) {
            return is_new;
        }
        let mut sliced = Sliced::default();
        run.view().items(0).for_each(|(index, atom)| _ = sliced.set(index, atom));
        let is_new = sliced.set(index, atom);
        self.form = Form::Sliced(UnalignedBox::new(sliced));
        is_new
    }

    /// Returns how many elements there were.
    pub fn remove(&mut self, indexes: RangeInclusive<u64>) -> usize {
        match &mut self.form {
            Form::Sliced(sliced) => sliced.remove(indexes),
            Form::Small(run) => {
                let kept =
                    Vec::from_iter(run.view().items(0).filter(|it| !indexes.contains(&it.0)));
                let removed = run.view().len() - kept.len();
                *run = Run::of(0, &kept);
                removed
            }
        }
    }

    /// The slices that have no vacancies between their elements, and the others.
    pub fn tally_slices(&self) -> [SliceTally; 2] {
        let mut tallies = [SliceTally::default(); 2];
        for (_, run) in self.runs(&ALL_INDEXES) {
            let tally = &mut tallies[usize::from(!run.is_dense())];
            tally.slices += 1;
            tally.elements += run.len();
        }
        tallies
    }

    /// How many slices there are, and how many pages of the directory list them.
    pub fn directory_size(&self) -> (usize, usize) {
        match &self.form {
            Form::Small(_) => (1, 0),
            Form::Sliced(sliced) => (sliced.slice_count(), sliced.page_count()),
        }
    }

    /// Those that may hold any of these indexes, each with its base.
    fn runs(
        &self,
        indexes: &RangeInclusive<u64>,
    ) -> impl DoubleEndedIterator<Item = (u64, Run<&[u8]>)> + use<'_> {
        let (small, slices) = match &self.form {
            Form::Small(run) => (Some((0, run.view())), None),
            Form::Sliced(sliced) => (None, Some(sliced.slices(indexes))),
        };
        small.into_iter().chain(slices.into_iter().flatten().map(|it| (it.base, it.run.view())))
    }
}

impl Value for Array {
    fn is_exhausted(&self) -> bool {
        self.count() == 0
    }

    fn heap_bytes(&self) -> usize {
        match &self.form {
            Form::Small(run) => run.bytes.heap_bytes(),
            Form::Sliced(sliced) => sliced.heap_bytes(),
        }
    }

    fn encoding(&self) -> &'static str {
        "sliced-array"
    }

    /// An element's position is its index.
    fn lines(&self, index: Position, step: Step) -> Lines {
        match (&self.form, step) {
            (Form::Small(run), Step::Bucket) => run.bytes.lines(),
            (Form::Small(_), Step::Item) => NO_LINES,
            (Form::Sliced(sliced), Step::Bucket) => {
                let slice = sliced.guess_slice(index.into()).map(std::ptr::from_ref);
                slice.map_or(NO_LINES, |slice| [slice.cast(), slice.wrapping_add(1).cast()])
            }
            (Form::Sliced(sliced), Step::Item) => {
                sliced.slice(index.into()).map_or(NO_LINES, |slice| {
                    let run = slice.run.view();
                    [run.bytes.as_ptr(), run.guess_place(u64::from(index) - slice.base)]
                })
            }
        }
    }

    fn blob(&self) -> Option<&Blob> {
        if let Form::Small(run) = &self.form { Some(&run.bytes) } else { None }
    }

    fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        match &mut self.form {
            Form::Small(run) => {
                run.bytes.defragment(compactor);
                None
            }
            Form::Sliced(sliced) => {
                if cursor == 0 {
                    sliced.defragment_box(compactor);
                }
                sliced.defragment(cursor, compactor)
            }
        }
    }
}
