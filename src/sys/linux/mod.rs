//! What Linux offers beyond POSIX. `portable/` has a plain counterpart of each public item.

mod arena;
pub mod health_socket;
mod huge_pages;
mod ledger;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::mem;
use std::net::Shutdown;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::os::unix::net::SocketAddr;
use std::sync::LazyLock;
use std::time::Duration;

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CpuSet, sched_getaffinity};
use socket2::Socket;

pub use huge_pages::{allow_huge_pages, prepare_allocator};

/// Goes on in the background, in the same directory, and lets the parent process exit.
///
/// # Safety
/// The process must have no other thread, since the child would get its data but not the thread.
pub unsafe fn daemonize() -> io::Result<()> {
    // SAFETY: the caller has started no thread, so the child is a whole copy of the process.
    let status = unsafe { libc::daemon(1, 0) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Asks for longer turns on a core than other threads get, which leaves this thread's share as it is.
/// From Linux 6.12 on, a thread that wakes up then takes the core at once, and not at the next tick.
pub fn give_way_to_other_threads() {
    const TURN: Duration = Duration::from_millis(4);
    // SAFETY: the attributes are plain numbers, and each call uses no more than their size.
    unsafe {
        let (mut attributes, size) = (mem::zeroed::<libc::sched_attr>(), size_of::<libc::sched_attr>());
        if libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, size, 0) == 0 {
            attributes.sched_runtime = TURN.as_nanos() as u64;
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0);
        }
    }
}

/// Where a [`spare_file`] is, in words for the log.
pub const SPARE_FILE_PLACE: &str = "memory";

/// A nameless file that does not depend on the data directory.
pub fn spare_file() -> io::Result<File> {
    Ok(memfd_create("full copy", MemfdFlags::CLOEXEC)?.into())
}

/// Raises the limit on open files as far as it is allowed, and to at least `needed` if it can.
pub fn raise_open_file_limit(needed: usize) {
    let hard = getrlimit(Resource::Nofile).maximum;
    // Only a privileged process may raise the hard limit. Any other goes as far as that.
    for wanted in [hard, hard.map(|hard| hard.max(needed as u64))] {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: wanted, maximum: wanted });
    }
}

/// Marks a socket's packets, for routing and filtering rules.
pub fn mark_socket(socket: &Socket, mark: u32) -> io::Result<()> {
    socket.set_mark(mark)
}

/// Frees a listening socket's address at once, although its descriptor stays open.
pub fn stop_listening(socket: &Socket) -> io::Result<()> {
    socket.shutdown(Shutdown::Read)
}

/// The address in systemd's `NOTIFY_SOCKET`: a path, or an abstract name after an `@`.
pub fn notify_address(name: &OsStr) -> io::Result<SocketAddr> {
    match name.as_bytes() {
        [b'@', name @ ..] => SocketAddr::from_abstract_name(name),
        _ => SocketAddr::from_pathname(name),
    }
}

/// Blanks all of the command line but the program's name. Call it before other threads start, and
/// do not read the arguments afterwards.
pub fn hide_arguments() -> io::Result<()> {
    /// The place of `arg_start` and `arg_end` after the name in /proc/self/stat. See proc(5).
    const FIELDS_BEFORE: usize = 45;
    let status = fs::read("/proc/self/stat")?;
    let status = String::from_utf8_lossy(&status);
    let fields = status.rsplit(')').next().unwrap_or_default().split_ascii_whitespace();
    let bounds = Vec::from_iter(fields.skip(FIELDS_BEFORE).take(2).flat_map(str::parse::<u64>));
    let [start, end] = bounds[..] else { return Err(ErrorKind::Unsupported.into()) };
    let start = start + std::env::args_os().next().unwrap_or_default().len() as u64;
    let blanks = vec![0; end.checked_sub(start).ok_or(ErrorKind::Unsupported)? as usize];
    File::options().write(true).open("/proc/self/mem")?.write_all_at(&blanks, start)
}

/// How long the cores that this process may use have been idle, in all.
pub fn idle_time() -> Option<Duration> {
    let (own, stat) = (sched_getaffinity(None).ok()?, fs::read_to_string("/proc/stat").ok()?);
    let idle_ticks = |line: &str| {
        let mut numbers = line.strip_prefix("cpu")?.split(' ').map(str::parse::<u64>);
        let core = numbers.next()?.ok()? as usize;
        // After the user, nice and system times come the idle one, and that of waiting for disks.
        (core < CpuSet::MAX_CPU && own.is_set(core)).then(|| numbers.skip(3).take(2).flatten().sum::<u64>())
    };
    let ticks: u64 = stat.lines().filter_map(idle_ticks).sum();
    Some(Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()))
}

/// The memory that the process has in RAM. The file stays open, since opening it costs most.
pub fn resident_bytes() -> Option<usize> {
    static STATM: LazyLock<io::Result<File>> = LazyLock::new(|| File::open("/proc/self/statm"));
    let mut text = [0; 128];
    let len = STATM.as_ref().ok()?.read_at(&mut text, 0).ok()?;
    let pages: usize = str::from_utf8(&text[..len]).ok()?.split(' ').nth(1)?.parse().ok()?;
    Some(pages * super::posix::page_bytes())
}
