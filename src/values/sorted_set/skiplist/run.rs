//! A block of the lowest level: some neighbouring members, in order.
//!
//! Beside each member's handle is a *hint*: its score's distance from the block's middle score, as
//! the top three bytes of an `f32`. Hints sort as scores do, so a search reads a member's record only
//! where hints tie. Whole scores would take half as much memory again. Shortened scores, rather
//! than distances, would tie for timestamps.

use super::{count_before, insert_snugly, prefetch_all};
use crate::values::sorted_set::Cut;
use crate::values::sorted_set::handle::Handle;

#[derive(Clone, Copy)]
pub struct Element {
    hint: Hint,
    pub handle: Handle,
}

const _: () = assert!(size_of::<Element>() == 10);

#[derive(Clone, Copy)]
struct Hint([u8; 3]);

impl Hint {
    #[inline]
    fn new(score: f64, origin: f64) -> Self {
        let [_, top @ ..] = ((score - origin) as f32).to_le_bytes();
        Self(top)
    }

    #[inline]
    fn distance(self) -> f32 {
        let [low, middle, high] = self.0;
        f32::from_le_bytes([0, low, middle, high])
    }
}

#[derive(Default)]
pub struct Elements {
    pub entries: Vec<Element>,
    /// Finite, so that no hint is NaN.
    origin: f64,
}

impl Elements {
    /// A run of members that are in order.
    pub fn of(handles: &[Handle]) -> Self {
        Self::new(handles.iter().map(|&handle| Element { hint: Hint([0; 3]), handle }).collect())
    }

    /// A run of entries that are in order, whatever their hints were.
    pub fn new(mut entries: Vec<Element>) -> Self {
        entries.shrink_to_fit();
        entries.iter().for_each(|entry| entry.handle.prefetch());
        let middle = entries.get(entries.len() / 2).map(|entry| entry.handle.score());
        let origin = middle.filter(|score| score.is_finite()).unwrap_or_default();
        entries.iter_mut().for_each(|entry| entry.hint = Hint::new(entry.handle.score(), origin));
        Self { entries, origin }
    }

    /// The number of members before a cut.
    #[inline]
    pub fn rank_of_cut(&self, cut: Cut) -> usize {
        prefetch_all(&self.entries);
        count_before(
            &self.entries,
            cut.score().map(|score| Hint::new(score, self.origin).distance()),
            |entry| entry.hint.distance(),
            |Element { handle, .. }| cut.is_past(handle.score(), || handle.member()),
        )
    }

    /// Comparing handles reads no record, however many scores tie.
    #[inline]
    pub fn rank_of(&self, handle: Handle) -> usize {
        prefetch_all(&self.entries);
        self.entries
            .iter()
            .position(|entry| entry.handle == handle)
            .expect("every member is listed")
    }

    #[inline]
    pub fn insert(&mut self, handle: Handle) {
        let index = self.rank_of_cut(handle.cut());
        insert_snugly(
            &mut self.entries,
            index,
            Element { hint: Hint::new(handle.score(), self.origin), handle },
        );
    }
}
