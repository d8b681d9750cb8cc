//! Hash slots, and the rule that a command, a transaction or a script stays within one.

use crc_fast::{CrcAlgorithm, checksum};
use memchr::memchr;

use crate::commands::Session;
use crate::commands::prelude::*;
use crate::resp::Request;
use crate::script::ScriptFlags;

pub const SLOTS: u16 = 16384;
pub const CROSS_SLOT: Error = Error::new("CROSSSLOT Keys in request don't hash to the same slot");

pub fn slot_of(key: &[u8]) -> u16 {
    checksum(CrcAlgorithm::Crc16Xmodem, hash_tag(key).unwrap_or(key)) as u16 % SLOTS
}

/// What stands between the first `{` and the next `}`, unless that is nothing.
fn hash_tag(key: &[u8]) -> Option<&[u8]> {
    let rest = &key[memchr(b'{', key)? + 1..];
    Some(&rest[..memchr(b'}', rest)?]).filter(|tag| !tag.is_empty())
}

/// The slot of all the keys that a pattern can lead to, if they share one.
pub fn slot_of_pattern(pattern: &[u8]) -> Option<u16> {
    match pattern.iter().position(|byte| b"*?[\\".contains(byte)) {
        Some(wildcard) => hash_tag(&pattern[..wildcard]).map(|_| slot_of(pattern)),
        None => Some(slot_of(pattern)),
    }
}

/// Refuses a connection's request if its keys, or for EXEC those of its queue, differ in slot.
#[inline(never)]
pub fn check_request(session: &Session, command: &Command, request: Request) -> Result {
    let mut slot = OneSlot::default();
    let is_in_one_slot = match &session.multi {
        Some(multi) if command.flags.contains(RUNS_QUEUE) => {
            multi.queue.iter().all(|(queued, request)| slot.admits(queued, request.borrow()))
        }
        _ => command.name == "sunsubscribe" || slot.admits(command, request),
    };
    if is_in_one_slot { Ok(()) } else { Err(CROSS_SLOT) }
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
pub struct ScriptSlots {
    /// `None` if each command may choose its own slot.
    shared: Option<OneSlot>,
}

impl ScriptSlots {
    /// `flags` is `None` for a script without a shebang, which may move between slots.
    pub fn new(flags: Option<ScriptFlags>, mut keys: Args) -> Result<Self> {
        if flags.is_some_and(|flags| flags.contains(ScriptFlags::NO_CLUSTER)) {
            return Err(Error::new("ERR Can not run script on cluster, 'no-cluster' flag is set."));
        }
        let stays = flags.is_some_and(|flags| !flags.contains(ScriptFlags::ALLOW_CROSS_SLOT_KEYS));
        Ok(Self { shared: stays.then(|| OneSlot(keys.next().map(slot_of))) })
    }

    pub fn check(&mut self, command: &Command, request: Request) -> Result {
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
