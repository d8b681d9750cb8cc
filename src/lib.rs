//! Ruddle is an in-memory server that speaks Redis's protocol.
//!
//! This library starts one inside a Rust program, above all for tests. [`Server`] and
//! [`Cluster`] are its whole interface; everything else goes through a Redis client.
//!
//! ```
//! let server = ruddle::Server::start()?;
//! let mut connection = redis::Client::open(server.url())?.get_connection()?;
//! let hits: i64 = redis::cmd("INCR").arg("hits").query(&mut connection)?;
//! assert_eq!(hits, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `docs/architecture.md` maps the source, and follows a command through it.

mod acl;
mod allocator;
mod client;
mod clock;
mod cluster;
mod collections;
mod commands;
mod config;
mod descriptors;
mod engine;
mod glob;
mod journal;
mod keyspace;
mod modules;
mod number;
mod persistence;
mod process;
mod pubsub;
mod rdb;
mod replication;
mod resp;
mod script;
mod server;
mod slots;
mod stats;
mod sys;
#[cfg(test)]
mod testing;
mod tls;
mod tools;
mod transport;
mod type_map;
mod values;
mod vectors;
mod workers;

pub use server::{ClusterOptions, Embedded as Server, LocalCluster as Cluster};

/// The release of Redis that Ruddle behaves as. Clients choose features by it.
const REDIS_VERSION: &str = "8.8.0";

/// For this package's own binary, tests and benchmarks. It may change in any release.
#[doc(hidden)]
pub mod internals {
    pub use crate::allocator::Allocator;
    pub use crate::config::Reader as ConfigReader;
    pub use crate::process::main;
    pub use crate::resp::words;
    pub use crate::server::probe::check_health;
    pub use crate::server::{Server, directives, module_types};
    pub use crate::sys::prepare_allocator;

    // Aliases, because a re-export would hold every method to the lints of a public interface.
    pub type Config = crate::config::Config;
    pub type Cut<'a> = crate::values::sorted_set::Cut<'a>;
    pub type Kind = crate::keyspace::Kind;
    pub type Limits = crate::resp::Limits;
    pub type Order = crate::values::sorted_set::Order;
    pub type PackLimits = crate::collections::PackLimits;
    pub type Pipeline = crate::engine::Pipeline;
    pub type Record<H> = crate::collections::Record<H>;
    pub type Reply = crate::resp::Reply;
    pub type RequestBuffer = crate::resp::RequestBuffer;
    pub type Session = crate::engine::Session;
    pub type SortedSet = crate::values::SortedSet;
    pub type Stop = crate::engine::Stop;
    pub type Table<T> = crate::collections::Table<T>;
}

/// For the targets in `fuzz/`, which cargo-fuzz builds with this flag.
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing {
    pub use crate::cluster::{message, state, wire};
    pub use crate::config::{ClusterSettings, Config, Directive, Reader as ConfigReader};
    pub use crate::modules::{json, search};
    pub use crate::persistence::records;
    pub use crate::rdb::Writer;
    pub use crate::resp::{Limits, RequestBuffer};
}
