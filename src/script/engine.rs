//! A Lua state, and one run of a script in it.

use mlua::{Function, RegistryKey};

use super::analysis::{Prototype, only_reads_globals};
use super::convert::{self, ReplyWriter};
use super::host::{Host, ScriptRun};
use super::sandbox::{self, Sandbox};
use super::stack::{self, LuaValue, Stack};
use super::{api, raw};
use crate::resp::{Error, Reply, Result};

/// What a script runs with.
pub struct Invocation<'a, Words> {
    pub keys: Words,
    pub arguments: Words,
    pub host: &'a mut dyn Host,
    pub reply: &'a mut Reply,
    pub memory_limit: usize,
}

/// How a script ended. Unless it failed, the reply has been written.
pub enum Outcome {
    Replied,
    Failed(Error),
    /// It failed by letting the error of its last command through.
    FailedInCommand(Error),
}

/// The two kinds of script differ in how they get their keys, and in their name in errors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Eval,
    Function,
}

impl Style {
    pub fn chunk_name(self) -> &'static str {
        if self == Self::Eval { "@user_script" } else { "@user_function" }
    }
}

impl From<mlua::Error> for Error {
    fn from(error: mlua::Error) -> Self {
        format!("ERR {error}").into()
    }
}

/// A function in one engine.
pub struct Compiled {
    function: RegistryKey,
    /// Whether its globals are the [unguarded](Sandbox::unguarded) ones.
    is_unguarded: bool,
}

impl From<RegistryKey> for Compiled {
    fn from(function: RegistryKey) -> Self {
        Self { function, is_unguarded: false }
    }
}

pub struct Engine {
    pub sandbox: Sandbox,
    style: Style,
    /// Notes the line of an error, while the stack that raised it still stands.
    locate: Function,
}

impl Engine {
    pub fn new(style: Style) -> Result<Self> {
        let sandbox = Sandbox::new()?;
        sandbox.add_library(&["redis", "server"], &api::whole(&sandbox.lua)?)?;
        let locate = stack::function(
            &sandbox.lua,
            match style {
                Style::Eval => |stack| locate(stack, Style::Eval),
                Style::Function => |stack| locate(stack, Style::Function),
            },
        )?;
        Ok(Self { sandbox, style, locate })
    }

    /// Compiles a script for EVAL. `inspect` is shown its bytecode, if that can be read.
    pub fn compile(
        &self,
        code: &[u8],
        memory_limit: usize,
        inspect: impl FnOnce(&Prototype),
    ) -> Result<Compiled> {
        const PREFACE: &str = "ERR Error compiling script (new function)";
        let Sandbox { lua, unguarded, .. } = &self.sandbox;
        self.limit_memory(memory_limit)?;
        let mut compiled =
            Compiled::from(sandbox::compile(lua, code, self.style.chunk_name(), PREFACE)?);
        let function: Function = lua.registry_value(&compiled.function)?;
        if let Some(script) = Prototype::read(&function.dump(false)) {
            inspect(&script);
            compiled.is_unguarded =
                only_reads_globals(&script, &|name| self.sandbox.unguarded_global(name))
                    && function.set_environment(unguarded.clone())?;
        }
        lua.gc_step()?;
        Ok(compiled)
    }

    pub fn run<'w>(
        &self,
        name: &[u8],
        callback: &Compiled,
        invocation: Invocation<impl ExactSizeIterator<Item = &'w [u8]>>,
    ) -> Result<Outcome> {
        let Invocation { keys, arguments, host, reply, memory_limit } = invocation;
        self.limit_memory(memory_limit)?;
        let mut run = ScriptRun::new(host);
        run.reply.limit_to(memory_limit);
        let ending = self.call(&mut run, callback, Some([keys, arguments]), |value, run| {
            if let LuaValue::Table(table) = value
                && let Some(error) = convert::error_in(table)?
            {
                return Ok(blame(error.clone(), &error, run));
            }
            let most_bytes = reply.len().saturating_add(memory_limit);
            ReplyWriter { reply, has_booleans: run.reply.is_resp3(), most_bytes }
                .write(value, 0)?;
            Ok(Outcome::Replied)
        });
        let problem = match ending? {
            Ok(outcome) => return Ok(outcome),
            Err(problem) => problem,
        };
        let place = run.failed_line.map(|line| {
            format!(" script: {}, on {}:{line}.", name.escape_ascii(), self.style.chunk_name())
        });
        Ok(blame(Error::quoting("", problem.text(), &place.unwrap_or_default()), &problem, &run))
    }

    /// What `conclude` makes of the value that a function returns, or else the error that it raises.
    /// The two lists are its keys and its arguments.
    pub(super) fn call<'w, R>(
        &self,
        run: &mut ScriptRun,
        callback: &Compiled,
        lists: Option<[impl ExactSizeIterator<Item = &'w [u8]>; 2]>,
        conclude: impl FnOnce(LuaValue, &ScriptRun) -> stack::Result<R>,
    ) -> Result<Result<R>> {
        let Sandbox { lua, globals, unguarded, .. } = &self.sandbox;
        let globals = if callback.is_unguarded { unguarded } else { globals };
        let work = |stack: &mut Stack| {
            stack.push_handle(&self.locate)?;
            stack.push_handle(&callback.function)?;
            for (words, name) in lists.into_iter().flatten().zip(["KEYS", "ARGV"]) {
                match self.style {
                    Style::Eval => stack.set_in(globals, name, |stack| push_list(stack, words))?,
                    Style::Function => push_list(stack, words)?,
                }
            }
            let is_ok = run.enter(|| stack.call());
            if let Some(fatal_error) = run.fatal_error.take() {
                raw::start_hook(lua);
                return Ok(Err(fatal_error));
            }
            Ok(if is_ok {
                Ok(conclude(stack.last(), run)?)
            } else {
                Err(error_from(stack.last())?)
            })
        };
        // SAFETY: apart from the stack, `work` only sets the hook, which changes no value.
        unsafe { Stack::of(lua, work) }
    }

    /// Lets Lua collect the functions whose keys have been dropped. That could not catch a refused
    /// allocation, so the memory limit is off until [`Self::limit_memory`].
    pub fn forget_dropped(&self) {
        let lua = &self.sandbox.lua;
        let _ = lua.set_memory_limit(0);
        lua.expire_registry_values();
    }

    /// Each collection only halves the buffer that Lua joins strings in, so it takes several.
    pub fn collect_garbage(&self) {
        let (lua, mut before) = (&self.sandbox.lua, usize::MAX);
        self.forget_dropped();
        while lua.used_memory() < before - before / 8 {
            before = lua.used_memory();
            let _ = lua.gc_collect();
        }
    }

    /// Lua 5.1 does not collect when it meets the limit, so it must not start near it.
    pub fn limit_memory(&self, limit: usize) -> Result {
        let lua = &self.sandbox.lua;
        if lua.used_memory() > limit / 2 {
            self.forget_dropped();
            lua.gc_collect()?;
        }
        lua.set_memory_limit(limit)?;
        Ok(())
    }
}

fn push_list<'w>(
    stack: &mut Stack,
    mut words: impl ExactSizeIterator<Item = &'w [u8]>,
) -> stack::Result {
    let mut list = stack.push_table(words.len(), 0)?;
    words.try_for_each(|word| {
        stack.push_string(word)?;
        list.append(stack)
    })
}

fn error_from(problem: LuaValue) -> Result<Error> {
    Ok(match problem {
        LuaValue::Table(table) => match table.field("err")?.value().text() {
            Some(text) => Error::quoting("", &text, ""),
            None => Error::new("ERR unknown error"),
        },
        LuaValue::Boolean(truth) => format!("ERR {truth}").into(),
        _ => Error::quoting(
            "ERR ",
            &problem.text().unwrap_or(problem.type_name().as_bytes().into()),
            "",
        ),
    })
}

fn blame(error: Error, cause: &Error, run: &ScriptRun) -> Outcome {
    let is_last_reply =
        matches!(run.reply.bytes(), [b'-', text @ .., _, _] if text == cause.text());
    if is_last_reply { Outcome::FailedInCommand(error) } else { Outcome::Failed(error) }
}

fn locate(stack: &mut Stack, style: Style) -> stack::Result {
    ScriptRun::with_current(|run| run.failed_line = stack.line_in(style.chunk_name()));
    stack.push_argument(1)
}
