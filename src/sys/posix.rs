//! Calls that Linux and macOS share, and that the standard library lacks.

use std::time::Duration;

use rustix::process::{Resource, getrlimit};

/// How many descriptors the process may have open.
pub fn open_file_limit() -> usize {
    getrlimit(Resource::Nofile).current.map_or(usize::MAX, |count| count as usize)
}

/// The machine's memory, or 0 if the system does not tell.
pub fn total_memory_bytes() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
    usize::try_from(pages).unwrap_or(0) * page_bytes()
}

/// The size of an ordinary page: 4 KB on x86, and 4, 16 or 64 KB on Arm. It allocates nothing.
pub(super) fn page_bytes() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The processor time that has been spent in the kernel, and outside it.
pub struct CpuTime {
    pub system: Duration,
    pub user: Duration,
}

impl CpuTime {
    pub fn of_process() -> Self {
        Self::of(libc::RUSAGE_SELF)
    }

    pub fn of_children() -> Self {
        Self::of(libc::RUSAGE_CHILDREN)
    }

    fn of(who: libc::c_int) -> Self {
        // SAFETY: all zeros are a valid `rusage`, and the call only writes to the one that it is
        // given.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(who, &mut usage);
            usage
        };
        let [system, user] = [usage.ru_stime, usage.ru_utime]
            .map(|time| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000));
        Self { system, user }
    }
}
