//! Lua 5.1 in a sandbox. It knows nothing of the keyspace: a script reaches commands through a
//! [`Host`].

mod analysis;
mod api;
mod calling;
mod convert;
mod engine;
mod functions;
mod host;
mod libraries;
mod parallel;
mod raw;
mod running;
mod sandbox;
mod scripts;
mod shebang;
mod stack;
mod state;

pub use analysis::{Argument, CallSite};
pub use api::Sha;
pub use engine::{Invocation, Outcome};
pub use functions::{Functions, Library};
pub use host::Host;
pub use parallel::LocalScript;
pub use running::Busy;
pub use running::Running;
pub use scripts::Scripts;
pub use shebang::ScriptFlags;
pub use state::Scripting;
