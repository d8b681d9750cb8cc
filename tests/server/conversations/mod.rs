//! What each family of commands answers. [`crate::script`] explains the notation.

mod bitmaps;
mod bloom;
mod connections;
mod events;
mod expiry;
mod hashes;
mod hyperloglogs;
mod keys;
mod lists;
mod pubsub;
mod reports;
mod server;
mod sets;
mod sorted_sets;
mod strings;
mod transactions;
