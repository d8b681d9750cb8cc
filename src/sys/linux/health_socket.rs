//! Where servers answer the health check: on an abstract Unix socket, named after the process.
//! That needs no file, and cannot be reached from another machine.

use std::os::unix::fs::MetadataExt;
use std::{fs, io};

use socket2::SockAddr;

/// The address for this process to listen on.
pub fn own_address() -> io::Result<SockAddr> {
    address(std::process::id())
}

/// Every address on which a server may be listening.
pub fn possible_addresses() -> io::Result<Vec<SockAddr>> {
    let entries = fs::read_dir("/proc")?.flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(address).collect()
}

/// Containers may share a network, and so these names, while each has its own process 1.
fn address(process_id: u32) -> io::Result<SockAddr> {
    let namespace = fs::metadata("/proc/self/ns/pid").map_or(0, |link| link.ino());
    SockAddr::unix(format!("\0ruddle/health/{namespace}/{process_id}"))
}
