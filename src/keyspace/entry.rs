//! A key with its value and its deadline, in one allocation.
//!
//! ```text
//! | header: 4 | key | (deadline: 8) | the bytes of a small string |
//! | header: 4 | key | (deadline: 8) | padding | a Vec, List, Hash... |
//! ```
//!
//! A 12-byte key with a 16-byte value takes 32 bytes, which is one of the allocator's size classes.

use std::mem::ManuallyDrop;
use std::{ptr, slice};

use super::usage::Usage;
use crate::clock::UnixMillis;
use crate::collections::prefetch::Lines;
use crate::collections::record::RECORD_ALIGNMENT;
use crate::collections::table::Item;
use crate::collections::{Record, size_class};
use crate::number::parse_integer;
use crate::values::{Bloom, Hash, List, RawString, Set, SortedSet, Stream, Value};

/// A longer string gets an allocation of its own, so that RENAME and EXPIRE need not copy it.
const LONGEST_INLINE_STRING: usize = 4000;
/// Redis calls a string `embstr` if it and its key together are no longer than this.
const LONGEST_EMBSTR: usize = 41;
const DEADLINE_BYTES: usize = size_of::<UnixMillis>();

/// A value's type, as clients know it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    String,
    List,
    Set,
    SortedSet,
    Hash,
    Bloom,
    Stream,
}

impl Kind {
    pub const ALL: [Self; 7] = [
        Self::String,
        Self::List,
        Self::Set,
        Self::SortedSet,
        Self::Hash,
        Self::Bloom,
        Self::Stream,
    ];

    /// What TYPE answers.
    pub fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::List => "list",
            Self::Set => "set",
            Self::SortedSet => "zset",
            Self::Hash => "hash",
            Self::Bloom => "MBbloom--",
            Self::Stream => "stream",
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
    Bloom(&'a Bloom),
    Stream(&'a Stream),
}

/// A type that an entry can hold. Entries tell them apart by `KIND` alone, so it is implemented
/// only here, once for each kind.
pub trait Stored: Value + Clone + 'static {
    const KIND: Kind;
}

macro_rules! stored_types {
    ($($kind:ident => $type:ty),*) => {
        $(impl Stored for $type {
            const KIND: Kind = Kind::$kind;
        })*

        fn typed(kind: Kind, address: *mut u8) -> *mut dyn Object {
            match kind {
                $(Kind::$kind => address.cast::<$type>(),)*
            }
        }
    };
}

stored_types!(String => RawString, List => List, Set => Set, SortedSet => SortedSet, Hash => Hash, Bloom => Bloom, Stream => Stream);

/// A stored value whose type is known only at run time.
trait Object: Value {
    /// What the write path asks before and after every change, in one dynamic call.
    fn measure(&self) -> (usize, Option<UnixMillis>);

    fn copy_to(&self, key: &[u8], deadline: Option<UnixMillis>) -> Entry;
}

impl<T: Stored> Object for T {
    fn measure(&self) -> (usize, Option<UnixMillis>) {
        (self.heap_bytes(), self.next_deadline())
    }

    fn copy_to(&self, key: &[u8], deadline: Option<UnixMillis>) -> Entry {
        Entry::holding(key, self.clone(), deadline)
    }
}

/// From the top: the usage, three flags and the kind.
#[derive(Clone, Copy)]
struct Header(u32);

impl Header {
    const KIND: u32 = 0x0f;
    const IS_OBJECT: u32 = 1 << 4;
    const HAS_DEADLINE: u32 = 1 << 5;
    const MARK: u32 = 1 << 6;
    const USAGE_SHIFT: u32 = u32::BITS - Usage::BITS;
    const INLINE_STRING: Self = Self(Kind::String as u32);

    #[inline]
    fn has(self, flag: u32) -> bool {
        self.0 & flag != 0
    }

    #[inline]
    fn with(self, flag: u32, is_set: bool) -> Self {
        Self(self.0 & !flag | if is_set { flag } else { 0 })
    }

    /// The bytes between the key and the payload: the deadline, then an object's padding.
    #[inline]
    fn gap(self, key_len: usize) -> usize {
        let deadline = if self.has(Self::HAS_DEADLINE) { DEADLINE_BYTES } else { 0 };
        let padding = (size_of::<Self>() + key_len).wrapping_neg() % RECORD_ALIGNMENT;
        deadline + if self.has(Self::IS_OBJECT) { padding } else { 0 }
    }
}

pub struct Entry(Record<Header>);

impl Entry {
    #[inline]
    pub fn string(key: &[u8], text: &[u8], deadline: Option<UnixMillis>) -> Self {
        if text.len() > LONGEST_INLINE_STRING {
            return Self::holding(key, RawString::from(text.to_vec()), deadline);
        }
        // SAFETY: the payload is the bytes of a string, as the header says.
        unsafe { Self::assemble(Header::INLINE_STRING, key, deadline, text.as_ptr(), text.len()) }
    }

    pub fn holding<T: Stored>(key: &[u8], value: T, deadline: Option<UnixMillis>) -> Self {
        const { assert!(align_of::<T>() <= RECORD_ALIGNMENT) };
        let header = Header(T::KIND as u32 | Header::IS_OBJECT);
        let value = ManuallyDrop::new(value);
        // SAFETY: the payload is a `T`, as the header says, and its old owner forgets it.
        unsafe { Self::assemble(header, key, deadline, (&raw const value).cast(), size_of::<T>()) }
    }

    #[inline]
    pub fn key(&self) -> &[u8] {
        self.0.key()
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        Kind::ALL[(self.0.header().0 & Header::KIND) as usize]
    }

    #[inline]
    pub fn deadline(&self) -> Option<UnixMillis> {
        let has_deadline = self.0.header().has(Header::HAS_DEADLINE);
        // SAFETY: with that flag, the record's value begins with a deadline.
        has_deadline.then(|| unsafe { self.0.value_ptr().cast::<UnixMillis>().read_unaligned() })
    }

    /// A key lives through the millisecond of its deadline.
    #[inline]
    pub fn has_expired(&self, now: UnixMillis) -> bool {
        self.deadline().is_some_and(|deadline| deadline < now)
    }

    #[inline(always)]
    pub fn as_string(&self) -> Option<&[u8]> {
        if self.0.header().has(Header::IS_OBJECT) {
            return self.downcast().map(RawString::as_slice);
        }
        let (start, len) = self.payload();
        // SAFETY: a payload that is no object is a string's bytes.
        Some(unsafe { slice::from_raw_parts(start, len) })
    }

    #[inline]
    pub fn downcast<T: Stored>(&self) -> Option<&T> {
        // SAFETY: the payload is an aligned `T`, borrowed along with the entry.
        self.holds::<T>().then(|| unsafe { &*self.payload().0.cast() })
    }

    #[inline]
    pub(super) fn downcast_mut<T: Stored>(&mut self) -> Option<&mut T> {
        // SAFETY: as in `downcast`, and `&mut self` makes the access exclusive.
        self.holds::<T>().then(|| unsafe { &mut *self.payload().0.cast() })
    }

    #[inline]
    pub fn view(&self) -> View<'_> {
        let view = match self.kind() {
            Kind::String => self.as_string().map(View::String),
            Kind::List => self.downcast().map(View::List),
            Kind::Set => self.downcast().map(View::Set),
            Kind::SortedSet => self.downcast().map(View::SortedSet),
            Kind::Hash => self.downcast().map(View::Hash),
            Kind::Bloom => self.downcast().map(View::Bloom),
            Kind::Stream => self.downcast().map(View::Stream),
        };
        view.expect("an entry holds what its kind says")
    }

    /// The value, unless it is a small string.
    #[inline(always)]
    pub(super) fn value(&self) -> Option<&dyn Value> {
        // SAFETY: the pointer is to a live object, borrowed along with the entry.
        self.object().map(|object| unsafe { &*object } as &dyn Value)
    }

    /// What OBJECT ENCODING answers.
    pub fn encoding(&self) -> &'static str {
        match (self.value(), self.as_string().unwrap_or_default()) {
            (Some(value), _) => value.encoding(),
            (None, text) if parse_integer(text).is_some() => "int",
            (None, text) if self.key().len() + text.len() <= LONGEST_EMBSTR => "embstr",
            (None, _) => "raw",
        }
    }

    pub fn heap_bytes(&self) -> usize {
        self.measure().0
    }

    /// Its memory, and when a part of its value next expires.
    #[inline(always)]
    pub(super) fn measure(&self) -> (usize, Option<UnixMillis>) {
        let own_bytes = size_class(self.0.heap_bytes());
        let Some(object) = self.object() else { return (own_bytes, None) };
        // SAFETY: the pointer is to a live object, borrowed along with the entry.
        let (bytes, next_deadline) = unsafe { &*object }.measure();
        (own_bytes + bytes, next_deadline)
    }

    #[inline]
    pub fn usage(&self) -> Usage {
        Usage(self.0.header().0 >> Header::USAGE_SHIFT)
    }

    #[inline]
    pub(super) fn set_usage(&mut self, usage: Usage) {
        let header = self.0.header_mut();
        header.0 = (usage.0 << Header::USAGE_SHIFT) | (header.0 % (1 << Header::USAGE_SHIFT));
    }

    #[inline]
    pub fn with_usage(mut self, usage: Usage) -> Self {
        self.set_usage(usage);
        self
    }

    /// See [`snapshot`](super::snapshot).
    #[inline]
    pub(super) fn mark(&self) -> bool {
        self.0.header().has(Header::MARK)
    }

    #[inline]
    pub(super) fn set_mark(&mut self, mark: bool) {
        let header = self.0.header_mut();
        *header = header.with(Header::MARK, mark);
    }

    pub fn copy_to(&self, key: &[u8]) -> Self {
        match self.object() {
            // SAFETY: the pointer is to a live object, borrowed along with the entry.
            Some(object) => unsafe { &*object }.copy_to(key, self.deadline()),
            None => Self::string(key, self.as_string().unwrap_or_default(), self.deadline()),
        }
    }

    /// The same value under another key or deadline.
    pub fn relabelled(self, key: &[u8], deadline: Option<UnixMillis>) -> Self {
        let old = ManuallyDrop::new(self);
        let (payload, len) = old.payload();
        // SAFETY: the payload moves with its header. Only the old record is dropped, not its object.
        unsafe {
            let new = Self::assemble(*old.0.header(), key, deadline, payload, len);
            drop(ptr::read(&old.0));
            new
        }
    }

    /// Moves the deadline, if the entry has room for one, and says whether it did.
    #[inline]
    pub(super) fn move_deadline(&mut self, deadline: UnixMillis) -> bool {
        let has_room = self.deadline().is_some();
        if has_room {
            // SAFETY: the record's value begins with a deadline.
            unsafe { self.0.value_ptr().cast::<UnixMillis>().write_unaligned(deadline) };
        }
        has_room
    }

    /// Replaces a string and its deadline if that needs no allocation, and says whether it did.
    #[inline(always)]
    pub(super) fn overwrite_string(&mut self, text: &[u8], deadline: Option<UnixMillis>) -> bool {
        let header = self.0.header().with(Header::HAS_DEADLINE, deadline.is_some());
        if header.has(Header::IS_OBJECT) || text.len() > LONGEST_INLINE_STRING {
            return false;
        }
        let gap = header.gap(self.key().len());
        // SAFETY: the old payload needs no dropping, and `fill` writes the whole of the new value.
        unsafe {
            let fits = self.0.resize_in_place(gap + text.len());
            if fits {
                let value = self.0.value_ptr();
                *self.0.header_mut() = header;
                fill(value, deadline, gap, text.as_ptr(), text.len());
            }
            fits
        }
    }

    /// # Safety
    /// `payload` must point to `len` bytes of what `header` describes. The entry then owns it.
    #[inline]
    unsafe fn assemble(
        header: Header,
        key: &[u8],
        deadline: Option<UnixMillis>,
        payload: *const u8,
        len: usize,
    ) -> Self {
        let header = header.with(Header::HAS_DEADLINE, deadline.is_some());
        let gap = header.gap(key.len());
        // SAFETY: `fill` writes all of the value that is ever read; the padding is not.
        unsafe {
            let record = Record::with_unwritten_value(header, key, gap + len);
            fill(record.value_ptr(), deadline, gap, payload, len);
            Self(record)
        }
    }

    #[inline]
    fn payload(&self) -> (*mut u8, usize) {
        let gap = self.0.header().gap(self.key().len());
        (self.0.value_ptr().wrapping_add(gap), self.0.value_len() - gap)
    }

    #[inline]
    pub(super) fn holds<T: Stored>(&self) -> bool {
        self.0.header().0 & (Header::KIND | Header::IS_OBJECT) == T::KIND as u32 | Header::IS_OBJECT
    }

    #[inline]
    fn object(&self) -> Option<*mut dyn Object> {
        self.0.header().has(Header::IS_OBJECT).then(|| typed(self.kind(), self.payload().0))
    }
}

/// Writes a record's value.
///
/// # Safety
/// It must have room for `gap` bytes, the deadline among them, and `len` more from elsewhere.
#[inline(always)]
unsafe fn fill(
    value: *mut u8,
    deadline: Option<UnixMillis>,
    gap: usize,
    payload: *const u8,
    len: usize,
) {
    // SAFETY: the caller has made room for both.
    unsafe {
        if let Some(deadline) = deadline {
            value.cast::<UnixMillis>().write_unaligned(deadline);
        }
        ptr::copy_nonoverlapping(payload, value.add(gap), len);
    }
}

impl Item for Entry {
    #[inline]
    fn key(&self) -> &[u8] {
        self.key()
    }

    #[inline]
    fn lines(&self) -> Lines {
        self.0.lines()
    }
}

impl Drop for Entry {
    #[inline]
    fn drop(&mut self) {
        if let Some(object) = self.object() {
            // SAFETY: the entry owns its object, and nothing uses it after this.
            unsafe { object.drop_in_place() };
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn bytes() -> impl Strategy<Value = Vec<u8>> {
        let length = prop_oneof![0..40usize, 240..270usize, 3990..4010usize];
        (length, any::<u8>()).prop_map(|(length, byte)| vec![byte; length])
    }

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn a_string_survives_each_change_of_shape(
            (key, new_key, text, new_text) in (bytes(), bytes(), bytes(), bytes()),
            (deadline, new_deadline) in any::<(Option<i64>, Option<i64>)>(),
        ) {
            let parts = |entry: &Entry| (entry.key().to_vec(), entry.as_string().unwrap().to_vec(), entry.deadline());
            let entry = Entry::string(&key, &text, deadline);
            assert_eq!(parts(&entry.copy_to(&new_key)), (new_key.clone(), text.clone(), deadline));

            let mut entry = entry.relabelled(&new_key, new_deadline);
            let unchanged = (new_key.clone(), text, new_deadline);
            assert_eq!(parts(&entry), unchanged);

            let fitted = entry.overwrite_string(&new_text, deadline);
            assert_eq!(parts(&entry), if fitted { (new_key, new_text, deadline) } else { unchanged });
        }
    }

    #[test]
    fn the_kinds_are_listed_in_the_order_of_their_numbers() {
        assert!(Kind::ALL.iter().enumerate().all(|(index, &kind)| kind as usize == index));
    }

    #[test]
    fn a_typical_string_takes_32_bytes() {
        assert_eq!(Entry::string(&[0; 12], &[0; 16], None).heap_bytes(), 32);
    }
}
