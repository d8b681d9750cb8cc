//! The entries of a large array or object, in order, cut into blocks.
//!
//! A block is cut at 32 entries or 512 bytes, and again once it has grown to twice that. It holds
//! one large value at most. A position is found by a binary search and a scan of one block.

use std::ops::Range;
use std::sync::Arc;
use std::{mem, slice};

use super::Large;
use super::packed::{Entry, Node, Shape};
use crate::collections::{Compactor, allocated_bytes};
use crate::keyspace;

const BLOCK_ENTRIES: usize = 32;
const BLOCK_BYTES: usize = 512;

#[derive(Clone)]
pub struct Block {
    pub bytes: Box<[u8]>,
    pub large: Option<Arc<Large>>,
}

impl Block {
    #[inline]
    pub fn node_at(&self, offset: usize) -> Node<'_> {
        Node::first_of(&self.bytes[offset..], self.large.as_ref())
    }

    #[inline]
    pub fn entry_at(&self, offset: usize, shape: Shape) -> Entry<'_> {
        Entry::first_of(&self.bytes[offset..], self.large.as_ref(), shape)
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        allocated_bytes(self.bytes.len()) + self.large.as_ref().map_or(0, |it| it.heap_bytes())
    }

    /// Puts entries, of which none is large, in the place of some bytes.
    pub fn splice(&mut self, old: Range<usize>, new: &[Entry]) {
        match new {
            [entry @ Entry { name: [], node }] if entry.length() == old.len() => {
                self.bytes[old].copy_from_slice(node.bytes);
            }
            _ => {
                let added: usize = new.iter().map(|entry| entry.length()).sum();
                let mut bytes = Vec::with_capacity(self.bytes.len() - old.len() + added);
                bytes.extend(&self.bytes[..old.start]);
                new.iter().for_each(|entry| entry.pack(&mut bytes));
                bytes.extend(&self.bytes[old.end..]);
                self.bytes = bytes.into();
            }
        }
    }

    pub fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        if cursor == 0 {
            compactor.slice(&mut self.bytes);
        }
        self.large.as_mut()?.defragment(cursor, compactor)
    }
}

impl From<Entry<'_>> for Block {
    fn from(entry: Entry) -> Self {
        Self {
            bytes: [entry.name, entry.node.bytes].concat().into(),
            large: entry.node.large.cloned(),
        }
    }
}

#[derive(Clone)]
pub struct Blocks {
    pub shape: Shape,
    /// None is empty.
    blocks: Vec<Block>,
    /// For each block, the position after its last entry.
    ends: Vec<usize>,
    /// The sum of their [`Block::heap_bytes`].
    block_bytes: usize,
}

impl Blocks {
    pub fn new<'a>(shape: Shape, entries: impl IntoIterator<Item = Entry<'a>>) -> Self {
        let mut cutter = Cutter::new(shape);
        entries.into_iter().for_each(|entry| cutter.push(entry));
        cutter.finish()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.start_of(self.blocks.len())
    }

    pub fn is_one_block(&self) -> bool {
        self.blocks.len() == 1
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        let lists = self.blocks.capacity() * size_of::<Block>();
        lists + self.ends.capacity() * size_of::<usize>() + self.block_bytes
    }

    #[inline]
    pub fn iter_from(&self, position: usize) -> Entries<'_> {
        if position >= self.len() {
            return Entries::packed(self.shape, &[]);
        }
        let (index, offset) = self.locate(position);
        let Block { bytes, large } = &self.blocks[index];
        let later = self.blocks[index + 1..].iter();
        Entries { shape: self.shape, bytes: &bytes[offset..], large: large.as_ref(), later }
    }

    /// Gives `change` an entry's block, and the offset of its value there.
    pub fn edit<R>(&mut self, position: usize, change: impl FnOnce(&mut Block, usize) -> R) -> R {
        let (index, offset) = self.locate(position);
        let offset = offset + self.shape.name_length(&self.blocks[index].bytes[offset..]);
        self.change_block(index, |block| change(block, offset))
    }

    pub fn splice(&mut self, old: Range<usize>, new: &[Entry]) {
        let index = self.block_of(old.start);
        let is_local = self.ends.get(index).is_some_and(|&end| {
            let is_emptied = new.is_empty() && old.len() == end - self.start_of(index);
            let loses_no_large = old.is_empty() || self.blocks[index].large.is_none();
            old.end <= end && !is_emptied && loses_no_large
        });
        if !is_local || new.iter().any(|entry| entry.node.large.is_some()) {
            return self.recut(old, new);
        }
        let (shape, (_, start)) = (self.shape, self.locate(old.start));
        self.shift_ends(index, old.len(), new.len());
        self.change_block(index, |block| {
            block.splice(start..shape.skip(&block.bytes, start, old.len()), new);
        });
    }

    /// The cursor's low bits are a block, and the rest is the cursor within that block's large
    /// value. What lies too deep for 64 bits is passed over.
    pub fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        if cursor == 0 {
            compactor.vec(&mut self.blocks);
            compactor.vec(&mut self.ends);
        }
        let count = self.blocks.len() as u64;
        let radix = count.next_power_of_two();
        let (index, inner) = (cursor % radix, cursor / radix);
        let inner = self.blocks.get_mut(index as usize)?.defragment(inner, compactor);
        let within = inner.and_then(|inner| inner.checked_mul(radix)?.checked_add(index));
        within.or((index + 1 < count).then_some(index + 1))
    }

    fn change_block<R>(&mut self, index: usize, change: impl FnOnce(&mut Block) -> R) -> R {
        let (start, block) = (self.start_of(index), &mut self.blocks[index]);
        self.block_bytes -= block.heap_bytes();
        let outcome = change(block);
        self.block_bytes += block.heap_bytes();
        let count = self.ends[index] - start;
        if count > 2 * BLOCK_ENTRIES || count > 1 && block.bytes.len() > 2 * BLOCK_BYTES {
            self.recut(start..start, &[]);
        }
        outcome
    }

    /// Makes the blocks that a splice touches anew.
    fn recut(&mut self, old: Range<usize>, new: &[Entry]) {
        let first = self.block_of(old.start);
        let after = (self.block_of(old.end.max(old.start + 1) - 1) + 1).min(self.blocks.len());
        let (start, end) = (self.start_of(first), self.start_of(after));
        let head = self.iter_from(start).take(old.start - start);
        let tail = self.iter_from(old.end).take(end - old.end);
        let cut = Self::new(self.shape, head.chain(new.iter().copied()).chain(tail));

        self.shift_ends(after, old.len(), new.len());
        self.ends.splice(first..after, cut.ends.iter().map(|end| start + end));
        let removed = Vec::from_iter(self.blocks.splice(first..after, cut.blocks));
        let removed_bytes: usize = removed.iter().map(Block::heap_bytes).sum();
        self.block_bytes = self.block_bytes + cut.block_bytes - removed_bytes;
        keyspace::reclaim(removed, removed_bytes.saturating_sub(cut.block_bytes));
        if self.blocks.len() < self.blocks.capacity() / 4 {
            self.shrink();
        }
    }

    fn shrink(&mut self) {
        self.blocks.shrink_to_fit();
        self.ends.shrink_to_fit();
    }

    fn shift_ends(&mut self, first: usize, removed: usize, added: usize) {
        if removed != added {
            self.ends[first..].iter_mut().for_each(|end| *end = *end + added - removed);
        }
    }

    /// The block of a position, and its offset there.
    #[inline]
    fn locate(&self, position: usize) -> (usize, usize) {
        let index = self.block_of(position);
        (index, self.shape.skip(&self.blocks[index].bytes, 0, position - self.start_of(index)))
    }

    /// The position after the last entry belongs to the last block.
    #[inline]
    fn block_of(&self, position: usize) -> usize {
        self.ends[..self.ends.len().saturating_sub(1)].partition_point(|&end| end <= position)
    }

    #[inline]
    fn start_of(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |previous| self.ends[previous])
    }
}

/// Makes [`Blocks`] of entries that come one by one.
pub struct Cutter {
    done: Blocks,
    bytes: Vec<u8>,
    large: Option<Arc<Large>>,
    count: usize,
}

impl Cutter {
    pub fn new(shape: Shape) -> Self {
        let done = Blocks { shape, blocks: Vec::new(), ends: Vec::new(), block_bytes: 0 };
        Self { done, bytes: Vec::with_capacity(BLOCK_BYTES), large: None, count: 0 }
    }

    pub fn push(&mut self, entry: Entry) {
        if self.count == BLOCK_ENTRIES
            || self.bytes.len() + entry.length() > BLOCK_BYTES
            || self.large.is_some() && entry.node.large.is_some()
        {
            self.cut();
        }
        entry.pack(&mut self.bytes);
        self.large = self.large.take().or(entry.node.large.cloned());
        self.count += 1;
    }

    pub fn finish(mut self) -> Blocks {
        self.cut();
        self.done.shrink();
        self.done
    }

    fn cut(&mut self) {
        if self.count > 0 {
            let block = Block { bytes: self.bytes[..].into(), large: self.large.take() };
            self.bytes.clear();
            self.done.block_bytes += block.heap_bytes();
            self.done.ends.push(self.done.len() + mem::take(&mut self.count));
            self.done.blocks.push(block);
        }
    }
}

/// Goes through an array or an object, packed or large.
pub struct Entries<'a> {
    shape: Shape,
    bytes: &'a [u8],
    large: Option<&'a Arc<Large>>,
    later: slice::Iter<'a, Block>,
}

impl<'a> Entries<'a> {
    #[inline]
    pub(super) fn packed(shape: Shape, bytes: &'a [u8]) -> Self {
        Self::with_large(shape, bytes, None)
    }

    #[inline]
    pub(super) fn with_large(shape: Shape, bytes: &'a [u8], large: Option<&'a Arc<Large>>) -> Self {
        Self { shape, bytes, large, later: [].iter() }
    }

    /// The member of that name, and how many come before it.
    #[inline]
    pub(super) fn search(self, name: &[u8]) -> Option<(usize, Entry<'a>)> {
        // Names of one length often differ only at their ends, and that check needs no call.
        let is_sought = |found: &[u8]| found.last() == name.last() && found == name;
        self.enumerate().find(|(_, entry)| is_sought(entry.name().bytes))
    }
}

impl<'a> Iterator for Entries<'a> {
    type Item = Entry<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Entry<'a>> {
        if self.bytes.is_empty() {
            let block = self.later.next()?;
            (self.bytes, self.large) = (&block.bytes, block.large.as_ref());
        }
        let entry = Entry::first_of(self.bytes, self.large, self.shape);
        self.bytes = &self.bytes[entry.length()..];
        Some(entry)
    }
}
