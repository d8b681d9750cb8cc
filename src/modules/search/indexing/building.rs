//! Indexing the keys that are older than a definition. One thread scans for one index at a time.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::index::Index;
use crate::engine::{Instance, serve_waiters};
use crate::keyspace::{INDEXED_DATABASE, Source, Token, Transaction};

/// A database this small is scanned at once, so the index is whole when its command is answered.
const FEW_KEYS: usize = 2048;
/// How many keys are looked at in one step.
const STEP: usize = 64;

/// The first is being scanned, so there is a thread exactly while it is not empty.
#[derive(Clone, Default)]
pub struct Builder(Arc<Mutex<VecDeque<Arc<Index>>>>);

impl Builder {
    /// Every shard must be held.
    pub fn build(&self, index: &Arc<Index>, instance: &Weak<Instance>, txn: &mut Transaction) {
        txn.within(INDEXED_DATABASE, |txn| {
            // After a file is loaded, its indexes must answer as they did before it was saved.
            let is_now = txn.key_count() <= FEW_KEYS || txn.source() == Source::File;
            if is_now || !self.enqueue(index, instance) {
                txn.entries().for_each(|entry| index.add_existing(entry));
            }
        });
    }

    /// Fails if no thread can be started.
    fn enqueue(&self, index: &Arc<Index>, instance: &Weak<Instance>) -> bool {
        let mut waiting = self.0.lock();
        if waiting.is_empty() {
            let (builder, instance) = (self.clone(), instance.clone());
            let thread = std::thread::Builder::new().name("indexer".into());
            if thread
                .stack_size(crate::workers::STACK_BYTES)
                .spawn(move || builder.run(&instance))
                .is_err()
            {
                return false;
            }
        }
        index.progress.lock().scans_left += 1;
        waiting.push_back(index.clone());
        true
    }

    fn run(&self, instance: &Weak<Instance>) {
        let mut next = self.0.lock().front().cloned();
        while let Some(index) = next {
            scan(&index, instance);
            index.progress.lock().scans_left -= 1;
            let mut waiting = self.0.lock();
            waiting.pop_front();
            next = waiting.front().cloned();
        }
    }
}

fn scan(index: &Index, instance: &Weak<Instance>) {
    let (mut cursor, mut seen) = (Some(0), 0);
    // The server is not kept alive for this.
    while let (Some(from), Some(instance), false) = (cursor, instance.upgrade(), index.is_dropped())
    {
        let next = step(index, &instance, from, None)
            .or_else(|| step(index, &instance, from, Some(instance.keyspace.blocking_token())));
        let (next, keys) = next.expect("with the token it cannot fail");
        (cursor, seen) = (Some(next).filter(|&next| next != 0), seen + STEP);
        index.keep_up(true);
        index.progress.lock().share = (seen as f64 / keys.max(1) as f64).min(0.99);
    }
    drop(index.read(None));
}

/// Returns the next cursor and the number of keys, or `None` if it needs the token.
fn step<'k>(
    index: &Index,
    instance: &'k Instance,
    cursor: u64,
    token: Option<Token<'k>>,
) -> Option<(u64, usize)> {
    let mut txn = Transaction::new(&instance.keyspace, instance.config());
    if let Some(token) = token {
        txn.grant(token);
        txn.lock_on_demand().ok()?;
    }
    txn.begin_command(0, INDEXED_DATABASE, false);
    let next = txn.scan(cursor, STEP, txn.has_token(), |entry| index.add_existing(entry));
    if txn.has_ready_keys() {
        serve_waiters(instance, &mut txn);
    }
    txn.finish();
    Some((next.ok()?, txn.key_count()))
}
