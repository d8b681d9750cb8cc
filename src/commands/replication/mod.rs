//! The commands of replication.

mod failover;
mod handshake;
mod role;
mod wait;

pub use wait::commands as wait_commands;

use crate::engine::prelude::*;

pub fn commands() -> Vec<Command> {
    [handshake::commands(), role::commands(), vec![failover::command()]]
        .into_iter()
        .flatten()
        .collect()
}

/// Checks a host's name, since it goes into INFO, which Sentinel parses.
fn host(text: &[u8]) -> Result<String> {
    let is_plain = |byte: &u8| byte.is_ascii_graphic() && !b",=\"'".contains(byte);
    let host =
        Some(text).filter(|text| (1..256).contains(&text.len()) && text.iter().all(is_plain));
    host.map(|host| String::from_utf8_lossy(host).into()).ok_or(Error::new("ERR Invalid host name"))
}
