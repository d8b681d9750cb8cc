//! Empties the allocator's sparse pages by moving what is left on them.
//!
//! The allocator keeps blocks of one size on a page, and frees the page only with its last block. It
//! cannot say from another thread how full a page is, so the data is shown to a compactor twice. The
//! first time it takes a *census* of the bytes on each page. The second time it moves whatever lies
//! on a sparse one.
//!
//! A moved block may land on another sparse page. That page is then left alone, since the allocator
//! will go on filling it. So moving needs no new pages, and each page ends up either full or empty.

use std::alloc::{self, Layout};
use std::collections::{HashMap, VecDeque};
use std::mem::ManuallyDrop;
use std::ptr;

use super::size_class;

/// mimalloc's two kinds of page, each aligned to its size: the largest block, and the page's size.
/// A still larger block has pages to itself.
const PAGE_KINDS: [(usize, usize); 2] = [(10 << 10, 64 << 10), (80 << 10, 512 << 10)];

/// A page is sparse if it has room for another block, and one part in so many is unused.
const LEAST_UNUSED_SHARE: usize = 16;

#[derive(Default)]
pub struct Compactor {
    /// After the census, only the sparse ones are left.
    pages: HashMap<Page, Occupancy, ahash::RandomState>,
    stage: Stage,
    /// The allocations that have been moved, and those that have been left where they were.
    pub moved: u64,
    pub left: u64,
    /// Grows with the time spent: by one for each allocation seen, and for each cache line copied.
    pub effort: u64,
}

#[derive(Default)]
enum Stage {
    #[default]
    Census,
    Moving,
    #[cfg(test)]
    MovingEverything,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Page {
    address: usize,
    bytes: usize,
}

#[derive(Default)]
struct Occupancy {
    block_bytes: usize,
    used_bytes: usize,
}

impl Page {
    #[inline]
    fn of(block: *const u8, size: usize) -> Option<Self> {
        let (_, bytes) =
            PAGE_KINDS.into_iter().find(|&(largest, _)| (1..=largest).contains(&size))?;
        Some(Self { address: block.addr() & !(bytes - 1), bytes })
    }
}

impl Compactor {
    /// Ends the census. Returns the unused bytes of the sparse pages, which moving can free.
    pub fn begin_moving(&mut self) -> usize {
        self.stage = Stage::Moving;
        // A block may have been counted twice, if its table was resized during the census.
        let unused = |page: &Page, census: &Occupancy| page.bytes.saturating_sub(census.used_bytes);
        self.pages.retain(|page, census| {
            unused(page, census) >= census.block_bytes.max(page.bytes / LEAST_UNUSED_SHARE)
        });
        self.pages.iter().map(|(page, census)| unused(page, census)).sum()
    }

    /// Counts an allocation, or moves it if it should. Returns where it is now.
    ///
    /// # Safety
    /// It must come from the global allocator with this layout, unless that is empty, and the caller
    /// must put the result in place of every pointer to it.
    #[inline]
    pub unsafe fn allocation(&mut self, old: *mut u8, layout: Layout) -> *mut u8 {
        if !self.should_move(old, layout.size()) {
            return old;
        }
        // SAFETY: the layout is not empty, since it has a page. The caller gives up the old block.
        unsafe {
            let new = alloc::alloc(layout);
            if new.is_null() {
                return old;
            }
            ptr::copy_nonoverlapping(old, new, layout.size());
            alloc::dealloc(old, layout);
            self.note_moved(new, layout.size());
            new
        }
    }

    pub fn vec<T>(&mut self, items: &mut Vec<T>) {
        let layout = Layout::array::<T>(items.capacity()).expect("it is a vector's layout");
        let mut old = ManuallyDrop::new(std::mem::take(items));
        // SAFETY: that is the layout of the vector's buffer, and the old vector is forgotten.
        unsafe {
            let buffer = self.allocation(old.as_mut_ptr().cast(), layout);
            *items = Vec::from_raw_parts(buffer.cast(), old.len(), old.capacity());
        }
    }

    pub fn slice<T>(&mut self, items: &mut Box<[T]>) {
        let mut vec = Vec::from(std::mem::take(items));
        self.vec(&mut vec);
        *items = vec.into_boxed_slice();
    }

    pub fn deque<T>(&mut self, items: &mut VecDeque<T>) {
        // Making a vector of it takes time, which is wasted on one too large to share a page.
        if Page::of(ptr::null(), items.capacity() * size_of::<T>()).is_some() {
            let mut vec = Vec::from(std::mem::take(items));
            self.vec(&mut vec);
            *items = vec.into();
        }
    }

    /// The first half of [`Self::allocation`], for an owner that has to do the moving itself.
    #[inline]
    pub fn should_move(&mut self, block: *const u8, size: usize) -> bool {
        self.effort += 1;
        let Some(page) = Page::of(block, size) else { return false };
        let is_sparse = match self.stage {
            Stage::Census => {
                let census = self.pages.entry(page).or_default();
                census.block_bytes = size_class(size);
                census.used_bytes += census.block_bytes;
                return false;
            }
            Stage::Moving => self.pages.contains_key(&page),
            #[cfg(test)]
            Stage::MovingEverything => true,
        };
        self.left += u64::from(!is_sparse);
        is_sparse
    }

    /// The second half, with the new block.
    #[inline]
    pub fn note_moved(&mut self, block: *const u8, size: usize) {
        self.moved += 1;
        self.effort += 1 + size as u64 / 64;
        Page::of(block, size).and_then(|page| self.pages.remove(&page));
    }

    /// One that moves all that it is shown.
    #[cfg(test)]
    pub fn moving_everything() -> Self {
        Self { stage: Stage::MovingEverything, ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_sparse_page_that_receives_nothing_is_emptied() {
        let block = |page: usize, index: usize| ptr::without_provenance(page << 16 | index << 10);
        let mut compactor = Compactor::default();
        for (page, blocks) in [(1, 61), (2, 4), (3, 8)] {
            assert!((0..blocks).all(|index| !compactor.should_move(block(page, index), 1024)));
        }
        assert_eq!(compactor.begin_moving(), (60 + 56) * 1024);
        compactor.note_moved(block(3, 9), 1024);
        let verdicts = [1, 2, 3, 4].map(|page| compactor.should_move(block(page, 0), 1024));
        assert_eq!(verdicts, [false, true, false, false]);
    }
}
