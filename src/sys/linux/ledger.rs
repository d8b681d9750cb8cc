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
            pages: [Page { in_use: 0, readiness: Readiness::Unwanted }; _],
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
            *page = Page { in_use: page.in_use | bit, readiness: Readiness::Unwanted };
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
            ledger.review(|page| {
                assert!(!in_use.iter().any(|range| overlap(range, &page)));
                given_up_count += 1;
            });
        }
        assert!(given_up_count > 100);
    }
}
