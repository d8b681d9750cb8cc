//! How a handler says what it has done to a key.

use super::events::Event;

/// What [`KeyHandle::changed`](super::KeyHandle::changed) takes. Most commands pass an [`Event`].
///
/// | Change | Journaled | Breaks watches and caches | Keyspace event |
/// |---|---|---|---|
/// | An [`Event`], or [`Event::times`] | yes | yes | yes |
/// | [`Self::Unannounced`] | yes | yes | no |
/// | [`Self::Bookkeeping`] | yes | no | no |
pub enum Change {
    /// So many items, which count towards the save points. With none, nothing has changed.
    Items(Event, usize),
    /// For a command that has no event, or that announces it once its other keys have changed too.
    Unannounced,
    /// It leaves the value as a reader knows it, as a change to a stream's consumer groups does.
    Bookkeeping,
}

impl From<Event> for Change {
    #[inline]
    fn from(event: Event) -> Self {
        event.times(1)
    }
}

impl Event {
    /// A change to `count` items of a collection, which is announced once, unless that is none.
    #[inline]
    pub fn times(self, count: usize) -> Change {
        Change::Items(self, count)
    }
}
