//! A search that is taken a step at a time, so that its memory can be prefetched.

use super::bucket::SLOTS;
use super::segment::{MOST_BUCKETS, Segment, Spot};
use super::{Item, Place, Position, Table, are_equal};
use crate::collections::prefetch::{Lines, NO_LINES, Step};

pub struct Probe<'a, T> {
    segment: &'a Segment<T>,
    position: Position,
    cell: u32,
    home: usize,
}

/// Where a [`Probe`] saw an item, in [`Hint::BITS`] bits: from the top, as much of the cell as fits,
/// the bucket and the slot. It is checked before use, so it may be out of date or wrong.
#[derive(Clone, Copy)]
pub struct Hint(pub u32);

impl Hint {
    pub const BITS: u32 = 24;
    /// It names a slot that no bucket has.
    pub const NONE: Self = Self((1 << Self::BITS) - 1);

    const SLOT_VALUES: usize = (SLOTS + 1).next_power_of_two();
    const SPOT_VALUES: usize = MOST_BUCKETS * Self::SLOT_VALUES;

    #[inline(always)]
    fn to(cell: u32, Spot { bucket, slot }: Spot) -> Self {
        let whole = cell as usize * Self::SPOT_VALUES + bucket * Self::SLOT_VALUES + slot;
        Self(whole as u32 & Self::NONE.0)
    }

    #[inline(always)]
    fn place(self) -> Place {
        let (cell, spot) =
            (self.0 as usize / Self::SPOT_VALUES, self.0 as usize % Self::SPOT_VALUES);
        Place {
            cell,
            spot: Spot { bucket: spot / Self::SLOT_VALUES, slot: spot % Self::SLOT_VALUES },
        }
    }
}

impl<T: Item> Table<T> {
    #[inline(always)]
    pub fn probe(&self, position: Position) -> Option<Probe<'_, T>> {
        let (cell, segment) = self.segment(position)?;
        Some(Probe { segment, position, cell: cell as u32, home: segment.home(position) })
    }

    /// What a search for `position` will read at this step.
    #[inline]
    pub fn lines(&self, position: Position, step: Step) -> Lines {
        let Some(probe) = self.probe(position) else { return NO_LINES };
        match step {
            Step::Bucket => probe.bucket_lines(),
            Step::Item => probe.probable().map_or(NO_LINES, |(item, _)| item.lines()),
        }
    }

    /// [`Self::find`], which need not search if the hint is right.
    #[inline(always)]
    pub fn find_by(&self, hint: Hint, position: Position, key: &[u8]) -> Option<Place> {
        let place = hint.place();
        let item = self.directory.get(place.cell).and_then(|segment| segment.get(place.spot));
        if item.is_some_and(|item| are_equal(item.key(), key)) {
            return Some(place);
        }
        self.find_without_hint(position, key)
    }

    /// Apart, so that it does not take the registers of the usual case.
    #[inline(never)]
    fn find_without_hint(&self, position: Position, key: &[u8]) -> Option<Place> {
        self.find(position, key)
    }
}

impl<'a, T: Item> Probe<'a, T> {
    #[inline(always)]
    pub fn bucket_lines(self) -> Lines {
        self.segment.bucket_lines(self.home)
    }

    /// The items in the position's home bucket.
    #[inline]
    pub fn neighbours(self) -> impl Iterator<Item = &'a T> {
        (0..SLOTS).flat_map(move |slot| self.segment.get(Spot { bucket: self.home, slot }))
    }

    /// The item that is probably the one, found without reading any key.
    #[inline(always)]
    pub fn probable(self) -> Option<(&'a T, Hint)> {
        let spot = self.segment.find_from(self.home, self.position, |_| true)?;
        Some((self.segment.item(spot), Hint::to(self.cell, spot)))
    }
}

impl<T> Clone for Probe<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Probe<'_, T> {}
