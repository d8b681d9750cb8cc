//! The running script's way back to the server.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::ptr::NonNull;

use crate::journal::Destinations;
use crate::resp::{Error, Reply, Request, RequestBuilder, Result};

pub trait Host {
    /// Runs a command. If the server refuses to, or the command fails, the reply is an error.
    fn call(&mut self, request: Request, reply: &mut Reply);

    /// Whether the caller's ACL rules allow a command.
    fn may_call(&mut self, request: Request) -> Result<bool>;

    /// Says where the effects of further commands are to go.
    fn set_destinations(&mut self, destinations: Destinations);

    /// Called every few microseconds of Lua. An error ends the script, and must come again if asked.
    fn check_interrupt(&mut self) -> Result;
}

/// One run of a script.
pub(super) struct ScriptRun<'a> {
    pub host: &'a mut dyn Host,
    /// The arguments of the latest `redis.call`.
    pub request: RequestBuilder,
    /// The last command's reply, in the protocol that `redis.setresp` chose.
    pub reply: Reply,
    /// The line that raised the error which ends the script.
    pub failed_line: Option<usize>,
    /// Set once the script must end, whatever it catches.
    pub fatal_error: Option<Error>,
    panic: Option<Box<dyn Any + Send>>,
}

thread_local! {
    static CURRENT: Cell<Option<NonNull<ScriptRun<'static>>>> = const { Cell::new(None) };
}

impl<'a> ScriptRun<'a> {
    pub fn new(host: &'a mut dyn Host) -> Self {
        Self {
            host,
            request: RequestBuilder::with_room(),
            reply: Reply::default(),
            failed_line: None,
            fatal_error: None,
            panic: None,
        }
    }

    /// Makes this the [current](Self::with_current) run for the duration of `work`.
    pub fn enter<R>(&mut self, work: impl FnOnce() -> R) -> R {
        struct Leave;
        impl Drop for Leave {
            fn drop(&mut self) {
                CURRENT.set(None);
            }
        }
        CURRENT.set(Some(NonNull::from(&mut *self).cast()));
        let leave = Leave;
        let result = work();
        drop(leave);
        self.panic.take().map_or(result, |panic| panic::resume_unwind(panic))
    }

    /// Lends the run to a function that Lua has called. A panic in it ends the script and is raised
    /// again outside Lua, so that `pcall` cannot hide it.
    pub fn with_current<R>(work: impl FnOnce(&mut ScriptRun) -> R) -> Option<R> {
        let mut pointer = CURRENT.take()?;
        // SAFETY: `enter` holds the run exclusively while the pointer is set, and taking the pointer
        // keeps a nested call from making a second reference. `work` cannot name its lifetime.
        let run = unsafe { pointer.as_mut() };
        let result = panic::catch_unwind(AssertUnwindSafe(|| work(run)));
        CURRENT.set(Some(pointer));
        result
            .map_err(|panic| {
                (run.panic, run.fatal_error) = (Some(panic), Some(Error::new("ERR internal error")))
            })
            .ok()
    }

    pub fn must_abort(&mut self) -> bool {
        if self.fatal_error.is_none() {
            self.fatal_error = self.host.check_interrupt().err();
        }
        self.fatal_error.is_some()
    }
}
