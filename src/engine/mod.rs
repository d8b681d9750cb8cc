//! A request's way from its bytes to its reply. The engine knows no family of commands and no
//! service: the server hands it the [table of commands](CommandTable) and the rest of its [`Parts`].
//!
//! | Step | Where |
//! |---|---|
//! | Parse a group of requests, and prefetch their keys | [`Pipeline`] |
//! | May it run? Passwords, ACL rules, memory, the server's state | `admission`, `access` |
//! | Lock, run, serve the clients that it unblocks, commit | `dispatch` |
//! | The handler, which is given a [`Call`] | the `commands` folder |
//!
//! Scripts (`script_host`) and the replay of a journal ([`Replayer`]) join that way at the handler.

pub mod access;
mod admission;
mod args;
mod call;
mod clock_control;
mod confinement;
mod describe;
mod dispatch;
mod help;
pub mod hot_keys;
mod instance;
pub mod observers;
mod observing;
mod pipeline;
mod replay;
mod routing;
mod samples;
pub mod sampling;
mod script_host;
pub mod session;
mod sweep;
pub mod table;

pub use admission::is_stopped_by_disk;
pub use args::Args;
pub use call::{Call, Origin, Wait};
pub use clock_control::{ClockChange, LATEST_TIME, change_clock};
pub use confinement::is_confined;
pub use describe::describe_client;
pub use dispatch::{Stop, refuse, serve_waiters};
pub use help::help;
pub use instance::{Instance, Parts};
pub use pipeline::Pipeline;
pub use replay::Replayer;
pub use routing::{Routing, ScriptRouting};
pub use script_host::run_script;
pub use session::Session;
pub use sweep::Sweep;
pub use table::{Command, CommandTable};

/// Reads its arguments, does its work and replies. An error takes the place of whatever it had
/// replied so far, but does not undo changes: check first, then change.
///
/// It stands here because it ties the engine's one knot: a command has a handler, which is given a
/// call, which knows its command.
pub type Handler = fn(&mut Call) -> crate::resp::Result;

/// What every file of handlers needs.
pub mod prelude {
    pub use super::table::flags::*;
    pub use super::{Args, Call, Command};
    pub use crate::keyspace::{Access, Change, Event};
    pub use crate::resp::{Error, Reply, Result};
}
