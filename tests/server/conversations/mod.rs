//! What each family of commands answers. [`crate::script`] explains the notation.

mod acl;
mod bitmaps;
mod bloom;
mod connections;
mod diagnostics;
mod events;
mod eviction;
mod expiry;
mod geo;
mod hashes;
mod hyperloglogs;
mod keys;
mod lists;
mod lua_libraries;
mod pubsub;
mod reports;
mod sandbox;
mod scripts;
mod server;
mod sets;
mod sort;
mod sorted_sets;
mod streams;
mod strings;
mod tracking;
mod transactions;
