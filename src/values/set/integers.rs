//! A sorted array of integers, each as wide as the widest needs.
//!
//! ```text
//! | width: 1 to 8 | integer | integer | ...
//! ```

use std::cmp::Ordering;

use crate::collections::Blob;
use crate::collections::atom::{read_signed, signed_width};

#[derive(Clone, Default)]
#[repr(transparent)]
pub struct Integers {
    /// Empty, or the width in one byte and then the integers, little-endian.
    pub(super) bytes: Blob,
}

impl Integers {
    pub fn new(mut integers: Vec<i64>) -> Self {
        integers.sort_unstable();
        integers.dedup();
        let width = integers.iter().copied().map(signed_width).max();
        width.map(|width| Self::holding(width, integers.into_iter())).unwrap_or_default()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len().saturating_sub(1) / self.width()
    }

    #[inline]
    pub fn get(&self, index: usize) -> i64 {
        read_signed(&self.bytes[self.offset(index)..], self.width())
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
        if self.bytes.is_empty() || signed_width(integer) > self.width() {
            *self = Self::holding(signed_width(integer), self.iter());
        }
        let (offset, width) = (self.offset(index), self.width());
        self.bytes.splice(offset..offset, width).copy_from_slice(&integer.to_le_bytes()[..width]);
        true
    }

    /// Says whether the integer was there.
    pub fn remove(&mut self, integer: i64) -> bool {
        let Ok(index) = self.search(integer) else { return false };
        self.bytes.splice(self.offset(index)..self.offset(index + 1), 0);
        true
    }

    pub fn retain(&mut self, mut keep: impl FnMut(i64) -> bool) {
        *self = Self::holding(self.width(), self.iter().filter(|&integer| keep(integer)));
    }

    fn holding(width: usize, sorted: impl Iterator<Item = i64>) -> Self {
        let mut bytes = vec![width as u8];
        sorted.for_each(|integer| bytes.extend_from_slice(&integer.to_le_bytes()[..width]));
        Self { bytes: Blob::of(&bytes) }
    }

    #[inline]
    fn width(&self) -> usize {
        self.bytes.first().map_or(1, |&width| width.into())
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
