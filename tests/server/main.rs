//! Tests of a running server, over real sockets.

#[path = "../support/mod.rs"]
mod support;

mod concurrency;
mod conversations;
mod library;
mod limits;
mod process;
mod recipes;
mod script;
mod tls;
