//! Scripts that are [proved](super::analysis) to stay within their declared keys. Such a script locks
//! those as any command does, needs no token, and runs in its worker's own Lua state.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use ahash::HashMap;
use parking_lot::Mutex;
use thread_local::ThreadLocal;

use super::api::Sha;
use super::engine::{Compiled, Engine, Invocation, Outcome, Style};
use super::shebang::ScriptFlags;
use crate::resp::Result;

/// What the workers' copies of a script share with the list of known scripts.
pub struct Confined {
    pub sha: Sha,
    pub source: Box<[u8]>,
    /// Set once it is flushed or evicted. A copy may be about to run just then.
    pub is_forgotten: AtomicBool,
    /// Whether a copy has run since the list last asked.
    pub was_used: AtomicBool,
}

/// One worker's copy of a script.
pub struct LocalScript {
    original: Arc<Confined>,
    compiled: Compiled,
    pub flags: Option<ScriptFlags>,
}

impl LocalScript {
    pub fn is_forgotten(&self) -> bool {
        self.original.is_forgotten.load(Ordering::Acquire)
    }
}

#[derive(Default)]
pub struct ParallelScripts(ThreadLocal<Worker>);

#[derive(Default)]
#[repr(align(128))]
struct Worker {
    /// Other threads lock it only to remove scripts and garbage. Its own never waits while it has it.
    state: Mutex<WorkerState>,
    used_memory: AtomicUsize,
}

#[derive(Default)]
struct WorkerState {
    engine: Option<Engine>,
    by_sha: HashMap<Sha, Arc<LocalScript>>,
    by_source: HashMap<Box<[u8]>, Arc<LocalScript>>,
}

impl ParallelScripts {
    pub fn with_sha(&self, sha: &[u8]) -> Option<Arc<LocalScript>> {
        self.0.get()?.state.lock().by_sha.get(sha).cloned()
    }

    pub fn with_source(&self, source: &[u8]) -> Option<Arc<LocalScript>> {
        self.0.get()?.state.lock().by_source.get(source).cloned()
    }

    /// Runs a script that this thread has just found.
    pub fn run<'w>(
        &self,
        script: &LocalScript,
        invocation: Invocation<impl ExactSizeIterator<Item = &'w [u8]>>,
    ) -> Result<Outcome> {
        let Confined { sha, was_used, .. } = &*script.original;
        // A store each time would pass its cache line from core to core.
        if !was_used.load(Ordering::Relaxed) {
            was_used.store(true, Ordering::Relaxed);
        }
        let worker = self.0.get_or_default();
        let state = worker.state.lock();
        let engine = state.engine.as_ref().expect("it has compiled the script");
        let outcome = engine.run(sha, &script.compiled, invocation);
        worker.note_memory(engine);
        outcome
    }

    /// Gives this thread a copy, unless it has one. The token must be held.
    pub(super) fn adopt(&self, original: &Arc<Confined>, memory_limit: usize) -> Result {
        let worker = self.0.get_or_default();
        let WorkerState { engine, by_sha, by_source } = &mut *worker.state.lock();
        if by_sha.contains_key(&original.sha) {
            return Ok(());
        }
        let engine = match engine {
            Some(engine) => engine,
            none => none.insert(Engine::new(Style::Eval)?),
        };
        let (flags, code) = ScriptFlags::of_script(&original.source)?;
        let compiled = engine.compile(code, memory_limit, |_| ())?;
        let script = Arc::new(LocalScript { original: original.clone(), compiled, flags });
        by_sha.insert(original.sha, script.clone());
        by_source.insert(original.source.clone(), script);
        worker.note_memory(engine);
        Ok(())
    }

    /// Removes every copy. The token must be held.
    pub(super) fn forget(&self, original: &Confined) {
        original.is_forgotten.store(true, Ordering::Release);
        for mut state in self.0.iter().map(|worker| worker.state.lock()) {
            state.by_sha.remove(&original.sha);
            state.by_source.remove(&original.source);
        }
    }

    pub(super) fn used_memory(&self) -> usize {
        self.0.iter().map(|worker| worker.used_memory.load(Ordering::Relaxed)).sum()
    }

    /// A state that is running collects by itself.
    pub(super) fn collect_garbage(&self) {
        for worker in &self.0 {
            if let Some(engine) = worker.state.try_lock().as_ref().and_then(|it| it.engine.as_ref())
            {
                engine.collect_garbage();
                worker.note_memory(engine);
            }
        }
    }
}

impl Worker {
    fn note_memory(&self, engine: &Engine) {
        self.used_memory.store(engine.sandbox.lua.used_memory(), Ordering::Relaxed);
    }
}
