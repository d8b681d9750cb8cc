//! Lists. A [short](short) one is a single run of items with no room to spare, which can lie in its
//! key's allocation. A [long](long) one is a deque of blocks.

mod block;
mod blocks;
mod long;
mod run;
mod short;
mod stored;
#[cfg(test)]
mod tests;

use std::ops::Range;

use block::Block;
use blocks::Blocks;
use long::Long;
use run::Run;
use short::Short;

use crate::collections::{Atom, Blob, Compactor, Member, UnalignedBox};
use crate::values::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Left,
    Right,
}

impl End {
    fn opposite(self) -> Self {
        match self {
            Self::Left => Self::Right,
            Self::Right => Self::Left,
        }
    }
}

/// How much one block may hold.
#[derive(Clone, Copy)]
pub struct BlockLimit {
    items: usize,
    bytes: usize,
    /// Redis spends a byte more on each item. That counts toward a list's only block, whose limit
    /// decides what OBJECT ENCODING says.
    extra_bytes_an_item: usize,
}

impl BlockLimit {
    /// From `list-max-listpack-size`: a number of items, or -1 to -5 for 4 to 64 KB.
    #[inline]
    pub fn new(setting: i64) -> Self {
        let (items, bytes) = match setting {
            0.. => (setting.max(1) as usize, 8192),
            _ => (Block::MOST_ITEMS, 2048 << setting.unsigned_abs().min(5)),
        };
        Self { items, bytes, extra_bytes_an_item: 1 }
    }

    #[inline]
    fn in_chain(self) -> Self {
        Self { extra_bytes_an_item: 0, ..self }
    }

    #[inline]
    fn admits(self, items: usize, bytes: usize) -> bool {
        items <= self.items && bytes + items * self.extra_bytes_an_item <= self.bytes
    }
}

#[derive(Clone)]
#[repr(transparent)]
pub struct List(Form);

#[derive(Clone)]
#[repr(u8)]
enum Form {
    Short(Short),
    Long(UnalignedBox<Long>),
}

impl Default for List {
    fn default() -> Self {
        Self(Form::Short(Short::default()))
    }
}

impl List {
    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Form::Short(short) => short.run().len,
            Form::Long(long) => long.len(),
        }
    }

    /// The item at one end.
    #[inline]
    pub fn peek(&self, end: End) -> Option<Member<'_>> {
        self.run(end, 0).items(end).next().map(Atom::text)
    }

    pub fn items(&self, from: End) -> impl Iterator<Item = Member<'_>> {
        self.atoms(from).map(Atom::text)
    }

    /// Whether each item is the wanted one, which is quicker to tell than what it is.
    pub fn matches(&self, from: End, wanted: &[u8]) -> impl Iterator<Item = bool> {
        let wanted = Atom::of(wanted);
        self.atoms(from).map(move |item| item.matches(wanted))
    }

    /// The items at these indexes, which are within the list.
    pub fn range(&self, indexes: Range<usize>) -> impl Iterator<Item = Member<'_>> {
        let (first, within) = match &self.0 {
            Form::Short(_) => (0, indexes.start),
            Form::Long(long) => long.locate(indexes.start),
        };
        let later = (first + 1..self.run_count()).map(|steps| self.run(End::Left, steps));
        let items = self.run(End::Left, first).items_from(within);
        items.chain(later.flat_map(|run| run.items(End::Left))).take(indexes.len()).map(Atom::text)
    }

    #[inline]
    pub fn push(&mut self, end: End, item: &[u8], limit: BlockLimit) {
        let item = Atom::of(item);
        match &mut self.0 {
            Form::Short(short) if short.has_room_for(item, limit) => {
                short.splice(short.outer(end, 0), Some(item))
            }
            _ => self.as_long().push(end, item, limit),
        }
    }

    /// Drops `count` items, or all if there are fewer, from one end.
    #[inline]
    pub fn discard(&mut self, end: End, count: usize, limit: BlockLimit) {
        match &mut self.0 {
            Form::Short(short) => short.splice(short.outer(end, count), None),
            Form::Long(_) => self.edit(|long| long.discard(end, count, limit)),
        }
    }

    /// Gives an item the index `index`, which is at most the length.
    pub fn insert(&mut self, index: usize, item: &[u8], limit: BlockLimit) {
        let item = Atom::of(item);
        match &mut self.0 {
            Form::Short(short) if short.has_room_for(item, limit) => {
                short.splice(index..index, Some(item))
            }
            _ => self.as_long().insert(index, item, limit),
        }
    }

    /// Replaces the item at an index within the list.
    pub fn set(&mut self, index: usize, item: &[u8], limit: BlockLimit) {
        let item = Atom::of(item);
        match &mut self.0 {
            Form::Short(short) if short.has_room_for(item, limit) => {
                short.splice(index..index + 1, Some(item))
            }
            _ => self.edit(|long| long.set(index, item, limit)),
        }
    }

    /// Removes up to `most` copies of an item, those nearest one end, and returns how many.
    pub fn remove_copies(
        &mut self,
        from: End,
        item: &[u8],
        most: usize,
        limit: BlockLimit,
    ) -> usize {
        match &mut self.0 {
            Form::Short(short) => short.remove_copies(from, Atom::of(item), most),
            Form::Long(_) => {
                self.edit(|long| long.remove_copies(from, Atom::of(item), most, limit))
            }
        }
    }

    fn atoms(&self, from: End) -> impl Iterator<Item = Atom<'_>> {
        (0..self.run_count()).flat_map(move |steps| self.run(from, steps).items(from))
    }

    #[inline]
    fn run_count(&self) -> usize {
        if let Form::Long(long) = &self.0 { long.blocks.count() } else { 1 }
    }

    /// The run that is `steps` from one end.
    #[inline]
    fn run(&self, from: End, steps: usize) -> Run<'_> {
        match &self.0 {
            Form::Short(short) => short.run(),
            Form::Long(long) => long.blocks.get(long.blocks.index_from(from, steps)).run(),
        }
    }

    /// Changes the list in its long form, and leaves it short if it can be.
    #[inline]
    fn edit<R>(&mut self, change: impl FnOnce(&mut Long) -> R) -> R {
        let long = self.as_long();
        let result = change(long);
        if let Blocks::One(block) = &long.blocks
            && let Some(short) = Short::of(block.run())
        {
            self.0 = Form::Short(short);
        }
        result
    }

    #[inline]
    fn as_long(&mut self) -> &mut Long {
        if let Form::Short(short) = &self.0 {
            let blocks = Blocks::One(Block::of(short.run()));
            self.0 = Form::Long(UnalignedBox::new(Long { blocks }));
        }
        let Form::Long(long) = &mut self.0 else { unreachable!("it has just become long") };
        long
    }
}

impl Value for List {
    #[inline]
    fn is_exhausted(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    fn heap_bytes(&self) -> usize {
        match &self.0 {
            Form::Short(short) => short.0.heap_bytes(),
            Form::Long(long) => size_of::<Long>() + long.blocks.heap_bytes(),
        }
    }

    fn encoding(&self) -> &'static str {
        match &self.0 {
            Form::Long(long) if matches!(long.blocks, Blocks::Chain(_)) => "quicklist",
            _ => "listpack",
        }
    }

    #[inline]
    fn blob(&self) -> Option<&Blob> {
        if let Form::Short(short) = &self.0 { Some(&short.0) } else { None }
    }

    fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        match &mut self.0 {
            Form::Short(short) => {
                short.0.defragment(compactor);
                None
            }
            Form::Long(long) => {
                if cursor == 0 {
                    long.defragment_box(compactor);
                }
                long.blocks.defragment(cursor as usize, compactor).map(|next| next as u64)
            }
        }
    }
}
