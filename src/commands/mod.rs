//! The commands. Each is one handler, and one [definition](Command) beside it in its family's file.

mod array;
mod bitmap;
mod cluster;
mod common;
mod connection;
mod generic;
mod geo;
mod hash;
mod hyperloglog;
mod list;
mod persistence;
mod pubsub;
mod replication;
mod scripting;
mod server;
mod set;
mod shutdown;
mod sorted_set;
mod stream;
mod string;
mod test_clock;
mod transactions;

pub use generic::IdleTargets;
pub use server::{Digest, Listeners, Relisten};
pub use shutdown::Shutdown;

use crate::engine::Command;
use crate::engine::table::Group;

/// Each family with its name in COMMAND DOCS, and its ACL category.
pub fn families() -> Vec<(Group, Vec<Command>)> {
    let group = |name, category| Group { name, category, module: None };
    vec![
        (group("string", Some("string")), string::commands()),
        (group("bitmap", Some("bitmap")), bitmap::commands()),
        (group("hyperloglog", Some("hyperloglog")), hyperloglog::commands()),
        (group("list", Some("list")), list::commands()),
        (group("hash", Some("hash")), hash::commands()),
        (group("set", Some("set")), set::commands()),
        (group("sorted-set", Some("sortedset")), sorted_set::commands()),
        (group("stream", Some("stream")), stream::commands()),
        (group("array", Some("array")), array::commands()),
        (group("geo", Some("geo")), geo::commands()),
        (group("scripting", Some("scripting")), scripting::commands()),
        (group("generic", Some("keyspace")), generic::commands()),
        (group("pubsub", None), pubsub::commands()),
        (group("transactions", Some("transaction")), transactions::commands()),
        (group("cluster", None), cluster::commands()),
        (group("server", None), vec![test_clock::command(), cluster::trimslots_command()]),
        (group("connection", Some("connection")), connection::commands()),
        (group("generic", Some("keyspace")), replication::wait_commands()),
        (group("server", None), server::commands()),
        (group("server", None), persistence::commands()),
        (group("server", None), replication::commands()),
        (group("server", None), vec![shutdown::command()]),
    ]
}
