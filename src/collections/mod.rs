//! The structures that the keyspace and the values are built from: a hash table, packed records, and
//! the arithmetic of their memory.

pub mod atom;
mod blob;
mod compactor;
pub mod hex;
mod member;
pub mod packed;
pub mod prefetch;
pub mod record;
mod rows;
pub mod table;
mod unaligned_box;

use std::alloc::{self, Layout};
use std::ptr;

pub use atom::Atom;
pub use blob::Blob;
pub use compactor::Compactor;
pub use member::Member;
pub use record::Record;
pub use rows::Rows;
pub use table::Table;
pub use unaligned_box::UnalignedBox;

/// How much a collection may hold and stay [packed](packed::Packed).
#[derive(Clone, Copy, Debug, Default)]
pub struct PackLimits {
    pub most_items: usize,
    pub longest_item: usize,
}

impl PackLimits {
    pub fn admit(self, count: usize, mut items: impl Iterator<Item: AsRef<[u8]>>) -> bool {
        count <= self.most_items && items.all(|item| item.as_ref().len() <= self.longest_item)
    }
}

/// Whether no two names are the same.
pub fn are_distinct(names: impl Iterator<Item: AsRef<[u8]>> + Clone) -> bool {
    // Each name sets one bit. Only where that was set already are the earlier names compared.
    let mut seen = [0u64; 64];
    names.clone().enumerate().all(|(index, name)| {
        let hash = table::hash(name.as_ref());
        let (word, bit) = (&mut seen[(hash / 64 % 64) as usize], 1 << (hash % 64));
        std::mem::replace(word, *word | bit) & bit == 0
            || names.clone().take(index).all(|earlier| earlier.as_ref() != name.as_ref())
    })
}

/// The bytes that the allocator sets aside for a request: a multiple of 8, or beyond 64 one of
/// four sizes to each doubling. `.cargo/config.toml` asks it for the steps of 8.
#[inline]
pub fn size_class(bytes: usize) -> usize {
    let step = 1 << ((bytes.saturating_sub(1) | 32).ilog2() - 2);
    (bytes + step - 1) & !(step - 1)
}

/// The memory that a request of any size takes. The largest have no class, but whole slices of the
/// allocator's address space, all of which a huge page makes resident.
#[inline]
pub fn allocated_bytes(bytes: usize) -> usize {
    const SLICE_BYTES: usize = 64 << 10;
    const LARGEST_CLASS: usize = 80 << 10;
    if bytes <= LARGEST_CLASS { size_class(bytes) } else { bytes.next_multiple_of(SLICE_BYTES) }
}

/// Unlike `vec![0; len]` this can fail, and unlike filling a reserved `Vec` it touches no page.
/// It fails for no bytes too.
pub fn try_zeroed(len: usize) -> Option<Box<[u8]>> {
    let layout = Layout::array::<u8>(len).ok().filter(|_| len > 0)?;
    // SAFETY: the layout is not empty, it is that of a boxed slice of `len` bytes, and the
    // allocator has set them all.
    unsafe {
        let start = alloc::alloc_zeroed(layout);
        (!start.is_null()).then(|| Box::from_raw(ptr::slice_from_raw_parts_mut(start, len)))
    }
}
