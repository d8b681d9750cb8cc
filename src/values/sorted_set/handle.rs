//! How the skiplist refers to a member that the table owns.

use std::mem::ManuallyDrop;
use std::ptr;

use super::Cut;
use crate::collections::Record;
use crate::collections::record::Alias;
use crate::collections::table::Item;

/// A record whose key is a member, and whose header is that member's score.
pub type ScoredRecord = Record<f64>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Handle(Alias);

impl Handle {
    /// # Safety
    /// The record must not change while it is read through the handle or a copy of it. Once the
    /// record is dropped they may only be compared, and no member read through them may be in use.
    #[inline]
    pub unsafe fn to(record: &ScoredRecord) -> Self {
        Self(record.alias())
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
        // SAFETY: the handle's maker keeps the record alive and unchanged.
        unsafe { ScoredRecord::from_alias(self.0) }
    }
}
