//! Where each slot is served, as commands see it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::{RwLock, RwLockReadGuard};

use super::message::{Address, NodeId};
use super::slot_set::{SlotSet, WORDS};
use super::state::{Node, OpenSlot, State};
use crate::slots::Slot;

pub struct Routes {
    /// A bit for each slot that is served here with no further question.
    plainly_served: [AtomicU64; WORDS],
    table: RwLock<Table>,
}

#[derive(Default)]
pub struct Table {
    pub is_up: bool,
    pub is_primary: bool,
    pub shard: Option<NodeId>,
    /// This node's, or its primary's.
    pub shard_slots: SlotSet,
    pub assigned: SlotSet,
    /// By the last slot of each run.
    owners: BTreeMap<Slot, Arc<Destination>>,
    /// These two are empty on a replica.
    pub migrating: BTreeMap<Slot, Arc<Destination>>,
    pub importing: SlotSet,
}

/// Where a client is sent.
pub struct Destination {
    pub address: Address,
    pub hostname: String,
}

impl Default for Routes {
    fn default() -> Self {
        Self { plainly_served: [const { AtomicU64::new(0) }; WORDS], table: RwLock::default() }
    }
}

impl Routes {
    #[inline]
    pub fn plainly_serves(&self, slot: Slot) -> bool {
        self.plainly_served[usize::from(slot / 64)].load(Ordering::Relaxed) >> (slot % 64) & 1 == 1
    }

    pub fn table(&self) -> RwLockReadGuard<'_, Table> {
        self.table.read()
    }

    /// Returns the table that it replaces. All locks must be held.
    pub fn publish(&self, table: Table) -> Table {
        let served = match table.is_up && table.is_primary {
            true => table.shard_slots.without(&table.migrating.keys().copied().collect()),
            false => SlotSet::default(),
        };
        for (word, bits) in self.plainly_served.iter().zip(served.words()) {
            word.store(bits, Ordering::Relaxed);
        }
        std::mem::replace(&mut self.table.write(), table)
    }
}

impl Table {
    pub fn of(state: &State) -> Self {
        let destination = |node: &Node| {
            Arc::new(Destination { address: node.address.clone(), hostname: node.hostname.clone() })
        };
        let mut owners = BTreeMap::new();
        for voter in state.voters() {
            let shared = destination(voter);
            owners.extend(voter.slots.ranges().map(|range| (*range.end(), shared.clone())));
        }
        let (head, is_primary) = (state.head_of(state.myself()), state.myself().is_primary());
        let open = state.open_slots().iter().filter(|_| is_primary);
        let migrating = open.clone().filter_map(|(&slot, open)| match open {
            OpenSlot::MigratingTo(peer) => Some((slot, destination(state.node(*peer)?))),
            OpenSlot::ImportingFrom(_) => None,
        });
        Self {
            is_up: state.is_up(),
            is_primary,
            shard: Some(head.shard),
            shard_slots: head.slots.clone(),
            assigned: state.assigned_slots(),
            owners,
            migrating: migrating.collect(),
            importing: open.filter(|(_, open)| open.is_import()).map(|(&slot, _)| slot).collect(),
        }
    }

    pub fn owner(&self, slot: Slot) -> Option<&Arc<Destination>> {
        let (_, owner) = self.owners.range(slot..).next()?;
        self.assigned.contains(slot).then_some(owner)
    }
}
