//! A document in memory.
//!
//! A value of up to 2 KB is [packed](packed): one run of bytes, which is usually shorter than its
//! text, and is searched and changed where it lies. So a small document is one allocation.
//!
//! A larger value is [`Large`], and one byte stands in for it among its packed neighbours. A large
//! array or object keeps its entries, packed, in [blocks](blocks) of some hundreds of bytes, and an
//! object has an index of their names. So a change costs a block, however large the document.
//!
//! Large values are shared, and copied at the first change. That makes a clone cheap, which is how
//! a long read goes on without a lock.

mod blocks;
mod builder;
mod container;
mod edit;
mod packed;
#[cfg(test)]
mod tests;
mod value;

use std::sync::Arc;

use blocks::Block;
pub use builder::{Builder, Open};
use container::Container;
pub use packed::{Entry, Node, Shape, Text};
use smallvec::SmallVec;
pub use value::{Items, Value};

use crate::collections::prefetch::Lines;
use crate::collections::{Compactor, allocated_bytes};
use crate::sys::cpu::CACHE_LINE;

/// How many arrays and objects may lie inside one another.
pub const DEEPEST: usize = 127;

/// The way from the root to a value: its position in each array or object.
pub type Location = SmallVec<[usize; 6]>;

/// A block of just one value.
#[derive(Clone)]
pub struct Document(Block);

#[derive(Clone)]
pub enum Large {
    Text { bytes: Vec<u8>, is_plain: bool },
    Container(Container),
}

impl Document {
    #[inline]
    pub fn root(&self) -> Node<'_> {
        self.0.node_at(0)
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.0.heap_bytes()
    }

    pub fn first_lines(&self) -> Lines {
        [0, CACHE_LINE].map(|offset| self.0.bytes.as_ptr().wrapping_add(offset))
    }

    /// As [`ModuleValue::defragment`](crate::values::ModuleValue::defragment).
    pub fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        self.0.defragment(cursor, compactor)
    }
}

impl From<Node<'_>> for Document {
    fn from(node: Node) -> Self {
        Self(Block::from(Entry::element(node)))
    }
}

impl Large {
    /// With its own allocation, which holds the two counts of an `Arc` as well.
    fn heap_bytes(&self) -> usize {
        allocated_bytes(size_of::<(usize, usize, Self)>())
            + match self {
                Self::Text { bytes, .. } => allocated_bytes(bytes.capacity()),
                Self::Container(container) => container.heap_bytes(),
            }
    }

    /// What is shared stays where it is.
    fn defragment(self: &mut Arc<Self>, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        match Arc::get_mut(self)? {
            Self::Text { bytes, .. } => {
                compactor.vec(bytes);
                None
            }
            Self::Container(container) => container.defragment(cursor, compactor),
        }
    }
}
