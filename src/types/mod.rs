//! The data structures. They know nothing of locks, clients or the protocol.

pub mod bitmap;
pub mod bloom;
pub mod geo;
pub mod hash;
pub mod hyperloglog;
pub mod list;
pub mod packed;
pub mod prefetch;
pub mod raw_string;
pub mod record;
pub mod set;
pub mod sorted_set;
pub mod stream;
pub mod table;

pub use bloom::Bloom;
pub use hash::Hash;
pub use list::List;
pub use raw_string::RawString;
pub use record::Record;
pub use set::Set;
pub use sorted_set::SortedSet;
pub use stream::Stream;
pub use table::Table;

use crate::clock::UnixMillis;
use prefetch::{Lines, NO_LINES, Step};

/// What the keyspace needs to know of a value. Every method takes constant time, because the write
/// path asks before and after each change.
pub trait Value: Send {
    /// Whether the value has lost its last item, so that its key must go.
    fn is_exhausted(&self) -> bool;

    /// The memory that the value owns, not counting `size_of::<Self>()`.
    fn heap_bytes(&self) -> usize;

    /// What OBJECT ENCODING answers.
    fn encoding(&self) -> &'static str;

    /// When a part of the value, such as a hash's field, next expires.
    fn next_deadline(&self) -> Option<UnixMillis> {
        None
    }

    /// What a lookup of the member at this position will read.
    fn lines(&self, _member: table::Position, _step: Step) -> Lines {
        NO_LINES
    }
}

/// How much a collection may hold and stay [packed](packed::Packed).
#[derive(Clone, Copy, Debug, Default)]
pub struct PackLimits {
    pub most_items: usize,
    pub longest_item: usize,
}

impl PackLimits {
    fn admit<'a>(self, count: usize, mut items: impl Iterator<Item = &'a [u8]>) -> bool {
        count <= self.most_items && items.all(|item| item.len() <= self.longest_item)
    }
}

/// Whether no two names are the same.
fn are_distinct<'a>(names: impl Iterator<Item = &'a [u8]> + Clone) -> bool {
    // Each name sets one bit. Only where that was set already are the earlier names compared.
    let mut seen = [0u64; 64];
    names.clone().enumerate().all(|(index, name)| {
        let hash = table::hash(name);
        let (word, bit) = (&mut seen[(hash / 64 % 64) as usize], 1 << (hash % 64));
        std::mem::replace(word, *word | bit) & bit == 0
            || names.clone().take(index).all(|earlier| earlier != name)
    })
}

/// The bytes that the allocator sets aside for a request: a multiple of 16, or beyond 128 one of
/// four sizes to each doubling.
#[inline]
pub fn size_class(bytes: usize) -> usize {
    let mut step = 16;
    if bytes > 128 {
        std::hint::cold_path();
        step = 1 << ((bytes - 1).ilog2() - 2);
    }
    (bytes + step - 1) & !(step - 1)
}
