//! The bytes of a small collection, which can move into the allocation that holds their owner.
//!
//! ```text
//! on the heap   | ON_HEAP | pointer |  ->  | length: 8 | bytes | room |
//! embedded      | length: 2 | bytes, which run on past the end of the struct ... |
//! ```
//!
//! A keyspace entry [embeds](Blob::embed) a short blob after each write, so that a small collection
//! costs one allocation and one cache miss. An embedded blob can be read and cloned, but must not be
//! moved. So the entry [detaches](Blob::detach) it before it lends its value out for changing.

use std::alloc::{self, Layout};
use std::ops::{Deref, DerefMut, Range};
use std::{ptr, slice};

use super::prefetch::{Lines, NO_LINES};
use super::{Compactor, size_class};

const ON_HEAP: u16 = u16::MAX;
const LENGTH_BYTES: usize = size_of::<usize>();
/// Shorter blobs are on the heap only during a write, where room spares them from moving.
const SMALLEST_ALLOCATION: usize = 128;
/// Each write copies an embedded blob twice. Beyond this, a second allocation is a small share anyway.
const LONGEST_EMBEDDED: usize = 512;

#[repr(C, packed)]
pub struct Blob {
    /// [`ON_HEAP`], or the number of embedded bytes. With none, the blob is empty and can move.
    embedded_len: u16,
    heap: *mut u8,
}

// SAFETY: a blob owns its bytes and lends them out by the usual rules, like a `Box`.
unsafe impl Send for Blob {}
// SAFETY: as above; `&Blob` allows only reading.
unsafe impl Sync for Blob {}

impl Default for Blob {
    #[inline]
    fn default() -> Self {
        Self { embedded_len: 0, heap: ptr::null_mut() }
    }
}

impl Blob {
    #[inline]
    pub fn zeroed(len: usize) -> Self {
        let layout = layout(len);
        // SAFETY: the layout is not empty, and begins with aligned room for the length.
        unsafe {
            let heap = alloc::alloc_zeroed(layout);
            if heap.is_null() {
                alloc::handle_alloc_error(layout);
            }
            heap.cast::<usize>().write(len);
            Self { embedded_len: ON_HEAP, heap }
        }
    }

    #[inline]
    pub fn of(bytes: &[u8]) -> Self {
        let mut blob = Self::zeroed(bytes.len());
        blob.copy_from_slice(bytes);
        blob
    }

    /// Replaces a range with `added` bytes, and returns those for the caller to fill.
    #[inline(always)]
    pub fn splice(&mut self, replaced: Range<usize>, added: usize) -> &mut [u8] {
        if added == replaced.len() { &mut self[replaced] } else { self.resize(replaced, added) }
    }

    fn resize(&mut self, replaced: Range<usize>, added: usize) -> &mut [u8] {
        let (old_len, added) = (self.len(), replaced.start..replaced.start + added);
        let new_len = added.end + self[replaced.end..].len();
        if !self.is_on_heap() || allocation_size(new_len) != allocation_size(old_len) {
            let mut new = Self::zeroed(new_len);
            new[..added.start].copy_from_slice(&self[..added.start]);
            new[added.end..].copy_from_slice(&self[replaced.end..]);
            *self = new;
        } else {
            // SAFETY: both lengths have the layout of this allocation, all of which is initialized.
            unsafe {
                let bytes = self.heap.add(LENGTH_BYTES);
                if added.end < new_len {
                    ptr::copy(bytes.add(replaced.end), bytes.add(added.end), new_len - added.end);
                }
                self.heap.cast::<usize>().write(new_len);
            }
        }
        &mut self[added]
    }

    /// The size of its own allocation, if it has one.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        if self.is_on_heap() { allocation_size(self.len()) } else { 0 }
    }

    /// Where a search begins, unless that is beside the owner.
    #[inline]
    pub fn lines(&self) -> Lines {
        if self.is_on_heap() { [self.heap, self.heap.wrapping_add(64)] } else { NO_LINES }
    }

    pub fn defragment(&mut self, compactor: &mut Compactor) {
        if self.is_on_heap() {
            // SAFETY: the blob owns an allocation of this layout, and has the only pointer to it.
            self.heap = unsafe { compactor.allocation(self.heap, layout(self.len())) };
        }
    }

    #[inline]
    pub fn is_embedded(&self) -> bool {
        !self.is_on_heap() && self.embedded_len != 0
    }

    /// The room that [`Self::embed`] needs, if the blob is on the heap and short enough for that.
    #[inline]
    pub fn size_if_embedded(&self) -> Option<usize> {
        (self.is_on_heap() && self.len() <= LONGEST_EMBEDDED)
            .then(|| size_of::<Self>().max(size_of::<u16>() + self.len()))
    }

    /// Moves a blob's bytes to where the blob itself is.
    ///
    /// # Safety
    /// `this` must be valid for writing [`Self::size_if_embedded`] bytes. From then on those may
    /// move only all together, to a place whose provenance is exposed, and nobody may have a `&mut`
    /// to the blob until it is [detached](Self::detach).
    #[inline]
    pub unsafe fn embed(this: *mut Self) {
        this.expose_provenance();
        // SAFETY: the caller has made the room, and the bytes come from another allocation.
        unsafe {
            let old = this.replace(Self::default());
            (*this).embedded_len = old.len() as u16;
            ptr::copy_nonoverlapping(old.as_ptr(), (&raw mut (*this).heap).cast(), old.len());
        }
    }

    /// Gives an embedded blob an allocation of its own again.
    ///
    /// # Safety
    /// `this` must point to a blob that nobody has borrowed, and be valid for writing.
    #[inline]
    pub unsafe fn detach(this: *mut Self) {
        // SAFETY: the bytes are copied before they are overwritten, and need no dropping.
        unsafe { this.write((*this).clone()) }
    }

    #[inline(always)]
    fn is_on_heap(&self) -> bool {
        self.embedded_len == ON_HEAP
    }
}

#[inline(always)]
fn allocation_size(len: usize) -> usize {
    let size = LENGTH_BYTES + len;
    if size <= SMALLEST_ALLOCATION { SMALLEST_ALLOCATION } else { size_class(size) }
}

#[inline(always)]
fn layout(len: usize) -> Layout {
    Layout::from_size_align(allocation_size(len), align_of::<usize>())
        .expect("the bytes were slices in memory")
}

impl Deref for Blob {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        if self.is_on_heap() {
            // SAFETY: the allocation holds a length, and then that many bytes.
            return unsafe {
                slice::from_raw_parts(self.heap.add(LENGTH_BYTES), *self.heap.cast::<usize>())
            };
        }
        // `self` reaches only to the end of the struct, so the pointer takes its host's provenance.
        let start = ptr::with_exposed_provenance((&raw const self.heap).addr());
        // SAFETY: `embed` wrote that many bytes there, and exposed the allocation that holds them.
        unsafe { slice::from_raw_parts(start, self.embedded_len.into()) }
    }
}

impl DerefMut for Blob {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        if !self.is_on_heap() {
            debug_assert!(!self.is_embedded());
            return &mut [];
        }
        // SAFETY: as in `deref`, and `&mut self` makes the access exclusive.
        unsafe { slice::from_raw_parts_mut(self.heap.add(LENGTH_BYTES), self.len()) }
    }
}

impl Clone for Blob {
    #[inline]
    fn clone(&self) -> Self {
        Self::of(self)
    }
}

impl Drop for Blob {
    #[inline]
    fn drop(&mut self) {
        if self.is_on_heap() {
            // SAFETY: the blob owns the allocation, whose layout follows from its length.
            unsafe { alloc::dealloc(self.heap, layout(self.len())) }
        }
    }
}
