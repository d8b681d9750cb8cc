//! One index's store, its queue of writes, and the old versions that its running queries need.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, AtomicUsize};

use ahash::HashMap;
use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::clock::UnixMillis;
use crate::keyspace::{Entry, Gauge};
use crate::modules::search::definition::Definition;
use crate::modules::search::extract::Extract;
use crate::modules::search::store::Store;
use crate::workers;

/// With this much queued a writer applies it, unless a query is running.
const WORTH_APPLYING_BYTES: usize = 16 << 10;
/// With this much it waits for the queries.
const MOST_QUEUED_BYTES: usize = 8 << 20;

pub struct Index {
    store: RwLock<Store>,
    queue: Mutex<Queue>,
    queued_bytes: AtomicUsize,
    reader_count: AtomicUsize,
    /// Set when a query has missed an old version, since the write had begun before it. For a while
    /// writers then keep old versions whether or not a query is running.
    is_contended: AtomicBool,
    is_dropped: AtomicBool,
    memory: Arc<Gauge>,
    counted_bytes: AtomicUsize,
    pub uses: AtomicU64,
    pub last_used: AtomicI64,
    pub progress: Mutex<Progress>,
}

struct Queue {
    definition: Arc<Definition>,
    extracts: Vec<Extract>,
    readers: Vec<Arc<Reader>>,
}

/// Of the scans over keys that are older than the definition.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub scans_left: usize,
    /// The share of the keys that the running one has seen.
    pub share: f64,
}

/// One write to a document.
pub struct Change {
    pub extract: Extract,
    /// The entry before it, if a query [might want that](Index::wants_old_version).
    pub old: Option<Arc<Entry>>,
}

/// The documents that have changed since a query's moment, as they were then.
#[derive(Default)]
pub struct Reader(Mutex<HashMap<Box<[u8]>, OldVersion>>);

/// `None` was not kept.
type OldVersion = Option<Arc<Entry>>;

impl Reader {
    /// The key's shard must be held. `None` if it has not changed.
    pub fn old_version(&self, key: &[u8]) -> Option<OldVersion> {
        self.0.lock().get(key).cloned()
    }
}

impl Index {
    pub fn new(definition: Arc<Definition>, memory: Arc<Gauge>, now: UnixMillis) -> Self {
        Self {
            store: RwLock::new(Store::new(definition.clone())),
            queue: Mutex::new(Queue { definition, extracts: Vec::new(), readers: Vec::new() }),
            queued_bytes: AtomicUsize::new(0),
            reader_count: AtomicUsize::new(0),
            is_contended: AtomicBool::new(false),
            is_dropped: AtomicBool::new(false),
            memory,
            counted_bytes: AtomicUsize::new(0),
            uses: AtomicU64::new(0),
            last_used: AtomicI64::new(now),
            progress: Mutex::default(),
        }
    }

    /// Every shard must be held.
    pub fn redefine(&self, definition: Arc<Definition>) {
        let mut store = self.lock_for_writing();
        self.apply(&mut store, None);
        store.redefine(definition.clone());
        self.queue.lock().definition = definition;
    }

    /// Its memory stops counting, and the queries that are still reading it start again.
    pub fn mark_dropped(&self) {
        self.is_dropped.store(true, Relaxed);
        self.count_memory(0);
    }

    pub fn is_dropped(&self) -> bool {
        self.is_dropped.load(Relaxed)
    }

    pub fn counted_bytes(&self) -> usize {
        self.counted_bytes.load(Relaxed)
    }

    pub fn wants_old_version(&self, key: &[u8]) -> bool {
        let lacks_it = |reader: &Arc<Reader>| !reader.0.lock().contains_key(key);
        self.is_contended.load(Relaxed)
            || (self.reader_count.load(Relaxed) > 0
                && self.queue.lock().readers.iter().any(lacks_it))
    }

    pub fn note_contention(&self) {
        self.is_contended.store(true, Relaxed);
    }

    /// Queues a transaction's writes, whose shards must be held.
    pub fn commit(&self, changes: impl Iterator<Item = Change>) {
        let mut queue = self.queue.lock();
        for Change { extract, old } in changes {
            for reader in &queue.readers {
                reader.0.lock().entry(extract.key().into()).or_insert_with(|| old.clone());
            }
            self.push(&mut queue, extract);
        }
    }

    /// Queues a key that is older than the definition, if that covers it. Its shard must be held.
    pub fn add_existing(&self, entry: &Entry) {
        let definition = self.queue.lock().definition.clone();
        if definition.has_prefix_of(entry.key()) {
            let extract = Extract::of(&definition, entry.key(), Some(entry));
            self.push(&mut self.queue.lock(), extract);
        }
    }

    /// Keeps the queue short, for a writer that holds no shard.
    pub fn keep_up(&self, may_wait: bool) {
        match self.queued_bytes.load(Relaxed) {
            MOST_QUEUED_BYTES.. if may_wait => self.apply(&mut self.lock_for_writing(), None),
            WORTH_APPLYING_BYTES.. => self.try_catch_up(),
            _ => {}
        }
    }

    pub fn try_catch_up(&self) {
        if self.queued_bytes.load(Relaxed) > 0
            && let Some(mut store) = self.store.try_write()
        {
            self.apply(&mut store, None);
        }
    }

    /// Catches up, and forgets a contention that is over.
    pub fn tidy(&self) {
        self.try_catch_up();
        if self.reader_count.load(Relaxed) == 0 {
            self.is_contended.store(false, Relaxed);
        }
    }

    /// The store with every write so far. A reader gets the old versions of all that change later,
    /// until it is [removed](Self::remove_reader).
    pub fn read(&self, reader: Option<&Arc<Reader>>) -> RwLockReadGuard<'_, Store> {
        if let Some(store) = self.store.try_read() {
            let mut queue = self.queue.lock();
            if queue.extracts.is_empty() {
                self.add_reader(&mut queue, reader);
                return store;
            }
        }
        let mut store = self.lock_for_writing();
        self.apply(&mut store, reader);
        RwLockWriteGuard::downgrade(store)
    }

    pub fn remove_reader(&self, reader: &Arc<Reader>) {
        let mut queue = self.queue.lock();
        queue.readers.retain(|other| !Arc::ptr_eq(other, reader));
        self.reader_count.store(queue.readers.len(), Relaxed);
    }

    fn add_reader(&self, queue: &mut Queue, reader: Option<&Arc<Reader>>) {
        queue.readers.extend(reader.cloned());
        self.reader_count.store(queue.readers.len(), Relaxed);
    }

    fn push(&self, queue: &mut Queue, extract: Extract) {
        // The queue's lock orders this, so it need not be one atomic step.
        self.queued_bytes.store(self.queued_bytes.load(Relaxed) + extract.size(), Relaxed);
        queue.extracts.push(extract);
    }

    fn apply(&self, store: &mut Store, reader: Option<&Arc<Reader>>) {
        let mut queue = self.queue.lock();
        let room = queue.extracts.len().min(128);
        let extracts = std::mem::replace(&mut queue.extracts, Vec::with_capacity(room));
        self.queued_bytes.store(0, Relaxed);
        self.add_reader(&mut queue, reader);
        drop(queue);
        store.apply(&extracts);
        self.count_memory(if self.is_dropped() { 0 } else { store.heap_bytes() });
    }

    fn lock_for_writing(&self) -> RwLockWriteGuard<'_, Store> {
        const PROMPTLY: std::time::Duration = std::time::Duration::from_micros(200);
        self.store.try_write_for(PROMPTLY).unwrap_or_else(|| {
            workers::hand_over();
            self.store.write()
        })
    }

    fn count_memory(&self, bytes: usize) {
        self.memory.resize(self.counted_bytes.swap(bytes, Relaxed), bytes);
    }
}

impl Drop for Index {
    fn drop(&mut self) {
        self.count_memory(0);
    }
}
