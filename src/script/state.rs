//! All the Lua of one server: its scripts, its functions, and the one that is running.

use std::sync::Arc;

use parking_lot::Mutex;

use super::functions::Functions;
use super::parallel::{LocalScript, ParallelScripts};
use super::running::Running;
use super::scripts::Scripts;
use super::shebang::ScriptFlags;
use crate::resp::Request;

pub struct Scripting {
    /// Only the token's holder keeps these two for long, and nobody else waits for them.
    pub scripts: Mutex<Scripts>,
    pub functions: Mutex<Functions>,
    pub parallel: Arc<ParallelScripts>,
    pub running: Running,
    last_figures: Mutex<Figures>,
}

/// For INFO and MEMORY STATS.
#[derive(Clone, Copy, Default)]
pub struct Figures {
    pub cached_scripts: usize,
    /// The memory of their Lua states.
    pub script_bytes: usize,
    pub function_bytes: usize,
    /// That of the libraries' code.
    source_bytes: usize,
}

impl Figures {
    pub fn total_bytes(self) -> usize {
        self.script_bytes + self.function_bytes + self.source_bytes
    }
}

impl Default for Scripting {
    fn default() -> Self {
        let parallel = Arc::<ParallelScripts>::default();
        let (functions, running, last_figures) = Default::default();
        Self {
            scripts: Mutex::new(Scripts::new(parallel.clone())),
            functions,
            parallel,
            running,
            last_figures,
        }
    }
}

impl Scripting {
    /// Lends out the libraries, and keeps FUNCTION STATS true.
    pub fn change_functions<R>(&self, change: impl FnOnce(&mut Functions) -> R) -> R {
        let functions = &mut self.functions.lock();
        let result = change(functions);
        *self.running.library_counts.lock() = [functions.libraries.len(), functions.len()];
        result
    }

    /// A Lua state that is running cannot be asked, so it counts as it last did.
    pub fn figures(&self) -> Figures {
        let mut figures = self.last_figures.lock();
        if let Some(scripts) = self.scripts.try_lock() {
            (figures.cached_scripts, figures.script_bytes) = (scripts.len(), scripts.used_memory());
        }
        if let Some(functions) = self.functions.try_lock() {
            figures.function_bytes = functions.used_memory();
            figures.source_bytes = functions.sources().map(<[u8]>::len).sum();
        }
        Figures { script_bytes: figures.script_bytes + self.parallel.used_memory(), ..*figures }
    }

    /// Lends out the scripts, and keeps their count in the [figures](Self::figures) true.
    pub fn change_scripts<R>(&self, change: impl FnOnce(&mut Scripts) -> R) -> R {
        let scripts = &mut self.scripts.lock();
        let result = change(scripts);
        self.last_figures.lock().cached_scripts = scripts.len();
        result
    }

    /// The token must be held.
    pub fn collect_garbage(&self) {
        self.scripts.lock().collect_garbage();
        self.functions.lock().collect_garbage();
        self.parallel.collect_garbage();
    }

    /// This worker's own copy of the script that a request asks for, if it has one.
    pub fn local_script(&self, command: &str, request: Request) -> Option<Arc<LocalScript>> {
        match command {
            "eval" | "eval_ro" => self.parallel.with_source(request.get(1)?),
            "evalsha" | "evalsha_ro" => self.parallel.with_sha(request.get(1)?),
            _ => None,
        }
    }

    /// The code of every library of functions.
    pub fn libraries(&self) -> Vec<Vec<u8>> {
        self.functions.lock().sources().map(<[u8]>::to_vec).collect()
    }

    /// Whether a request for a script may write, as far as its flags tell.
    pub fn may_write(&self, command: &str, request: Request) -> bool {
        matches!(command, "eval" | "evalsha" | "fcall")
            && ScriptFlags::may_write(self.declared_flags(command, request))
    }

    /// The flags of the script that such a request would run, if it has a shebang.
    pub fn declared_flags(&self, command: &str, request: Request) -> Option<ScriptFlags> {
        let subject = request.get(1).unwrap_or_default();
        match command {
            "eval" => ScriptFlags::of_script(subject).ok().and_then(|(flags, _)| flags),
            "evalsha" => self.scripts.lock().find(subject).ok().and_then(|(_, flags)| flags),
            "fcall" => self.functions.lock().find(subject).ok().map(|function| function.flags),
            _ => None,
        }
    }
}
