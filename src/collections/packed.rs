//! [Atoms](Atom) laid end to end in one [`Blob`]: the form of a small hash, set or sorted set.
//!
//! ```text
//! | count | item | item | ...
//! ```
//!
//! The count is an atom too. Items are addressed by their byte offset, which iteration gives, so a
//! search and an edit walk the bytes once.

use std::iter;
use std::ops::Range;

use super::{Atom, Blob};

/// A hash or a set that has passed its [limits](super::PackLimits) is called a `hashtable`. With a
/// few long items, a real table would take more than they do, and be no quicker. So it stays packed
/// within these bounds.
const MOST_OVERGROWN_MEMBERS: usize = 16;
const MOST_OVERGROWN_BYTES: usize = 4096;

#[derive(Clone, Default)]
#[repr(transparent)]
pub struct Packed(pub Blob);

impl Packed {
    pub fn of(items: &[Atom]) -> Self {
        let mut packed = Self::default();
        packed.push(items);
        packed
    }

    /// The number of items.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.parts().0
    }

    #[inline(always)]
    pub fn iter(&self) -> Items<'_> {
        Items::of(self.parts().1)
    }

    /// Whether an overgrown collection of so many members stays packed as it gains some bytes.
    #[inline]
    pub fn can_overgrow(&self, members: usize, added_bytes: usize) -> bool {
        members <= MOST_OVERGROWN_MEMBERS && self.0.len() + added_bytes <= MOST_OVERGROWN_BYTES
    }

    #[inline]
    pub fn push(&mut self, items: &[Atom]) {
        let end = self.parts().1.len();
        self.splice(end..end, items);
    }

    /// Puts `items` in place of those between two offsets.
    #[inline]
    pub fn splice(&mut self, replaced: Range<usize>, items: &[Atom]) {
        let (old_count, old_items) = self.parts();
        let mut removed = Items::of(&old_items[replaced.clone()]);
        let count = old_count - iter::from_fn(|| removed.next_stored()).count() + items.len();
        let first = self.0.len() - old_items.len();
        let added_bytes = items.iter().map(|item| item.size()).sum();
        let room = self.0.splice(first + replaced.start..first + replaced.end, added_bytes);
        items.iter().fold(room, |room, item| item.write(room));
        if count != old_count {
            let count = Atom::Integer(count as i64);
            count.write(self.0.splice(0..first, count.size()));
        }
    }

    /// Puts an item in place of the one between two offsets.
    #[inline(always)]
    pub fn replace(&mut self, old: Range<usize>, item: Atom) {
        let first = self.0.len() - self.parts().1.len();
        item.write(self.0.splice(first + old.start..first + old.end, item.size()));
    }

    /// The count, and the bytes of the items.
    #[inline(always)]
    fn parts(&self) -> (usize, &[u8]) {
        let mut bytes = &*self.0;
        match Atom::take(&mut bytes) {
            Some(Atom::Integer(count)) => (count as usize, bytes),
            _ => (0, bytes),
        }
    }
}

#[derive(Clone)]
pub struct Items<'a> {
    rest: &'a [u8],
    all_bytes: usize,
}

impl<'a> Items<'a> {
    #[inline]
    fn of(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, all_bytes: bytes.len() }
    }

    /// The next item as it is stored, which is quicker than reading it.
    #[inline(always)]
    pub fn next_stored(&mut self) -> Option<&'a [u8]> {
        Atom::take_stored(&mut self.rest)
    }

    /// The offset of the next item, or of the end.
    #[inline]
    pub fn offset(&self) -> usize {
        self.all_bytes - self.rest.len()
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = Atom<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Atom<'a>> {
        Atom::take(&mut self.rest)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;

    use super::{Atom, Packed};
    use crate::testing::seeded;

    fn item() -> impl Strategy<Value = Vec<u8>> {
        let integer =
            (any::<i64>(), 0..64u32).prop_map(|(bits, shift)| (bits >> shift).to_string());
        let text = (any::<u8>(), prop_oneof![0..4usize, 253..258usize]);
        prop_oneof![integer.prop_map(Vec::from), text.prop_map(|(byte, len)| vec![byte; len])]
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
            edits in prop::collection::vec((any::<Index>(), 0..3usize, prop::collection::vec(item(), 0..20)), 0..30)
        ) {
            let (mut packed, mut model) = (Packed::default(), Vec::<Vec<u8>>::new());
            for (start, removed, added) in edits {
                let start = start.index(model.len() + 1);
                let end = model.len().min(start + removed);
                let items = Vec::from_iter(added.iter().map(|item| Atom::of(item)));
                packed.splice(offset(&packed, start)..offset(&packed, end), &items);
                model.splice(start..end, added);
                prop_assert_eq!(packed.len(), model.len());
                prop_assert!(packed.iter().eq(model.iter().map(|item| Atom::of(item))));
            }
        }
    }
}
