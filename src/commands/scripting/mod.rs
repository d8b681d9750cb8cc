//! Lua: EVAL, FCALL, and the commands that manage their scripts.

mod eval;
mod function;
mod host;
mod running;

use parking_lot::Mutex;

pub use running::Running;

use super::prelude::*;
use crate::keyspace::Memory;
use crate::resp::Request;
use crate::script::{Functions, ScriptFlags, Scripts};

/// Only the token's holder locks these, so nobody ever waits for them.
#[derive(Default)]
pub struct Scripting {
    pub scripts: Mutex<Scripts>,
    pub functions: Mutex<Functions>,
    pub running: Running,
}

impl Scripting {
    /// Lends out the libraries, and keeps FUNCTION STATS true.
    pub fn change_functions<R>(&self, change: impl FnOnce(&mut Functions) -> R) -> R {
        let functions = &mut self.functions.lock();
        let result = change(functions);
        *self.running.library_counts.lock() = [functions.libraries.len(), functions.len()];
        result
    }

    /// Of the Lua states for scripts and for functions. One that is running cannot be asked.
    pub fn used_memory(&self) -> [usize; 2] {
        [
            self.scripts.try_lock().map_or(0, |scripts| scripts.used_memory()),
            self.functions.try_lock().map_or(0, |functions| functions.used_memory()),
        ]
    }

    /// Brings Lua's part in the count of memory up to date. The token must be held.
    pub fn count_memory(&self, memory: &Memory) {
        let (Some(scripts), Some(functions)) = (self.scripts.try_lock(), self.functions.try_lock())
        else {
            return;
        };
        let sources: usize = functions.sources().map(<[u8]>::len).sum();
        let used = scripts.used_memory() + functions.used_memory() + sources;
        memory.lua.set(memory.lua.get().min(used));
        memory.lua_garbage.set(used - memory.lua.get());
    }

    /// Lua collects only while it runs, so the garbage of a large script would stay until the next.
    /// What survives a collection counts toward `maxmemory`. The token must be held.
    pub fn collect_garbage(&self, memory: &Memory) {
        const WORTH_COLLECTING_BYTES: usize = 512 * 1024;
        self.count_memory(memory);
        if memory.lua_garbage.get() > WORTH_COLLECTING_BYTES + memory.lua.get() / 8 {
            self.scripts.lock().collect_garbage();
            self.functions.lock().collect_garbage();
            memory.lua.set(memory.lua.get() + memory.lua_garbage.get());
            self.count_memory(memory);
        }
    }

    /// Whether a request for a script may write, as far as its flags tell.
    pub fn may_write(&self, command: &Command, request: Request) -> bool {
        let subject = request.get(1).unwrap_or_default();
        let flags = match command.name {
            "eval" => ScriptFlags::of_script(subject).ok().and_then(|(flags, _)| flags),
            "evalsha" => self.scripts.lock().find(subject).ok().and_then(|(_, flags)| flags),
            "fcall" => self.functions.lock().find(subject).ok().map(|function| function.flags),
            _ => return false,
        };
        flags.is_none_or(|flags| !flags.contains(ScriptFlags::NO_WRITES))
    }
}

pub fn commands() -> Vec<Command> {
    eval::commands().into_iter().chain(function::commands()).collect()
}

/// The row of a command that runs a script, whose name ends in `_ro` if the script may only read.
fn runner(name: &'static str, handler: fn(&mut Call) -> Result) -> Command {
    let flags = NOSCRIPT | STALE | SKIP_MONITOR | NO_MANDATORY_KEYS | LOCKS_ON_DEMAND | RUNS_SCRIPT;
    match name.ends_with("_ro") {
        true => Command::new(name, -3, flags | READONLY, handler).counted_keys(2, 1, RO | ACCESS),
        false => Command::new(name, -3, flags, handler).counted_keys(2, 1, RW | ACCESS | UPDATE),
    }
}

/// Reads `numkeys`, and splits off that many keys.
fn keys<'a>(args: &mut Args<'a>, not_a_number: Error) -> Result<Args<'a>> {
    let count = usize::try_from(args.integer_or(not_a_number)?)
        .map_err(|_| Error::new("ERR Number of keys can't be negative"))?;
    args.split_off(count)
        .ok_or(Error::new("ERR Number of keys can't be greater than number of args"))
}

/// Reads the optional ASYNC or SYNC of a flush, which make no difference.
fn flush_mode(args: &mut Args, error: &'static str) -> Result {
    let _ = args.eat("ASYNC") || args.eat("SYNC");
    args.end().map_err(|_| Error::new(error))
}
