//! A Lua state, and one run of a script in it.

use mlua::{Function, Lua, Value};

use super::convert::{self, ReplyWriter};
use super::host::{Host, Run};
use super::sandbox::Sandbox;
use super::{api, calling, native, raw};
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
        format!("ERR {}", native::describe(&error)).into()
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
        let api = sandbox.seal(&api::whole(&sandbox.lua)?)?;
        ["redis", "server"].iter().try_for_each(|&name| sandbox.globals.raw_set(name, &api))?;
        let locate = sandbox.lua.create_function(move |lua, problem: Value| {
            Run::with_current(|run| run.failed_line = failing_line(lua, style));
            Ok(problem)
        })?;
        Ok(Self { sandbox, style, locate })
    }

    pub fn run<'w>(
        &self,
        name: &[u8],
        callback: &Function,
        invocation: Invocation<impl ExactSizeIterator<Item = &'w [u8]>>,
    ) -> Result<Outcome> {
        let Invocation { keys, arguments, host, reply, memory_limit } = invocation;
        self.limit_memory(memory_limit)?;
        let mut run = Run::new(host);
        let problem = match self.call(&mut run, callback, Some(&mut [keys, arguments]))? {
            Ok(Value::Table(table)) if let Some(error) = convert::error_in(&table)? => {
                return Ok(blame(error.clone(), &error, &run));
            }
            Ok(value) => {
                let most_bytes = reply.len().saturating_add(memory_limit);
                ReplyWriter { reply, has_booleans: run.reply.is_resp3(), most_bytes }
                    .write(&value, 0)?;
                return Ok(Outcome::Replied);
            }
            Err(problem) => problem,
        };
        let place = run.failed_line.map(|line| {
            format!(" script: {}, on {}:{line}.", name.escape_ascii(), self.style.chunk_name())
        });
        Ok(blame(Error::quoting("", problem.text(), &place.unwrap_or_default()), &problem, &run))
    }

    /// The value that a function returns, or the error that it raises.
    pub(super) fn call<'w>(
        &self,
        run: &mut Run,
        callback: &Function,
        lists: Option<&mut [impl ExactSizeIterator<Item = &'w [u8]>; 2]>,
    ) -> Result<Result<Value>> {
        let Sandbox { lua, globals, .. } = &self.sandbox;
        let globals = (self.style == Style::Eval).then_some(globals);
        let called = run.enter(|| calling::enter(lua, (&self.locate, callback), globals, lists));
        if let Some(doom) = run.doom.take() {
            raw::start_pulse(&self.sandbox.lua)?;
            return Ok(Err(doom));
        }
        let (is_ok, value) = called?;
        Ok(if is_ok { Ok(value) } else { Err(self.error_from(value)?) })
    }

    /// Lua 5.1 does not collect when it meets the limit, so it must not start near it.
    pub fn limit_memory(&self, limit: usize) -> Result {
        let lua = &self.sandbox.lua;
        if lua.used_memory() > limit / 2 {
            lua.set_memory_limit(0)?;
            lua.gc_collect()?;
        }
        lua.set_memory_limit(limit)?;
        Ok(())
    }

    fn error_from(&self, problem: Value) -> mlua::Result<Error> {
        let text_of = |value| self.sandbox.lua.coerce_string(value);
        Ok(match problem {
            Value::Table(table) => text_of(table.raw_get("err")?)?
                .map_or(Error::new("ERR unknown error"), |text| {
                    Error::quoting("", &text.as_bytes(), "")
                }),
            Value::Error(error) => Error::from(*error),
            Value::Boolean(truth) => format!("ERR {truth}").into(),
            other => text_of(other.clone())?.map_or_else(
                || format!("ERR {}", other.type_name()).into(),
                |text| Error::quoting("ERR ", &text.as_bytes(), ""),
            ),
        })
    }
}

fn blame(error: Error, cause: &Error, run: &Run) -> Outcome {
    let is_last_reply =
        matches!(run.reply.bytes(), [b'-', text @ .., _, _] if text == cause.text());
    if is_last_reply { Outcome::FailedInCommand(error) } else { Outcome::Failed(error) }
}

/// The line of the innermost frame that is the script's own.
fn failing_line(lua: &Lua, style: Style) -> Option<usize> {
    let own_line = |level| {
        lua.inspect_stack(level, |frame| {
            frame
                .current_line()
                .filter(|_| frame.source().source.as_deref() == Some(style.chunk_name()))
        })
    };
    (1..).map_while(own_line).flatten().next()
}
