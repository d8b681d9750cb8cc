//! Prefetching for a group of requests, one step of every lookup at a time.

use super::{Database, Entry, KeyHash, Transaction};
use crate::collections::prefetch::{Step, prefetch_lines};
use crate::collections::table::{Item, Position, Probe};
use crate::sys::cpu::prefetch_for_writing;

/// How many lookups go together. Their shards are held meanwhile, for under a microsecond. More would
/// hold up other threads, and a core cannot wait for more cache misses at once anyway.
const BURST: usize = 16;

impl Transaction<'_> {
    /// Starts loading what lookups of these keys will need, and of members of some of them, which
    /// `members` names by their index. Each key gets a hint at its entry. A shard that is busy is
    /// skipped. If any is held already, it keeps those that it takes.
    #[inline(never)]
    pub fn prefetch(
        &mut self,
        database: Database,
        keys: &mut [KeyHash],
        members: &[(usize, Position)],
    ) {
        let keeps_shards = !self.locks.held().is_empty();
        for (burst, first) in keys.chunks_mut(BURST).zip((0..).step_by(BURST)) {
            // Another thread has had some of these locks last, and each would be a miss of its own.
            burst.iter().for_each(|&key| self.expect_lock(key));
            // All locks come first: an atomic instruction waits for the prefetches before it to be
            // translated, which would make their TLB misses take turns.
            burst.iter().for_each(|key| self.locks.try_acquire(key.shard()));
            let mut probes = [None; BURST];
            for (&key, probe) in burst.iter().zip(&mut probes) {
                *probe = self.probe(database, key);
                probe.iter().for_each(|probe| prefetch_lines(probe.bucket_lines()));
            }
            let mut entries = [None; BURST];
            for ((key, probe), entry) in burst.iter_mut().zip(&probes).zip(&mut entries) {
                if let Some((probable, hint)) = probe.and_then(Probe::probable) {
                    probable.prefetch();
                    (*key, *entry) = (key.with_hint(hint), Some(probable));
                }
            }
            entries.iter().flatten().for_each(|entry| entry.prefetch_value());
            for step in [Step::Bucket, Step::Item] {
                for &(index, member) in members {
                    let entry = entries.get(index.wrapping_sub(first)).copied().flatten();
                    if let Some(value) = entry.and_then(Entry::value) {
                        prefetch_lines(value.lines(member, step));
                    }
                }
            }
            if !keeps_shards {
                self.locks.release();
            }
        }
    }

    #[inline(always)]
    pub fn expect_lock(&self, key: KeyHash) {
        prefetch_for_writing(&self.context.keyspace.shards[key.shard()]);
    }

    /// For the token's holder, who is about to add these keys. It keeps their shards.
    pub fn prefetch_held(&mut self, database: Database, keys: impl Iterator<Item = KeyHash>) {
        for key in keys {
            self.locks.get_mut(key.shard());
            self.probe(database, key).iter().for_each(|probe| prefetch_lines(probe.bucket_lines()));
        }
    }

    #[inline(always)]
    fn probe(&self, database: Database, key: KeyHash) -> Option<Probe<'_, Entry>> {
        self.locks.if_held(key.shard())?.partition(database)?.table.probe(key.position())
    }
}
