//! What Linux tells of a process, and where it lets it run.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::support::process::Process;

#[derive(Clone, Copy)]
pub enum Cores {
    Server,
    Load,
    Both,
    /// All that the benchmark was started with.
    Any,
}

impl Cores {
    /// Moves this thread. The threads and processes that it starts from now on inherit its place.
    pub fn enter(self) {
        sched_setaffinity(None, &self.set()).unwrap();
    }

    /// Moves every thread of a server.
    pub fn assign(self, server: &Process) {
        for thread in numbered_entries(&format!("/proc/{}/task", server.child.id())) {
            // It may have ended meanwhile.
            let _ = sched_setaffinity(Pid::from_raw(thread as i32), &self.set());
        }
    }

    fn set(self) -> CpuSet {
        static ALLOWED: LazyLock<Vec<usize>> = LazyLock::new(|| {
            let allowed = sched_getaffinity(None).unwrap();
            let cores = Vec::from_iter((0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)));
            assert!(cores.len() >= 2, "the benchmark needs two cores");
            cores
        });
        let cores = match self {
            Self::Server => &ALLOWED[..1],
            Self::Load => &ALLOWED[1..2],
            Self::Both => &ALLOWED[..2],
            Self::Any => &ALLOWED[..],
        };
        let mut set = CpuSet::new();
        cores.iter().for_each(|&core| set.set(core));
        set
    }
}

pub fn describe() -> String {
    let processors = fs::read_to_string("/proc/cpuinfo").unwrap();
    let model = processors.lines().find_map(|line| line.strip_prefix("model name\t: "));
    let kernel = rustix::system::uname();
    format!("{}, Linux {}.", model.unwrap_or("A processor"), kernel.release().to_string_lossy())
}

/// Of all the server's threads, in the kernel too. It is exact while they sleep, and asking does
/// not wake them.
pub fn cpu_time(server: &Process) -> Duration {
    let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: each call only writes through its pointer, which is to a local of the right type.
    let is_read = unsafe {
        libc::clock_getcpuclockid(server.child.id() as libc::pid_t, &mut clock) == 0
            && libc::clock_gettime(clock, &mut time) == 0
    };
    assert!(is_read, "the server is gone");
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// How often the server's living threads have gone to sleep or been preempted.
pub fn context_switches(server: &Process) -> u64 {
    let threads = format!("/proc/{}/task", server.child.id());
    let statuses = String::from_iter(
        numbered_entries(&threads)
            .filter_map(|thread| fs::read_to_string(format!("{threads}/{thread}/status")).ok()),
    );
    let counts = statuses.lines().filter_map(|line| line.split_once("voluntary_ctxt_switches:"));
    counts.map(|(_, count)| count.trim().parse::<u64>().unwrap()).sum()
}

/// The CPU clock of one of a server's threads. As [`cpu_time`], it is exact while that sleeps.
pub struct ThreadClock(File);

impl ThreadClock {
    /// Of the thread that is the busiest during `work`.
    pub fn of_busiest(server: &Process, work: impl FnOnce()) -> Self {
        let threads = format!("/proc/{}/task", server.child.id());
        let open = |thread| File::open(format!("{threads}/{thread}/schedstat")).unwrap();
        let clocks = numbered_entries(&threads).map(|thread| Self(open(thread)));
        let started = Vec::from_iter(clocks.map(|clock| (clock.read(), clock)));
        work();
        started.into_iter().max_by_key(|(before, clock)| clock.read() - *before).unwrap().1
    }

    pub fn read(&self) -> Duration {
        let mut line = [0; 64];
        let length = self.0.read_at(&mut line, 0).expect("the thread is gone");
        let nanos = str::from_utf8(&line[..length]).unwrap().split(' ').next().unwrap();
        Duration::from_nanos(nanos.parse().unwrap())
    }
}

pub fn resident_bytes(server: &Process) -> f64 {
    memory_figure(server.child.id(), "status", "VmRSS:").expect("the server is gone")
}

pub fn peak_resident_bytes(server: &Process) -> f64 {
    memory_figure(server.child.id(), "status", "VmHWM:").expect("the server is gone")
}

/// The pages that forked children no longer share with the server.
pub fn forked_private_bytes(server: &Process) -> f64 {
    let parent_line = format!("\nPPid:\t{}\n", server.child.id());
    let is_child = |process: &u32| {
        fs::read_to_string(format!("/proc/{process}/status"))
            .is_ok_and(|status| status.contains(&parent_line))
    };
    let children = numbered_entries("/proc").filter(is_child);
    children.filter_map(|child| memory_figure(child, "smaps_rollup", "Private_Dirty:")).sum()
}

/// For this process, and those that it starts afterwards.
pub fn allow_most_open_files() {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
}

fn memory_figure(process: u32, file: &str, label: &str) -> Option<f64> {
    let text = fs::read_to_string(format!("/proc/{process}/{file}")).ok()?;
    let figure = text.lines().find_map(|line| line.strip_prefix(label))?;
    Some(figure.trim().strip_suffix(" kB")?.parse::<f64>().ok()? * 1024.0)
}

fn numbered_entries(directory: &str) -> impl Iterator<Item = u32> + use<> {
    fs::read_dir(directory)
        .unwrap()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}
