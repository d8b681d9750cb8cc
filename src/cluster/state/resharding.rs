//! The changes to slots and epochs that an operator makes, with no vote.

use std::collections::BTreeMap;

use super::{Save, State};
use crate::cluster::message::{Epoch, NodeId};
use crate::cluster::slot_set::SlotSet;
use crate::slots::Slot;

/// A slot whose keys are on their way, one by one, between this shard and another.
///
/// A replica keeps its primary's, so that it can go on from there if it is elected.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OpenSlot {
    MigratingTo(NodeId),
    ImportingFrom(NodeId),
}

impl OpenSlot {
    pub fn peer(self) -> NodeId {
        let (Self::MigratingTo(peer) | Self::ImportingFrom(peer)) = self;
        peer
    }

    pub fn is_import(self) -> bool {
        matches!(self, Self::ImportingFrom(_))
    }
}

impl State {
    pub fn open_slots(&self) -> &BTreeMap<Slot, OpenSlot> {
        &self.open_slots
    }

    /// CLUSTER SETSLOT with MIGRATING, IMPORTING or STABLE.
    pub fn set_open(&mut self, slot: Slot, open: Option<OpenSlot>) {
        let old = match open {
            Some(open) => self.open_slots.insert(slot, open),
            None => self.open_slots.remove(&slot),
        };
        if old != open {
            self.changed(Save::Write);
        }
    }

    /// CLUSTER ADDSLOTS.
    pub fn add_slots(&mut self, slots: &SlotSet) {
        self.open_slots.retain(|&slot, _| !slots.contains(slot));
        self.assign(slots, Some(self.id()));
    }

    /// CLUSTER DELSLOTS. The other nodes keep their idea of who has them.
    pub fn delete_slots(&mut self, slots: &SlotSet) {
        self.assign(slots, None);
    }

    /// CLUSTER SETSLOT with NODE.
    pub fn give_slot(&mut self, slot: Slot, owner: NodeId) {
        let (slots, was_voter) = (SlotSet::from(slot..=slot), self.myself().is_voter());
        let is_import = self.open_slots.get(&slot).is_some_and(|open| open.is_import());
        if owner == self.id() && is_import {
            return self.take_slots(&slots);
        }
        if !is_import || self.myself().primary == Some(owner) {
            self.open_slots.remove(&slot);
        }
        self.assign(&slots, Some(owner));
        if was_voter && !self.myself().is_voter() && self.settings.migrates_replicas {
            self.replicate(owner);
        }
    }

    /// Ends an import. The new epoch makes everyone accept it.
    pub fn take_slots(&mut self, slots: &SlotSet) {
        self.add_slots(slots);
        self.bump_epoch();
        self.tell_everyone();
    }

    /// CLUSTER BUMPEPOCH: takes a new config epoch unless it has the highest, and says whether it did.
    pub fn bump_epoch(&mut self) -> bool {
        let own = self.myself().config_epoch;
        let is_behind =
            own == 0 || own < self.current_epoch || self.others().any(|it| it.config_epoch >= own);
        if is_behind {
            self.take_new_epoch();
            tracing::info!("New configEpoch set to {}", self.current_epoch);
        }
        is_behind
    }

    /// CLUSTER SET-CONFIG-EPOCH.
    pub fn set_config_epoch(&mut self, epoch: Epoch) {
        self.myself_mut().config_epoch = epoch;
        self.current_epoch = self.current_epoch.max(epoch);
        self.changed(Save::Sync);
    }

    /// CLUSTER SAVECONFIG.
    pub fn save(&mut self) {
        self.changed(Save::Sync);
    }

    /// Follows slots that have changed hands. `succession` names a primary and the replica that has
    /// replaced it, with which a move goes on.
    pub(super) fn review_open_slots(
        &mut self,
        moved: &SlotSet,
        succession: Option<(NodeId, NodeId)>,
    ) {
        let head = self.head_of(self.myself()).id;
        // If this shard has a new primary, the slots are still its own.
        if succession.is_some_and(|(old, _)| old == head) {
            return;
        }
        let ours = self.nodes[&head].slots.clone();
        self.open_slots.retain(|&slot, open| {
            if let Some((_, new)) = succession.filter(|&(old, _)| old == open.peer()) {
                let (OpenSlot::MigratingTo(peer) | OpenSlot::ImportingFrom(peer)) = open;
                *peer = new;
            }
            !moved.contains(slot) || open.is_import() != ours.contains(slot)
        });
    }
}
