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
use crate::number::parse_integer;
use crate::types::prefetch::Lines;
use crate::types::record::RECORD_ALIGNMENT;
use crate::types::table::Item;
use crate::types::{Bloom, Hash, List, Record, Set, SortedSet, Stream, Value, size_class};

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

stored_types!(String => Vec<u8>, List => List, Set => Set, SortedSet => SortedSet, Hash => Hash, Bloom => Bloom, Stream => Stream);

/// A stored value whose type is known only at run time.
trait Object: Value {
    fn copy_to(&self, key: &[u8], deadline: Option<UnixMillis>) -> Entry;
}

impl<T: Stored> Object for T {
    fn copy_to(&self, key: &[u8], deadline: Option<UnixMillis>) -> Entry {
        Entry::holding(key, self.clone(), deadline)
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Header {
    usage: Usage,
    /// The kind in the low bits, and the flags below.
    form: u8,
}

impl Header {
    const KINDS: [Kind; 7] = [
        Kind::String,
        Kind::List,
        Kind::Set,
        Kind::SortedSet,
        Kind::Hash,
        Kind::Bloom,
        Kind::Stream,
    ];
    const KIND_BITS: u8 = 0x0f;
    const IS_OBJECT: u8 = 1 << 4;
    const HAS_DEADLINE: u8 = 1 << 5;
    const MARK: u8 = 1 << 6;
    const INLINE_STRING: Self = Self { usage: Usage([0; 3]), form: Kind::String as u8 };

    #[inline]
    fn with_deadline(self, has_deadline: bool) -> Self {
        let flag = if has_deadline { Self::HAS_DEADLINE } else { 0 };
        Self { form: self.form & !Self::HAS_DEADLINE | flag, ..self }
    }

    #[inline]
    fn is_object(self) -> bool {
        self.form & Self::IS_OBJECT != 0
    }

    /// The bytes between the key and the payload: the deadline, then an object's padding.
    #[inline]
    fn gap(self, key_len: usize) -> usize {
        let deadline = if self.form & Self::HAS_DEADLINE == 0 { 0 } else { DEADLINE_BYTES };
        let padding = (size_of::<Self>() + key_len).wrapping_neg() % RECORD_ALIGNMENT;
        deadline + if self.is_object() { padding } else { 0 }
    }
}

pub struct Entry(Record<Header>);

impl Entry {
    #[inline]
    pub fn string(key: &[u8], text: &[u8], deadline: Option<UnixMillis>) -> Self {
        if text.len() > LONGEST_INLINE_STRING {
            return Self::holding(key, text.to_vec(), deadline);
        }
        // SAFETY: the payload is the bytes of a string, as the header says.
        unsafe { Self::assemble(Header::INLINE_STRING, key, deadline, text.as_ptr(), text.len()) }
    }

    pub fn holding<T: Stored>(key: &[u8], value: T, deadline: Option<UnixMillis>) -> Self {
        const { assert!(align_of::<T>() <= RECORD_ALIGNMENT) };
        let header = Header { usage: Usage([0; 3]), form: T::KIND as u8 | Header::IS_OBJECT };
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
        Header::KINDS[usize::from(self.0.header().form & Header::KIND_BITS)]
    }

    #[inline]
    pub fn deadline(&self) -> Option<UnixMillis> {
        let has_deadline = self.0.header().form & Header::HAS_DEADLINE != 0;
        // SAFETY: with that flag, the record's value begins with a deadline.
        has_deadline.then(|| unsafe { self.0.value_ptr().cast::<UnixMillis>().read_unaligned() })
    }

    /// A key lives through the millisecond of its deadline.
    #[inline]
    pub fn has_expired(&self, now: UnixMillis) -> bool {
        self.deadline().is_some_and(|deadline| deadline < now)
    }

    #[inline]
    pub fn as_string(&self) -> Option<&[u8]> {
        if self.0.header().is_object() {
            return self.downcast::<Vec<u8>>().map(Vec::as_slice);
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

    #[inline(always)]
    pub fn heap_bytes(&self) -> usize {
        size_class(self.0.heap_bytes()) + self.value().map_or(0, Value::heap_bytes)
    }

    #[inline]
    pub fn usage(&self) -> Usage {
        self.0.header().usage
    }

    #[inline]
    pub(super) fn set_usage(&mut self, usage: Usage) {
        self.0.header_mut().usage = usage;
    }

    #[inline]
    pub fn with_usage(mut self, usage: Usage) -> Self {
        self.set_usage(usage);
        self
    }

    /// See [`snapshot`](super::snapshot).
    #[inline]
    pub(super) fn mark(&self) -> bool {
        self.0.header().form & Header::MARK != 0
    }

    #[inline]
    pub(super) fn set_mark(&mut self, mark: bool) {
        let form = &mut self.0.header_mut().form;
        *form = *form & !Header::MARK | if mark { Header::MARK } else { 0 };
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
        let header = self.0.header().with_deadline(deadline.is_some());
        if header.is_object() || text.len() > LONGEST_INLINE_STRING {
            return false;
        }
        // SAFETY: the old payload needs no dropping, and `fill` writes the whole of the new value.
        unsafe {
            let fits = self.0.resize_in_place(header.gap(self.key().len()) + text.len());
            if fits {
                *self.0.header_mut() = header;
                self.fill(deadline, text.as_ptr());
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
        let header = header.with_deadline(deadline.is_some());
        // SAFETY: `fill` writes all of the value that is ever read; the padding is not.
        unsafe {
            let mut entry =
                Self(Record::with_unwritten_value(header, key, header.gap(key.len()) + len));
            entry.fill(deadline, payload);
            entry
        }
    }

    /// # Safety
    /// The header and the record's length must already describe this deadline and payload.
    #[inline]
    unsafe fn fill(&mut self, deadline: Option<UnixMillis>, payload: *const u8) {
        let (start, len) = self.payload();
        // SAFETY: the caller made room for both, and `&mut self` means that they lie elsewhere.
        unsafe {
            if let Some(deadline) = deadline {
                self.0.value_ptr().cast::<UnixMillis>().write_unaligned(deadline);
            }
            ptr::copy_nonoverlapping(payload, start, len);
        }
    }

    #[inline]
    fn payload(&self) -> (*mut u8, usize) {
        let gap = self.0.header().gap(self.key().len());
        (self.0.value_ptr().wrapping_add(gap), self.0.value_len() - gap)
    }

    #[inline]
    fn holds<T: Stored>(&self) -> bool {
        self.0.header().form & (Header::KIND_BITS | Header::IS_OBJECT)
            == T::KIND as u8 | Header::IS_OBJECT
    }

    #[inline]
    fn object(&self) -> Option<*mut dyn Object> {
        self.0.header().is_object().then(|| typed(self.kind(), self.payload().0))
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
    fn the_header_names_every_kind_in_order() {
        assert!(Header::KINDS.iter().enumerate().all(|(index, &kind)| kind as usize == index));
    }

    #[test]
    fn a_typical_string_takes_32_bytes() {
        assert_eq!(Entry::string(&[0; 12], &[0; 16], None).heap_bytes(), 32);
    }
}
