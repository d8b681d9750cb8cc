//! What can be proved of a script before it runs, from the bytecode that Lua has made of it.
//!
//! Both proofs are cautious, and only ever make a script faster. The bytecode is read instead of the
//! source because it is what really runs, and has far fewer forms.

mod bytecode;
mod calls;
mod globals;
#[cfg(test)]
mod tests;

pub use bytecode::Prototype;
pub use calls::{Argument, CallSite, call_sites};
pub use globals::{Global, only_reads_globals};
