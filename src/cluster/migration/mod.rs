//! CLUSTER MIGRATION: moving slots as a whole, in Redis 8.8's protocol.
//!
//! The target opens two connections to the source, and drives it with CLUSTER SYNCSLOTS:
//!
//! ```text
//! target                                              source
//!   1: CONF NODE-ID id, SYNC task slots...  ------->
//!   2: RDBCHANNEL task                      ------->
//!   2:                                      <-------  the keys as commands, SNAPSHOT-EOF
//!   1:                                      <-------  each write to those slots since
//!   1: ACK state offset                     ------->  holds writes, once the target is close
//!   1:                                      <-------  STREAM-EOF
//!   takes the slots, under a new epoch      --bus-->  redirects the held writes, deletes the keys
//! ```

mod export;
mod import;
mod task;

use std::collections::VecDeque;

pub use export::export;
pub use import::import_forever;
use parking_lot::Mutex;
pub use task::{Channels, Operation, Task};
use tokio::sync::Notify;

use super::Cluster;
use super::message::NodeId;
use super::slot_set::SlotSet;
use super::state::State;
use crate::engine::Instance;
use crate::keyspace::Pauser;
use crate::replication::Replication;
use crate::resp::Reply;

#[derive(Default)]
pub struct Migrations {
    tasks: Mutex<Tasks>,
    has_import: Notify,
}

#[derive(Default)]
struct Tasks {
    /// Imports take their turns, oldest first. An export is always alone.
    active: Vec<Task>,
    /// Newest first.
    ended: VecDeque<Task>,
    /// On a replica, the import that its primary is in the middle of.
    inherited: Option<SlotSet>,
}

impl Migrations {
    pub fn active(&self) -> Vec<Task> {
        self.tasks.lock().active.clone()
    }

    pub fn all(&self) -> Vec<Task> {
        let tasks = self.tasks.lock();
        tasks.active.iter().chain(&tasks.ended).cloned().collect()
    }

    pub fn add(&self, task: Task) {
        let mut tasks = self.tasks.lock();
        tasks.ended.retain(|ended| ended.id != task.id);
        tasks.active.push(task);
        self.has_import.notify_one();
    }

    /// Reads what a primary tells its replicas of a task: `id:source:target:operation:state:slots`.
    pub fn inherit(&self, line: &str) {
        if let [_, _, _, "import", state, ranges] = Vec::from_iter(line.split(':'))[..] {
            let slots = ranges.split(' ').filter_map(SlotSet::parse_range).collect();
            self.tasks.lock().inherited = (state != "completed").then_some(slots);
        }
    }

    /// The slots of which this replica may have been sent a part.
    pub(super) fn drop_inherited(&self) -> SlotSet {
        self.tasks.lock().inherited.take().unwrap_or_default()
    }

    /// Changes a task, unless it has ended.
    fn update<R>(&self, id: &str, change: impl FnOnce(&mut Task) -> R) -> Option<R> {
        self.tasks.lock().active.iter_mut().find(|task| task.id == id).map(change)
    }
}

/// The one node that has all these slots, or why they cannot be moved.
pub fn source_of(state: &State, slots: &SlotSet) -> Result<NodeId, String> {
    if !state.myself().is_primary() {
        return Err("slot migration not allowed on replica.".into());
    }
    if !state.open_slots().is_empty() {
        return Err("all slot states must be STABLE to start a slot migration task.".into());
    }
    if let Some(slot) = slots.without(&state.assigned_slots()).first() {
        return Err(format!("slot has no owner: {slot}"));
    }
    let source = state.voters().find(|voter| slots.without(&voter.slots).is_empty());
    source.map(|source| source.id).ok_or("slots belong to different source nodes".into())
}

impl Cluster {
    /// Calls off the tasks that are chosen, and says how many. The token must be held.
    pub fn cancel_migrations(
        &self,
        instance: &Instance,
        reason: &str,
        is_chosen: impl Fn(&Task) -> bool,
    ) -> usize {
        let chosen = self.migrations.active().into_iter().filter(is_chosen);
        let error = format!("Cancelled due to {reason}");
        chosen.map(|task| self.end_migration(instance, &task.id, "canceled", &error)).count()
    }

    /// Ends the tasks that the cluster's shape has settled. All locks must be held.
    pub(super) fn review_migrations(&self, instance: &Instance, state: &State) {
        for task in self.migrations.active() {
            let has_all =
                |id| state.node(id).is_some_and(|it| task.slots.without(&it.slots).is_empty());
            let myself = state.myself();
            let is_possible = match task.operation {
                Operation::Export(_) => has_all(myself.id) && state.node(task.target).is_some(),
                Operation::Import => myself.is_primary() && !myself.slots.overlaps(&task.slots),
            };
            if !task.is_import() && has_all(task.target) {
                self.end_migration(instance, &task.id, "completed", "");
            } else if !is_possible {
                self.cancel_migrations(instance, "slots configuration updated", |it| {
                    it.id == task.id
                });
            }
        }
    }

    /// The token must be held.
    fn end_migration(&self, instance: &Instance, id: &str, state: &'static str, error: &str) {
        let mut tasks = self.migrations.tasks.lock();
        let Some(mut task) = tasks.active.extract_if(.., |task| task.id == id).next() else {
            return;
        };
        task.ended_at = instance.keyspace.clock.now();
        (task.state, task.last_error) = (state, error.into());
        tracing::info!("Slot migration {id} of slots {} has ended: {state}. {error}", task.slots);
        self.clean_up_after(instance, &task);
        tasks.ended.push_front(task);
        tasks.ended.truncate(instance.config().cluster.most_archived_tasks);
    }

    /// After a task, or after one attempt at it. The token must be held.
    fn clean_up_after(&self, instance: &Instance, task: &Task) {
        if !task.is_import() {
            instance.unpause(Pauser::Migration);
        } else if task.started_at >= 0 {
            tell_replicas(instance, task);
            instance.keyspace.set_importing(false);
            if task.state != "completed" {
                self.trimming.doom(&task.slots);
            }
        }
    }
}

/// Only Ruddle's own need to know: Redis's find the leftovers of an import by themselves.
fn tell_replicas(instance: &Instance, Task { id, source, target, state, slots, .. }: &Task) {
    let (line, mut command) =
        (format!("{id}:{source}:{target}:import:{state}:{slots}"), Reply::default());
    command.bulks(["CLUSTER", "SYNCSLOTS", "CONF", "ASM-TASK", &line]);
    let replication = instance.service::<Replication>();
    replication.announce(&instance.keyspace, command.bytes(), |replica| replica.reads_redis_files);
}
