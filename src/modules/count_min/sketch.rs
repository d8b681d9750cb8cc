//! Count-min sketches, counter for counter as RedisBloom has them.
//!
//! An item has one counter in each row, which it shares with others, so the least of them is the
//! best guess at its count. See Cormode and Muthukrishnan, "An Improved Data Stream Summary" (2005).

use crate::collections::try_zeroed;

const MOST_BYTES: u64 = 1 << 30;
/// Each row costs every command a hash.
const MOST_ROWS: u64 = 1 << 16;

/// In little-endian order, as in a file.
type Counter = [u8; 4];

pub struct CountMin {
    width: u32,
    depth: u32,
    /// Of all increments. It wraps.
    pub total: u64,
    /// Row after row.
    pub counters: Box<[u8]>,
}

impl CountMin {
    /// `None` if it would be too large.
    pub fn new(width: u64, depth: u64) -> Option<Self> {
        Self::from_counters(width, depth, 0, try_zeroed(bytes_for(width, depth)?)?)
    }

    /// `None` if they do not go together.
    pub fn from_counters(width: u64, depth: u64, total: u64, counters: Box<[u8]>) -> Option<Self> {
        (bytes_for(width, depth)? == counters.len()).then_some(Self {
            width: width as u32,
            depth: depth as u32,
            total,
            counters,
        })
    }

    /// The width and the depth.
    pub fn shape(&self) -> (u32, u32) {
        (self.width, self.depth)
    }

    fn counters(&self) -> &[Counter] {
        self.counters.as_chunks().0
    }

    fn places<'a>(&self, item: &'a [u8]) -> impl Iterator<Item = usize> + use<'a> {
        let width = self.width;
        (0..self.depth).map(move |row| (row * width + murmur2::murmur2(item, row) % width) as usize)
    }

    pub fn count(&self, item: &[u8]) -> u32 {
        self.places(item)
            .map(|place| u32::from_le_bytes(self.counters()[place]))
            .fold(u32::MAX, u32::min)
    }

    /// Returns the new count. Counters stop at `u32::MAX`.
    pub fn add(&mut self, item: &[u8], amount: u64) -> u32 {
        self.total = self.total.wrapping_add(amount);
        let (amount, mut least) = (u32::try_from(amount).unwrap_or(u32::MAX), u32::MAX);
        for place in self.places(item) {
            let counter: &mut Counter = &mut self.counters.as_chunks_mut().0[place];
            let count = u32::from_le_bytes(*counter).saturating_add(amount);
            (*counter, least) = (count.to_le_bytes(), least.min(count));
        }
        least
    }

    /// Fills it with the weighted sum of sketches of its shape. `None` if a counter cannot hold that.
    pub fn with_sum_of(mut self, sources: &[(&Self, i64)]) -> Option<Self> {
        let sum = |term: &dyn Fn(&Self) -> i64| {
            sources
                .iter()
                .try_fold(0, |sum, &(it, weight)| term(it).checked_mul(weight)?.checked_add(sum))
        };
        self.total = sum(&|source| source.total as i64)?.try_into().ok()?;
        for (place, counter) in self.counters.as_chunks_mut().0.iter_mut().enumerate() {
            let count = sum(&|source| u32::from_le_bytes(source.counters()[place]).into())?;
            *counter = u32::try_from(count).ok()?.to_le_bytes();
        }
        Some(self)
    }
}

fn bytes_for(width: u64, depth: u64) -> Option<usize> {
    let bytes = width.checked_mul(depth)?.checked_mul(size_of::<Counter>() as u64)?;
    ((1..=MOST_BYTES).contains(&bytes) && depth <= MOST_ROWS).then_some(bytes as usize)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(100))]

        #[test]
        fn counts_are_never_low_and_a_sum_is_the_sketch_of_all_additions(
            (width, depth) in (1..40u64, 1..5u64),
            additions in vec((0..2usize, 0..50u8, 0..1000u64), 0..100),
        ) {
            let new = || CountMin::new(width, depth).unwrap();
            let (mut parts, mut whole, mut counts) = ([new(), new()], new(), [0; 50]);
            for (part, item, amount) in additions {
                parts[part].add(&[item], amount);
                let weighted = amount * [1, 3][part];
                counts[usize::from(item)] += weighted;
                prop_assert_eq!(whole.add(&[item], weighted), whole.count(&[item]));
            }
            prop_assert!((0..).zip(counts).all(|(item, count)| u64::from(whole.count(&[item])) >= count));
            let sum = new().with_sum_of(&[(&parts[0], 1), (&parts[1], 3)]).unwrap();
            prop_assert_eq!((sum.total, sum.counters), (whole.total, whole.counters));
        }
    }
}
