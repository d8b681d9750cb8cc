//! Brings the server into line with what the state says now, whatever has led to that.

use std::sync::Arc;
use std::time::Duration;

use super::Cluster;
use super::driver::Locked;
use super::routes::Table;
use super::routing::check_waiter;
use super::slot_set::SlotSet;
use super::state::OpenSlot;
use super::trimming::{delete_slots, slots_with_keys};
use crate::clock::UnixMillis;
use crate::config::Address;
use crate::engine::{Instance, serve_waiters};
use crate::keyspace::{Gate, Pauser, Transaction};
use crate::pubsub::Scope;
use crate::replication::Replication;
use crate::replication::role::{follow, lead};
use crate::resp::Reply;
use crate::slots::{Slot, slot_of};

/// A replica that has just had its full copy knows nothing of the open slots until then.
const REMINDER: Duration = Duration::from_secs(1);

pub async fn reconcile_forever(instance: Arc<Instance>) {
    let Some(cluster) = Cluster::of(&instance) else { return };
    let mut is_first = true;
    loop {
        instance.keyspace.gates.until_lowered(Gate::LOADING).await;
        let token = instance.keyspace.token().await;
        if instance.is_loading() {
            continue;
        }
        {
            let mut txn = instance.exclusive(token);
            if std::mem::take(&mut is_first) {
                cluster.account_for_loaded_keys(&instance);
            }
            cluster.reconcile(&instance, &mut txn);
            serve_waiters(&instance, &mut txn);
            txn.finish();
        }
        while tokio::time::timeout(REMINDER, cluster.changed.notified()).await.is_err() {
            let state = cluster.state(&instance);
            if state.myself().is_primary() {
                state.open_slots().keys().for_each(|&slot| state.tell_replicas_of(&instance, slot));
            }
        }
    }
}

impl Cluster {
    /// `txn` must hold all locks.
    pub fn reconcile(&self, instance: &Instance, txn: &mut Transaction) {
        let mut state = self.state(instance);
        if state.myself().is_primary() && state.followed().is_some() {
            self.account_for_inherited_keys(instance, &mut state);
        }
        state.flush();
        let old = self.routes.publish(Table::of(&state));
        let table = self.routes.table();
        dismiss_waiters(instance, &table);
        let gone = old.shard_slots.without(&table.shard_slots);
        dismiss_subscribers(instance, &gone);
        take_role(instance, txn, &mut state);

        let (keyspace, now) = (&instance.keyspace, txn.now());
        if state.wants_writes_held() {
            keyspace.pause.extend(Pauser::Failover, UnixMillis::MAX, false);
            state.writes_are_held();
        } else if keyspace.pause.is_held_by(Pauser::Failover, now) {
            instance.unpause(Pauser::Failover);
        }
        self.review_migrations(instance, &state);

        // A full copy replaces the keys of a node that has changed shards.
        if !table.is_primary && table.shard != old.shard {
            self.trimming.spare(&SlotSet::all());
        } else {
            self.trimming.doom(&gone.shared_with(&table.assigned).without(&table.importing));
        }
        let imported = state.open_slots().iter().filter(|it| it.1.is_import()).map(|it| *it.0);
        let back = self.trimming.spare(&table.shard_slots.with(&imported.collect()));
        if table.is_primary && old.is_primary {
            delete_slots(txn, &back);
        }
    }

    /// As Redis does, a primary claims the slots in which it has keys if nobody has them, and else
    /// drops the keys: they were saved before their slots moved away.
    fn account_for_loaded_keys(&self, instance: &Instance) {
        let mut state = self.state(instance);
        if state.myself().is_primary() {
            let strays = stray_slots(instance, &state);
            let unowned = strays.without(&state.assigned_slots());
            if !unowned.is_empty() {
                tracing::info!(
                    "This node has keys in slots that nobody has, and takes them: {unowned}"
                );
                state.add_slots(&unowned);
            }
            let foreign = strays.without(&unowned);
            if !foreign.is_empty() {
                tracing::warn!("Deleting the keys in slots that other nodes have: {foreign}");
                self.trimming.doom(&foreign);
            }
        }
    }

    /// A replica of Redis is not told of open slots. So keys in another's slot, unless something
    /// else explains them, are what a reshard had brought so far, and their only copy.
    fn account_for_inherited_keys(&self, instance: &Instance, state: &mut Locked) {
        self.trimming.doom(&self.migrations.drop_inherited().without(&state.myself().slots));
        for slot in stray_slots(instance, state).without(&self.trimming.doomed()).iter() {
            let import = state.owner_of(slot).map(|owner| OpenSlot::ImportingFrom(owner.id));
            state.set_open(slot, import);
        }
    }
}

impl Locked<'_> {
    /// Puts a slot's state into the stream, as Valkey does. Redis would log that as an error.
    pub fn tell_replicas_of(&self, instance: &Instance, slot: Slot) {
        let words = match self.open_slots().get(&slot) {
            Some(OpenSlot::MigratingTo(peer)) => format!("MIGRATING {peer}"),
            Some(OpenSlot::ImportingFrom(peer)) => format!("IMPORTING {peer}"),
            None => "STABLE".into(),
        };
        let mut command = Reply::default();
        command.bulks(Vec::from_iter(format!("CLUSTER SETSLOT {slot} {words}").split(' ')));
        instance.service::<Replication>().announce(
            &instance.keyspace,
            command.bytes(),
            |replica| replica.version.is_some(),
        );
    }
}

/// Those in which this node has keys, although it neither has them nor imports them.
fn stray_slots(instance: &Instance, state: &Locked) -> SlotSet {
    let open = state.open_slots().keys().copied().collect();
    slots_with_keys(instance, &SlotSet::all().without(&state.myself().slots).without(&open))
}

fn take_role(instance: &Instance, txn: &mut Transaction, state: &mut Locked) {
    let uses_tls = txn.config().replication.uses_tls;
    let primary = state.primary_of(state.myself()).filter(|it| !it.address.ip.is_empty());
    let wanted = primary.map(|primary| {
        let (host, port) = (primary.address.ip.to_string(), primary.address.client_port(uses_tls));
        (primary.id, Address { host, port })
    });
    if state.myself().is_primary() {
        *state.followed() = None;
        lead(instance, txn);
    } else if let Some((_, address)) = wanted.clone().filter(|_| wanted != *state.followed()) {
        *state.followed() = wanted;
        follow(instance, address);
        txn.set_config(instance.config());
    }
}

fn dismiss_waiters(instance: &Instance, table: &Table) {
    let keyspace = &instance.keyspace;
    for waiter in keyspace.waiters() {
        if let Err(error) = check_waiter(instance, table, &waiter) {
            keyspace.interrupt(&waiter, |reply| keyspace.fail(&waiter, &error, reply));
        }
    }
}

fn dismiss_subscribers(instance: &Instance, gone: &SlotSet) {
    if !gone.is_empty() {
        let pubsub = &instance.keyspace.pubsub;
        let channels = pubsub.names(Scope::ShardChannel, |name| gone.contains(slot_of(name)));
        channels.iter().for_each(|channel| pubsub.close_shard_channel(channel));
    }
}
