//! The structures that the keyspace and the values are built from: a hash table, packed records, and
//! the arithmetic of their memory.

mod member;
pub mod packed;
pub mod prefetch;
pub mod record;
pub mod table;

pub use member::Member;
pub use record::Record;
pub use table::Table;

/// How much a collection may hold and stay [packed](packed::Packed).
#[derive(Clone, Copy, Debug, Default)]
pub struct PackLimits {
    pub most_items: usize,
    pub longest_item: usize,
}

impl PackLimits {
    pub fn admit<'a>(self, count: usize, mut items: impl Iterator<Item = &'a [u8]>) -> bool {
        count <= self.most_items && items.all(|item| item.len() <= self.longest_item)
    }
}

/// Whether no two names are the same.
pub fn are_distinct<'a>(names: impl Iterator<Item = &'a [u8]> + Clone) -> bool {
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
