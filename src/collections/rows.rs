//! A growing array of rows of equal width, in pages, so that adding one never moves the rest.

use std::ops::{Index, IndexMut};

use super::{Compactor, allocated_bytes};

const PAGE_BYTES: usize = 512 << 10;

pub struct Rows<T> {
    /// Only the first page begins small.
    pages: Vec<Vec<T>>,
    width: usize,
    rows_a_page: u32,
    len: usize,
}

impl<T> Rows<T> {
    pub fn new(width: usize) -> Self {
        let rows_a_page = (PAGE_BYTES / (width * size_of::<T>())).max(1) as u32;
        Self { pages: Vec::new(), width, rows_a_page, len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = T>) {
        let (index, page_items) =
            (self.len / self.rows_a_page as usize, self.rows_a_page as usize * self.width);
        if index == self.pages.len() {
            self.pages.push(Vec::with_capacity(if index == 0 { 0 } else { page_items }));
        }
        let page = &mut self.pages[index];
        let end = page.len() + self.width;
        if end > page.capacity() {
            page.reserve_exact((end + page.len() / 4).min(page_items) - page.len());
        }
        page.extend(row);
        assert_eq!(page.len(), end, "a row has the wrong width");
        self.len += 1;
    }

    /// Removes a row, and puts the last one in its place.
    pub fn swap_remove(&mut self, row: u32) {
        self.len -= 1;
        let ((page, start), (last_page, last_start)) =
            (self.place_of(row), self.place_of(self.len as u32));
        // An empty page is kept until the one before it shrinks, or a swing would free it each time.
        self.pages.truncate(last_page + 1);
        let (earlier, [last]) = self.pages.split_at_mut(last_page) else { unreachable!() };
        if row as usize != self.len {
            let (before, last_row) = last.split_at_mut(last_start);
            let holder = earlier.get_mut(page).map_or(before, Vec::as_mut_slice);
            holder[start..][..self.width].swap_with_slice(last_row);
        }
        last.truncate(last_start);
        if last_page == 0 && last.len() < last.capacity() / 2 {
            last.shrink_to(last.len() + last.len() / 4);
        }
    }

    pub fn heap_bytes(&self) -> usize {
        let bytes = |page: &Vec<T>| allocated_bytes(page.capacity() * size_of::<T>());
        match &self.pages[..] {
            [] => 0,
            [first, rest @ ..] => {
                bytes(first)
                    + rest.first().map_or(0, bytes) * rest.len()
                    + self.pages.capacity() * size_of::<Vec<T>>()
            }
        }
    }

    /// Whole pages share their memory with nothing, so only a first one is worth moving.
    pub fn defragment(&mut self, compactor: &mut Compactor) {
        if let [only] = &mut self.pages[..] {
            compactor.vec(only);
        }
    }

    /// The page of a row, and where the row starts in it.
    #[inline(always)]
    fn place_of(&self, row: u32) -> (usize, usize) {
        ((row / self.rows_a_page) as usize, (row % self.rows_a_page) as usize * self.width)
    }
}

impl<T> Index<u32> for Rows<T> {
    type Output = [T];

    #[inline(always)]
    fn index(&self, row: u32) -> &[T] {
        let (page, start) = self.place_of(row);
        &self.pages[page][start..start + self.width]
    }
}

impl<T> IndexMut<u32> for Rows<T> {
    #[inline(always)]
    fn index_mut(&mut self, row: u32) -> &mut [T] {
        let (page, start) = self.place_of(row);
        &mut self.pages[page][start..start + self.width]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn behaves_as_a_vector_across_pages_and_gives_its_memory_back() {
        const WIDTH: usize = PAGE_BYTES / size_of::<u64>() / 5;
        let (mut rows, mut model) = (Rows::new(WIDTH), Vec::new());
        let mut random = fastrand::Rng::with_seed(1);
        for step in 0..300u64 {
            if step < 150 && (model.is_empty() || random.u8(..3) > 0) {
                rows.push([step; WIDTH]);
                model.push(step);
            } else if let Some(row) = random.choice(0..model.len()) {
                rows.swap_remove(row as u32);
                model.swap_remove(row);
            }
            let ends = (0..rows.len() as u32).map(|row| [rows[row][0], rows[row][WIDTH - 1]]);
            assert!(ends.eq(model.iter().map(|&number| [number; 2])));
        }
        assert!(rows.len() == 0 && rows.heap_bytes() < 1024);
    }
}
