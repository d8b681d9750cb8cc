//! The data on disk: snapshots in the RDB format, and the append-only file.

pub mod rdb;
pub mod recreate;
