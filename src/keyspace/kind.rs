//! The types of value, for the commands that take a key of any.

use crate::values::{Array, Hash, List, ModuleBox, ModuleType, Set, SortedSet, Stream};

/// A value's type, as clients know it.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    String,
    List,
    Set,
    SortedSet,
    Hash,
    Stream,
    Array,
    Module(&'static ModuleType),
}

impl Kind {
    /// Those that belong to no module.
    pub const OWN: [Self; 7] = [
        Self::String,
        Self::List,
        Self::Set,
        Self::SortedSet,
        Self::Hash,
        Self::Stream,
        Self::Array,
    ];

    /// What TYPE answers.
    pub fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::List => "list",
            Self::Set => "set",
            Self::SortedSet => "zset",
            Self::Hash => "hash",
            Self::Stream => "stream",
            Self::Array => "array",
            Self::Module(module_type) => module_type.name,
        }
    }
}

/// An entry's value, whatever its type.
pub enum View<'a> {
    String(&'a [u8]),
    List(&'a List),
    Set(&'a Set),
    SortedSet(&'a SortedSet),
    Hash(&'a Hash),
    Stream(&'a Stream),
    Array(&'a Array),
    Module(&'a ModuleBox),
}

impl View<'_> {
    #[inline]
    pub fn kind(&self) -> Kind {
        match self {
            Self::String(_) => Kind::String,
            Self::List(_) => Kind::List,
            Self::Set(_) => Kind::Set,
            Self::SortedSet(_) => Kind::SortedSet,
            Self::Hash(_) => Kind::Hash,
            Self::Stream(_) => Kind::Stream,
            Self::Array(_) => Kind::Array,
            Self::Module(value) => Kind::Module(value.0.module_type()),
        }
    }
}
