//! Makes a document of values that come in the order of its text.

use std::sync::Arc;

use super::blocks::{Block, Cutter, Entries};
use super::container::{self, Container};
use super::packed::{self, HEADER, LARGEST, Node, PackedNumber, Shape, Text};
use super::{Document, Large};
use crate::modules::json::number::Number;

/// Everything is packed as it comes. An array or object that proves large hands its entries on to
/// a [`Cutter`] from then on.
pub struct Builder {
    bytes: Vec<u8>,
    /// The latest value, if it is large.
    large: Option<Arc<Large>>,
}

/// An array or an object that has been begun.
pub struct Open {
    shape: Shape,
    /// The offset of its first entry.
    start: usize,
    cutter: Option<Box<Cutter>>,
    /// A Bloom filter of its names, which spares most of them the search for a repeat.
    names: [u64; 16],
}

impl Builder {
    /// For a source of that many bytes.
    pub fn new(source_bytes: usize) -> Self {
        let room = source_bytes.min(2 * LARGEST) + size_of::<PackedNumber>() + HEADER;
        Self { bytes: Vec::with_capacity(room), large: None }
    }

    #[inline]
    pub fn node(&mut self, node: Node) {
        self.bytes.extend(node.bytes);
        self.large = node.large.cloned();
    }

    #[inline]
    pub fn number(&mut self, number: Number) {
        // A copy of a fixed length needs no call.
        let PackedNumber(bytes) = PackedNumber::new(number);
        let end = self.bytes.len() + packed::length(&bytes);
        self.bytes.extend(&bytes);
        self.bytes.truncate(end);
    }

    #[inline(always)]
    pub fn string(&mut self, text: Text) {
        if HEADER + text.bytes.len() <= LARGEST {
            text.pack(&mut self.bytes);
        } else {
            self.large(Large::Text { bytes: text.bytes.into(), is_plain: text.is_plain });
        }
    }

    /// Each entry is then a [name](Self::name) if it is a member, a value, and [`Self::end_entry`].
    #[inline]
    pub fn open(&mut self, shape: Shape) -> Open {
        self.node(if shape == Shape::Array { Node::EMPTY_ARRAY } else { Node::EMPTY_OBJECT });
        Open { shape, start: self.bytes.len(), cutter: None, names: [0; _] }
    }

    #[inline(always)]
    pub fn name(&mut self, open: &mut Open, name: Text) {
        if open.cutter.is_none() {
            let hash = container::hash(name.bytes);
            let word = &mut open.names[(hash >> 60) as usize];
            let bits = 1 << (hash % 64) | 1 << ((hash >> 6) % 64);
            if std::mem::replace(word, *word | bits) & bits == bits {
                self.hand_on_if_repeated(open, name);
            }
        }
        name.pack(&mut self.bytes);
    }

    #[inline]
    pub fn end_entry(&mut self, open: &mut Open) {
        let length = HEADER + self.bytes.len() - open.start;
        if open.cutter.is_some() || self.large.is_some() || length > LARGEST {
            self.hand_on(open);
        }
    }

    #[inline]
    pub fn close(&mut self, open: Open) {
        let header = open.start - HEADER;
        if let Some(cutter) = open.cutter {
            self.bytes.truncate(header);
            self.large(Large::Container(Container::new(cutter.finish())));
        } else {
            let whole = &mut self.bytes[header..];
            packed::set_length(whole, whole.len());
        }
    }

    /// After exactly one value.
    pub fn finish(self) -> Document {
        Document(Block { bytes: self.bytes[..].into(), large: self.large })
    }

    /// A large object sorts its repeats out itself.
    #[cold]
    fn hand_on_if_repeated(&mut self, open: &mut Open, name: Text) {
        if Entries::packed(Shape::Object, &self.bytes[open.start..]).search(name.bytes).is_some() {
            self.hand_on(open);
        }
    }

    #[inline(never)]
    fn hand_on(&mut self, open: &mut Open) {
        let cutter = open.cutter.get_or_insert_with(|| Box::new(Cutter::new(open.shape)));
        let large = self.large.take();
        Entries::with_large(open.shape, &self.bytes[open.start..], large.as_ref())
            .for_each(|entry| cutter.push(entry));
        self.bytes.truncate(open.start);
    }

    fn large(&mut self, large: Large) {
        self.bytes.push(packed::LARGE);
        self.large = Some(Arc::new(large));
    }
}
