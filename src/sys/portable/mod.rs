//! The counterparts of `linux/` that need only POSIX. Where POSIX has no way, they say so.

pub mod health_socket;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::net::SocketAddr;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit, setsid};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};
use socket2::{Domain, Socket, Type};

/// Does nothing: the allocator finds its memory by itself.
pub extern "C" fn prepare_allocator() {}

/// Does nothing: the system alone decides on the size of pages.
pub fn allow_huge_pages() {}

/// Does nothing: the system alone decides on a thread's turns.
pub fn give_way_to_other_threads() {}

/// Goes on in the background, in the same directory, and lets the parent process exit.
///
/// # Safety
/// The process must have no other thread, since the child would get its data but not the thread.
pub unsafe fn daemonize() -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    // SAFETY: the caller has started no thread, so the child is a whole copy of the process.
    match unsafe { libc::fork() } {
        -1 => return Err(io::Error::last_os_error()),
        0 => {}
        _ => std::process::exit(0),
    }
    setsid()?;
    Ok(dup2_stdin(&null).and(dup2_stdout(&null)).and(dup2_stderr(&null))?)
}

/// Where a [`spare_file`] is, in words for the log.
pub const SPARE_FILE_PLACE: &str = "the temporary directory";

/// A nameless file that does not depend on the data directory.
pub fn spare_file() -> io::Result<File> {
    tempfile::tempfile()
}

/// Raises the limit on open files to `needed`, or as near as the hard limit allows. It asks for no
/// more, because macOS reports a hard limit of infinity that it may refuse to grant.
pub fn raise_open_file_limit(needed: usize) {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(needed as u64);
    if limit.current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
}

/// Fails, since POSIX has no marks on packets.
pub fn mark_socket(_: &Socket, _: u32) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

/// Frees a listening socket's address, if no copy of its descriptor is open. Only closing does
/// that, so the descriptor is made to stand for an unbound socket instead.
pub fn stop_listening(socket: &Socket) -> io::Result<()> {
    let unbound = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    // SAFETY: both descriptors are open, and stay open with the owners that they have.
    let outcome = unsafe { libc::dup2(unbound.as_raw_fd(), socket.as_raw_fd()) };
    if outcome < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// The address in systemd's `NOTIFY_SOCKET`, which can only be a path here.
pub fn notify_address(name: &OsStr) -> io::Result<SocketAddr> {
    SocketAddr::from_pathname(name)
}

/// Fails, since POSIX has no way to change what `ps` shows.
pub fn hide_arguments() -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

/// `None`, since POSIX has no way to ask how idle the cores have been.
pub fn idle_time() -> Option<std::time::Duration> {
    None
}

/// The memory that the process has in RAM.
pub fn resident_bytes() -> Option<usize> {
    memory_stats::memory_stats().map(|process| process.physical_mem)
}
