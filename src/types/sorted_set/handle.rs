//! How the skiplist refers to a member that the table owns.

use std::mem::{ManuallyDrop, transmute, transmute_copy};
use std::ptr::{self, NonNull};

use super::Cut;
use crate::types::Record;
use crate::types::table::Item;

/// A member as the key, and its score as the header.
pub type ScoredRecord = Record<f64>;

/// A copy of a record's one word, which owns nothing. It is aligned to four bytes, so that it packs
/// beside an `f32`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C, packed(4))]
pub struct Handle(NonNull<u8>);

// SAFETY: a handle only reads, and goes to another thread along with the record's owner.
unsafe impl Send for Handle {}

impl Handle {
    /// # Safety
    /// Once the record is dropped, the handle and its copies may only be compared, and no member
    /// read through them may be in use.
    #[inline]
    pub unsafe fn to(record: &ScoredRecord) -> Self {
        // SAFETY: a record is one pointer that is not null.
        Self(unsafe { transmute_copy(record) })
    }

    #[inline]
    pub fn score(self) -> f64 {
        *self.record().header()
    }

    #[inline]
    pub fn member(&self) -> &[u8] {
        // SAFETY: the bytes are in the record's allocation, which the handle's maker keeps alive.
        unsafe { &*ptr::from_ref(self.record().key()) }
    }

    /// The cut just after the member.
    #[inline]
    pub fn cut(&self) -> Cut<'_> {
        Cut::After(self.score(), self.member())
    }

    #[inline]
    pub fn prefetch(self) {
        self.record().prefetch();
    }

    #[inline]
    fn record(self) -> ManuallyDrop<ScoredRecord> {
        // SAFETY: the word came from a record, and this copy of it is never dropped.
        unsafe { transmute::<NonNull<u8>, ManuallyDrop<ScoredRecord>>(self.0) }
    }
}
