//! The scripts that EVAL and SCRIPT LOAD have compiled, by their SHA-1.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ahash::HashMap;

use super::ScriptFlags;
use super::analysis::{CallSite, call_sites};
use super::api::{Sha, sha1_hex};
use super::engine::{Compiled, Engine, Invocation, Outcome, Style};
use super::parallel::{Confined, ParallelScripts};
use crate::resp::{Error, Result};

/// An application that pastes values into its scripts would otherwise fill the memory with them.
const MOST_EVALUATED: usize = 500;
const NO_SCRIPT: Error = Error::new("NOSCRIPT No matching script. Please use EVAL.");

struct Script {
    function: Compiled,
    /// `None` unless it may run in parallel.
    confined: Option<Arc<Confined>>,
    has_run: bool,
    /// `None` without a shebang.
    flags: Option<ScriptFlags>,
    /// When it was last used, unless SCRIPT LOAD has asked to keep it.
    last_use: Option<u64>,
}

pub struct Scripts {
    parallel: Arc<ParallelScripts>,
    /// Made at the first use, since many servers never run a script.
    engine: Option<Engine>,
    by_sha: HashMap<Sha, Script>,
    by_last_use: BTreeMap<u64, Sha>,
    uses: u64,
}

impl Scripts {
    pub(super) fn new(parallel: Arc<ParallelScripts>) -> Self {
        Self {
            parallel,
            engine: None,
            by_sha: HashMap::default(),
            by_last_use: BTreeMap::new(),
            uses: 0,
        }
    }

    pub fn flush(&mut self) {
        let confined = self.by_sha.values().filter_map(|script| script.confined.as_ref());
        confined.for_each(|script| self.parallel.forget(script));
        *self = Self::new(self.parallel.clone());
    }

    pub fn len(&self) -> usize {
        self.by_sha.len()
    }

    pub fn used_memory(&self) -> usize {
        self.engine.as_ref().map_or(0, |engine| engine.sandbox.lua.used_memory())
    }

    pub fn collect_garbage(&self) {
        self.engine.iter().for_each(Engine::collect_garbage);
    }

    /// Compiles a script, unless it is known. Returns its SHA-1, and whether another made way.
    /// `is_confined` says whether a call keeps to the declared keys.
    pub fn add(
        &mut self,
        source: &[u8],
        is_kept: bool,
        memory_limit: usize,
        is_confined: impl Fn(&CallSite) -> bool,
    ) -> Result<(Sha, bool)> {
        let sha = sha1_hex(source);
        if let Some(script) = self.by_sha.get_mut(&sha) {
            if let Some(last_use) = script.last_use.take_if(|_| is_kept) {
                self.by_last_use.remove(&last_use);
            }
            return Ok((sha, false));
        }
        let (flags, code) = ScriptFlags::of_script(source)?;
        let engine = match &mut self.engine {
            Some(engine) => engine,
            none => none.insert(Engine::new(Style::Eval)?),
        };
        let mut confined = None;
        let function = engine.compile(code, memory_limit, |script| {
            if call_sites(script).is_some_and(|sites| sites.iter().all(is_confined)) {
                let (source, is_forgotten, was_used) = (source.into(), false.into(), false.into());
                confined = Some(Arc::new(Confined { sha, source, is_forgotten, was_used }));
            }
        })?;

        let is_full = !is_kept && self.by_last_use.len() == MOST_EVALUATED;
        if is_full {
            self.evict();
        }
        self.uses += 1;
        let last_use = (!is_kept).then_some(self.uses);
        self.by_last_use.extend(last_use.map(|time| (time, sha)));
        self.by_sha.insert(sha, Script { function, confined, has_run: false, flags, last_use });
        Ok((sha, is_full))
    }

    /// A known script's SHA-1 as [`Self::run`] takes it, and the flags of its shebang.
    pub fn find(&self, sha: &[u8]) -> Result<(Sha, Option<ScriptFlags>)> {
        let sha =
            Sha::try_from(sha).map_err(|_| NO_SCRIPT)?.map(|digit| digit.to_ascii_lowercase());
        self.by_sha.get(&sha).map(|script| (sha, script.flags)).ok_or(NO_SCRIPT)
    }

    pub fn run<'w>(
        &mut self,
        sha: Sha,
        invocation: Invocation<impl ExactSizeIterator<Item = &'w [u8]>>,
    ) -> Result<Outcome> {
        let (Some(engine), Some(script)) = (&self.engine, self.by_sha.get_mut(&sha)) else {
            return Err(NO_SCRIPT);
        };
        if let Some(last_use) = script.last_use.as_mut().filter(|last_use| **last_use != self.uses)
        {
            self.uses += 1;
            self.by_last_use.remove(&std::mem::replace(last_use, self.uses));
            self.by_last_use.insert(self.uses, sha);
        }
        // Not on its first run, since many scripts are sent only once.
        if let (Some(confined), true) =
            (&script.confined, std::mem::replace(&mut script.has_run, true))
        {
            self.parallel.adopt(confined, invocation.memory_limit)?;
        }
        engine.run(&sha, &script.function, invocation)
    }

    /// Forgets the script that was used least recently. One that has been running in parallel, unseen
    /// from here, counts as used just now.
    fn evict(&mut self) {
        for spared in 0.. {
            let Some((_, sha)) = self.by_last_use.pop_first() else { return };
            let script = self.by_sha.get_mut(&sha).expect("it is known");
            if let Some(confined) = &script.confined {
                if spared < MOST_EVALUATED && confined.was_used.swap(false, Ordering::Relaxed) {
                    self.uses += 1;
                    script.last_use = Some(self.uses);
                    self.by_last_use.insert(self.uses, sha);
                    continue;
                }
                self.parallel.forget(confined);
            }
            self.by_sha.remove(&sha);
            return;
        }
    }
}
