//! A primary that has lost all its replicas gets one from a primary that has the most.

use std::collections::BTreeMap;

use super::{SECOND, State};
use crate::cluster::message::{Millis, NodeFlags, NodeId};

/// After a failover, the other replicas need a moment to find the new primary.
const DELAY: Millis = 5 * SECOND;

impl State {
    pub(super) fn consider_migrating(&mut self) {
        let mut live: BTreeMap<NodeId, Vec<NodeId>> = BTreeMap::new();
        for node in self.nodes() {
            if let Some(primary) = node.primary {
                live.entry(primary)
                    .or_default()
                    .extend((!node.is(NodeFlags::DOWN)).then_some(node.id));
            }
        }
        for node in self.nodes.values_mut().filter(|node| node.is_primary()) {
            if live.contains_key(&node.id) {
                node.flags.insert(NodeFlags::WANTS_REPLICA);
            }
            let is_orphan = node.is_voter()
                && node.is(NodeFlags::WANTS_REPLICA)
                && !node.is(NodeFlags::DOWN)
                && live.get(&node.id).is_none_or(Vec::is_empty);
            if is_orphan == (node.orphaned_at == 0) {
                node.orphaned_at = if is_orphan { self.now } else { 0 };
            }
        }

        // Every replica works out the same one to go.
        let most = live.values().map(Vec::len).max().unwrap_or(0);
        let chosen = live.values().filter(|replicas| replicas.len() == most).flatten().min();
        let orphans =
            self.voters().filter(|it| it.orphaned_at != 0 && self.now - it.orphaned_at > DELAY);
        if let Some(orphan) = orphans.map(|orphan| orphan.id).min()
            && chosen == Some(&self.id())
            && most > self.settings.migration_barrier
            && self.settings.migrates_replicas
            && self.is_up()
        {
            tracing::info!("Migrating to orphaned master {}", self.nodes[&orphan]);
            self.replicate(orphan);
        }
    }
}
