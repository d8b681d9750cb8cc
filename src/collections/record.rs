//! A header, a key and a value in one allocation, behind one word.
//!
//! ```text
//! handle:      | key length: 8 | value length: 8 | address: 48 |
//! allocation:  | header | (lengths) | key | value |
//! ```
//!
//! On x86-64 and on Arm, addresses take at most 48 bits unless a program asks the system for more.
//! That leaves room for short lengths in the handle, so only a record with a part of 255 bytes or
//! more spends memory on them: two bytes for a value of up to 64 KB, and otherwise sixteen.
//! Every allocation's address is checked, so an allocator that tags its
//! pointers, as Arm's memory tagging does, causes a panic and no stray access.

use std::alloc::{self, Layout};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::slice;

use super::prefetch::Lines;
use super::table::Item;
use super::{Compactor, allocated_bytes};
use crate::sys::cpu::prefetch;

const ADDRESS_BITS: u32 = 48;
/// The lengths in the handle of a record that keeps the real ones in its allocation.
const LONG: usize = 0xffff;
/// The value's length in the handle of a record that keeps only that one in its allocation.
const LONG_VALUE: usize = 0xff;
pub const RECORD_ALIGNMENT: usize = 8;

const _: () = assert!(usize::BITS == 64, "Ruddle needs a 64-bit target");
const _: () = assert!(size_of::<Option<Record>>() == 8);

/// See [`Record::alias`].
pub type Alias = [u8; 7];

/// A set's member, a hash's field with its value, or the body of a keyspace entry.
pub struct Record<Header: Copy = ()> {
    handle: NonNull<u8>,
    header: PhantomData<Header>,
}

// SAFETY: a record owns its allocation and lends it out by the usual rules, like a `Box`.
unsafe impl<Header: Copy + Send> Send for Record<Header> {}
// SAFETY: as above; `&Record` allows only reading.
unsafe impl<Header: Copy + Sync> Sync for Record<Header> {}

/// Where a record's parts lie in its allocation.
#[derive(Clone, Copy)]
struct RecordLayout {
    key_start: usize,
    key_len: usize,
    value_len: usize,
}

impl RecordLayout {
    #[inline]
    fn value_start(self) -> usize {
        self.key_start + self.key_len
    }

    /// The allocator sets this much aside anyway, so a value can grow to it in place.
    #[inline]
    fn size(self) -> usize {
        allocated_bytes((self.value_start() + self.value_len).max(1))
    }

    #[inline]
    fn layout(self) -> Layout {
        Layout::from_size_align(self.size(), RECORD_ALIGNMENT)
            .expect("the parts were slices in memory")
    }
}

impl<Header: Copy> Record<Header> {
    const HEADER_BYTES: usize = size_of::<Header>();

    pub fn new(header: Header, key: &[u8], value: &[u8]) -> Self {
        // SAFETY: the whole value is written before the record is returned.
        unsafe {
            let record = Self::with_unwritten_value(header, key, value.len());
            ptr::copy_nonoverlapping(value.as_ptr(), record.value_ptr(), value.len());
            record
        }
    }

    /// # Safety
    /// The value must be written through [`Self::value_ptr`] before it is read as bytes, which
    /// cloning does too. Its length must be so far below `usize::MAX` that the size cannot wrap.
    #[inline]
    pub unsafe fn with_unwritten_value(header: Header, key: &[u8], value_len: usize) -> Self {
        const { assert!(align_of::<Header>() <= RECORD_ALIGNMENT) };
        let (shape, lengths) = Self::plan(key.len(), value_len);
        let layout = shape.layout();
        // SAFETY: the layout is not empty, is aligned for the header, and has room for every part
        // at the offsets of `shape`.
        unsafe {
            let base = alloc::alloc(layout);
            if base.is_null() {
                alloc::handle_alloc_error(layout);
            }
            assert!(base.addr() >> ADDRESS_BITS == 0, "an address takes more than 48 bits");
            base.cast::<Header>().write(header);
            Self::write_lengths(base, shape, lengths);
            ptr::copy_nonoverlapping(key.as_ptr(), base.add(shape.key_start), key.len());
            Self { handle: Self::handle(base, lengths), header: PhantomData }
        }
    }

    #[inline]
    pub fn header(&self) -> &Header {
        // SAFETY: the allocation begins with an aligned, initialized header.
        unsafe { &*self.base().cast() }
    }

    #[inline]
    pub fn header_mut(&mut self) -> &mut Header {
        // SAFETY: as in `header`, and `&mut self` makes the access exclusive.
        unsafe { &mut *self.base().cast() }
    }

    #[inline]
    pub fn key(&self) -> &[u8] {
        let shape = self.shape();
        // SAFETY: the key was written there when the record was made.
        unsafe { slice::from_raw_parts(self.base().add(shape.key_start), shape.key_len) }
    }

    #[inline]
    pub fn value(&self) -> &[u8] {
        // SAFETY: the value is within the allocation, and its maker wrote it.
        unsafe { slice::from_raw_parts(self.value_ptr(), self.value_len()) }
    }

    #[inline]
    pub fn value_len(&self) -> usize {
        self.shape().value_len
    }

    #[inline]
    pub fn value_ptr(&self) -> *mut u8 {
        self.base().wrapping_add(self.shape().value_start())
    }

    /// Changes the value's length if that needs no other allocation, and says whether it did.
    ///
    /// # Safety
    /// As for [`Self::with_unwritten_value`].
    #[inline]
    pub unsafe fn resize_in_place(&mut self, value_len: usize) -> bool {
        let old = self.shape();
        if old.value_len == value_len {
            return true;
        }
        let (new, lengths) = Self::plan(old.key_len, value_len);
        if new.key_start != old.key_start || new.size() != old.size() {
            return false;
        }
        // SAFETY: the key starts where it did, so there is the same room before it.
        unsafe { Self::write_lengths(self.base(), new, lengths) };
        self.handle = Self::handle(self.base(), lengths);
        true
    }

    /// Replaces the value if that needs no allocation, and says whether it did.
    #[inline]
    pub fn overwrite_value(&mut self, value: &[u8]) -> bool {
        // SAFETY: the whole of the resized value is written. The source cannot overlap it, since
        // the record is borrowed exclusively.
        unsafe {
            let fits = self.resize_in_place(value.len());
            if fits {
                ptr::copy_nonoverlapping(value.as_ptr(), self.value_ptr(), value.len());
            }
            fits
        }
    }

    /// The size of the allocation.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.shape().size()
    }

    /// This may move the record, which ends its [aliases](Self::alias).
    #[inline]
    pub fn defragment(&mut self, compactor: &mut Compactor) {
        let lengths = self.handle.addr().get() >> ADDRESS_BITS;
        // SAFETY: the record owns an allocation of this layout, and has the only pointer to it.
        let base = unsafe { compactor.allocation(self.base(), self.shape().layout()) };
        assert!(base.addr() >> ADDRESS_BITS == 0, "an address takes more than 48 bits");
        self.handle = Self::handle(base, lengths);
    }

    /// Starts loading what follows its [first two lines](Item::lines), up to `most` bytes in all. It
    /// may have to wait for the first, which can hold the length.
    #[inline(always)]
    pub fn prefetch_rest(&self, most: usize) {
        const LINE: usize = 64;
        let shape = self.shape();
        let last = (shape.value_start() + shape.value_len).min(most).saturating_sub(1);
        let mut offset = LINE;
        while offset < last {
            offset += LINE;
            prefetch(self.base().wrapping_add(offset.min(last)));
        }
    }

    /// Where the allocation is.
    #[inline]
    pub fn address(&self) -> *const u8 {
        self.base()
    }

    /// A seven-byte reference to a record that has no value: its handle, without the byte for the
    /// value's length. An alias owns nothing.
    #[inline]
    pub fn alias(&self) -> Alias {
        debug_assert_eq!(self.value_len(), 0);
        let [a, b, c, d, e, f, _, key_len] = self.handle.expose_provenance().get().to_le_bytes();
        [a, b, c, d, e, f, key_len]
    }

    /// # Safety
    /// The alias must come from a record of this type, which stays alive and unchanged while the
    /// copy is read. The copy must be neither changed nor dropped.
    #[inline]
    pub unsafe fn from_alias([a, b, c, d, e, f, key_len]: Alias) -> ManuallyDrop<Self> {
        let value_len = if key_len == 0xff { 0xff } else { 0 };
        let word = usize::from_le_bytes([a, b, c, d, e, f, value_len, key_len]);
        // SAFETY: it is the handle of a record again, and so not null.
        let handle = unsafe { NonNull::new_unchecked(ptr::with_exposed_provenance_mut(word)) };
        ManuallyDrop::new(Self { handle, header: PhantomData })
    }

    /// The shape of a new record, and the lengths for its handle.
    #[inline]
    fn plan(key_len: usize, value_len: usize) -> (RecordLayout, usize) {
        let shape = |key_start| RecordLayout { key_start, key_len, value_len };
        if key_len < 0xff && value_len < 0xff {
            (shape(Self::HEADER_BYTES), key_len << 8 | value_len)
        } else if key_len < 0xff && value_len <= u16::MAX.into() {
            (shape(Self::HEADER_BYTES + size_of::<u16>()), key_len << 8 | LONG_VALUE)
        } else {
            (shape(Self::HEADER_BYTES + size_of::<[usize; 2]>()), LONG)
        }
    }

    /// Writes those that the handle has no room for.
    ///
    /// # Safety
    /// `base` must be an allocation with this [plan](Self::plan).
    #[inline]
    unsafe fn write_lengths(base: *mut u8, shape: RecordLayout, lengths: usize) {
        // SAFETY: the plan leaves room for them right after the header.
        unsafe {
            let place = base.add(Self::HEADER_BYTES);
            if lengths == LONG {
                place.cast::<[usize; 2]>().write_unaligned([shape.key_len, shape.value_len]);
            } else if lengths & 0xff == LONG_VALUE {
                place.cast::<u16>().write_unaligned(shape.value_len as u16);
            }
        }
    }

    #[inline]
    fn shape(&self) -> RecordLayout {
        let lengths = self.handle.addr().get() >> ADDRESS_BITS;
        let (key_len, value_len) = (lengths >> 8, lengths & 0xff);
        if value_len != LONG_VALUE {
            return RecordLayout { key_start: Self::HEADER_BYTES, key_len, value_len };
        }
        std::hint::cold_path();
        if lengths != LONG {
            // SAFETY: such a record has its value's length right after the header.
            let value_len =
                unsafe { self.base().add(Self::HEADER_BYTES).cast::<u16>().read_unaligned() };
            let key_start = Self::HEADER_BYTES + size_of::<u16>();
            return RecordLayout { key_start, key_len, value_len: value_len.into() };
        }
        // SAFETY: a long record has its lengths right after the header.
        let [key_len, value_len] =
            unsafe { self.base().add(Self::HEADER_BYTES).cast::<[usize; 2]>().read_unaligned() };
        RecordLayout { key_start: Self::HEADER_BYTES + size_of::<[usize; 2]>(), key_len, value_len }
    }

    #[inline]
    fn handle(base: *mut u8, lengths: usize) -> NonNull<u8> {
        NonNull::new(base.map_addr(|address| address | lengths << ADDRESS_BITS))
            .expect("an allocation is not at address zero")
    }

    #[inline]
    fn base(&self) -> *mut u8 {
        self.handle.as_ptr().map_addr(|handle| handle & ((1 << ADDRESS_BITS) - 1))
    }
}

impl<Header: Copy> Item for Record<Header> {
    #[inline]
    fn key(&self) -> &[u8] {
        self.key()
    }

    #[inline]
    fn lines(&self) -> Lines {
        // The record's first cache line, and its second if it reaches into one. The lengths in a
        // long record's handle add up to 510, which also selects the second line.
        let lengths = self.handle.addr().get() >> ADDRESS_BITS;
        let end = Self::HEADER_BYTES + (lengths >> 8) + (lengths & 0xff);
        [self.base(), self.base().wrapping_add(end.saturating_sub(1).min(64))]
    }
}

impl<Header: Copy> Clone for Record<Header> {
    fn clone(&self) -> Self {
        Self::new(*self.header(), self.key(), self.value())
    }
}

impl<Header: Copy> Drop for Record<Header> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the record owns the allocation, and resizing in place keeps its layout.
        unsafe { alloc::dealloc(self.base(), self.shape().layout()) }
    }
}

#[cfg(test)]
mod tests {
    use super::Record;

    #[test]
    fn an_alias_reads_as_its_record() {
        for key_len in [0, 1, 254, 255, 70_000] {
            let record = Record::new(1.5f64, &vec![b'k'; key_len], &[]);
            // SAFETY: the record outlives the copy.
            let copy = unsafe { Record::<f64>::from_alias(record.alias()) };
            assert_eq!((*copy.header(), copy.key(), copy.value()), (1.5, record.key(), &[][..]));
        }
    }

    #[test]
    fn a_value_is_overwritten_only_within_the_same_allocation() {
        for (old, new, fits) in [(3, 7, true), (3, 8, false), (290, 295, true), (255, 254, false)] {
            let mut record = Record::new(1.5f64, b"k", &vec![b'o'; old]);
            assert_eq!(record.overwrite_value(&vec![b'n'; new]), fits, "{old} to {new}");
            let value = if fits { vec![b'n'; new] } else { vec![b'o'; old] };
            assert_eq!((record.key(), record.value()), (&b"k"[..], &*value));
        }
    }

    #[test]
    fn parts_read_back_on_both_sides_of_the_long_form() {
        for key_len in [0, 1, 254, 255, 256, 70_000] {
            for value_len in [0, 1, 254, 255, 256, 65_535, 65_536] {
                let (key, value) = (vec![b'k'; key_len], vec![b'v'; value_len]);
                let record = Record::new(1.5f64, &key, &value).clone();
                assert_eq!((*record.header(), record.key(), record.value()), (1.5, &*key, &*value));
            }
        }
    }
}
