//! One blocked client, and what it waits for.

use std::sync::Arc;

use parking_lot::Mutex;

use super::registry::{PARTY_BYTES, Ticket, key_bytes};
use super::{Database, Kind};
use crate::acl::Account;
use crate::client::Client;
use crate::clock::UnixMillis;
use crate::resp::{OwnedRequest, Protocol, Reply};

pub type Answer = Box<dyn Fn(&mut Reply) + Send + Sync>;

/// What a blocked command waits for, and how to answer it.
pub struct Awaited {
    pub keys: Vec<Box<[u8]>>,
    /// The command is tried again when a key holds this; for a stream, after any change.
    pub kind: Kind,
    pub deadline: Option<UnixMillis>,
    /// `None` if the wait is for work that cannot be called off.
    pub on_timeout: Option<Answer>,
    pub request: OwnedRequest,
    pub command_id: usize,
    pub client: Arc<Client>,
    pub account: Arc<Account>,
    pub protocol: Protocol,
    pub touches: bool,
    /// False under CLIENT REPLY OFF.
    pub wants_reply: bool,
}

pub struct Waiter {
    pub awaited: Awaited,
    pub database: Database,
    pub(super) ticket: Ticket,
    /// Whether the command needs more than one shard.
    pub(super) is_multi_shard: bool,
    /// A waiter is claimed once: by a writer, by its time-out, or by its client's leaving. A writer
    /// holds this lock while it tries the command.
    pub(super) is_claimed: Mutex<bool>,
}

impl Waiter {
    /// Here and in the shards.
    pub fn heap_bytes(&self) -> usize {
        let Awaited { request, keys, .. } = &self.awaited;
        let of_keys = keys.iter().map(|key| key.len() + key_bytes(key) + PARTY_BYTES);
        size_of::<Self>() + request.heap_bytes() + of_keys.sum::<usize>()
    }

    pub fn is_over(&self) -> bool {
        *self.is_claimed.lock()
    }
}
