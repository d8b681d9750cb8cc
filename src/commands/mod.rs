//! The commands. Each is one handler, and one [row](Command) beside it in its family's file.
//!
//! A request goes from the [`Pipeline`] through [`dispatch`] to its handler, which gets a [`Call`].

mod access;
mod admission;
mod args;
mod call;
mod dispatch;
mod instance;
mod lifetime;
mod observers;
mod pipeline;
mod popping;
mod probe;
mod range;
mod replay;
mod sampling;
mod scan;
mod session;
mod sweep;
mod table;
mod tidying;

mod bitmap;
mod bloom;
mod cluster;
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

pub use admission::is_stopped_by_disk;
pub use dispatch::serve_waiters;
pub use instance::{Instance, Relisten};
pub use persistence::{
    ExpiredKeys, Loader, check_snapshot, schedule_forever, sync_forever, write_forever,
};
pub use pipeline::{Pipeline, Stop};
pub use replay::Replayer;
pub use replication::{LinkPhase, tend_forever};
pub use session::Session;
pub use test_clock::Change as ClockChange;
pub use tidying::tidy_forever;

/// What every family needs.
mod prelude {
    pub use super::args::Args;
    pub use super::call::Call;
    pub use super::table::Command;
    pub use super::table::flags::*;
    pub use crate::keyspace::Event;
    pub use crate::resp::{Error, Reply, Result};
}

use table::{Command, Group};

fn families() -> Vec<(Group, Vec<Command>)> {
    vec![
        (Group::String, string::commands()),
        (Group::Bitmap, bitmap::commands()),
        (Group::HyperLogLog, hyperloglog::commands()),
        (Group::List, list::commands()),
        (Group::Hash, hash::commands()),
        (Group::Set, set::commands()),
        (Group::SortedSet, sorted_set::commands()),
        (Group::Bloom, bloom::commands()),
        (Group::Stream, stream::commands()),
        (Group::Geo, geo::commands()),
        (Group::Scripting, scripting::commands()),
        (Group::Generic, generic::commands()),
        (Group::PubSub, pubsub::commands()),
        (Group::Transactions, transactions::commands()),
        (Group::Cluster, cluster::commands()),
        (Group::Server, vec![test_clock::command()]),
        (Group::Connection, connection::commands()),
        (Group::Generic, replication::wait_commands()),
        (Group::Server, server::commands()),
        (Group::Server, persistence::commands()),
        (Group::Server, replication::commands()),
        (Group::Server, vec![shutdown::command()]),
    ]
}
