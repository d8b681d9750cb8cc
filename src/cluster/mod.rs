//! Redis Cluster's slots, and which requests a node takes. So far a cluster has one node.

mod routing;
mod slots;

pub use routing::SingleNode;
pub use slots::{SLOTS, slot_of, slot_of_pattern};
