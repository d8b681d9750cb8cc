//! A large array or object: its blocks, and for an object the position of each name.

use std::ops::Range;
use std::sync::LazyLock;

use hashbrown::HashTable;
use indexmap::IndexMap;

use super::blocks::{Block, Blocks, Entries};
use super::packed::{Entry, Shape};
use crate::collections::Compactor;

static HASHER: LazyLock<ahash::RandomState> = LazyLock::new(ahash::RandomState::new);

#[inline]
pub fn hash(name: &[u8]) -> u64 {
    HASHER.hash_one(name)
}

#[derive(Clone)]
pub struct Container {
    blocks: Blocks,
    index: HashTable<Slot>,
}

/// A member's position, under the top of its name's hash. With that the index grows without
/// looking at any block.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Slot(u64);

impl Slot {
    const POSITION_BITS: u32 = 36;

    fn new(name: &[u8], position: usize) -> Self {
        Self(hash(name) << Self::POSITION_BITS | position as u64)
    }

    fn position(self) -> usize {
        (self.0 % (1 << Self::POSITION_BITS)) as usize
    }

    /// The table uses both ends of a hash.
    fn hash(&self) -> u64 {
        let bits = self.0 >> Self::POSITION_BITS;
        bits << Self::POSITION_BITS | bits
    }
}

impl Container {
    /// A name that is repeated keeps its first place and its last value.
    pub fn new(blocks: Blocks) -> Self {
        if blocks.shape == Shape::Array {
            return Self { blocks, index: HashTable::new() };
        }
        let mut index = HashTable::with_capacity(blocks.len());
        for (position, entry) in blocks.iter_from(0).enumerate() {
            let slot = Slot::new(entry.name().bytes, position);
            if look_up(&index, &blocks, slot, entry.name().bytes).is_some() {
                let members = blocks.iter_from(0).map(|entry| (entry.name().bytes, entry));
                let distinct = IndexMap::<_, _>::from_iter(members);
                return Self::new(Blocks::new(Shape::Object, distinct.into_values()));
            }
            index.insert_unique(slot.hash(), slot, Slot::hash);
        }
        Self { blocks, index }
    }

    #[inline]
    pub fn shape(&self) -> Shape {
        self.blocks.shape
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.blocks.heap_bytes() + self.index.allocation_size()
    }

    #[inline]
    pub fn iter_from(&self, position: usize) -> Entries<'_> {
        self.blocks.iter_from(position)
    }

    pub fn find(&self, name: &[u8]) -> Option<(usize, Entry<'_>)> {
        if self.blocks.is_one_block() {
            self.iter_from(0).search(name)
        } else {
            look_up(&self.index, &self.blocks, Slot::new(name, 0), name)
        }
    }

    /// As [`Blocks::edit`].
    pub fn edit<R>(&mut self, position: usize, change: impl FnOnce(&mut Block, usize) -> R) -> R {
        self.blocks.edit(position, change)
    }

    /// In an object, no member that stays may move, and the names must stay distinct.
    pub fn splice(&mut self, old: Range<usize>, new: &[Entry]) {
        if self.shape() == Shape::Object {
            debug_assert!(old.len() == new.len() || old.end == self.len());
            for (position, entry) in old.clone().zip(self.blocks.iter_from(old.start)) {
                let slot = Slot::new(entry.name().bytes, position);
                let found = self.index.find_entry(slot.hash(), |&other| other == slot);
                found.ok().expect("every member is indexed").remove();
            }
            for (position, entry) in (old.start..).zip(new) {
                let slot = Slot::new(entry.name().bytes, position);
                self.index.insert_unique(slot.hash(), slot, Slot::hash);
            }
            if self.index.len() < self.index.capacity() / 8 {
                self.index.shrink_to_fit(Slot::hash);
            }
        }
        self.blocks.splice(old, new);
    }

    pub fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        self.blocks.defragment(cursor, compactor)
    }
}

/// `sought` is any slot of that name.
fn look_up<'a>(
    index: &HashTable<Slot>,
    blocks: &'a Blocks,
    sought: Slot,
    name: &[u8],
) -> Option<(usize, Entry<'a>)> {
    let candidates = index.iter_hash(sought.hash()).filter(|slot| slot.hash() == sought.hash());
    candidates.map(|slot| slot.position()).find_map(|position| {
        let entry = blocks.iter_from(position).next()?;
        (entry.name().bytes == name).then_some((position, entry))
    })
}
