//! An index and its documents as they were at one moment, for one query.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::catalog::Listing;
use super::index::{Index, Progress, Reader};
use super::service::Search;
use crate::acl::KeyAccess;
use crate::clock::UnixMillis;
use crate::engine::{Call, Origin};
use crate::keyspace::{Entry, Transaction};
use crate::modules::search::content::Content;
use crate::modules::search::definition::Definition;
use crate::modules::search::store::Store;
use crate::resp::{Error, Result};

/// The moment can no longer be seen, so the query starts again. No client ever gets this.
const OVERTAKEN: Error = Error::new("ERR the query was overtaken");

pub struct View<'k> {
    pub definition: Arc<Definition>,
    pub now: UnixMillis,
    index: Arc<Index>,
    search: &'k Search,
    interruptions: u64,
    reader: Option<Arc<Reader>>,
}

impl<'k> View<'k> {
    /// As [`Self::run`], for an answer that is wrong unless it comes from all the documents.
    pub fn query<R>(
        call: &mut Call<'_, 'k>,
        name: &[u8],
        no_such_index: fn(&[u8]) -> Error,
        query: impl FnMut(&mut Call<'_, 'k>, &mut Self) -> Result<R>,
    ) -> Result<R> {
        if call.txn.config().is_cluster_node() {
            let command = call.command.name.to_uppercase();
            let reason = "this node holds only a part of the documents";
            return Err(format!("ERR {command} is not supported in a cluster: {reason}").into());
        }
        Self::run(call, name, no_such_index, query)
    }

    /// Runs a query, as often as it takes to get a view that holds. That is nearly always once.
    pub fn run<R>(
        call: &mut Call<'_, 'k>,
        name: &[u8],
        no_such_index: fn(&[u8]) -> Error,
        mut query: impl FnMut(&mut Call<'_, 'k>, &mut Self) -> Result<R>,
    ) -> Result<R> {
        let (search, args, reply_start) =
            (Search::of(call.txn), call.args.clone(), call.reply.len());
        call.release_locks();
        if call.origin != Origin::Connection {
            search.interrupt(call.txn);
        }
        loop {
            // Any one shard keeps out whoever changes the catalog.
            let look =
                |_: Option<&Entry>| (search.catalog().find(name).cloned(), search.interruptions());
            let (listing, interruptions) = call.txn.visit(name, look);
            let listing = listing.ok_or_else(|| no_such_index(name))?;
            listing.definition.check_access(call, KeyAccess::READ)?;
            let (Listing { definition, index }, now) = (listing, call.txn.now());
            index.uses.fetch_add(1, Relaxed);
            index.last_used.store(now, Relaxed);
            match query(
                call,
                &mut Self { definition, now, index, search, interruptions, reader: None },
            ) {
                Err(error) if error == OVERTAKEN => {
                    call.reply.truncate(reply_start);
                    call.args = args.clone();
                }
                outcome => return outcome,
            }
        }
    }

    /// Lends the store, once. With `reads_documents`, [`Self::read_document`] may follow.
    pub fn read_store<R>(
        &mut self,
        reads_documents: bool,
        read: impl FnOnce(&Store) -> Result<R>,
    ) -> Result<R> {
        self.reader = reads_documents.then(Arc::default);
        let store = self.index.read(self.reader.as_ref());
        if self.search.interruptions() == self.interruptions {
            read(&store)
        } else {
            Err(OVERTAKEN)
        }
    }

    /// Of a key that the store had.
    pub fn read_document<R>(
        &self,
        txn: &mut Transaction,
        key: &[u8],
        read: impl FnOnce(Content) -> R,
    ) -> Result<R> {
        let reader = self.reader.as_ref().expect("the query said that it reads documents");
        txn.visit(key, |current| {
            let old = reader.old_version(key);
            let entry =
                old.as_ref().map_or(current, Option::as_deref).filter(|_| !self.index.is_dropped());
            let content = entry.and_then(|entry| Content::of(entry, self.now));
            content.map(read).ok_or(OVERTAKEN).inspect_err(|_| self.index.note_contention())
        })
    }

    pub fn uses(&self) -> u64 {
        self.index.uses.load(Relaxed)
    }

    /// The share of the older keys that has been indexed, while that is not all.
    pub fn share_built(&self) -> Option<f64> {
        let Progress { scans_left, share } = *self.index.progress.lock();
        (scans_left > 0).then_some(share)
    }
}

impl Drop for View<'_> {
    fn drop(&mut self) {
        self.reader.iter().for_each(|reader| self.index.remove_reader(reader));
    }
}
