//! How indexes keep up with writes, and how a query gets one moment's view of an index.
//!
//! **A writer** copies the indexed fields out of a document while it holds the key, and at its commit
//! puts them in the index's queue. So the queue is in the order of the commands, and a transaction is
//! in it whole or not at all. The work of applying it comes later, with no shard held.
//!
//! **A query** first applies what is queued, so it sees every write that was answered before it
//! began. It searches under the index's read lock alone. Then it reads the documents that it found,
//! holding one shard at a time. A writer that changes one meanwhile leaves it the old version.
//!
//! **Nobody waits for a shard while holding an index's lock**, so whoever holds shards may wait for
//! an index.

mod building;
mod catalog;
mod follower;
mod index;
mod service;
mod stored;
mod view;

pub use catalog::Listing;
pub use service::{Search, attach};
pub use view::View;
