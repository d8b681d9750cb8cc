//! Lists: a deque of [blocks](block), each packed with items.
//!
//! ```text
//! [ ....abc | defghij | klmnopq | rs..... ]
//! ```
//!
//! A push writes into the room of an outer block and a pop widens that room, so neither moves the
//! other items. An item costs two bytes beside its own, and a full block fills its size class.

mod block;
mod blocks;
mod stored;
#[cfg(test)]
mod tests;

use std::ops::Range;

use block::Block;
use blocks::Blocks;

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
}

impl BlockLimit {
    /// From `list-max-listpack-size`: a number of items, or -1 to -5 for 4 to 64 KB.
    #[inline]
    pub fn new(setting: i64) -> Self {
        match setting {
            0.. => Self { items: setting.max(1) as usize, bytes: 8192 },
            _ => Self { items: usize::MAX, bytes: 2048 << setting.unsigned_abs().min(5) },
        }
    }

    /// The allocator's pages have a header, so blocks of a power of two leave one's room unused.
    #[inline]
    fn in_chain(self) -> Self {
        Self { bytes: self.bytes / 8 * 7, ..self }
    }

    #[inline]
    fn admits(self, items: usize, bytes: usize) -> bool {
        items <= self.items && bytes <= self.bytes
    }
}

#[derive(Clone, Default)]
pub struct List {
    blocks: Blocks,
}

const _: () = assert!(size_of::<List>() == 32);

impl List {
    #[inline]
    pub fn len(&self) -> usize {
        self.blocks.items()
    }

    /// The item at one end.
    #[inline]
    pub fn peek(&self, end: End) -> Option<&[u8]> {
        self.outer_block(end).items(end).next()
    }

    pub fn items(&self, from: End) -> impl Iterator<Item = &[u8]> {
        let block = move |steps| self.blocks.get(self.blocks.index_from(from, steps));
        (0..self.blocks.count()).flat_map(move |steps| block(steps).items(from))
    }

    /// The items at these indexes, which are within the list.
    pub fn range(&self, indexes: Range<usize>) -> impl Iterator<Item = &[u8]> {
        let (first, within) = self.locate(indexes.start);
        let later = (first + 1..self.blocks.count()).map(|block| self.blocks.get(block));
        let items = self.blocks.get(first).items_from(within);
        items.chain(later.flat_map(|block| block.items(End::Left))).take(indexes.len())
    }

    #[inline]
    pub fn push(&mut self, end: End, item: &[u8], limit: BlockLimit) {
        let limit = if self.blocks.count() > 1 { limit.in_chain() } else { limit };
        if self.outer_block(end).has_room_for(item, limit) {
            self.blocks.edit(self.blocks.index_from(end, 0), |block| block.push(end, item, limit));
        } else {
            // A long list's new block has its full size at once. A shorter one wastes an eighth.
            let like_neighbour = self.outer_block(end).used_bytes().min(limit.bytes);
            let expected_bytes = like_neighbour.min(self.blocks.heap_bytes() / 8);
            self.blocks.push(end, Block::starting_with(item, end, expected_bytes));
        }
    }

    /// Drops `count` items, or all if there are fewer, from one end.
    #[inline]
    pub fn discard(&mut self, end: End, count: usize, limit: BlockLimit) {
        let mut count = count.min(self.len());
        while count > 0 {
            let outer_len = self.outer_block(end).len();
            if count < outer_len {
                self.blocks.edit(self.blocks.index_from(end, 0), |block| block.discard(end, count));
                break;
            }
            self.blocks.pop(end);
            count -= outer_len;
        }
        self.blocks.shrink(limit);
    }

    /// Gives an item the index `index`, which is at most the length.
    pub fn insert(&mut self, index: usize, item: &[u8], limit: BlockLimit) {
        let (block, within) = self.locate(index);
        self.splice(block, within..within, item, limit);
    }

    /// Replaces the item at an index within the list.
    pub fn set(&mut self, index: usize, item: &[u8], limit: BlockLimit) {
        let (block, within) = self.locate(index);
        if !self.blocks.edit(block, |block| block.overwrite(within, item)) {
            self.splice(block, within..within + 1, item, limit);
            self.blocks.shrink(limit);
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
        let (mut removed, mut searched) = (0, 0);
        while removed < most && searched < self.blocks.count() {
            let block = self.blocks.index_from(from, searched);
            removed +=
                self.blocks.edit(block, |block| block.remove_copies(from, item, most - removed));
            searched += 1;
        }
        if removed > 0 {
            let count = self.blocks.count();
            let reach = count.min(searched + 1);
            if count > 1 || self.len() == 0 {
                let thinned = if from == End::Left { 0..reach } else { count - reach..count };
                self.blocks.rework(thinned, |blocks| coalesce(blocks, limit));
            }
            self.blocks.shrink(limit);
        }
        removed
    }

    #[inline]
    fn outer_block(&self, end: End) -> &Block {
        self.blocks.get(self.blocks.index_from(end, 0))
    }

    /// The block that holds an item, and the item's index in it, found from the nearer end. The
    /// list's length lies just past the last block's last item.
    fn locate(&self, index: usize) -> (usize, usize) {
        let len_of = |block| self.blocks.get(block).len();
        if index < self.len() / 2 {
            let (mut block, mut within) = (0, index);
            while within >= len_of(block) {
                within -= len_of(block);
                block += 1;
            }
            return (block, within);
        }
        let mut block = self.blocks.count() - 1;
        let mut start = self.len() - len_of(block);
        while start > index {
            block -= 1;
            start -= len_of(block);
        }
        (block, index - start)
    }

    /// Puts an item in place of some of a block's. What overflows may join a neighbouring block.
    fn splice(&mut self, block: usize, replaced: Range<usize>, item: &[u8], limit: BlockLimit) {
        let around = block.saturating_sub(1)..self.blocks.count().min(block + 2);
        let at = block - around.start;
        let old = self.blocks.get(block);
        let (before, after) = (old.part(0..replaced.start), old.part(replaced.end..old.len()));
        let parts = [before, Block::starting_with(item, End::Right, 0), after];
        self.blocks.rework(around, |mut blocks| {
            blocks.splice(at..blocks.len().min(at + 1), coalesce(parts, limit));
            coalesce(blocks, limit)
        });
    }
}

/// Joins neighbours that fit in one block, and leaves out the empty.
fn coalesce(blocks: impl IntoIterator<Item = Block>, limit: BlockLimit) -> Vec<Block> {
    let mut kept: Vec<Block> = Vec::new();
    for mut block in blocks.into_iter().filter(|block| block.len() > 0) {
        if let Some(last) = kept.last_mut()
            && let Some(joined) = last.joined(&block, limit)
        {
            *last = joined;
        } else {
            block.shrink_if_sparse();
            kept.push(block);
        }
    }
    kept
}

impl Value for List {
    #[inline]
    fn is_exhausted(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    fn heap_bytes(&self) -> usize {
        self.blocks.heap_bytes()
    }

    fn encoding(&self) -> &'static str {
        match self.blocks {
            Blocks::One(_) => "listpack",
            Blocks::Chain(_) => "quicklist",
        }
    }
}
