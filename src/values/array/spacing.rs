//! Searching entries that are sorted by their bases, and likely to be a power of two apart.

/// Where the entries would lie if all were as far apart as the first two.
#[derive(Clone, Copy)]
pub struct Spacing {
    pub first: u64,
    gap_bits: u32,
}

impl Spacing {
    #[inline]
    pub fn of<T>(entries: &[T], base: impl Fn(&T) -> u64) -> Self {
        let first = entries.first().map_or(0, &base);
        let gap = entries.get(1).map_or(u64::MAX, |second| base(second) - first);
        Self { first, gap_bits: gap.ilog2() }
    }

    #[inline]
    pub fn guess(self, index: u64) -> usize {
        (index.saturating_sub(self.first) >> self.gap_bits) as usize
    }

    /// The position of the last entry whose base is at most `index`.
    #[inline]
    pub fn last_up_to<T>(
        self,
        entries: &[T],
        index: u64,
        base: impl Fn(&T) -> u64,
    ) -> Option<usize> {
        let guess = self.guess(index).min(entries.len().checked_sub(1)?);
        let ends_before_next = entries.get(guess + 1).is_none_or(|next| index < base(next));
        if base(&entries[guess]) <= index && ends_before_next {
            return Some(guess);
        }
        entries.partition_point(|entry| base(entry) <= index).checked_sub(1)
    }
}
