//! Tests of a running server, over real sockets.

#[path = "../support/mod.rs"]
mod support;

mod cluster;
mod concurrency;
mod conversations;
mod defragmenting;
mod embedding;
mod environment;
mod fixtures;
mod health;
mod layout;
mod library;
mod limits;
mod linearizability;
mod log;
mod memory;
mod metrics;
mod parallel_scripts;
mod persistence;
mod plain_effects;
mod process;
mod recipes;
mod replication;
mod script;
mod search;
mod start_up;
mod subcommands;
mod tls;
mod value_types;
mod waiting;
