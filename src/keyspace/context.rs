//! What a running command knows, and what it has done that must go out before its locks do.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::unpublished::Unpublished;
use super::{Database, Follower, Keyspace};
use crate::client::{Client, ClientId};
use crate::clock::UnixMillis;
use crate::config::Config;
use crate::journal::{Destinations, Effect, Effects};
use crate::pubsub::Message;
use crate::resp::LargeRequest;
use crate::stats::Counters;

pub struct Context<'k> {
    pub keyspace: &'k Keyspace,
    pub counters: &'k Counters,
    pub config: Arc<Config>,
    /// It stands still from the moment a command or transaction has its locks.
    pub now: UnixMillis,
    pub client: ClientId,
    pub database: Database,
    /// Whether a lookup counts as an access. CLIENT NO-TOUCH turns it off.
    pub touches: bool,
    /// The running request, if a string may keep its buffer.
    pub large_request: Option<LargeRequest>,
    pub journaling: Journaling,
    /// Where effects may go. A script can narrow it.
    pub destinations: Destinations,
    pub source: Source,
    pub effects: Effects,
    pub unpublished: Unpublished<'k>,
    pub broadcasts: Broadcasts,
    pub outbox: Vec<Outgoing>,
    /// Keys that were written and have waiters, oldest first.
    pub ready_keys: VecDeque<ReadyKey>,
    /// With the generation of the indexes that it was made for.
    pub follower: Option<(u64, Box<dyn Follower>)>,
}

/// Whose commands are running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Clients,
    Primary,
    /// They are in the journal already.
    File,
}

pub struct ReadyKey {
    pub database: Database,
    pub key: Box<[u8]>,
    /// Only a stream's waiters care that their key is gone.
    pub may_have_lost_stream: bool,
}

/// What the journal is owed for the current command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Journaling {
    Nothing,
    /// The request as it came.
    Verbatim,
    /// Nothing more: the handler has journaled its own effects.
    Rewritten,
}

/// The keys that one commit invalidates for one prefix of one client, to go as one message.
type Broadcasts = BTreeMap<(ClientId, usize), Vec<Box<[u8]>>>;

pub enum Outgoing {
    Message(Message),
    Answer(Arc<Client>, Vec<u8>),
    /// Of one key in a client's cache, or of all.
    Invalidation(ClientId, Option<Box<[u8]>>),
}

impl<'k> Context<'k> {
    #[inline(always)]
    pub fn new(keyspace: &'k Keyspace, config: Arc<Config>) -> Self {
        Self {
            keyspace,
            counters: keyspace.stats.local(),
            config,
            now: keyspace.clock.now(),
            client: 0,
            database: 0,
            destinations: Destinations::all(),
            source: Source::Clients,
            unpublished: Unpublished::new(keyspace),
            broadcasts: Broadcasts::new(),
            touches: true,
            large_request: None,
            journaling: Journaling::Nothing,
            effects: Effects::default(),
            outbox: Vec::new(),
            ready_keys: VecDeque::new(),
            follower: None,
        }
    }

    #[inline]
    pub fn expiry_time(&self) -> UnixMillis {
        if self.source == Source::Clients { self.now } else { UnixMillis::MIN }
    }

    #[inline(always)]
    pub fn record(&mut self, write: impl FnOnce(Effect) -> Effect) {
        self.record_for(self.destinations, write);
    }

    /// For an expiry or an eviction, which no script can keep out of the journal.
    pub fn record_own(&mut self, write: impl FnOnce(Effect) -> Effect) {
        self.record_for(Destinations::all(), write);
    }

    #[inline(always)]
    pub fn record_for(&mut self, only: Destinations, write: impl FnOnce(Effect) -> Effect) {
        let destinations = self.keyspace.journal.destinations() & only;
        if !destinations.is_empty() && self.source != Source::File {
            self.effects.record(self.database, destinations, write);
        }
    }

    #[inline]
    pub fn owe_journal(&mut self, journaling: Journaling) {
        if self.journaling != Journaling::Rewritten {
            self.journaling = journaling;
        }
    }

    #[inline(never)]
    pub fn empty_outbox(&mut self) {
        for outgoing in self.outbox.drain(..) {
            match outgoing {
                Outgoing::Message(message) => self.keyspace.pubsub.deliver(&message),
                Outgoing::Answer(client, reply) => client.send_answer(&reply),
                Outgoing::Invalidation(client, key) => {
                    self.keyspace.tracking.deliver(client, key.as_ref().map(std::slice::from_ref))
                }
            }
        }
        for ((client, _), mut keys) in std::mem::take(&mut self.broadcasts) {
            keys.sort();
            keys.dedup();
            self.keyspace.tracking.deliver(client, Some(&keys));
        }
    }
}
