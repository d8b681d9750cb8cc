//! All the Lua of one server: its scripts, its functions, and the one that is running.

use parking_lot::Mutex;

use super::functions::Functions;
use super::running::Running;
use super::scripts::Scripts;
use super::shebang::ScriptFlags;
use crate::resp::Request;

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

    /// All that Lua holds, with the libraries' code. `None` while a script is running.
    pub fn total_memory(&self) -> Option<usize> {
        let (scripts, functions) = (self.scripts.try_lock()?, self.functions.try_lock()?);
        let sources: usize = functions.sources().map(<[u8]>::len).sum();
        Some(scripts.used_memory() + functions.used_memory() + sources)
    }

    /// The code of every library of functions.
    pub fn libraries(&self) -> Vec<Vec<u8>> {
        self.functions.lock().sources().map(<[u8]>::to_vec).collect()
    }

    /// Whether a request for a script may write, as far as its flags tell.
    pub fn may_write(&self, command: &str, request: Request) -> bool {
        let subject = request.get(1).unwrap_or_default();
        let flags = match command {
            "eval" => ScriptFlags::of_script(subject).ok().and_then(|(flags, _)| flags),
            "evalsha" => self.scripts.lock().find(subject).ok().and_then(|(_, flags)| flags),
            "fcall" => self.functions.lock().find(subject).ok().map(|function| function.flags),
            _ => return false,
        };
        flags.is_none_or(|flags| !flags.contains(ScriptFlags::NO_WRITES))
    }
}
