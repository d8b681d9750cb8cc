//! The data on disk: snapshots in the RDB format, and the append-only file.

pub mod aof;
pub mod dump_file;
pub mod files;
pub mod rdb;
pub mod recreate;
pub mod scratch;
pub mod snapshot;
pub mod temp_file;
