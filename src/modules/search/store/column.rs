//! Things that are found by a small number, in pages that are freed as they empty.

use roaring::RoaringBitmap;

use crate::collections::size_class;
use crate::sys::cpu::prefetch;

const PAGE_CELLS: usize = 128;

pub struct Column<T> {
    pages: Vec<Option<Box<Page<T>>>>,
    page_count: usize,
}

struct Page<T> {
    cells: [Option<T>; PAGE_CELLS],
    len: usize,
}

impl<T> Default for Column<T> {
    fn default() -> Self {
        Self { pages: Vec::new(), page_count: 0 }
    }
}

impl<T> Column<T> {
    #[inline]
    pub fn get(&self, id: u32) -> Option<&T> {
        self.cell(id)?.as_ref()
    }

    #[inline]
    pub fn get_mut(&mut self, id: u32) -> Option<&mut T> {
        let page = self.pages.get_mut(id as usize / PAGE_CELLS)?.as_mut()?;
        page.cells[id as usize % PAGE_CELLS].as_mut()
    }

    #[inline]
    pub fn prefetch(&self, id: u32) {
        self.cell(id).into_iter().for_each(|cell| prefetch(cell));
    }

    /// Returns what was there.
    pub fn set(&mut self, id: u32, new: Option<T>) -> Option<T> {
        let index = id as usize / PAGE_CELLS;
        if new.is_some() && self.cell(id).is_none() {
            self.pages.resize_with(self.pages.len().max(index + 1), || None);
            self.pages[index] = Some(Box::new(Page { cells: [const { None }; _], len: 0 }));
            self.page_count += 1;
        }
        let page = self.pages.get_mut(index)?.as_mut()?;
        let is_filled = new.is_some();
        let old = std::mem::replace(&mut page.cells[id as usize % PAGE_CELLS], new);
        // The count is on another cache line, which an overwrite need not touch.
        if is_filled != old.is_some() {
            page.len = if is_filled { page.len + 1 } else { page.len - 1 };
            if page.len == 0 {
                self.free_page(index);
            }
        }
        old
    }

    /// Without what the things themselves own.
    pub fn heap_bytes(&self) -> usize {
        self.page_count * size_class(size_of::<Page<T>>())
            + self.pages.capacity() * size_of::<usize>()
    }

    #[inline]
    fn cell(&self, id: u32) -> Option<&Option<T>> {
        let page = self.pages.get(id as usize / PAGE_CELLS)?.as_ref()?;
        Some(&page.cells[id as usize % PAGE_CELLS])
    }

    fn free_page(&mut self, index: usize) {
        self.pages[index] = None;
        self.page_count -= 1;
        if self.page_count == 0 {
            self.pages = Vec::new();
        }
    }
}

/// Hands out the lowest number that is free, which keeps columns and bitmaps dense.
#[derive(Default)]
pub struct Ids {
    next: u32,
    free: RoaringBitmap,
}

impl Ids {
    pub fn take(&mut self) -> u32 {
        let id = self.free.min().unwrap_or(self.next);
        if !self.free.remove(id) {
            self.next += 1;
        }
        id
    }

    pub fn give_back(&mut self, id: u32) {
        self.free.insert(id);
    }
}
