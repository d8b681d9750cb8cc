//! The scripts that EVAL and SCRIPT LOAD have compiled, by their SHA-1.

use std::collections::BTreeMap;

use ahash::HashMap;
use mlua::RegistryKey;

use super::api::sha1_hex;
use super::engine::{Engine, Invocation, Outcome, Style};
use super::{ScriptFlags, sandbox};
use crate::resp::{Error, Result};

/// An application that pastes values into its scripts would otherwise fill the memory with them.
const MOST_EVALUATED: usize = 500;
const NO_SCRIPT: Error = Error::new("NOSCRIPT No matching script. Please use EVAL.");

/// In lower-case hexadecimal.
pub type Sha = [u8; 40];

struct Script {
    function: RegistryKey,
    /// `None` without a shebang.
    flags: Option<ScriptFlags>,
    /// When it was last used, unless SCRIPT LOAD has asked to keep it.
    last_use: Option<u64>,
}

#[derive(Default)]
pub struct Scripts {
    /// Made at the first use, since many servers never run a script.
    engine: Option<Engine>,
    by_sha: HashMap<Sha, Script>,
    by_last_use: BTreeMap<u64, Sha>,
    uses: u64,
}

impl Scripts {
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
    pub fn add(
        &mut self,
        source: &[u8],
        is_kept: bool,
        memory_limit: usize,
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
        engine.limit_memory(memory_limit)?;
        let (name, preface) =
            (Style::Eval.chunk_name(), "ERR Error compiling script (new function)");
        let function = sandbox::compile(&engine.sandbox.lua, code, name, preface)?;
        engine.sandbox.lua.gc_step()?;

        let is_full = !is_kept && self.by_last_use.len() == MOST_EVALUATED;
        if is_full && let Some((_, oldest)) = self.by_last_use.pop_first() {
            self.by_sha.remove(&oldest);
        }
        self.uses += 1;
        let last_use = (!is_kept).then_some(self.uses);
        self.by_last_use.extend(last_use.map(|time| (time, sha)));
        self.by_sha.insert(sha, Script { function, flags, last_use });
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
        engine.run(&sha, &script.function, invocation)
    }
}
