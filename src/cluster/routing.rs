//! The rule that a command, a transaction or a script stays within one slot.

use super::slots::slot_of;
use crate::engine::prelude::*;
use crate::engine::{Routing, ScriptRouting, Session};
use crate::resp::Request;
use crate::script::ScriptFlags;

const CROSS_SLOT: Error = Error::new("CROSSSLOT Keys in request don't hash to the same slot");

/// `cluster-enabled single`: this node has every slot.
pub struct SingleNode;

impl Routing for SingleNode {
    fn check_request(&self, session: &Session, command: &Command, request: Request) -> Result {
        let mut slot = OneSlot::default();
        let is_in_one_slot = match &session.multi {
            Some(multi) if command.flags.contains(RUNS_QUEUE) => {
                multi.queue.iter().all(|(queued, request)| slot.admits(queued, request.borrow()))
            }
            _ => command.name == "sunsubscribe" || slot.admits(command, request),
        };
        if is_in_one_slot { Ok(()) } else { Err(CROSS_SLOT) }
    }

    fn is_own_error(&self, error: &Error) -> bool {
        *error == CROSS_SLOT
    }

    /// A script without a shebang may move between slots.
    fn begin_script(
        &self,
        flags: Option<ScriptFlags>,
        mut keys: Args,
    ) -> Result<Box<dyn ScriptRouting>> {
        if flags.is_some_and(|flags| flags.contains(ScriptFlags::NO_CLUSTER)) {
            return Err(Error::new("ERR Can not run script on cluster, 'no-cluster' flag is set."));
        }
        let stays = flags.is_some_and(|flags| !flags.contains(ScriptFlags::ALLOW_CROSS_SLOT_KEYS));
        Ok(Box::new(ScriptSlots { shared: stays.then(|| OneSlot(keys.next().map(slot_of))) }))
    }
}

/// The slot of the first key seen.
#[derive(Default)]
struct OneSlot(Option<u16>);

impl OneSlot {
    /// Shard channels count as keys.
    fn admits(&mut self, command: &Command, request: Request) -> bool {
        let mut keys = command.keys.iter().filter_map(|spec| spec.find(request)).flatten();
        keys.all(|key| {
            let slot = slot_of(key);
            *self.0.get_or_insert(slot) == slot
        })
    }
}

/// Holds a script's commands to the rule.
struct ScriptSlots {
    /// `None` if each command may choose its own slot.
    shared: Option<OneSlot>,
}

impl ScriptRouting for ScriptSlots {
    fn check(&mut self, command: &Command, request: Request) -> Result {
        if !OneSlot::default().admits(command, request) {
            let offence = "attempted to access keys that don't hash to the same slot";
            return Err(format!("ERR Command '{}' in script {offence}", command.name).into());
        }
        if self.shared.as_mut().is_some_and(|slot| !slot.admits(command, request)) {
            return Err(Error::new(
                "ERR Script attempted to access keys that do not hash to the same slot",
            ));
        }
        Ok(())
    }
}
