//! All that search keeps beside the keys, and the changes to it. Each change holds every shard.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::RwLock;

use super::building::Builder;
use super::catalog::{Catalog, Listing};
use super::follower::Writes;
use super::index::Index;
use super::stored::{self, Dictionaries, Stored};
use crate::config::Deletion;
use crate::engine::Instance;
use crate::keyspace::{
    Follower, Gate, Gauge, INDEXED_DATABASE, Indexer, Restore, Transaction, reclaim,
};
use crate::modules::search::cursors::Cursors;
use crate::modules::search::definition::{Definition, IndexFlags};
use crate::rdb::module::ModuleRecord;
use crate::rdb::{self, Output};
use crate::resp::Reply;
use crate::stats::Stat;

pub struct Search {
    catalog: RwLock<Arc<Catalog>>,
    /// Counts the times that a holder of every shard has shown the indexes its work before its
    /// commit. A query that began before one starts again, and so waits for that commit.
    interruptions: AtomicU64,
    /// Of FT.DICTADD.
    pub dictionaries: RwLock<Dictionaries>,
    pub cursors: Cursors,
    builder: Builder,
    memory: Arc<Gauge>,
    instance: Weak<Instance>,
}

/// Gives a server its search.
pub fn attach(instance: &Arc<Instance>) {
    let memory = instance.keyspace.memory.indexes.clone();
    instance.keyspace.set_indexer(Arc::new(Search {
        catalog: RwLock::default(),
        interruptions: AtomicU64::new(0),
        dictionaries: RwLock::default(),
        cursors: Cursors::new(memory.clone()),
        builder: Builder::default(),
        memory,
        instance: Arc::downgrade(instance),
    }));
}

impl Search {
    pub fn of<'k>(txn: &Transaction<'k>) -> &'k Self {
        let indexer = txn.indexer().expect("it has been attached") as &dyn std::any::Any;
        indexer.downcast_ref().expect("a server has one indexer")
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.catalog.read().clone()
    }

    pub(super) fn interruptions(&self) -> u64 {
        self.interruptions.load(Ordering::SeqCst)
    }

    /// Lets the indexes see a transaction's writes so far.
    pub(super) fn interrupt(&self, txn: &mut Transaction) -> u64 {
        let count = self.interruptions.fetch_add(1, Ordering::SeqCst) + 1;
        txn.commit_to_indexes();
        count
    }

    /// No index may have its name.
    pub fn create(&self, txn: &mut Transaction, definition: Definition) {
        let scans = !definition.flags.contains(IndexFlags::SKIPINITIALSCAN);
        self.put(txn, definition.into(), scans);
    }

    /// Gives an index more fields or synonyms.
    pub fn redefine(&self, txn: &mut Transaction, definition: Definition, scans: bool) {
        let definition = Arc::new(definition);
        let index = self.change(txn, |catalog| {
            let listing = catalog.indexes.get_mut(&*definition.name).expect("it is there");
            listing.definition = definition.clone();
            listing.index.clone()
        });
        index.redefine(definition);
        if scans {
            self.builder.build(&index, &self.instance, txn);
        }
    }

    /// It journals the deletion of the documents, and then that of the index.
    pub fn drop_index(&self, txn: &mut Transaction, listing: &Listing, deletes_documents: bool) {
        let name = &*listing.definition.name;
        self.change(txn, |catalog| {
            catalog.indexes.remove(name);
            catalog.aliases.retain(|_, index| **index != *name);
        });
        if deletes_documents {
            let store = listing.index.read(None);
            let keys = store.documents.all().iter().map(|doc| Box::from(store.documents.key(doc)));
            let keys = Vec::<Box<[u8]>>::from_iter(keys);
            drop(store);
            txn.within(INDEXED_DATABASE, |txn| {
                for key in &keys {
                    txn.write(key, |handle| {
                        handle.delete().then(|| handle.journal_deletion(Deletion::SideEffect))
                    });
                }
            });
        }
        self.discard(listing.clone());
        txn.counters().add(Stat::Changes, 1);
        txn.journal(|effect| effect.word("FT.DROPINDEX").word(name));
    }

    /// Points an alias at an index, or removes it.
    pub fn set_alias(&self, txn: &mut Transaction, alias: &[u8], index: Option<&[u8]>) {
        self.change(txn, |catalog| match index {
            Some(index) => catalog.aliases.insert(alias.into(), index.into()),
            None => catalog.aliases.remove(alias),
        });
    }

    /// Makes an empty index, in place of any with that name.
    fn put(&self, txn: &mut Transaction, definition: Arc<Definition>, scans: bool) {
        let index = Arc::new(Index::new(definition.clone(), self.memory.clone(), txn.now()));
        let (name, listing) =
            (Arc::from(&*definition.name), Listing { definition, index: index.clone() });
        let old = self.change(txn, |catalog| catalog.indexes.insert(name, listing));
        old.into_iter().for_each(|old| self.discard(old));
        if scans {
            self.builder.build(&index, &self.instance, txn);
        }
    }

    fn change<R>(&self, txn: &mut Transaction, change: impl FnOnce(&mut Catalog) -> R) -> R {
        let (generation, mut catalog) = (self.interrupt(txn), self.catalog().successor());
        let result = change(&mut catalog);
        txn.follow_indexes(if catalog.indexes.is_empty() { 0 } else { generation });
        *self.catalog.write() = catalog.into();
        result
    }

    fn discard(&self, Listing { definition, index }: Listing) {
        let bytes = index.counted_bytes();
        index.mark_dropped();
        self.cursors.close_all_of(&definition.name);
        reclaim(index, bytes);
    }

    fn restore(&self, txn: &mut Transaction, stored: Stored) {
        match stored {
            Stored::Dictionaries(dictionaries) => self.dictionaries.write().extend(dictionaries),
            Stored::Indexes(indexes) => {
                for (definition, aliases) in indexes {
                    let definition = Arc::new(definition);
                    self.put(txn, definition.clone(), true);
                    aliases
                        .iter()
                        .for_each(|alias| self.set_alias(txn, alias, Some(&definition.name)));
                }
            }
        }
    }

    /// Drops a TEMPORARY index that has not been used for its time, with its documents.
    fn expire(&self, instance: &Instance, name: &[u8]) {
        let keyspace = &instance.keyspace;
        let is_due = |listing: &&Listing| {
            let (now, last_used) =
                (keyspace.clock.now(), listing.index.last_used.load(Ordering::Relaxed));
            listing
                .definition
                .idle_seconds
                .is_some_and(|it| it <= (now - last_used).max(0) as u64 / 1000)
                && !keyspace.gates.has_any(Gate::LOADING | Gate::REPLICA)
                && !keyspace.pause.holds_writes(now)
        };
        let token =
            self.catalog().indexes.get(name).filter(is_due).and_then(|_| keyspace.free_token());
        let Some(mut txn) = token.map(|token| instance.exclusive(token)) else { return };
        if let Some(listing) = self.catalog().indexes.get(name).filter(is_due) {
            self.drop_index(&mut txn, listing, true);
        }
        txn.finish();
    }
}

impl Indexer for Search {
    fn new_follower(&self) -> Box<dyn Follower> {
        Box::new(Writes::new(self.catalog()))
    }

    /// As in Redis, the indexes go with the keys.
    fn flushed(&self, txn: &mut Transaction) {
        if !self.catalog().indexes.is_empty() {
            let old = self.change(txn, std::mem::take);
            old.indexes.into_values().for_each(|listing| self.discard(listing));
        }
        self.dictionaries.write().clear();
    }

    fn swapped(&self, txn: &mut Transaction) {
        let definitions =
            Vec::from_iter(self.catalog().indexes.values().map(|it| it.definition.clone()));
        definitions.into_iter().for_each(|definition| self.put(txn, definition, true));
    }

    fn save(&self, out: &mut Output) {
        stored::save(&self.catalog(), &self.dictionaries.read(), out);
    }

    fn recreate(&self, out: &mut Reply) {
        stored::recreate(&self.catalog(), &self.dictionaries.read(), out);
    }

    fn decode(&self, record: ModuleRecord) -> rdb::Result<Restore> {
        let stored = stored::decode(record)?;
        Ok(Box::new(move |txn| Self::of(txn).restore(txn, stored)))
    }

    fn tidy(&self) {
        let Some(instance) = self.instance.upgrade() else { return };
        self.cursors.close_idle(instance.keyspace.clock.now());
        for (name, listing) in &self.catalog().indexes {
            listing.index.tidy();
            if listing.definition.idle_seconds.is_some() {
                self.expire(&instance, name);
            }
        }
    }
}
