//! How a command's effects reach the journal: at once, or through a [stage](crate::journal::Stage).

use super::Transaction;
use crate::journal::Mark;

/// Longer effects are not worth copying twice.
const LONGEST_STAGED_BYTES: usize = 4096;

impl Transaction<'_> {
    /// Says that so many commands follow that a stage could pay.
    #[inline]
    pub fn allow_staging(&mut self) {
        self.may_stage = true;
    }

    /// Where this thread's last effects end in the journal, if it has had any.
    #[inline]
    pub fn appended(&mut self) -> Option<Mark> {
        if self.stage.take().is_some() {
            self.appended = Some(self.context.keyspace.journal.end());
        }
        self.appended
    }

    /// The locks under which they were made must still be held.
    #[inline]
    pub(super) fn append_effects(&mut self) {
        if !self.context.effects.is_empty() {
            self.append_or_stage();
        }
    }

    #[inline(never)]
    fn append_or_stage(&mut self) {
        let Self { context, locks, timing, stage, .. } = self;
        let second = context.config.persistence.aof.has_timestamps.then_some(context.now / 1000);
        // What the token orders, such as a change of functions, leaves no stamp in any shard.
        let is_ordered_by_shards = locks.token.is_none() && !locks.held().is_empty();
        match stage {
            Some(stage)
                if is_ordered_by_shards && context.effects.bytes() <= LONGEST_STAGED_BYTES =>
            {
                // The stopwatch puts commands that share no shard in the order in which they ran.
                let mut stamp = timing.last_lap.max(stage.last_stamp() + 1);
                locks.for_each_held(|contents| stamp = stamp.max(contents.last_stamp + 1));
                locks.for_each_held(|contents| contents.last_stamp = stamp);
                stage.add(&mut context.effects, stamp, second);
            }
            _ => {
                let (journal, thread) =
                    (&context.keyspace.journal, std::ptr::from_ref(context.counters).addr());
                let appended = journal.append(&mut context.effects, second, thread);
                self.appended = Some(appended.end);
                if appended.is_contended && self.may_stage && stage.is_none() {
                    *stage = Some(journal.open_stage());
                }
            }
        }
    }
}
