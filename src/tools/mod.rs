//! The subcommands that serve nobody: they read a file, or are clients of a running server.

pub mod check;
pub mod doctor;
mod interruption;
pub mod migrate;
mod options;
mod remote;
mod text;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
