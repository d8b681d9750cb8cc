//! Client-side caching: who has read which key, and telling them when it changes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering};

use parking_lot::RwLock;

use super::context::{Context, Outgoing};
use super::registry::{self, PARTY_BYTES};
use super::shard::{SHARDS, Shard};
use super::{KeyHash, Keyspace, Transaction};
use crate::client::{Client, ClientId};
use crate::resp::{Protocol, Reply};

/// How one client has asked to be told.
#[derive(Clone)]
pub struct Tracker {
    pub client: Arc<Client>,
    pub redirection: Option<Arc<Client>>,
    /// Whether it skips the client's own changes.
    pub is_deaf_to_itself: bool,
    /// In broadcast mode, it hears of every key with one of these. Otherwise there are none.
    pub prefixes: Vec<Box<[u8]>>,
}

impl Tracker {
    /// As CLIENT GETREDIR answers: -1 without tracking, and 0 without a redirection.
    pub fn redirection_id(tracker: Option<&Self>) -> i64 {
        let Some(tracker) = tracker else { return -1 };
        tracker.redirection.as_ref().map_or(0, |receiver| receiver.id as i64)
    }

    /// Whether the client that it redirects to has gone.
    pub fn is_broken(&self) -> bool {
        self.redirection.as_ref().is_some_and(|receiver| receiver.is_killed())
    }
}

#[derive(Default)]
pub struct Tracking {
    trackers: RwLock<BTreeMap<ClientId, Tracker>>,
    has_prefixes: AtomicBool,
    key_count: AtomicIsize,
    /// How many pairs of a key and a client are remembered.
    item_count: AtomicIsize,
    /// Whether a client has stopped tracking since the shards were last swept.
    has_departures: AtomicBool,
}

impl Tracking {
    /// After a client stops, what it has read is ignored until the next
    /// [sweep](Keyspace::forget_departed_readers) removes it.
    pub fn set(&self, client: ClientId, tracker: Option<Tracker>) {
        let mut trackers = self.trackers.write();
        self.has_departures.fetch_or(tracker.is_none(), Ordering::Relaxed);
        match tracker {
            Some(tracker) => trackers.insert(client, tracker),
            None => trackers.remove(&client),
        };
        self.has_prefixes.store(
            trackers.values().any(|tracker| !tracker.prefixes.is_empty()),
            Ordering::Relaxed,
        );
    }

    pub fn get(&self, client: ClientId) -> Option<Tracker> {
        self.trackers.read().get(&client).cloned()
    }

    pub fn all(&self) -> Vec<Tracker> {
        self.trackers.read().values().cloned().collect()
    }

    pub fn key_count(&self) -> usize {
        self.key_count.load(Ordering::Relaxed).max(0) as usize
    }

    /// `None` stands for every key.
    pub(super) fn deliver(&self, client: ClientId, keys: Option<&[Box<[u8]>]>) {
        let trackers = self.trackers.read();
        let Some(tracker) = trackers.get(&client) else { return };
        let receiver = tracker.redirection.as_ref().unwrap_or(&tracker.client);
        let mut message = Reply::new(receiver.protocol());
        if receiver.is_killed() && tracker.client.protocol() == Protocol::Resp3 {
            message.array(2);
            message.bulk("tracking-redir-broken");
            message.integer(receiver.id as i64);
            return tracker.client.send_message(message.bytes());
        }
        let heading: &[&str] = match message.protocol {
            Protocol::Resp3 => &["invalidate"],
            Protocol::Resp2
                if tracker.redirection.is_some() && receiver.activity.lock().is_subscribed() =>
            {
                &["message", "__redis__:invalidate"]
            }
            Protocol::Resp2 => return,
        };
        message.array(heading.len() + 1);
        heading.iter().for_each(|word| message.bulk(word));
        match keys {
            Some(keys) => message.bulks(keys),
            None => message.null(),
        }
        receiver.send_message(message.bytes());
    }
}

impl Keyspace {
    /// How many pairs of a key and a client are remembered.
    pub fn tracked_item_count(&self) -> usize {
        self.tracking.item_count.load(Ordering::Relaxed).max(0) as usize
    }

    pub fn has_departed_readers(&self) -> bool {
        self.tracking.has_departures.load(Ordering::Relaxed)
    }

    /// Forgets what has been read by clients that no longer track. It looks at every tracked key, so
    /// it is for a thread that may block.
    pub fn forget_departed_readers(&self) {
        self.tracking.has_departures.store(false, Ordering::Relaxed);
        for shard in self.shards.iter().filter(|shard| !shard.readers.is_empty()) {
            // Held throughout, or a client that has just begun could lose its first read.
            let trackers = self.tracking.trackers.read();
            self.forget_readers(shard, |reader| trackers.contains_key(reader));
        }
    }

    fn forget_readers(&self, shard: &Shard, is_kept: impl Fn(&ClientId) -> bool) {
        shard.readers.retain(is_kept, |key, count, were_last| self.untrack(key, count, were_last));
    }

    /// Keeps the counts true, after a key has lost this many readers.
    fn untrack(&self, key: &[u8], readers: usize, were_last: bool) {
        self.tracking.item_count.fetch_sub(readers as isize, Ordering::Relaxed);
        self.tracking.key_count.fetch_sub(were_last.into(), Ordering::Relaxed);
        let key_bytes = if were_last { registry::key_bytes(key) } else { 0 };
        self.memory.tracking.resize(key_bytes + readers * PARTY_BYTES, 0);
    }
}

impl Context<'_> {
    /// `author` is the client that made the change, unless the server did.
    #[inline]
    pub fn invalidate(&mut self, shard: &Shard, key: &[u8], author: Option<ClientId>) {
        if !shard.readers.is_empty() {
            self.invalidate_for_readers(shard, key, author);
        }
        if self.keyspace.tracking.has_prefixes.load(Ordering::Relaxed) {
            self.invalidate_for_prefixes(key, author);
        }
    }

    /// After a flush.
    pub fn invalidate_all(&mut self) {
        let Keyspace { tracking, shards, .. } = self.keyspace;
        for shard in shards.iter().filter(|shard| !shard.readers.is_empty()) {
            self.keyspace.forget_readers(shard, |_| false);
        }
        self.outbox.extend(
            tracking.trackers.read().keys().map(|&client| Outgoing::Invalidation(client, None)),
        );
    }

    fn invalidate_for_readers(&mut self, shard: &Shard, key: &[u8], author: Option<ClientId>) {
        let Some(readers) = shard.readers.take(key) else { return };
        self.keyspace.untrack(key, readers.len(), true);
        let trackers = self.keyspace.tracking.trackers.read();
        for tracker in readers
            .filter_map(|reader| trackers.get(&reader))
            .filter(|tracker| tracker.prefixes.is_empty() && tracker.hears(author))
        {
            self.outbox.push(Outgoing::Invalidation(tracker.client.id, Some(key.into())));
        }
    }

    fn invalidate_for_prefixes(&mut self, key: &[u8], author: Option<ClientId>) {
        for tracker in
            self.keyspace.tracking.trackers.read().values().filter(|tracker| tracker.hears(author))
        {
            if let Some(prefix) = tracker.prefixes.iter().position(|prefix| key.starts_with(prefix))
            {
                self.broadcasts.entry((tracker.client.id, prefix)).or_default().push(key.into());
            }
        }
    }
}

impl Tracker {
    fn hears(&self, author: Option<ClientId>) -> bool {
        !self.is_deaf_to_itself || author != Some(self.client.id)
    }
}

impl Transaction<'_> {
    /// Remembers that a client has read a key. As in Redis, the database makes no difference.
    pub fn track(&mut self, key: &[u8], client: ClientId) {
        let Keyspace { shards, tracking, memory, .. } = self.context.keyspace;
        let joined = shards[KeyHash::of(key).shard()].readers.join(0, key, client, client);
        if joined.is_new {
            tracking.item_count.fetch_add(1, Ordering::Relaxed);
            memory.tracking.resize(0, PARTY_BYTES);
        }
        if joined.is_first {
            tracking.key_count.fetch_add(1, Ordering::Relaxed);
            memory.tracking.resize(0, registry::key_bytes(key));
            self.trim_tracking();
        }
    }

    /// Invalidates keys early, for as long as there are more than `tracking-table-max-keys`.
    pub fn trim_tracking(&mut self) {
        let (keyspace, most) = (self.context.keyspace, self.config().most_tracked_keys);
        while most != 0 && keyspace.tracking.key_count() > most {
            let mut shards = keyspace.shards[..SHARDS]
                .iter()
                .cycle()
                .skip(fastrand::usize(..SHARDS))
                .take(SHARDS);
            let Some((shard, key)) =
                shards.find_map(|shard| Some((shard, shard.readers.any_key()?)))
            else {
                return;
            };
            self.context.invalidate_for_readers(shard, &key, None);
        }
    }
}
