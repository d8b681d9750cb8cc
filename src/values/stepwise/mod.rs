//! Saving a huge collection a few items at a time, as it was at one moment, while writes go on.
//!
//! The saver opens a [`Transfer`], and the collection keeps a [`Tap`] to it. The saver then comes back
//! again and again, each time under the shard's lock, for the next items. A writer that is about to
//! change an item which has not been saved yet hands over the old one first. A collection that is
//! dropped too soon is left to its transfer whole.
//!
//! So a write costs at most one item or one block more, and memory grows only with what is changed.

mod blocks;
mod members;
#[cfg(test)]
mod tests;

use std::any::Any;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

pub use blocks::{BlockProgress, Ticket, Ticketed};
pub use members::{ChangedMembers, ScanProgress};

use crate::rdb::Output;

/// How many members one step saves. That holds a shard for some tens of microseconds.
pub const MEMBERS_PER_STEP: usize = 256;

/// The large form of a type. Its `Drop` must call [`Tap::bequeath`].
pub trait Stepwise: Default + Send + Sync + 'static {
    /// How far a transfer has got.
    type Progress: Send;

    fn tap(&self) -> &Tap<Self>;

    /// Writes the next few items, and says whether there may be more.
    fn save_step(&self, progress: &mut Self::Progress, out: &mut Output) -> bool;
}

/// A [`Stepwise`] of any type.
pub trait LargeForm: Any {
    /// Lets its transfer, if it has one, find it under another key.
    fn note_key(&self, key: &[u8]);
}

impl<F: Stepwise> LargeForm for F {
    fn note_key(&self, key: &[u8]) {
        self.tap().outlet().into_iter().for_each(|outlet| outlet.state.lock().key = key.into());
    }
}

/// The saver's end.
pub trait Transfer: Send + Sync {
    /// Where the collection was last seen.
    fn key(&self) -> Box<[u8]>;

    /// Appends the next items to `out`, from `candidate` or from a collection that has been dropped.
    /// Says whether there may be more, or `None` if neither is the one that is being saved.
    fn step(&self, candidate: Option<&dyn LargeForm>, out: &mut Vec<u8>) -> Option<bool>;
}

/// The collection's end. It closes by itself when the transfer is dropped.
pub struct Tap<F: Stepwise>(Option<Weak<Outlet<F>>>);

struct Outlet<F: Stepwise> {
    compresses: bool,
    state: Mutex<State<F>>,
}

struct State<F: Stepwise> {
    key: Box<[u8]>,
    progress: F::Progress,
    /// The old items that writers have handed over.
    handed_over: Vec<u8>,
    dropped: Option<F>,
}

impl<F: Stepwise> Tap<F> {
    /// The items are to follow what `head` has so far.
    pub fn open(&mut self, progress: F::Progress, head: &Output) -> Arc<dyn Transfer> {
        let state = State { key: Box::default(), progress, handed_over: Vec::new(), dropped: None };
        let outlet = Arc::new(Outlet { compresses: head.compresses(), state: Mutex::new(state) });
        self.0 = Some(Arc::downgrade(&outlet));
        outlet
    }

    /// Call it before every change. `hand_over` runs only during a transfer.
    #[inline(always)]
    pub fn before_change(&self, hand_over: impl FnOnce(&mut F::Progress, &mut Output)) {
        if self.0.is_some() {
            self.hand_over(hand_over);
        }
    }

    /// Leaves a collection that is being dropped to its transfer, if it has one.
    pub fn bequeath(form: &mut F) {
        if let Some(outlet) = form.tap().outlet() {
            outlet.state.lock().dropped = Some(std::mem::take(form));
        }
    }

    #[cold]
    #[inline(never)]
    fn hand_over(&self, hand_over: impl FnOnce(&mut F::Progress, &mut Output)) {
        if let Some(outlet) = self.outlet() {
            let State { progress, handed_over, .. } = &mut *outlet.state.lock();
            hand_over(progress, &mut Output::new(handed_over, outlet.compresses));
        }
    }

    fn outlet(&self) -> Option<Arc<Outlet<F>>> {
        self.0.as_ref()?.upgrade()
    }
}

impl<F: Stepwise> Default for Tap<F> {
    fn default() -> Self {
        Self(None)
    }
}

/// A copy of a collection is not the one that is being saved.
impl<F: Stepwise> Clone for Tap<F> {
    fn clone(&self) -> Self {
        Self(None)
    }
}

impl<F: Stepwise> Transfer for Outlet<F> {
    fn key(&self) -> Box<[u8]> {
        self.state.lock().key.clone()
    }

    fn step(&self, candidate: Option<&dyn LargeForm>, out: &mut Vec<u8>) -> Option<bool> {
        let State { progress, handed_over, dropped, .. } = &mut *self.state.lock();
        let is_ours =
            |form: &&F| form.tap().0.as_ref().is_some_and(|tap| std::ptr::eq(tap.as_ptr(), self));
        let candidate = candidate.and_then(|form| (form as &dyn Any).downcast_ref());
        let form = candidate.filter(is_ours).or(dropped.as_ref())?;
        out.append(handed_over);
        Some(form.save_step(progress, &mut Output::new(out, self.compresses)))
    }
}
