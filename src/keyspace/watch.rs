//! WATCH: the keys whose change makes a client's next EXEC fail.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::registry::{PARTY_BYTES, key_bytes};
use super::{Access, Contended, Database, Entry, KeyHash, Keyspace, Transaction};
use crate::client::Client;
use crate::clock::UnixMillis;

/// The keys that one client watches, with the deadlines that they had then.
#[derive(Default)]
pub struct Watches {
    keys: Vec<Watch>,
    heap_bytes: usize,
}

type Watch = (Database, Box<[u8]>, Option<UnixMillis>);

impl Watches {
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    /// Here and in the shards.
    pub fn heap_bytes(&self) -> usize {
        self.heap_bytes
    }

    pub fn add(&mut self, txn: &mut Transaction, client: &Arc<Client>, key: &[u8]) {
        // An expired key must go now, or its going would count as a change.
        let deadline = txn.look_up(key, Access::Check).and_then(Entry::deadline);
        let (database, shard) =
            (txn.context.database, &txn.context.keyspace.shards[KeyHash::of(key).shard()]);
        if shard.watchers.join(database, key, client.id, client.clone()).is_new {
            self.keys.push((database, key.into(), deadline));
            self.heap_bytes += size_of::<Watch>() + key.len() + key_bytes(key) + PARTY_BYTES;
        }
    }

    pub fn lock(&self, txn: &mut Transaction) -> Result<(), Contended> {
        self.keys.iter().try_for_each(|(_, key, _)| txn.lock_key(KeyHash::of(key)))
    }

    /// Whether any key has changed or expired. Their shards must be [locked](Self::lock).
    pub fn are_broken(&self, now: UnixMillis, client: &Client) -> bool {
        client.is_watch_broken.load(Ordering::Relaxed)
            || self
                .keys
                .iter()
                .any(|(.., deadline)| deadline.is_some_and(|deadline| deadline < now))
    }

    pub fn clear(&mut self, keyspace: &Keyspace, client: &Client) {
        for (database, key, _) in std::mem::take(self).keys {
            keyspace.shards[KeyHash::of(&key).shard()].watchers.leave(database, &key, client.id);
        }
        client.is_watch_broken.store(false, Ordering::Relaxed);
    }
}

impl Keyspace {
    pub fn watched_key_count(&self) -> usize {
        self.shards.iter().map(|shard| shard.watchers.keys().len()).sum()
    }
}
