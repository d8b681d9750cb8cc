//! A block of any level, and how blocks split and join.

use std::ops::Range;

use super::run::{Element, Elements};
use super::{count_before, insert_snugly, prefetch_all};
use crate::collections::Compactor;
use crate::values::sorted_set::Cut;
use crate::values::sorted_set::handle::Handle;

/// A block splits when it reaches these sizes: 10 and 28 cache lines, which load side by side.
const FULL_RUN: usize = 64;
const FULL_LANE: usize = 32;

pub enum Block {
    Elements(Elements),
    /// A stretch of an upper level.
    Lane(Vec<Link>),
}

/// An upper level's entry for a block of the level below, which is never empty.
pub struct Link {
    /// The score of `first`, so that a search need not read its record.
    score: f64,
    first: Handle,
    /// The number of members from `first` up to the next link's.
    span: usize,
    below: Block,
}

const _: () = assert!(size_of::<Link>() == 56);

impl Default for Block {
    fn default() -> Self {
        Self::Elements(Elements::default())
    }
}

impl Block {
    /// The top block over members that are in order. Blocks are left with room, so that the first
    /// inserts do not split them all. The last of a level may be thin.
    pub fn from_sorted(handles: &[Handle], bytes: &mut usize) -> Self {
        let runs =
            handles.chunks(FULL_RUN * 4 / 5).map(|handles| Self::Elements(Elements::of(handles)));
        let mut level = Vec::from_iter(runs);
        loop {
            *bytes += level.iter().map(Self::own_bytes).sum::<usize>();
            if level.len() <= 1 {
                return level.pop().unwrap_or_default();
            }
            let mut links = std::mem::take(&mut level).into_iter().map(Link::to);
            while links.len() > 0 {
                level.push(Self::Lane(links.by_ref().take(FULL_LANE * 4 / 5).collect()));
            }
        }
    }

    /// The run in which a cut lies, and the number of members before that run.
    #[inline]
    pub fn run_at_cut(&self, cut: Cut) -> (usize, &Elements) {
        let (mut block, mut passed) = (self, 0);
        loop {
            match block {
                Self::Elements(run) => return (passed, run),
                Self::Lane(links) => {
                    let index = link_towards(links, cut);
                    passed += span_of(&links[..index]);
                    block = &links[index].below;
                }
            }
        }
    }

    /// The run that holds the member with a rank, and the member's index in it.
    #[inline]
    pub fn run_at_rank(&self, mut rank: usize) -> (usize, &[Element]) {
        let mut block = self;
        loop {
            match block {
                Self::Elements(run) => return (rank, &run.entries),
                Self::Lane(links) => {
                    let index;
                    (index, rank) = link_spanning(links, rank);
                    block = &links[index].below;
                }
            }
        }
    }

    /// This may leave the block full. `bytes` is the memory of all blocks, here and below.
    pub fn insert(&mut self, handle: Handle, bytes: &mut usize) {
        *bytes -= self.own_bytes();
        match self {
            Self::Elements(run) => run.insert(handle),
            Self::Lane(links) => {
                let index = link_towards(links, handle.cut());
                let link = &mut links[index];
                link.below.insert(handle, bytes);
                link.span += 1;
                link.follow_first();
                if link.below.is_full() {
                    regroup(links, index..index + 1, bytes);
                }
            }
        }
        *bytes += self.own_bytes();
    }

    /// Removes the members with these ranks, of which there is at least one. Each is given to
    /// `release`, and its record is not read after that.
    pub fn remove(
        &mut self,
        ranks: Range<usize>,
        bytes: &mut usize,
        release: &mut impl FnMut(Handle),
    ) {
        *bytes -= self.own_bytes();
        match self {
            Self::Elements(run) => {
                run.entries[ranks.clone()].iter().for_each(|entry| entry.handle.prefetch());
                run.entries.drain(ranks).for_each(|entry| release(entry.handle));
                shrink_if_sparse(&mut run.entries);
            }
            Self::Lane(links) => {
                remove_below(links, ranks, bytes, release);
                shrink_if_sparse(links);
            }
        }
        *bytes += self.own_bytes();
    }

    /// Of the blocks that begin at a rank. Returns how many members its run has from there on.
    pub fn defragment(&mut self, rank: usize, compactor: &mut Compactor) -> usize {
        match self {
            Self::Elements(run) => {
                compactor.vec(&mut run.entries);
                run.entries.len() - rank
            }
            Self::Lane(links) => {
                if rank == 0 {
                    compactor.vec(links);
                }
                let (index, within) = link_spanning(links, rank);
                links[index].below.defragment(within, compactor)
            }
        }
    }

    /// Adds a level above a top block that is full, or takes away levels that skip nothing.
    #[inline]
    pub fn adjust_height(&mut self, bytes: &mut usize) {
        if self.is_full() {
            let mut links = vec![Link::to(std::mem::take(self))];
            regroup(&mut links, 0..1, bytes);
            *self = Self::Lane(links);
            *bytes += self.own_bytes();
        }
        while let (own_bytes, Self::Lane(links)) = (self.own_bytes(), &mut *self)
            && links.len() <= 1
        {
            *bytes -= own_bytes;
            *self = links.pop().map(|link| link.below).unwrap_or_default();
        }
    }

    /// The entries or links that it has, and the number at which it is full.
    #[inline]
    fn occupancy(&self) -> (usize, usize) {
        match self {
            Self::Elements(run) => (run.entries.len(), FULL_RUN),
            Self::Lane(links) => (links.len(), FULL_LANE),
        }
    }

    #[inline]
    fn is_full(&self) -> bool {
        let (len, full) = self.occupancy();
        len >= full
    }

    #[inline]
    fn is_thin(&self) -> bool {
        let (len, full) = self.occupancy();
        len < full / 4
    }

    #[inline]
    fn own_bytes(&self) -> usize {
        match self {
            Self::Elements(run) => run.entries.capacity() * size_of::<Element>(),
            Self::Lane(links) => links.capacity() * size_of::<Link>(),
        }
    }

    #[inline]
    fn first(&self) -> Handle {
        match self {
            Self::Elements(run) => run.entries[0].handle,
            Self::Lane(links) => links[0].first,
        }
    }

    /// This block and the next of its level, as one.
    fn joined(self, next: Self) -> Self {
        match (self, next) {
            (Self::Elements(run), Self::Elements(next)) => {
                Self::Elements(Elements::new([run.entries, next.entries].concat()))
            }
            (Self::Lane(mut links), Self::Lane(next)) => {
                links.extend(next);
                Self::Lane(links)
            }
            _ => unreachable!("neighbours are of one level"),
        }
    }

    fn halves(self) -> [Self; 2] {
        fn halve<T>(mut lower: Vec<T>) -> [Vec<T>; 2] {
            let upper = lower.split_off(lower.len() / 2);
            // A new allocation, since the allocator would shrink this one by half in place.
            [Vec::from_iter(lower.drain(..)), upper]
        }
        match self {
            Self::Elements(run) => halve(run.entries).map(Elements::new).map(Self::Elements),
            Self::Lane(links) => halve(links).map(Self::Lane),
        }
    }
}

impl Link {
    fn to(below: Block) -> Self {
        let span = match &below {
            Block::Elements(run) => run.entries.len(),
            Block::Lane(links) => span_of(links),
        };
        Self { score: below.first().score(), first: below.first(), span, below }
    }

    #[inline]
    fn follow_first(&mut self) {
        let first = self.below.first();
        if first != self.first {
            (self.score, self.first) = (first.score(), first);
        }
    }
}

#[inline]
fn span_of(links: &[Link]) -> usize {
    links.iter().map(|link| link.span).sum()
}

/// The last link whose first member is before the cut, or else the first link.
#[inline]
fn link_towards(links: &[Link], cut: Cut) -> usize {
    prefetch_all(links);
    let is_before = |link: &Link| cut.is_past(link.score, || link.first.member());
    count_before(&links[1..], cut.score(), |link| link.score, is_before)
}

/// The link whose span takes in a rank, and the rank within that span.
#[inline]
fn link_spanning(links: &[Link], mut rank: usize) -> (usize, usize) {
    let mut index = 0;
    while rank >= links[index].span {
        rank -= links[index].span;
        index += 1;
    }
    (index, rank)
}

fn remove_below(
    links: &mut Vec<Link>,
    ranks: Range<usize>,
    bytes: &mut usize,
    release: &mut impl FnMut(Handle),
) {
    let (first, mut start) = link_spanning(links, ranks.start);
    let (mut index, mut remaining) = (first, ranks.len());
    while remaining > 0 {
        let link = &mut links[index];
        let count = remaining.min(link.span - start);
        link.below.remove(start..start + count, bytes, release);
        link.span -= count;
        if link.span == 0 {
            links.remove(index);
        } else {
            link.follow_first();
            index += 1;
        }
        (start, remaining) = (0, remaining - count);
    }
    // Only the blocks at the two ends of the range can have been thinned and not emptied.
    for thinned in (first..index).rev() {
        if links.len() > 1 && links.get(thinned).is_some_and(|link| link.below.is_thin()) {
            let left = thinned.min(links.len() - 2);
            regroup(links, left..left + 2, bytes);
        }
    }
}

/// Makes one block of those below some links, or two if one would be full.
#[cold]
fn regroup(links: &mut Vec<Link>, indexes: Range<usize>, bytes: &mut usize) {
    let old = links.drain(indexes.clone()).map(|link| link.below);
    let whole =
        old.inspect(|block| *bytes -= block.own_bytes()).reduce(Block::joined).unwrap_or_default();
    let mut place = |block: Block| {
        *bytes += block.own_bytes();
        insert_snugly(links, indexes.start, Link::to(block));
    };
    if whole.is_full() { whole.halves().into_iter().rev().for_each(place) } else { place(whole) }
}

/// An emptied block owns no memory.
#[inline]
fn shrink_if_sparse<T>(items: &mut Vec<T>) {
    if items.len() <= items.capacity() / 3 {
        items.shrink_to_fit();
    }
}
