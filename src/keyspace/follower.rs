//! How one thread's writes reach the [search indexes](super::indexer).

use super::Entry;

/// Sees the writes to keys that hold, or held, a hash or a module's value.
pub trait Follower {
    /// Comes before [`Self::after`], if there is an old entry.
    fn before(&mut self, entry: &Entry);

    fn after(&mut self, key: &[u8], entry: Option<&Entry>, is_changed: bool);

    /// Makes the writes so far visible to queries, all at once. Their shards are still held.
    fn commit(&mut self);

    /// The shards have been released. `may_wait` unless the token is still held.
    fn rest(&mut self, may_wait: bool);
}
