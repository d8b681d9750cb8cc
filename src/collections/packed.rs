//! Byte strings laid end to end in one allocation: the form of every small collection.
//!
//! ```text
//! | count: u32 | length | bytes | length | bytes | ...
//! ```
//!
//! A length is one byte, or for 255 and more the byte 255 and eight more. Items are addressed by
//! their byte offset, which iteration gives, so a search and an edit walk the bytes once.

use std::ops::Range;

use super::prefetch::Lines;

const COUNT_BYTES: usize = size_of::<u32>();
const LONG: u8 = u8::MAX;

#[derive(Clone, Default)]
pub struct Packed {
    /// Empty, or the count and the items. It has no spare capacity: size classes give enough.
    bytes: Box<[u8]>,
}

impl Packed {
    pub fn of(items: &[&[u8]]) -> Self {
        let mut packed = Self::default();
        packed.push(items);
        packed
    }

    /// The number of items.
    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.first_chunk().map_or(0, |count| u32::from_le_bytes(*count) as usize)
    }

    pub fn heap_bytes(&self) -> usize {
        self.bytes.len()
    }

    /// Where a search begins.
    pub fn lines(&self) -> Lines {
        [0, self.bytes.len().saturating_sub(1).min(64)]
            .map(|offset| self.bytes.as_ptr().wrapping_add(offset))
    }

    #[inline]
    pub fn iter(&self) -> Items<'_> {
        Items { bytes: self.items(), offset: 0 }
    }

    pub fn push(&mut self, items: &[&[u8]]) {
        let end = self.items().len();
        self.splice(end..end, items);
    }

    /// Puts `items` in place of those between two offsets.
    pub fn splice(&mut self, replaced: Range<usize>, items: &[&[u8]]) {
        let removed = Items { bytes: &self.items()[replaced.clone()], offset: 0 }.count();
        let count =
            u32::try_from(self.len() - removed + items.len()).expect("few items are packed");
        let added_bytes: usize = items.iter().map(|item| encoded_len(item)).sum();
        let (start, old_end) = (COUNT_BYTES + replaced.start, COUNT_BYTES + replaced.end);
        let old_len = self.bytes.len().max(COUNT_BYTES);
        let new_len = old_len - replaced.len() + added_bytes;

        let mut bytes = Vec::from(std::mem::take(&mut self.bytes));
        bytes.reserve_exact(new_len.saturating_sub(bytes.len()));
        bytes.resize(old_len.max(new_len), 0);
        if added_bytes != replaced.len() {
            bytes.copy_within(old_end..old_len, start + added_bytes);
        }
        bytes.truncate(new_len);
        bytes[..COUNT_BYTES].copy_from_slice(&count.to_le_bytes());
        items.iter().fold(start, |at, item| at + encode(item, &mut bytes[at..]));
        self.bytes = bytes.into_boxed_slice();
    }

    #[inline]
    fn items(&self) -> &[u8] {
        self.bytes.get(COUNT_BYTES..).unwrap_or_default()
    }
}

fn encoded_len(item: &[u8]) -> usize {
    1 + item.len() + if item.len() < LONG.into() { 0 } else { size_of::<usize>() }
}

/// Writes an item at the start of `out`, and returns the bytes that it took.
fn encode(item: &[u8], out: &mut [u8]) -> usize {
    let total = encoded_len(item);
    let (length, body) = out[..total].split_at_mut(total - item.len());
    match length {
        [short] => *short = item.len() as u8,
        long => {
            long[0] = LONG;
            long[1..].copy_from_slice(&item.len().to_le_bytes());
        }
    }
    body.copy_from_slice(item);
    total
}

#[derive(Clone)]
pub struct Items<'a> {
    bytes: &'a [u8],
    offset: usize,
}

impl Items<'_> {
    /// The offset of the next item, or of the end.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let (start, length) = match *self.bytes.get(self.offset)? {
            LONG => {
                let length = self.bytes[self.offset + 1..].first_chunk()?;
                (self.offset + 1 + length.len(), usize::from_le_bytes(*length))
            }
            short => (self.offset + 1, short.into()),
        };
        self.offset = start + length;
        Some(&self.bytes[start..self.offset])
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;

    use super::Packed;
    use crate::testing::seeded;

    fn item() -> impl Strategy<Value = Vec<u8>> {
        (any::<u8>(), prop_oneof![0..4usize, 253..258usize]).prop_map(|(byte, len)| vec![byte; len])
    }

    fn offset(packed: &Packed, index: usize) -> usize {
        let mut items = packed.iter();
        items.by_ref().take(index).for_each(drop);
        items.offset()
    }

    proptest! {
        #![proptest_config(seeded(128))]

        #[test]
        fn behaves_as_a_vector(
            edits in prop::collection::vec((any::<Index>(), 0..3usize, prop::collection::vec(item(), 0..4)), 0..30)
        ) {
            let (mut packed, mut model) = (Packed::default(), Vec::<Vec<u8>>::new());
            for (start, removed, added) in edits {
                let start = start.index(model.len() + 1);
                let end = model.len().min(start + removed);
                let items: Vec<&[u8]> = added.iter().map(Vec::as_slice).collect();
                packed.splice(offset(&packed, start)..offset(&packed, end), &items);
                model.splice(start..end, added);
                prop_assert_eq!(packed.len(), model.len());
                prop_assert!(packed.iter().eq(&model));
            }
        }
    }
}
