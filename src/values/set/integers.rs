//! A sorted array of integers, each as wide as the widest needs.
//!
//! ```text
//! | width: 2, 4 or 8 | integer | integer | ...
//! ```

use std::cmp::Ordering;

#[derive(Clone, Default)]
pub struct Integers {
    /// Empty, or the width in one byte and then the integers, little-endian.
    bytes: Box<[u8]>,
}

impl Integers {
    pub fn new(mut integers: Vec<i64>) -> Self {
        integers.sort_unstable();
        integers.dedup();
        let width = integers.iter().copied().map(width_of).max();
        width.map(|width| Self::holding(width, integers.into_iter())).unwrap_or_default()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len().saturating_sub(1) >> self.width().trailing_zeros()
    }

    pub fn heap_bytes(&self) -> usize {
        self.bytes.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> i64 {
        match self.bytes[self.offset(index)..self.offset(index + 1)] {
            [a, b] => i16::from_le_bytes([a, b]).into(),
            [a, b, c, d] => i32::from_le_bytes([a, b, c, d]).into(),
            ref wide => i64::from_le_bytes(wide.try_into().expect("the last width is eight")),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = i64> {
        (0..self.len()).map(|index| self.get(index))
    }

    #[inline]
    pub fn contains(&self, integer: i64) -> bool {
        self.search(integer).is_ok()
    }

    /// Says whether the integer is new.
    pub fn insert(&mut self, integer: i64) -> bool {
        let Err(index) = self.search(integer) else { return false };
        if self.bytes.is_empty() || width_of(integer) > self.width() {
            *self = Self::holding(width_of(integer), self.iter());
        }
        let (offset, width) = (self.offset(index), self.width());
        let (before, after) = self.bytes.split_at(offset);
        self.bytes = [before, &integer.to_le_bytes()[..width], after].concat().into();
        true
    }

    /// Says whether the integer was there.
    pub fn remove(&mut self, integer: i64) -> bool {
        let Ok(index) = self.search(integer) else { return false };
        let (before, after) = (..self.offset(index), self.offset(index + 1)..);
        self.bytes = [&self.bytes[before], &self.bytes[after]].concat().into();
        true
    }

    pub fn retain(&mut self, mut keep: impl FnMut(i64) -> bool) {
        *self = Self::holding(self.width(), self.iter().filter(|&integer| keep(integer)));
    }

    fn holding(width: usize, sorted: impl Iterator<Item = i64>) -> Self {
        let mut bytes = vec![width as u8];
        sorted.for_each(|integer| bytes.extend_from_slice(&integer.to_le_bytes()[..width]));
        Self { bytes: bytes.into() }
    }

    #[inline]
    fn width(&self) -> usize {
        self.bytes.first().map_or(size_of::<i16>(), |&width| width.into())
    }

    #[inline]
    fn offset(&self, index: usize) -> usize {
        1 + index * self.width()
    }

    /// As [`slice::binary_search`].
    #[inline]
    fn search(&self, integer: i64) -> Result<usize, usize> {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            match self.get(middle).cmp(&integer) {
                Ordering::Less => low = middle + 1,
                Ordering::Equal => return Ok(middle),
                Ordering::Greater => high = middle,
            }
        }
        Err(low)
    }
}

fn width_of(integer: i64) -> usize {
    if i16::try_from(integer).is_ok() {
        size_of::<i16>()
    } else if i32::try_from(integer).is_ok() {
        size_of::<i32>()
    } else {
        size_of::<i64>()
    }
}
