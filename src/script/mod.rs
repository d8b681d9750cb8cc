//! Lua 5.1 in a sandbox. It knows nothing of the keyspace: a script reaches commands through a
//! [`Host`].

mod api;
mod calling;
mod convert;
mod engine;
mod functions;
mod host;
mod libraries;
mod raw;
mod running;
mod sandbox;
mod scripts;
mod shebang;
mod stack;
mod state;

pub use engine::{Invocation, Outcome};
pub use functions::{Functions, Library};
pub use host::Host;
pub use running::Busy;
pub use scripts::{Scripts, Sha};
pub use shebang::ScriptFlags;
pub use state::Scripting;
