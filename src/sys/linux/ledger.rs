//! Which parts of the arena are in use, and which huge pages the allocator will come to next.
//!
//! mimalloc divides an arena into chunks, and fills each from its start with runs of 64 KB slices.
//! Several chunks fill at a time, each with blocks of one range of sizes.
//!
//! ```text
//! chunk [ small pages | huge page | huge page |  (ready)  |           | … ]
//! in use  ██████████████████████████████
//! ```

use std::ops::Range;

/// The most that mimalloc keeps in one arena.
pub const ARENA_BYTES: usize = 16 << 30;
pub const CHUNK_BYTES: usize = 32 << 20;
pub const PAGE_BYTES: usize = 2 << 20;
const SLICE_BYTES: usize = PAGE_BYTES / u32::BITS as usize;

/// The arena begins with the allocator's tables, and a run for each size of block. Most of those
/// stay nearly empty, so this much of it gets no huge pages.
const SPARSE_BYTES: usize = 10 << 20;

/// While the heap grows elsewhere, a ready page is kept for so many reviews.
const MOST_REVIEWS: u8 = 60;

/// Whether an offset lies in a huge page. Each chunk begins with small pages, since nothing tells
/// in advance when the allocator will start on it.
pub fn is_huge(offset: usize) -> bool {
    offset >= SPARSE_BYTES && offset % CHUNK_BYTES >= PAGE_BYTES
}

/// Ranges are in bytes from the start of the arena.
pub struct Ledger {
    pages: [Page; ARENA_BYTES / PAGE_BYTES],
    /// The chunks below this can be used.
    pub open_bytes: usize,
    /// Whether the allocator has taken anything since the last review.
    has_grown: bool,
}

#[derive(Clone, Copy)]
struct Page {
    /// A bit for each slice that the allocator has taken and not released, even if it is free.
    in_use: u32,
    /// Always `Unwanted` while any slice is in use.
    readiness: Readiness,
    /// Whether slices that were never taken are resident, because it began as one huge page.
    has_spare: bool,
    /// Whether it has holes, which the system has been told not to fill by making it huge again.
    is_split: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Readiness {
    Unwanted,
    Wanted,
    /// With the number of reviews since the heap last grew towards it.
    Ready(u8),
}

pub struct Taken {
    /// Whether no part of the range was in use, in which case it reads as zeros.
    pub was_unused: bool,
    pub wants_page: bool,
}

impl Ledger {
    pub const fn new() -> Self {
        Self {
            pages: [Page { in_use: 0, readiness: Readiness::Unwanted, has_spare: false, is_split: false }; _],
            open_bytes: 0,
            has_grown: false,
        }
    }

    pub fn take(&mut self, range: Range<usize>) -> Taken {
        self.has_grown = true;
        let mut was_unused = true;
        for slice in range.start / SLICE_BYTES..range.end.div_ceil(SLICE_BYTES) {
            let (page, bit) = self.slice(slice);
            was_unused &= page.in_use & bit == 0;
            page.has_spare |= page.in_use == 0 && is_huge(slice * SLICE_BYTES);
            (page.in_use, page.readiness) = (page.in_use | bit, Readiness::Unwanted);
            page.has_spare &= page.in_use != u32::MAX;
        }
        // One large block is no sign of more, and may never be touched to its end.
        let next = range.end.next_multiple_of(PAGE_BYTES);
        Taken { was_unused, wants_page: range.len() <= PAGE_BYTES && self.want(next) }
    }

    pub fn release(&mut self, range: Range<usize>) {
        for slice in range.start.div_ceil(SLICE_BYTES)..range.end / SLICE_BYTES {
            let (page, bit) = self.slice(slice);
            page.in_use &= !bit;
        }
    }

    /// After a change to a range, tells `advise` of each of its pages that should now be huge, or
    /// should not. Left alone, the system would fill the holes in a page to make it huge again.
    pub fn update_splits(&mut self, range: Range<usize>, mut advise: impl FnMut(Range<usize>, bool)) {
        for index in range.start / PAGE_BYTES..range.end.div_ceil(PAGE_BYTES) {
            let (page, first) = (&mut self.pages[index], index * PAGE_BYTES);
            let has_holes = !matches!(page.in_use, 0 | u32::MAX) && !page.has_spare;
            if is_huge(first) && std::mem::replace(&mut page.is_split, has_holes) != has_holes {
                advise(first..first + PAGE_BYTES, !has_holes);
            }
        }
    }

    /// If the heap has not grown since the last review, gives up the unused slices of a page that it
    /// had begun to fill, and returns that page.
    pub fn trim_next(&mut self, mut give_up: impl FnMut(Range<usize>)) -> Option<Range<usize>> {
        let is_at_rest = !self.has_grown;
        let (range, page) = self.open_pages().find(|(_, page)| is_at_rest && page.has_spare)?;
        page.has_spare = false;
        let slices = range.clone().step_by(SLICE_BYTES).enumerate();
        for (_, first) in slices.filter(|(index, _)| page.in_use & 1 << index == 0) {
            give_up(first..first + SLICE_BYTES);
        }
        Some(range)
    }

    /// A page to make, which counts as ready from now on.
    pub fn next_wanted(&mut self) -> Option<Range<usize>> {
        let (range, page) =
            self.open_pages().find(|(_, page)| page.readiness == Readiness::Wanted)?;
        page.readiness = Readiness::Ready(0);
        Some(range)
    }

    pub fn has_ready_pages(&mut self) -> bool {
        self.open_pages().any(|(_, page)| page.readiness != Readiness::Unwanted)
    }

    pub fn has_spare_slices(&mut self) -> bool {
        self.open_pages().any(|(_, page)| page.has_spare)
    }

    /// Gives up the ready pages if the heap has not grown since the last review.
    pub fn review(&mut self, mut give_up: impl FnMut(Range<usize>)) {
        let has_grown = std::mem::take(&mut self.has_grown);
        for (range, page) in self.open_pages() {
            match &mut page.readiness {
                Readiness::Ready(reviews @ ..MOST_REVIEWS) if has_grown => *reviews += 1,
                Readiness::Ready(_) => {
                    page.readiness = Readiness::Unwanted;
                    give_up(range);
                }
                Readiness::Unwanted | Readiness::Wanted => {}
            }
        }
    }

    /// Says whether the page at this offset is newly wanted.
    fn want(&mut self, offset: usize) -> bool {
        let page = self.pages.get_mut(offset / PAGE_BYTES);
        let Some(page) = page.filter(|page| page.in_use == 0 && is_huge(offset)) else {
            return false;
        };
        let before = page.readiness;
        page.readiness = match before {
            Readiness::Unwanted | Readiness::Wanted => Readiness::Wanted,
            Readiness::Ready(_) => Readiness::Ready(0),
        };
        before == Readiness::Unwanted
    }

    fn slice(&mut self, slice: usize) -> (&mut Page, u32) {
        (&mut self.pages[slice / u32::BITS as usize], 1 << (slice % u32::BITS as usize))
    }

    fn open_pages(&mut self) -> impl Iterator<Item = (Range<usize>, &mut Page)> {
        let ranges =
            (0..self.open_bytes).step_by(PAGE_BYTES).map(|first| first..first + PAGE_BYTES);
        ranges.zip(&mut self.pages)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND_CHUNK: usize = CHUNK_BYTES;

    fn ledger() -> Ledger {
        Ledger { open_bytes: 3 * CHUNK_BYTES, ..Ledger::new() }
    }

    fn slice_at(offset: usize) -> Range<usize> {
        offset..offset + SLICE_BYTES
    }

    fn given_up(ledger: &mut Ledger) -> Vec<usize> {
        let mut starts = Vec::new();
        ledger.review(|page| starts.push(page.start));
        starts
    }

    #[test]
    fn a_growing_heap_finds_each_huge_page_ready() {
        let (mut ledger, mut made) = (ledger(), Vec::new());
        for offset in (0..ledger.open_bytes).step_by(SLICE_BYTES) {
            let page = offset - offset % PAGE_BYTES;
            assert_eq!(made.contains(&page), is_huge(page), "at {offset}");
            if ledger.take(slice_at(offset)).wants_page {
                made.push(ledger.next_wanted().unwrap().start);
            }
            assert!(given_up(&mut ledger).is_empty());
        }
        assert!(!ledger.has_ready_pages());
    }

    #[test]
    fn a_page_is_given_up_when_growth_stops_and_wanted_when_it_resumes() {
        let mut ledger = ledger();
        ledger.take(slice_at(SECOND_CHUNK));
        let page = ledger.next_wanted().unwrap();
        assert_eq!([given_up(&mut ledger), given_up(&mut ledger)], [vec![], vec![page.start]]);
        assert!(!ledger.has_ready_pages());
        assert!(ledger.take(slice_at(SECOND_CHUNK + SLICE_BYTES)).wants_page);
    }

    #[test]
    fn a_half_filled_page_is_trimmed_at_rest_and_may_be_huge_again_when_full() {
        let (mut ledger, mut trimmed, mut advice) = (ledger(), 0, Vec::new());
        let page = SECOND_CHUNK + PAGE_BYTES..SECOND_CHUNK + 2 * PAGE_BYTES;
        let middle = page.start + PAGE_BYTES / 2;
        ledger.take(page.start..middle);
        assert_eq!(ledger.trim_next(|_| panic!("the heap is growing")), None);
        given_up(&mut ledger);
        let give_up = |slice: Range<usize>| trimmed += usize::from(slice.start >= middle) * slice.len();
        assert_eq!(ledger.trim_next(give_up), Some(page.clone()));
        assert_eq!((trimmed, ledger.has_spare_slices()), (PAGE_BYTES / 2, false));
        ledger.update_splits(page.clone(), |_, is_huge| advice.push(is_huge));
        ledger.take(middle..page.end);
        ledger.update_splits(page, |_, is_huge| advice.push(is_huge));
        assert_eq!(advice, [false, true]);
    }

    #[test]
    fn growth_elsewhere_keeps_a_page_only_for_a_while() {
        let mut ledger = ledger();
        ledger.take(slice_at(SECOND_CHUNK));
        let page = ledger.next_wanted().unwrap();
        let mut grow_and_review = || {
            ledger.take(slice_at(0));
            given_up(&mut ledger)
        };
        assert!((0..MOST_REVIEWS).all(|_| grow_and_review().is_empty()));
        assert_eq!(grow_and_review(), [page.start]);
    }

    #[test]
    fn nothing_in_use_is_ever_given_up_or_called_unused() {
        let (mut ledger, mut random) = (ledger(), fastrand::Rng::with_seed(1));
        let (mut in_use, mut given_up_count) = (Vec::<Range<usize>>::new(), 0);
        let overlap = |a: &Range<usize>, b: &Range<usize>| a.start < b.end && b.start < a.end;
        for _ in 0..20_000 {
            let first = random.usize(..2 * CHUNK_BYTES / SLICE_BYTES) * SLICE_BYTES;
            let range = first..first + random.usize(1..40) * SLICE_BYTES;
            if in_use.len() > 8 {
                ledger.release(in_use.swap_remove(random.usize(..in_use.len())));
            } else if !in_use.iter().any(|other| overlap(other, &range)) {
                assert!(ledger.take(range.clone()).was_unused);
                assert!(!ledger.take(range.clone()).was_unused);
                in_use.push(range);
            }
            ledger.next_wanted();
            ledger.trim_next(|slice| assert!(!in_use.iter().any(|range| overlap(range, &slice))));
            ledger.review(|page| {
                assert!(!in_use.iter().any(|range| overlap(range, &page)));
                given_up_count += 1;
            });
        }
        assert!(given_up_count > 100);
    }
}
