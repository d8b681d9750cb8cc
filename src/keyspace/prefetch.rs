//! Prefetching for a group of requests, one step of every lookup at a time.

use super::{Database, Db, Entry, KeyHash};
use crate::types::Table;
use crate::types::prefetch::{Lines, NO_LINES, Step, prefetch_lines};
use crate::types::table::Position;

/// How many lookups have their addresses gathered before any is loaded.
const BURST: usize = 32;

impl Db<'_> {
    /// Starts loading what lookups of these keys will need, and of these members of collections.
    pub fn prefetch(&self, database: Database, keys: &[KeyHash], members: &[(KeyHash, Position)]) {
        for step in [Step::Bucket, Step::Item] {
            self.load(database, keys, |&key| key, |table, key| table.lines(key.position(), step));
        }
        for step in [Step::Bucket, Step::Item] {
            self.load(
                database,
                members,
                |&(key, _)| key,
                |table, &(key, member)| {
                    table
                        .probable(key.position())
                        .and_then(Entry::value)
                        .map_or(NO_LINES, |value| value.lines(member, step))
                },
            );
        }
    }

    /// For the token's holder, who is about to add these keys. It keeps their shards.
    pub fn prefetch_held(&mut self, database: Database, keys: impl Iterator<Item = KeyHash>) {
        for key in keys {
            if let Some(partition) = self.locks.get_mut(key.shard()).partition(database) {
                prefetch_lines(partition.table.lines(key.position(), Step::Bucket));
            }
        }
    }

    /// The addresses are found under the locks, and loaded after: an atomic instruction waits for
    /// the prefetches before it to be translated, which would make their TLB misses take turns.
    /// A shard that is busy is skipped.
    #[inline]
    fn load<T>(
        &self,
        database: Database,
        lookups: &[T],
        key_of: impl Fn(&T) -> KeyHash,
        lines_of: impl Fn(&Table<Entry>, &T) -> Lines,
    ) {
        for burst in lookups.chunks(BURST) {
            let mut wanted = [NO_LINES; BURST];
            for (lookup, lines) in burst.iter().zip(&mut wanted) {
                if let Some(contents) =
                    self.context.keyspace.shards[key_of(lookup).shard()].contents.try_lock()
                    && let Some(partition) = contents.partition(database)
                {
                    *lines = lines_of(&partition.table, lookup);
                }
            }
            wanted[..burst.len()].iter().copied().for_each(prefetch_lines);
        }
    }
}
