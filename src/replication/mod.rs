//! Replication by Redis's PSYNC. The stream itself is the journal's
//! [`ReplicationLog`](crate::journal::ReplicationLog).
//!
//! | Side | Where |
//! |---|---|
//! | A primary | `primary` takes replicas on, `full_copy` sends a snapshot, `replica` feeds each one |
//! | A replica | `link` connects, synchronizes and applies the stream |
//! | Between the two | `role` changes sides, and `failover` swaps them |

pub mod failover;
mod full_copy;
mod link;
pub mod primary;
mod replica;
mod report;
pub mod role;
mod state;
mod valkey;
mod wait;

pub use full_copy::FULL_COPIES;
pub use link::follow_forever;
pub use replica::Filter;
pub use report::report;
pub use state::{LinkPhase, Replication, count_good_replicas, drop_replicas};
pub use valkey::release as valkey_release;
pub use wait::Goal;
