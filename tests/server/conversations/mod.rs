//! What each family of commands answers. [`crate::script`] explains the notation.

mod acl;
mod bitmaps;
mod diagnostics;
mod eviction;
mod sandbox;
mod scripts;
mod tracking;
mod bloom;
mod connections;
mod events;
mod expiry;
mod geo;
mod hashes;
mod hyperloglogs;
mod keys;
mod lists;
mod lua_libraries;
mod pubsub;
mod reports;
mod server;
mod sets;
mod sort;
mod sorted_sets;
mod streams;
mod strings;
mod transactions;
