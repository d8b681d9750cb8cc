//! A key with its value and its deadline, in one allocation.
//!
//! ```text
//! | header: 4 | key | (deadline: 8) | the bytes of a small string |
//! | header: 4 | key | (deadline: 8) | a List, Hash... | (the items of a small one) |
//! | header: 4 | key | (deadline: 8) | padding | a Vec, Stream... |
//! ```
//!
//! A 12-byte key with a 16-byte value takes 32 bytes, which is one of the allocator's size classes.
//! A small collection's items are an embedded [`Blob`], except while it is lent out for changing.

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::{ptr, slice};

use super::kind::{Kind, View};
use super::usage::Usage;
use crate::clock::UnixMillis;
use crate::collections::prefetch::Lines;
use crate::collections::record::RECORD_ALIGNMENT;
use crate::collections::table::Item;
use crate::collections::{Blob, Compactor, Record, size_class};
use crate::config::Config;
use crate::journal::Recreation;
use crate::number::parse_integer;
use crate::rdb::Output;
use crate::values::stepwise::{LargeForm, Transfer};
use crate::values::{
    Array, Hash, Labels, List, ModuleBox, ModuleValue, RawString, Set, SortedSet, StoredForm,
    Stream, Value,
};

/// A longer string gets an allocation of its own, so that RENAME and EXPIRE need not copy it.
const LONGEST_INLINE_STRING: usize = 4000;
/// Redis calls a string `embstr` if it and its key together are no longer than this.
const LONGEST_EMBSTR: usize = 41;
const DEADLINE_BYTES: usize = size_of::<UnixMillis>();

/// A type that an entry can hold: one of Redis's own, or any [`ModuleValue`].
pub trait Stored: Sized + 'static {
    fn into_entry(self, key: &[u8], deadline: Option<UnixMillis>) -> Entry;
    fn held_by(entry: &Entry) -> Option<&Self>;
    fn held_mut_by(entry: &mut Entry) -> Option<&mut Self>;
}

impl<T: ModuleValue> Stored for T {
    fn into_entry(self, key: &[u8], deadline: Option<UnixMillis>) -> Entry {
        Entry::with_object(key, ModuleBox(Box::new(self)), deadline)
    }

    fn held_by(entry: &Entry) -> Option<&Self> {
        ModuleBox::held_by(entry)?.downcast()
    }

    fn held_mut_by(entry: &mut Entry) -> Option<&mut Self> {
        ModuleBox::held_mut_by(entry)?.downcast_mut()
    }
}

/// A type that lies in the entry itself. Pointers are cast by its tag alone, so the trait is
/// private to this file, and `objects!` gives each type a tag of its own. The compiler sees only
/// bytes in an entry and lets it cross threads, so what it holds must be able to as well.
trait Tagged: Value + Send + Sync + 'static {
    const TAG: Tag;
}

macro_rules! objects {
    ($($type:ident),*) => {
        #[derive(Clone, Copy)]
        enum Tag {
            $($type,)*
        }

        /// In the order of their numbers.
        const TAGS: &[Tag] = &[$(Tag::$type),*];

        /// For each tag, one less than its type's alignment.
        const ALIGNMENT_MASKS: [u8; Header::TAG as usize + 1] = {
            let mut masks = [0; _];
            $(masks[Tag::$type as usize] = align_of::<$type>() as u8 - 1;)*
            masks
        };

        fn typed(tag: Tag, address: *mut u8) -> *mut dyn Object {
            match tag {
                $(Tag::$type => address.cast::<$type>(),)*
            }
        }

        $(impl Tagged for $type {
            const TAG: Tag = Tag::$type;
        }

        impl Stored for $type {
            #[inline]
            fn into_entry(self, key: &[u8], deadline: Option<UnixMillis>) -> Entry {
                Entry::with_object(key, self, deadline)
            }

            #[inline]
            fn held_by(entry: &Entry) -> Option<&Self> {
                // SAFETY: it points to an aligned value of this type, borrowed with the entry.
                entry.object_as().map(|object| unsafe { &*object })
            }

            #[inline]
            fn held_mut_by(entry: &mut Entry) -> Option<&mut Self> {
                let object = entry.object_as::<Self>()?;
                // SAFETY: the same, the entry is borrowed exclusively, and no blob is left embedded.
                unsafe {
                    if let Some(blob) = (*object).blob().filter(|blob| blob.is_embedded()) {
                        Blob::detach(object.cast::<Blob>().with_addr(ptr::from_ref(blob).addr()));
                    }
                    Some(&mut *object)
                }
            }
        })*
    };
}

objects!(RawString, List, Set, SortedSet, Hash, Stream, Array, ModuleBox);

const _: () = assert!(TAGS.len() <= Header::TAG as usize + 1, "a tag must fit its bits");

/// A value in an entry whose type is known only at run time.
trait Object: Value {
    /// What the write path asks before and after every change, in one dynamic call.
    fn measure(&self) -> Measures;
}

impl<T: Tagged> Object for T {
    fn measure(&self) -> Measures {
        let labels = self.labels().map_or(0, |labels| labels.as_ptr().addr());
        Measures { bytes: self.heap_bytes(), next_deadline: self.next_deadline(), labels }
    }
}

#[derive(Default)]
pub(super) struct Measures {
    pub bytes: usize,
    /// When a part of the value next expires.
    pub next_deadline: Option<UnixMillis>,
    /// The address of its labels, or 0.
    pub labels: usize,
}

/// From the highest bit down: how the key has been used, three flags, and the tag of its type.
#[derive(Clone, Copy)]
struct Header(u32);

const _: () = assert!(Header::MARK < 1 << Header::USAGE_SHIFT, "the usage overlaps the flags");

impl Header {
    const TAG: u32 = 0x0f;
    const IS_OBJECT: u32 = 1 << 4;
    const HAS_DEADLINE: u32 = 1 << 5;
    const MARK: u32 = 1 << 6;
    const USAGE_SHIFT: u32 = u32::BITS - Usage::BITS;
    const INLINE_STRING: Self = Self(Tag::RawString as u32);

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
        let mask = usize::from(ALIGNMENT_MASKS[(self.0 & Self::TAG) as usize]);
        let padding = (size_of::<Self>() + key_len).wrapping_neg() & mask;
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

    #[inline]
    pub fn holding(key: &[u8], value: impl Stored, deadline: Option<UnixMillis>) -> Self {
        value.into_entry(key, deadline)
    }

    fn with_object<T: Tagged>(key: &[u8], value: T, deadline: Option<UnixMillis>) -> Self {
        const { assert!(align_of::<T>() <= RECORD_ALIGNMENT) };
        // A longer value would put two bytes before the key, which the padding does not allow for.
        const { assert!(DEADLINE_BYTES + RECORD_ALIGNMENT + size_of::<T>() < 0xff) };
        let header = Header(T::TAG as u32 | Header::IS_OBJECT);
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
        self.view().kind()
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
        T::held_by(self)
    }

    #[inline]
    pub(super) fn downcast_mut<T: Stored>(&mut self) -> Option<&mut T> {
        T::held_mut_by(self)
    }

    #[inline]
    pub fn holds<T: Stored>(&self) -> bool {
        T::held_by(self).is_some()
    }

    #[inline]
    pub fn view(&self) -> View<'_> {
        let view = match self.tag() {
            Tag::RawString => self.as_string().map(View::String),
            Tag::List => self.downcast().map(View::List),
            Tag::Set => self.downcast().map(View::Set),
            Tag::SortedSet => self.downcast().map(View::SortedSet),
            Tag::Hash => self.downcast().map(View::Hash),
            Tag::Stream => self.downcast().map(View::Stream),
            Tag::Array => self.downcast().map(View::Array),
            Tag::ModuleBox => self.downcast().map(View::Module),
        };
        view.expect("an entry holds what its tag says")
    }

    /// See [`StoredForm::encode`].
    #[inline]
    pub fn encode(&self, out: &mut Output, config: &Config) {
        match self.value() {
            Some(value) => value.encode(out, config),
            None => self.as_string().unwrap_or_default().encode(out, config),
        }
    }

    /// With what ties a module's value to its key and to others, which DUMP leaves out.
    #[inline]
    pub fn encode_in_place(&self, out: &mut Output, config: &Config) {
        match self.downcast::<ModuleBox>() {
            Some(value) => value.0.write(Some(self.key()), out),
            None => self.encode(out, config),
        }
    }

    /// Whether encoding it in one piece could hold a shard for a millisecond or so.
    #[inline]
    pub fn is_huge(&self) -> bool {
        const HUGE_BYTES: usize = 128 * 1024;
        self.value()
            .is_some_and(|value| value.large_form().is_some() && value.heap_bytes() >= HUGE_BYTES)
    }

    /// See [`StoredForm::begin_transfer`].
    pub fn begin_transfer(
        &mut self,
        out: &mut Output,
        config: &Config,
    ) -> Option<Arc<dyn Transfer>> {
        let transfer = self.value_mut()?.begin_transfer(out, config)?;
        self.large_form()?.note_key(self.key());
        Some(transfer)
    }

    pub fn large_form(&self) -> Option<&dyn LargeForm> {
        self.value()?.large_form()
    }

    /// See [`StoredForm::recreate`].
    pub fn recreate(&self, commands: &mut Recreation) {
        match self.value() {
            Some(value) => value.recreate(commands),
            None => self.as_string().unwrap_or_default().recreate(commands),
        }
    }

    /// The value, unless it is a small string.
    #[inline(always)]
    pub(super) fn value(&self) -> Option<&dyn Value> {
        // SAFETY: the pointer is to a live object, borrowed along with the entry.
        self.object().map(|object| unsafe { &*object } as &dyn Value)
    }

    pub fn labels(&self) -> Option<&Labels> {
        self.value()?.labels()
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
        self.measure().bytes
    }

    #[inline(always)]
    pub(super) fn measure(&self) -> Measures {
        // SAFETY: the pointer is to a live object, borrowed along with the entry.
        let of_value =
            self.object().map(|object| unsafe { &*object }.measure()).unwrap_or_default();
        Measures { bytes: self.0.heap_bytes() + of_value.bytes, ..of_value }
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

    /// `None` for a module's value that cannot be copied.
    pub fn copy_to(&self, key: &[u8]) -> Option<Self> {
        let deadline = self.deadline();
        Some(match self.view() {
            View::String(text) => match self.downcast::<RawString>() {
                Some(raw) => Self::holding(key, raw.clone(), deadline),
                None => Self::string(key, text, deadline),
            },
            View::List(list) => Self::holding(key, list.clone(), deadline),
            View::Set(set) => Self::holding(key, set.clone(), deadline),
            View::SortedSet(set) => Self::holding(key, set.clone(), deadline),
            View::Hash(hash) => Self::holding(key, hash.clone(), deadline),
            View::Stream(stream) => Self::holding(key, stream.clone(), deadline),
            View::Array(array) => Self::holding(key, array.clone(), deadline),
            View::Module(value) => Self::holding(key, ModuleBox(value.0.copy()?), deadline),
        })
    }

    /// The same value under another key or deadline.
    pub fn relabelled(self, key: &[u8], deadline: Option<UnixMillis>) -> Self {
        self.large_form().into_iter().for_each(|form| form.note_key(key));
        let old = ManuallyDrop::new(self);
        let (payload, len) = old.payload();
        // SAFETY: the payload moves along with its header. The old record is dropped without its
        // object, which the new entry now owns.
        unsafe {
            let new = Self::assemble(*old.0.header(), key, deadline, payload, len);
            drop(ptr::read(&old.0));
            new.expose();
            new
        }
    }

    /// Ends a write. A small collection's items move into the entry, and room that held some before
    /// is given back.
    #[inline(always)]
    pub(super) fn settle(&mut self) {
        if matches!(self.tag(), Tag::List | Tag::Set | Tag::SortedSet | Tag::Hash | Tag::Array) {
            self.settle_object();
        }
    }

    fn settle_object(&mut self) {
        let Some(value) = self.value() else { return };
        let (blob, object_len) = (value.blob(), size_of_val(value));
        if blob.is_some_and(Blob::is_embedded) {
            return;
        }
        let (payload, old_len) = self.payload();
        let embedding = blob.and_then(|blob| {
            let (offset, size) =
                (ptr::from_ref(blob).addr() - payload.addr(), blob.size_if_embedded()?);
            // Just past the end of a size class, two allocations take less than one.
            let before_blob = payload.addr() - self.0.address().addr() + offset;
            let apart = size_class(before_blob + size_of::<Blob>()) + blob.heap_bytes();
            (size_class(before_blob + size) <= apart).then_some((offset, size))
        });
        let Some((offset, size)) = embedding else {
            if old_len != object_len {
                // SAFETY: with no blob embedded, the object is all that the payload needs.
                unsafe { self.resize_payload(object_len, object_len) };
            }
            return;
        };
        assert!(offset + size_of::<Blob>() == object_len, "a blob is its value's last field");
        // SAFETY: the blob gets its room, and nothing of the object lies there. An entry moves its
        // payload only whole and then exposes it, and detaches the blob before lending it mutably.
        unsafe {
            self.resize_payload(object_len, offset + size);
            Blob::embed(self.payload().0.add(offset).cast());
        }
    }

    /// # Safety
    /// The first `kept` bytes must be all that the payload needs, and no more than `len`.
    #[inline]
    unsafe fn resize_payload(&mut self, kept: usize, len: usize) {
        let (header, deadline) = (*self.0.header(), self.deadline());
        let gap = header.gap(self.key().len());
        // SAFETY: what is kept moves to the new record. Dropping the old one leaves its object alone.
        unsafe {
            if !self.0.resize_in_place(gap + len) {
                let record = Record::with_unwritten_value(header, self.key(), gap + len);
                fill(record.value_ptr(), deadline, gap, self.payload().0, kept);
                self.0 = record;
            }
        }
    }

    /// Nearly every command reads all of a string or of a small collection. Beyond this much, the
    /// processor sees the pattern by itself.
    #[inline(always)]
    pub(super) fn prefetch_value(&self) {
        self.0.prefetch_rest(640);
    }

    /// Of the entry's own allocation.
    #[inline]
    pub(super) fn defragment_record(&mut self, compactor: &mut Compactor) {
        self.0.defragment(compactor);
        self.expose();
    }

    /// See [`Value::defragment`].
    #[inline]
    pub(super) fn defragment_value(
        &mut self,
        cursor: u64,
        compactor: &mut Compactor,
    ) -> Option<u64> {
        self.value_mut()?.defragment(cursor, compactor)
    }

    /// The value, unless it lies wholly in the entry.
    #[inline]
    fn value_mut(&mut self) -> Option<&mut dyn Value> {
        if self.value()?.blob().is_some_and(Blob::is_embedded) {
            return None;
        }
        // SAFETY: it is a live object with no embedded blob, and the entry is borrowed exclusively.
        Some(unsafe { &mut *self.object()? })
    }

    /// Lets an embedded blob read its bytes after the payload has moved.
    #[inline]
    fn expose(&self) {
        self.0.value_ptr().expose_provenance();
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
    fn tag(&self) -> Tag {
        TAGS[(self.0.header().0 & Header::TAG) as usize]
    }

    #[inline]
    fn object_as<T: Tagged>(&self) -> Option<*mut T> {
        let bits = self.0.header().0 & (Header::TAG | Header::IS_OBJECT);
        (bits == T::TAG as u32 | Header::IS_OBJECT).then(|| self.payload().0.cast())
    }

    #[inline]
    fn object(&self) -> Option<*mut dyn Object> {
        self.0.header().has(Header::IS_OBJECT).then(|| typed(self.tag(), self.payload().0))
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
    use crate::values::list::{BlockLimit, End};

    fn bytes() -> impl Strategy<Value = Vec<u8>> {
        let length = prop_oneof![0..40usize, 240..270usize, 3990..4010usize];
        (length, any::<u8>()).prop_map(|(length, byte)| vec![byte; length])
    }

    proptest! {
        #![proptest_config(seeded(if cfg!(miri) { 12 } else { 500 }))]

        #[test]
        fn a_string_survives_each_change_of_shape(
            (key, new_key, text, new_text) in (bytes(), bytes(), bytes(), bytes()),
            (deadline, new_deadline) in any::<(Option<i64>, Option<i64>)>(),
        ) {
            let parts = |entry: &Entry| {
                (entry.key().to_vec(), entry.as_string().unwrap().to_vec(), entry.deadline())
            };
            let entry = Entry::string(&key, &text, deadline);
            let copy = entry.copy_to(&new_key).unwrap();
            assert_eq!(parts(&copy), (new_key.clone(), text.clone(), deadline));

            let mut entry = entry.relabelled(&new_key, new_deadline);
            let unchanged = (new_key.clone(), text, new_deadline);
            assert_eq!(parts(&entry), unchanged);

            let fitted = entry.overwrite_string(&new_text, deadline);
            let expected = if fitted { (new_key, new_text, deadline) } else { unchanged };
            assert_eq!(parts(&entry), expected);
        }
    }

    #[test]
    fn an_object_stays_aligned_and_keeps_its_type_under_any_key() {
        for key_len in (0..9).chain([254, 255]) {
            let mut entry = Entry::holding(b"old", RawString::from(b"text".to_vec()), None)
                .relabelled(&vec![b'k'; key_len], Some(1));
            entry.set_usage(Usage(u32::MAX));
            entry.set_mark(true);
            assert!(entry.move_deadline(2) && !entry.overwrite_string(b"", None));
            assert!(entry.downcast::<List>().is_none() && entry.downcast_mut::<Set>().is_none());
            assert!(ptr::from_ref(entry.downcast::<RawString>().unwrap()).is_aligned());
            let copy = entry.copy_to(b"copy").unwrap();
            drop(entry);
            assert_eq!((copy.as_string(), copy.deadline()), (Some(&b"text"[..]), Some(2)));
        }
        assert!(Entry::string(b"small", b"text", None).downcast::<RawString>().is_none());
    }

    #[test]
    fn a_collection_survives_moving_into_its_entry_and_out_again() {
        let (limit, mut model) = (BlockLimit::new(-2), Vec::new());
        let mut entry = Entry::holding(b"key", List::default(), None);
        for step in 0..80usize {
            let list = entry.downcast_mut::<List>().unwrap();
            if step < 40 {
                model.push(vec![step as u8; 30]);
                list.push(End::Right, &model[step], limit);
            } else {
                model.pop();
                list.discard(End::Right, 1, limit);
            }
            entry.settle();
            entry = entry.relabelled(&vec![b'k'; step * 4 % 290], (step % 2 == 0).then_some(1));

            entry.defragment_record(&mut Compactor::moving_everything());
            for entry in [&entry, &entry.copy_to(b"copy").unwrap()] {
                let items = entry.downcast::<List>().unwrap().items(End::Left);
                assert_eq!(Vec::from_iter(items.map(|item| item.to_vec())), model);
            }
            let is_embedded = entry.value().unwrap().blob().unwrap().is_embedded();
            match model.len() {
                1 => assert!(is_embedded),
                20.. => assert!(!is_embedded && entry.payload().1 == size_of::<List>()),
                _ => {}
            }
        }
    }

    #[test]
    fn a_typical_list_of_three_takes_64_bytes() {
        let mut list = List::default();
        (0..3).for_each(|_| list.push(End::Right, &[0; 13], BlockLimit::new(-2)));
        let mut entry = Entry::holding(&[0; 12], list, None);
        entry.settle();
        assert_eq!(entry.heap_bytes(), 64);
    }

    #[test]
    fn a_typical_string_takes_32_bytes() {
        assert_eq!(Entry::string(&[0; 12], &[0; 16], None).heap_bytes(), 32);
    }
}
