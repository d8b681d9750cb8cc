//! Changing a document. Each change takes a location, which must hold a value of the right type.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::blocks::{Block, Blocks};
use super::builder::Builder;
use super::container::Container;
use super::packed::{self, Entry, HEADER, LARGEST, Node, PackedNumber, Shape, Text};
use super::value::{Items, Value};
use super::{Document, Large, Location};
use crate::keyspace;
use crate::modules::json::number::Number;

/// To remove more elements than this, making the array anew is quicker.
const MOST_REMOVED_SINGLY: usize = 64;

enum Edit<'a> {
    Replace(Node<'a>),
    Splice(Range<usize>, &'a [Entry<'a>]),
    /// Of a large string.
    Extend(Text<'a>),
}

impl Document {
    pub fn replace(&mut self, location: &[usize], node: Node) {
        self.edit(location, &Edit::Replace(node));
    }

    /// Takes another's place, and leaves the freeing of a large one to another thread.
    pub fn overwrite(&mut self, new: Self) {
        let bytes = self.heap_bytes();
        keyspace::reclaim(mem::replace(self, new), bytes);
    }

    pub fn set_number(&mut self, location: &[usize], number: Number) {
        self.replace(location, PackedNumber::new(number).node());
    }

    /// Appends to a string, and returns its length.
    pub fn extend_string(&mut self, location: &[usize], tail: Text) -> usize {
        let node = self.root().at(location);
        let head = node.as_text().expect("it is a string");
        let length = head.bytes.len() + tail.bytes.len();
        if node.large.is_some() {
            self.edit(location, &Edit::Extend(tail));
        } else {
            let (bytes, mut whole) = (&[head.bytes, tail.bytes].concat(), Builder::new(length));
            whole.string(Text { bytes, is_plain: head.is_plain && tail.is_plain });
            self.replace(location, whole.finish().root());
        }
        length
    }

    /// Replaces some of an array's elements.
    pub fn splice(&mut self, location: &[usize], old: Range<usize>, new: &[Entry]) {
        self.edit(location, &Edit::Splice(old, new));
    }

    /// `positions` ascend.
    pub fn remove_elements(&mut self, location: &[usize], positions: &[usize]) {
        match self.items_at(location) {
            Items::Large(array) if positions.len() > MOST_REMOVED_SINGLY => {
                let (mut doomed, mut rest) = (positions.iter().peekable(), Builder::new(LARGEST));
                let mut open = rest.open(Shape::Array);
                for (position, element) in array.iter_from(0).enumerate() {
                    if doomed.next_if_eq(&&position).is_none() {
                        rest.node(element.node);
                        rest.end_entry(&mut open);
                    }
                }
                rest.close(open);
                self.replace(location, rest.finish().root());
            }
            _ => positions.iter().rev().for_each(|&at| self.splice(location, at..at + 1, &[])),
        }
    }

    /// Gives an object a member whose name it lacks, and returns its position.
    pub fn add_member(&mut self, location: &[usize], name: Text, node: Node) -> usize {
        let (end, mut packed_name) = (self.items_at(location).len(), Vec::new());
        name.pack(&mut packed_name);
        self.splice(location, end..end, &[Entry { name: &packed_name, node }]);
        end
    }

    /// Removes a member, if it is there. The last one takes its place, as in Redis.
    pub fn remove_member(&mut self, location: &[usize], name: &[u8]) {
        let object = self.items_at(location);
        let Some((position, _)) = object.find(name) else { return };
        let last = object.len() - 1;
        let moved = object.get(last).filter(|_| position != last).map(Block::from);
        self.splice(location, last..last + 1, &[]);
        if let Some(moved) = moved {
            self.splice(location, position..position + 1, &[moved.entry_at(0, Shape::Object)]);
        }
    }

    /// Applies a merge patch, as RFC 7396 defines it.
    pub fn merge(&mut self, location: &mut Location, patch: Node) {
        let Some(members) = patch.as_object() else { return self.replace(location, patch) };
        if self.root().at(location).as_object().is_none() {
            self.replace(location, Node::EMPTY_OBJECT);
        }
        for member in members.iter() {
            let name = member.name();
            if let Value::Null = member.node.value() {
                self.remove_member(location, name.bytes);
                continue;
            }
            let known = self.items_at(location).find(name.bytes).map(|(position, _)| position);
            let position = known.unwrap_or_else(|| self.add_member(location, name, Node::NULL));
            location.push(position);
            self.merge(location, member.node);
            location.pop();
        }
    }

    pub fn items_at(&self, location: &[usize]) -> Items<'_> {
        self.root().at(location).items().expect("it is an array or an object")
    }

    fn edit(&mut self, location: &[usize], edit: &Edit) {
        if let Some(new) = edit_value(&mut self.0, 0, location, edit) {
            self.overwrite(new);
        }
    }
}

/// Edits what lies at `location` within the value at `offset`. If that value turns large, or a large
/// one is replaced, the block stays as it is, and what must take the value's place is returned.
fn edit_value(
    block: &mut Block,
    offset: usize,
    location: &[usize],
    edit: &Edit,
) -> Option<Document> {
    let is_large = block.bytes[offset] == packed::LARGE;
    if !is_large && edit_packed(block, offset, location, edit) {
        return None;
    }
    if let ([], Edit::Replace(node)) = (location, edit) {
        return Some(Document::from(*node));
    }
    if let Some(large) = block.large.as_mut().filter(|_| is_large) {
        edit_large(Arc::make_mut(large), location, edit);
        return None;
    }
    let items = block.node_at(offset).items().expect("the edit is inside it");
    let mut large = Large::Container(Container::new(Blocks::new(items.shape(), items.iter())));
    edit_large(&mut large, location, edit);
    Some(Document(Block { bytes: [packed::LARGE].into(), large: Some(Arc::new(large)) }))
}

fn edit_large(large: &mut Large, location: &[usize], edit: &Edit) {
    match (large, location, edit) {
        (Large::Text { bytes, is_plain }, [], Edit::Extend(tail)) => {
            bytes.extend(tail.bytes);
            *is_plain &= tail.is_plain;
        }
        (Large::Container(container), [], Edit::Splice(old, new)) => {
            container.splice(old.clone(), new);
        }
        (Large::Container(container), &[position, ref rest @ ..], _) => {
            let edit_entry = |block: &mut Block, offset| edit_value(block, offset, rest, edit);
            if let Some(new) = container.edit(position, edit_entry) {
                let old = container.iter_from(position).next().expect("it was just there");
                let name = &old.name.to_vec();
                container.splice(position..position + 1, &[Entry { name, node: new.root() }]);
            }
        }
        _ => unreachable!("the edit suits the value"),
    }
}

/// Says whether the packed value at `start` could stay packed, and so has been edited.
fn edit_packed(block: &mut Block, start: usize, location: &[usize], edit: &Edit) -> bool {
    let (bytes, mut offset) = (&block.bytes, start);
    let mut enclosing = SmallVec::<[usize; 8]>::new();
    for &position in location {
        enclosing.push(offset);
        let shape = Shape::of(bytes[offset]);
        offset = shape.skip(bytes, offset + HEADER, position);
        offset += shape.name_length(&bytes[offset..]);
    }
    let (old, new) = match edit {
        Edit::Replace(node) => {
            (offset..offset + packed::length(&bytes[offset..]), &[Entry::element(*node)][..])
        }
        Edit::Splice(old, new) => {
            enclosing.push(offset);
            let shape = Shape::of(bytes[offset]);
            let first = shape.skip(bytes, offset + HEADER, old.start);
            (first..shape.skip(bytes, first, old.len()), *new)
        }
        Edit::Extend(_) => unreachable!("the string is large"),
    };
    let added: usize = new.iter().map(|entry| entry.length()).sum();
    let new_length = |value: &[u8]| packed::length(value) + added - old.len();
    if new_length(&bytes[start..]) > LARGEST || new.iter().any(|it| it.node.large.is_some()) {
        return false;
    }
    for offset in enclosing {
        let value = &mut block.bytes[offset..];
        packed::set_length(value, new_length(value));
    }
    block.splice(old, new);
    true
}
