//! Reading a document.

use super::Large;
use super::blocks::Entries;
use super::container::Container;
use super::packed::{self, Entry, HEADER, Node, PackedNumber, Shape, Text};
use crate::modules::json::number::Number;

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Null,
    Boolean(bool),
    Number(Number),
    String(Text<'a>),
    Array(Items<'a>),
    Object(Items<'a>),
}

/// The elements of an array, or the members of an object.
#[derive(Clone, Copy)]
pub enum Items<'a> {
    Packed(Shape, &'a [u8]),
    Large(&'a Container),
}

impl<'a> Node<'a> {
    #[inline(always)]
    pub fn value(self) -> Value<'a> {
        match self.bytes[0] {
            ..=packed::LONGEST_SHORT_TEXT | packed::PLAIN_TEXT.. => {
                Value::String(Text::unpack(self.bytes))
            }
            packed::NULL => Value::Null,
            packed::FALSE => Value::Boolean(false),
            packed::TRUE => Value::Boolean(true),
            packed::ARRAY => Value::Array(Items::Packed(Shape::Array, &self.bytes[HEADER..])),
            packed::OBJECT => Value::Object(Items::Packed(Shape::Object, &self.bytes[HEADER..])),
            packed::LARGE => match &**self.large.expect("the tag says so") {
                Large::Text { bytes, is_plain } => {
                    Value::String(Text { bytes, is_plain: *is_plain })
                }
                Large::Container(container) => match container.shape() {
                    Shape::Array => Value::Array(Items::Large(container)),
                    Shape::Object => Value::Object(Items::Large(container)),
                },
            },
            _ => Value::Number(PackedNumber::unpack(self.bytes)),
        }
    }

    #[inline]
    pub fn items(self) -> Option<Items<'a>> {
        match self.value() {
            Value::Array(items) | Value::Object(items) => Some(items),
            _ => None,
        }
    }

    #[inline]
    pub fn as_array(self) -> Option<Items<'a>> {
        self.items().filter(|items| items.shape() == Shape::Array)
    }

    #[inline]
    pub fn as_object(self) -> Option<Items<'a>> {
        self.items().filter(|items| items.shape() == Shape::Object)
    }

    #[inline]
    pub fn as_text(self) -> Option<Text<'a>> {
        if let Value::String(text) = self.value() { Some(text) } else { None }
    }

    /// # Panics
    /// If nothing is there.
    pub fn at(self, location: &[usize]) -> Self {
        let child = |node: Self, &position| Some(node.items()?.get(position)?.node);
        location.iter().try_fold(self, child).expect("the location is in the document")
    }

    /// How many arrays and objects lie inside one another, counting itself.
    pub fn depth(self) -> usize {
        let below = |items: Items| items.iter().map(|entry| entry.node.depth()).max();
        self.items().map_or(0, |items| 1 + below(items).unwrap_or(0))
    }

    /// The order of members does not matter.
    pub fn equals(self, other: Node, are_equal: fn(Number, Number) -> bool) -> bool {
        match (self.value(), other.value()) {
            (Value::Null, Value::Null) => true,
            (Value::Boolean(left), Value::Boolean(right)) => left == right,
            (Value::Number(left), Value::Number(right)) => are_equal(left, right),
            (Value::String(left), Value::String(right)) => left.bytes == right.bytes,
            (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
                left.iter().zip(right.iter()).all(|(a, b)| a.node.equals(b.node, are_equal))
            }
            (Value::Object(left), Value::Object(right)) if left.len() == right.len() => {
                left.iter().all(|member| {
                    let twin = right.find(member.name().bytes);
                    twin.is_some_and(|(_, twin)| member.node.equals(twin, are_equal))
                })
            }
            _ => false,
        }
    }
}

impl<'a> Items<'a> {
    #[inline]
    pub fn shape(self) -> Shape {
        match self {
            Self::Packed(shape, _) => shape,
            Self::Large(container) => container.shape(),
        }
    }

    pub fn len(self) -> usize {
        match self {
            Self::Packed(..) => self.iter().count(),
            Self::Large(container) => container.len(),
        }
    }

    pub fn is_empty(self) -> bool {
        self.get(0).is_none()
    }

    #[inline]
    pub fn iter(self) -> Entries<'a> {
        self.iter_from(0)
    }

    #[inline]
    pub fn iter_from(self, position: usize) -> Entries<'a> {
        match self {
            Self::Packed(shape, bytes) => {
                let mut entries = Entries::packed(shape, bytes);
                entries.by_ref().take(position).for_each(drop);
                entries
            }
            Self::Large(container) => container.iter_from(position),
        }
    }

    #[inline]
    pub fn get(self, position: usize) -> Option<Entry<'a>> {
        self.iter_from(position).next()
    }

    /// The position and the value of an object's member.
    #[inline]
    pub fn find(self, name: &[u8]) -> Option<(usize, Node<'a>)> {
        let found = match self {
            Self::Packed(_, bytes) => Entries::packed(Shape::Object, bytes).search(name),
            Self::Large(container) => container.find(name),
        };
        found.map(|(position, entry)| (position, entry.node))
    }

    /// About how many steps it takes to reach one entry.
    #[inline]
    pub fn search_cost(self) -> usize {
        match self {
            Self::Packed(_, bytes) => 1 + bytes.len() / 16,
            Self::Large(_) => 16,
        }
    }
}
