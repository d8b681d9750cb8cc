//! The blocks of a list, with their totals. A short list's only block needs no deque around it.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::block::Block;
use super::{BlockLimit, End};
use crate::collections::Compactor;
use crate::rdb::Output;
use crate::values::stepwise::{BlockProgress, Stepwise, Tap, Transfer};

/// There is always a block, and it is empty only if the list is.
#[derive(Clone)]
pub enum Blocks {
    One(Block),
    Chain(Box<Chain>),
}

#[derive(Clone, Default)]
pub struct Chain {
    blocks: VecDeque<Block>,
    items: usize,
    block_bytes: usize,
    tap: Tap<Self>,
}

impl Default for Blocks {
    fn default() -> Self {
        Self::One(Block::default())
    }
}

impl Blocks {
    #[inline]
    pub fn count(&self) -> usize {
        match self {
            Self::One(_) => 1,
            Self::Chain(chain) => chain.blocks.len(),
        }
    }

    #[inline]
    pub fn items(&self) -> usize {
        match self {
            Self::One(block) => block.len(),
            Self::Chain(chain) => chain.items,
        }
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::One(block) => block.heap_bytes(),
            Self::Chain(chain) => {
                size_of::<Chain>()
                    + chain.blocks.capacity() * size_of::<Block>()
                    + chain.block_bytes
            }
        }
    }

    /// The index of the block that is `steps` from one end.
    #[inline]
    pub fn index_from(&self, end: End, steps: usize) -> usize {
        match end {
            End::Left => steps,
            End::Right => self.count() - 1 - steps,
        }
    }

    #[inline]
    pub fn get(&self, index: usize) -> &Block {
        match self {
            Self::One(block) => block,
            Self::Chain(chain) => &chain.blocks[index],
        }
    }

    #[inline]
    pub fn edit<R>(&mut self, index: usize, change: impl FnOnce(&mut Block) -> R) -> R {
        let chain = match self {
            Self::One(block) => return change(block),
            Self::Chain(chain) => chain,
        };
        let block = &mut chain.blocks[index];
        chain.tap.before_change(|progress, _| progress.keep(block));
        let (old_len, old_bytes) = (block.len(), block.heap_bytes());
        let result = change(block);
        chain.items = chain.items - old_len + block.len();
        chain.block_bytes = chain.block_bytes - old_bytes + block.heap_bytes();
        result
    }

    pub fn push(&mut self, end: End, block: Block) {
        self.chain().push(end, block);
    }

    /// Drops the block at one end.
    pub fn pop(&mut self, end: End) {
        match self {
            Self::Chain(chain) if chain.blocks.len() > 1 => drop(chain.pop(end)),
            _ => *self = Self::default(),
        }
    }

    /// Puts what `rework` makes of some blocks in their place.
    pub fn rework(&mut self, indexes: Range<usize>, rework: impl FnOnce(Vec<Block>) -> Vec<Block>) {
        let was_one = matches!(self, Self::One(_));
        let chain = self.chain();
        chain.blocks.rotate_left(indexes.start);
        let old = indexes.clone().filter_map(|_| chain.pop(End::Left)).collect();
        rework(old).into_iter().rev().for_each(|block| chain.push(End::Left, block));
        chain.blocks.rotate_right(indexes.start);
        if chain.blocks.len() <= usize::from(was_one) {
            *self = Self::One(chain.pop(End::Left).unwrap_or_default());
        }
    }

    /// Gives back memory after a removal. A chain ends only at half of the limit, so that a list
    /// whose length hovers there does not change its form again and again.
    #[inline]
    pub fn shrink(&mut self, limit: BlockLimit) {
        match self {
            Self::One(block) => block.shrink_if_sparse(),
            Self::Chain(chain) => {
                let blocks = &mut chain.blocks;
                if blocks.len() == 1 && limit.admits(chain.items * 2, blocks[0].used_bytes() * 2) {
                    *self = Self::One(chain.pop(End::Left).unwrap_or_default());
                } else if blocks.len() < blocks.capacity() / 4 {
                    blocks.shrink_to(blocks.len() * 2);
                }
            }
        }
    }

    /// Of the block with this index. Returns the next, if there is one.
    pub fn defragment(&mut self, index: usize, compactor: &mut Compactor) -> Option<usize> {
        if let (0, Self::Chain(chain)) = (index, &mut *self) {
            compactor.deque(&mut chain.blocks);
        }
        if index < self.count() {
            self.edit(index, |block| block.defragment(compactor));
        }
        Some(index + 1).filter(|&next| next < self.count())
    }

    fn chain(&mut self) -> &mut Chain {
        if let Self::One(block) = self {
            let mut chain = Box::<Chain>::default();
            if block.len() > 0 {
                chain.push(End::Left, std::mem::take(block));
            }
            *self = Self::Chain(chain);
        }
        let Self::Chain(chain) = self else { unreachable!("it has just become one") };
        chain
    }
}

impl Chain {
    pub fn open_tap(&mut self, head: &Output) -> Arc<dyn Transfer> {
        self.tap.open(BlockProgress::begin(&mut self.blocks), head)
    }

    fn push(&mut self, end: End, block: Block) {
        self.items += block.len();
        self.block_bytes += block.heap_bytes();
        match end {
            End::Left => self.blocks.push_front(block),
            End::Right => self.blocks.push_back(block),
        }
    }

    fn pop(&mut self, end: End) -> Option<Block> {
        let mut block = match end {
            End::Left => self.blocks.pop_front(),
            End::Right => self.blocks.pop_back(),
        }?;
        self.tap.before_change(|progress, _| progress.keep(&mut block));
        self.items -= block.len();
        self.block_bytes -= block.heap_bytes();
        Some(block)
    }
}

impl Stepwise for Chain {
    type Progress = BlockProgress<Block>;

    fn tap(&self) -> &Tap<Self> {
        &self.tap
    }

    fn save_step(&self, progress: &mut Self::Progress, out: &mut Output) -> bool {
        progress.step(&self.blocks, |block| {
            block.run().items(End::Left).for_each(|item| out.string(&item.text()))
        })
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        Tap::bequeath(self);
    }
}
