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
mod sandbox;
mod scripts;
mod shebang;
mod stack;

pub use engine::{Invocation, Outcome};
pub use functions::{Functions, Library};
pub use host::Host;
pub use scripts::{Scripts, Sha};
pub use shebang::ScriptFlags;
