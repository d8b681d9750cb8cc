//! A stream's entries: a queue of [blocks](super::block), found by binary search.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::Id;
use super::block::{Block, BlockLimits, Field, StreamEntry, Verdict};
use super::node::write_node;
use crate::collections::Compactor;
use crate::rdb::Output;
use crate::values::stepwise::{BlockProgress, Stepwise, Tap, Transfer};

#[derive(Default)]
pub struct Log {
    /// None is empty.
    blocks: VecDeque<Block>,
    block_bytes: usize,
    len: usize,
    metadata: Metadata,
    tap: Tap<Self>,
}

/// A copy of a block has no spare room, so its bytes are counted anew.
impl Clone for Log {
    fn clone(&self) -> Self {
        let blocks = self.blocks.clone();
        Self {
            block_bytes: blocks.iter().map(Block::heap_bytes).sum(),
            blocks,
            tap: Tap::default(),
            ..*self
        }
    }
}

/// What a stream remembers of entries that may be gone.
#[derive(Clone, Copy, Default)]
pub struct Metadata {
    /// Every new id must be above it.
    pub last_id: Id,
    /// The highest id that was deleted by name. Trimming does not count.
    pub last_deleted_id: Id,
    /// It stops at the highest integer that a reply can hold.
    pub entries_added: u64,
}

/// How far to trim.
#[derive(Clone, Copy, Debug)]
pub enum Threshold {
    Length(usize),
    LowestId(Id),
}

impl Threshold {
    /// Whether an entry should go from a stream that would then have `remaining` entries.
    fn condemns(self, id: Id, remaining: usize) -> bool {
        match self {
            Self::Length(length) => remaining >= length,
            Self::LowestId(lowest) => id < lowest,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Trim {
    pub threshold: Threshold,
    /// Whether it may stop at the first block that cannot go whole.
    pub is_approximate: bool,
    /// It enters no block that could take it beyond this many entries.
    pub most_entries: usize,
}

/// What a trim removed.
#[derive(Clone, Copy, Default)]
pub struct Trimmed {
    pub count: usize,
    /// The trim got this far: of the entries up to here, only those that were spared are left.
    pub through: Id,
}

impl Log {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The entries of each block, of which there is at least one.
    pub fn blocks(&self) -> impl Iterator<Item: Iterator<Item = StreamEntry<'_>>> {
        self.blocks.iter().map(Block::entries)
    }

    /// `trailer` is all of the stream's stored form that follows its entries.
    pub fn open_tap(&mut self, trailer: Vec<u8>, head: &Output) -> Arc<dyn Transfer> {
        self.tap.open(LogProgress { blocks: BlockProgress::begin(&mut self.blocks), trailer }, head)
    }

    pub fn heap_bytes(&self) -> usize {
        self.block_bytes + self.blocks.capacity() * size_of::<Block>()
    }

    /// Of the block with this index. Returns the next, if there is one.
    pub fn defragment(&mut self, index: usize, compactor: &mut Compactor) -> Option<usize> {
        if index == 0 {
            compactor.deque(&mut self.blocks);
        }
        self.blocks.get_mut(index)?.defragment(compactor);
        Some(index + 1).filter(|&next| next < self.blocks.len())
    }

    pub fn first(&self) -> Option<StreamEntry<'_>> {
        self.blocks.front()?.entries().next()
    }

    /// Zero if there is none.
    pub fn first_id(&self) -> Id {
        self.first().map_or(Id::ZERO, |entry| entry.id)
    }

    pub fn last(&self) -> Option<StreamEntry<'_>> {
        self.blocks.back()?.entries().last()
    }

    pub fn get(&self, id: Id) -> Option<StreamEntry<'_>> {
        self.range(id..=id).next()
    }

    #[inline]
    pub fn range(&self, ids: RangeInclusive<Id>) -> impl Iterator<Item = StreamEntry<'_>> {
        let (start, end) = ids.into_inner();
        let entries = self.blocks.range(self.block_index(start)..).flat_map(Block::entries);
        entries.skip_while(move |entry| entry.id < start).take_while(move |entry| entry.id <= end)
    }

    #[inline]
    pub fn after(&self, id: Id) -> impl Iterator<Item = StreamEntry<'_>> {
        id.next().into_iter().flat_map(|start| self.range(start..=Id::MAX))
    }

    /// Entries can only be read forwards, so this decodes a block at a time.
    pub fn range_backwards(
        &self,
        ids: RangeInclusive<Id>,
    ) -> impl Iterator<Item = StreamEntry<'_>> {
        let (start, end) = ids.into_inner();
        let blocks = self.blocks.iter().take(self.block_index(end) + 1).rev();
        let entries = blocks.flat_map(move |block| {
            let mut entries = Vec::with_capacity(block.len());
            entries.extend(block.entries().take_while(|entry| entry.id <= end));
            entries.into_iter().rev()
        });
        entries.take_while(move |entry| entry.id >= start)
    }

    /// Puts another history in place. Its last id must be no lower than any entry's.
    pub fn rewrite_metadata(&mut self, metadata: Metadata) {
        if let Some(block) = self.blocks.back_mut() {
            block.lower_last_id(metadata.last_id);
        }
        self.metadata = metadata;
    }

    /// The id must be above the history's last.
    #[inline]
    pub fn push<'a>(
        &mut self,
        id: Id,
        fields: impl Iterator<Item = Field<'a>> + Clone,
        limits: BlockLimits,
    ) {
        debug_assert!(id > self.metadata.last_id);
        let last = self.blocks.len().saturating_sub(1);
        if self.blocks.back().is_some_and(|block| block.has_room(fields.clone(), limits)) {
            self.change_block(last, |block| block.push(id, fields));
        } else {
            self.start_block(Block::new(id, fields));
        }
        self.metadata.last_id = id;
        self.metadata.entries_added = (self.metadata.entries_added + 1).min(i64::MAX as u64);
    }

    /// Says whether the entry was there.
    pub fn delete(&mut self, id: Id) -> bool {
        let (index, old_len) = (self.block_index(id), self.len);
        self.change_block(index, |block| {
            block.remove_where(|other| match other.cmp(&id) {
                Ordering::Less => Verdict::Keep,
                Ordering::Equal => Verdict::Remove,
                Ordering::Greater => Verdict::KeepTheRest,
            })
        });
        if self.len == old_len {
            return false;
        }
        if self.blocks[index].len() == 0 {
            self.remove_block(index);
        }
        self.metadata.last_deleted_id = self.metadata.last_deleted_id.max(id);
        true
    }

    /// Removes the oldest entries, without looking into a block that goes whole.
    pub fn trim(&mut self, trim: Trim) -> Trimmed {
        let mut trimmed = Trimmed::default();
        while let Some(block) = self.blocks.front()
            && trimmed.count + block.len() <= trim.most_entries
            && trim.threshold.condemns(block.last_id(), self.len - block.len())
        {
            trimmed = Trimmed { count: trimmed.count + block.len(), through: block.last_id() };
            self.remove_block(0);
        }
        if trim.is_approximate { trimmed } else { self.trim_further(trim, trimmed, |_| true) }
    }

    /// Removes the oldest entries, as far as `release` agrees to each.
    pub fn trim_each(&mut self, trim: Trim, release: impl FnMut(Id) -> bool) -> Trimmed {
        self.trim_further(trim, Trimmed::default(), release)
    }

    fn trim_further(
        &mut self,
        Trim { threshold, most_entries, .. }: Trim,
        mut trimmed: Trimmed,
        mut release: impl FnMut(Id) -> bool,
    ) -> Trimmed {
        let (mut visited, mut len) = (0, self.len);
        while let Some(block) = self.blocks.get(visited)
            && trimmed.count + block.len() <= most_entries
        {
            let is_last = !threshold.condemns(block.last_id(), len - block.len());
            let judge = |id| {
                if !threshold.condemns(id, len - 1) {
                    Verdict::KeepTheRest
                } else if release(id) {
                    (len, trimmed) = (len - 1, Trimmed { count: trimmed.count + 1, through: id });
                    Verdict::Remove
                } else {
                    Verdict::Keep
                }
            };
            self.change_block(visited, |block| block.remove_where(judge));
            visited += 1;
            if is_last {
                break;
            }
        }
        self.remove_empty_among_first(visited);
        trimmed
    }

    /// Moves the survivors up against the other blocks, so that the empty ones leave by the front.
    fn remove_empty_among_first(&mut self, count: usize) {
        let mut empty = count;
        for index in (0..count).rev() {
            if self.blocks[index].len() > 0 {
                empty -= 1;
                self.blocks.swap(index, empty);
            }
        }
        (0..empty).for_each(|_| self.remove_block(0));
    }

    /// The block that would hold this id, or the number of blocks.
    #[inline]
    fn block_index(&self, id: Id) -> usize {
        self.blocks.partition_point(|block| block.last_id() < id)
    }

    fn start_block(&mut self, block: Block) {
        match self.blocks.len() {
            0 => self.blocks.reserve_exact(1),
            count => self.change_block(count - 1, Block::shrink),
        }
        self.len += block.len();
        self.block_bytes += block.heap_bytes();
        self.blocks.push_back(block);
    }

    /// Keeps the totals true. Does nothing if there is no such block.
    #[inline]
    fn change_block(&mut self, index: usize, change: impl FnOnce(&mut Block)) {
        let Some(block) = self.blocks.get_mut(index) else { return };
        self.tap.before_change(|progress, _| progress.blocks.keep(block));
        let (old_len, old_bytes) = (block.len(), block.heap_bytes());
        change(block);
        self.len = self.len + block.len() - old_len;
        self.block_bytes = self.block_bytes + block.heap_bytes() - old_bytes;
    }

    fn remove_block(&mut self, index: usize) {
        if let Some(mut block) = self.blocks.remove(index) {
            self.tap.before_change(|progress, _| progress.blocks.keep(&mut block));
            self.len -= block.len();
            self.block_bytes -= block.heap_bytes();
        }
        if self.blocks.len() < self.blocks.capacity() / 4 {
            self.blocks.shrink_to(self.blocks.len() * 2);
        }
    }
}

pub struct LogProgress {
    blocks: BlockProgress<Block>,
    trailer: Vec<u8>,
}

impl Stepwise for Log {
    type Progress = LogProgress;

    fn tap(&self) -> &Tap<Self> {
        &self.tap
    }

    fn save_step(&self, progress: &mut LogProgress, out: &mut Output) -> bool {
        let has_more = progress.blocks.step(&self.blocks, |block| write_node(block.entries(), out));
        if !has_more {
            out.raw(&progress.trailer);
        }
        has_more
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        Tap::bequeath(self);
    }
}
