//! The progress of a transfer whose blocks must be saved in order.

use std::collections::{BTreeMap, VecDeque};

/// A block's place in the order of the last transfer, from 1. A block that is new or changed has 0.
pub type Ticket = u32;

pub trait Ticketed: Clone {
    fn ticket(&self) -> Ticket;
    fn set_ticket(&mut self, ticket: Ticket);
}

pub struct BlockProgress<B> {
    /// Of the blocks that are yet to be saved.
    tickets: std::ops::Range<Ticket>,
    /// Those of them that have been changed or removed, as they were.
    kept: BTreeMap<Ticket, B>,
    /// Where the last one was found. Blocks may have come or gone before it since.
    last_index: usize,
}

impl<B: Ticketed> BlockProgress<B> {
    pub fn begin(blocks: &mut VecDeque<B>) -> Self {
        blocks.iter_mut().zip(1..).for_each(|(block, ticket)| block.set_ticket(ticket));
        Self { tickets: 1..blocks.len() as Ticket + 1, kept: BTreeMap::new(), last_index: 0 }
    }

    /// Call it before a block is changed or removed.
    pub fn keep(&mut self, block: &mut B) {
        if self.tickets.contains(&block.ticket()) {
            self.kept.insert(block.ticket(), block.clone());
            block.set_ticket(0);
        }
    }

    /// Shows `save` the next few blocks, and says whether there are more.
    pub fn step(&mut self, blocks: &VecDeque<B>, mut save: impl FnMut(&B)) -> bool {
        const BLOCKS_PER_STEP: usize = 4;
        for ticket in self.tickets.by_ref().take(BLOCKS_PER_STEP) {
            if let Some(block) = self.kept.remove(&ticket) {
                save(&block);
                continue;
            }
            let start = self.last_index.min(blocks.len());
            let mut outward =
                (0..=blocks.len()).flat_map(|by| [start + by, start.wrapping_sub(by)]);
            let index = outward.find(|&at| blocks.get(at).is_some_and(|it| it.ticket() == ticket));
            self.last_index = index.expect("a block is kept before it changes");
            save(&blocks[self.last_index]);
        }
        !self.tickets.is_empty()
    }
}
