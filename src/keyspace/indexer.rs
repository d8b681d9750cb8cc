//! What the keyspace tells the search indexes, which live above it.
//!
//! They hang on the [write path](super::write), so no command can forget them. Only flushing and
//! swapping a database go around that, and have hooks of their own. While there is no index, a write
//! pays one branch.

use std::any::Any;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use super::context::Context;
use super::{Database, Entry, Follower, KeyHash, Keyspace, Transaction};
use crate::rdb::module::ModuleRecord;
use crate::rdb::{self, Output};
use crate::resp::Reply;
use crate::values::{Hash, ModuleBox};

/// As in Redis, the only database that has indexes.
pub const INDEXED_DATABASE: Database = 0;

/// A method that is given a transaction is given every shard.
pub trait Indexer: Any + Send + Sync {
    fn new_follower(&self) -> Box<dyn Follower>;

    /// The database has been emptied.
    fn flushed(&self, txn: &mut Transaction);

    /// It has exchanged its keys with another.
    fn swapped(&self, txn: &mut Transaction);

    /// Writes its definitions as records of an RDB file.
    fn save(&self, out: &mut Output);

    /// Writes them as commands.
    fn recreate(&self, out: &mut Reply);

    /// Reads such a record, and returns the function that puts it into effect.
    fn decode(&self, record: ModuleRecord) -> rdb::Result<Restore>;

    /// Called a few times a second, with no lock held.
    fn tidy(&self);
}

pub type Restore = Box<dyn FnOnce(&mut Transaction)>;

#[derive(Default)]
pub struct Indexing {
    indexer: OnceLock<Arc<dyn Indexer>>,
    /// Zero while there is no index. Otherwise it changes whenever the indexes do, under all locks.
    generation: AtomicU64,
}

impl Keyspace {
    pub fn set_indexer(&self, indexer: Arc<dyn Indexer>) {
        assert!(self.indexing.indexer.set(indexer).is_ok(), "a server has one indexer");
    }

    pub fn indexer(&self) -> Option<&dyn Indexer> {
        self.indexing.indexer.get().map(|indexer| &**indexer)
    }
}

impl<'k> Transaction<'k> {
    pub fn indexer(&self) -> Option<&'k dyn Indexer> {
        self.context.keyspace.indexer()
    }

    /// Lets queries see this transaction's writes before it commits. It must hold every shard.
    pub fn commit_to_indexes(&mut self) {
        self.context.follower.iter_mut().for_each(|(_, follower)| follower.commit());
    }

    /// Has every transaction get a new follower, or with a `generation` of zero none. It must hold
    /// every shard, and have [committed](Self::commit_to_indexes) to the old indexes.
    pub fn follow_indexes(&mut self, generation: u64) {
        self.context.keyspace.indexing.generation.store(generation, Ordering::Relaxed);
        self.context.follower = None;
    }

    /// Looks at a key of the indexed database, even an expired one, and leaves no trace. A command
    /// that holds no shard waits for this one, and lets go of it again.
    pub fn visit<R>(&mut self, key: &[u8], look: impl FnOnce(Option<&Entry>) -> R) -> R {
        let hash = KeyHash::of(key);
        self.locks.with(hash.shard(), |contents| {
            let table = contents.partition(INDEXED_DATABASE).map(|partition| &partition.table);
            look(table.and_then(|table| hash.find_in(table, key).map(|place| table.at(place))))
        })
    }
}

impl Context<'_> {
    #[inline(always)]
    pub(super) fn has_indexes(&self) -> bool {
        self.keyspace.indexing.generation.load(Ordering::Relaxed) != 0
    }

    /// Says whether the entry may be a document.
    #[inline(never)]
    pub(super) fn before_indexed_write(&mut self, entry: Option<&Entry>) -> bool {
        let document = entry.filter(|entry| self.may_be_document(entry));
        document.inspect(|entry| self.current_follower().before(entry)).is_some()
    }

    #[inline(never)]
    pub(super) fn after_indexed_write(
        &mut self,
        key: &[u8],
        entry: Option<&Entry>,
        was_document: bool,
        is_changed: bool,
    ) {
        if was_document || entry.is_some_and(|entry| self.may_be_document(entry)) {
            self.current_follower().after(key, entry, is_changed);
        }
    }

    fn may_be_document(&self, entry: &Entry) -> bool {
        self.database == INDEXED_DATABASE && (entry.holds::<Hash>() || entry.holds::<ModuleBox>())
    }

    fn current_follower(&mut self) -> &mut dyn Follower {
        let generation = self.keyspace.indexing.generation.load(Ordering::Relaxed);
        self.follower.take_if(|(own, _)| *own != generation);
        let indexer = self.keyspace.indexer().expect("there are indexes");
        &mut *self.follower.get_or_insert_with(|| (generation, indexer.new_follower())).1
    }
}
