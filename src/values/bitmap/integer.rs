//! Integers of any width up to 64 bits, at any bit offset, with their highest bit first.

use std::ops::RangeInclusive;

/// An integer at any offset spans at most nine bytes, which are handled as one `u128`.
const WINDOW_BYTES: usize = size_of::<u128>();

#[derive(Clone, Copy, Debug)]
pub struct IntegerType {
    is_signed: bool,
    width: u32,
}

/// What becomes of a number that its type cannot hold.
#[derive(Clone, Copy, Debug)]
pub enum Overflow {
    Wrap,
    Saturate,
    Fail,
}

impl IntegerType {
    /// `None` unless every value fits in an `i64`.
    pub fn new(is_signed: bool, width: u32) -> Option<Self> {
        let widest = if is_signed { 64 } else { 63 };
        (1..=widest).contains(&width).then_some(Self { is_signed, width })
    }

    pub fn width(self) -> usize {
        self.width as usize
    }

    pub fn is_signed(self) -> bool {
        self.is_signed
    }

    pub fn read(self, bytes: &[u8], offset: usize) -> i64 {
        self.wrap((window(bytes, offset) >> self.shift(offset)) as i128)
    }

    /// # Panics
    /// If the offset is past the end.
    pub fn write(self, bytes: &mut [u8], offset: usize, value: i64) {
        let (old, shift) = (window(bytes, offset), self.shift(offset));
        let mask = ((1 << self.width) - 1) << shift;
        let new = old & !mask | (value as u128) << shift & mask;
        bytes[offset / 8..].iter_mut().zip(new.to_be_bytes()).for_each(|(byte, new)| *byte = new);
    }

    /// The value to store for a number, or `None` if it fails.
    pub fn fit(self, number: i128, overflow: Overflow) -> Option<i64> {
        let range = self.range();
        match overflow {
            Overflow::Wrap => Some(self.wrap(number)),
            Overflow::Saturate => Some(number.clamp(*range.start(), *range.end()) as i64),
            Overflow::Fail => range.contains(&number).then_some(number as i64),
        }
    }

    fn range(self) -> RangeInclusive<i128> {
        let least = if self.is_signed { -(1 << (self.width - 1)) } else { 0 };
        least..=least + (1 << self.width) - 1
    }

    fn wrap(self, number: i128) -> i64 {
        let (low, unused) = (number as u64, u64::BITS - self.width);
        let raised = low << unused;
        if self.is_signed { raised as i64 >> unused } else { (raised >> unused) as i64 }
    }

    /// How far the integer's lowest bit is from the low end of its window.
    fn shift(self, offset: usize) -> u32 {
        u128::BITS - self.width - (offset % 8) as u32
    }
}

fn window(bytes: &[u8], offset: usize) -> u128 {
    let mut window = [0; WINDOW_BYTES];
    window.iter_mut().zip(bytes.iter().skip(offset / 8)).for_each(|(copy, byte)| *copy = *byte);
    u128::from_be_bytes(window)
}
