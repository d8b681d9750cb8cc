//! Tests of a running server, over real sockets.

#[path = "../support/mod.rs"]
mod support;

mod conversations;
mod script;
