//! Where servers answer the health check: on a Unix socket, named after the process, in a private
//! folder of the temporary directory. So a check finds only the servers of its own user.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;

use rustix::io::Errno;
use rustix::process::{Pid, geteuid, getpid, test_kill_process};
use socket2::SockAddr;

/// The address for this process to listen on. A server may be killed before it can remove its
/// socket, so each removes those of the processes that have ended.
pub fn own_address() -> io::Result<SockAddr> {
    for (process, path) in sockets()? {
        if process == getpid() || test_kill_process(process) == Err(Errno::SRCH) {
            // Another server that is starting may have been quicker.
            let _ = fs::remove_file(path);
        }
    }
    SockAddr::unix(folder()?.join(std::process::id().to_string()))
}

/// Every address on which a server may be listening.
pub fn possible_addresses() -> io::Result<Vec<SockAddr>> {
    sockets()?.map(|(_, path)| SockAddr::unix(path)).collect()
}

fn sockets() -> io::Result<impl Iterator<Item = (Pid, PathBuf)>> {
    Ok(fs::read_dir(folder()?)?.flatten().filter_map(|entry| {
        let id = entry.file_name().to_str()?.parse().ok().filter(|&id| id > 0)?;
        Some((Pid::from_raw(id)?, entry.path()))
    }))
}

/// The temporary directory may be shared, so another user could have made the folder first.
fn folder() -> io::Result<PathBuf> {
    let user = geteuid().as_raw();
    let path = std::env::temp_dir().join(format!("ruddle-health-{user}"));
    DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
    let folder = fs::symlink_metadata(&path)?;
    if !folder.is_dir() || folder.uid() != user || folder.mode() & 0o077 != 0 {
        let problem = format!("{} is not private to this user", path.display());
        return Err(io::Error::new(ErrorKind::PermissionDenied, problem));
    }
    Ok(path)
}
