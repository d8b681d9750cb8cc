//! Where a thread gathers the effects of a batch, while other threads are appending too.
//!
//! Taking the journal's lock for every command would pass its cache lines from core to core, which
//! costs more than the commands do. So each thread stamps its effects and keeps them in a stage of its
//! own. Whoever next locks the journal, for any reason, first empties all stages into it in the order
//! of the stamps. Nobody can tell that from appending at once.
//!
//! A stamp must be higher than that of every earlier command which held one of the same shards.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::effects::{Commit, Effects};

/// A buffer that has grown beyond this is not kept for another batch.
const MOST_SPARE_BYTES: usize = 256 * 1024;

#[derive(Default)]
#[repr(align(128))]
pub struct StageBuffer(Mutex<Staged>);

#[derive(Default)]
struct Staged {
    effects: Effects,
    commits: Vec<StagedCommit>,
}

struct StagedCommit {
    stamp: u64,
    second: Option<i64>,
    records: Range<usize>,
}

impl StageBuffer {
    pub(super) fn add(&self, effects: &Effects, stamp: u64, second: Option<i64>) {
        let staged = &mut *self.0.lock();
        let records = staged.effects.extend(effects);
        staged.commits.push(StagedCommit { stamp, second, records });
    }
}

/// The stages that are open.
#[derive(Default)]
pub(super) struct Stages {
    open: Vec<Arc<StageBuffer>>,
    spare: Vec<Staged>,
}

impl Stages {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub fn open(&mut self) -> Arc<StageBuffer> {
        let buffer = Arc::new(StageBuffer(Mutex::new(self.spare.pop().unwrap_or_default())));
        self.open.push(buffer.clone());
        buffer
    }

    /// It must have been emptied.
    pub fn close(&mut self, buffer: &Arc<StageBuffer>) {
        self.open.retain(|other| !Arc::ptr_eq(other, buffer));
        self.spare.push(std::mem::take(&mut buffer.0.lock()));
    }

    /// Gives `append` each commit and its Unix time, oldest first.
    pub fn empty(&mut self, mut append: impl FnMut(Commit, Option<i64>)) {
        // All are locked at once, so that no commit is taken without those that it followed.
        let locked = Vec::from_iter(self.open.iter().map(|buffer| buffer.0.lock()));
        let filled = locked.into_iter().filter(|staged| !staged.commits.is_empty());
        let taken = Vec::from_iter(filled.map(|mut staged| {
            std::mem::replace(&mut *staged, self.spare.pop().unwrap_or_default())
        }));

        let commits =
            taken.iter().flat_map(|it| it.commits.iter().map(|commit| (commit, &it.effects)));
        let mut commits = Vec::from_iter(commits);
        commits.sort_by_key(|(commit, _)| commit.stamp);
        for (commit, effects) in commits {
            append(effects.part(commit.records.clone()), commit.second);
        }
        for mut staged in taken.into_iter().filter(|it| it.effects.bytes() <= MOST_SPARE_BYTES) {
            staged.effects.clear();
            staged.commits.clear();
            self.spare.push(staged);
        }
    }
}
