//! One migration, as CLUSTER MIGRATION STATUS shows it.

use std::sync::Arc;
use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::client::Client;
use crate::clock::UnixMillis;
use crate::cluster::message::NodeId;
use crate::cluster::slot_set::SlotSet;

/// A time of -1 has not come yet.
#[derive(Clone)]
pub struct Task {
    pub id: String,
    pub operation: Operation,
    pub slots: SlotSet,
    pub source: NodeId,
    pub target: NodeId,
    /// In Redis's words.
    pub state: &'static str,
    pub last_error: String,
    pub retries: i64,
    pub created_at: UnixMillis,
    pub started_at: UnixMillis,
    pub ended_at: UnixMillis,
    /// When the source began to hold its writes.
    pub paused_at: UnixMillis,
}

#[derive(Clone)]
pub enum Operation {
    Import,
    Export(Arc<Channels>),
}

/// The target's two connections, as the source has them.
pub struct Channels {
    pub main: Arc<Client>,
    pub snapshot: OnceLock<Arc<Client>>,
    /// How much of the stream the target has applied. `None` until it has applied the snapshot.
    pub applied: Mutex<Option<u64>>,
}

impl Task {
    pub fn new(
        id: String,
        operation: Operation,
        slots: SlotSet,
        [source, target]: [NodeId; 2],
        now: UnixMillis,
    ) -> Self {
        Self {
            id,
            operation,
            slots,
            source,
            target,
            state: "none",
            last_error: String::new(),
            retries: 0,
            created_at: now,
            started_at: -1,
            ended_at: -1,
            paused_at: -1,
        }
    }

    pub fn is_import(&self) -> bool {
        matches!(self.operation, Operation::Import)
    }

    pub fn channels(&self) -> Option<&Arc<Channels>> {
        if let Operation::Export(channels) = &self.operation { Some(channels) } else { None }
    }
}
