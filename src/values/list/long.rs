//! A long list: a deque of [blocks](super::block), each packed with items.
//!
//! ```text
//! [ ....abc | defghij | klmnopq | rs..... ]
//! ```
//!
//! A push writes into the room of an outer block and a pop widens that room, so neither moves the
//! other items. An item costs about a byte beside its own, and a full block fills its size class.

use std::ops::Range;

use super::block::Block;
use super::blocks::Blocks;
use super::{BlockLimit, End};
use crate::collections::Atom;

#[derive(Clone, Default)]
pub struct Long {
    pub blocks: Blocks,
}

impl Long {
    #[inline]
    pub fn len(&self) -> usize {
        self.blocks.items()
    }

    #[inline]
    pub fn push(&mut self, end: End, item: Atom, limit: BlockLimit) {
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
    pub fn insert(&mut self, index: usize, item: Atom, limit: BlockLimit) {
        let (block, within) = self.locate(index);
        self.splice(block, within..within, item, limit);
    }

    /// Replaces the item at an index within the list.
    pub fn set(&mut self, index: usize, item: Atom, limit: BlockLimit) {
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
        item: Atom,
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
    pub fn locate(&self, index: usize) -> (usize, usize) {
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
    fn splice(&mut self, block: usize, replaced: Range<usize>, item: Atom, limit: BlockLimit) {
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
