//! The three servers. Every array of three is in the order Ruddle, Redis, Valkey.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::settings::Settings;
use crate::support::process::{Process, peer_program};
use crate::system::Cores;

pub const PATIENCE: Duration = Duration::from_secs(180);

/// All three on the server's core, with saving off and these flags. This thread moves to the other.
pub fn start(settings: &Settings, flags: &str) -> [Process; 3] {
    start_on(Cores::Server, settings, flags)
}

/// Ruddle starts a worker for each of the cores.
pub fn start_on(cores: Cores, settings: &Settings, flags: &str) -> [Process; 3] {
    programs(settings).map(|program| start_one(cores, program, flags))
}

/// Ruddle alone. This thread moves to the load's core.
pub fn start_ruddle_on(cores: Cores, settings: &Settings, flags: &str) -> Process {
    start_one(cores, settings.ruddle.clone(), flags)
}

/// Measures each on a fresh start, while it has the core to itself.
pub fn each_alone<T>(
    settings: &Settings,
    flags: &str,
    mut measure: impl FnMut(&Process) -> T,
) -> [T; 3] {
    programs(settings).map(|program| measure(&start_one(Cores::Server, program, flags)))
}

/// Each subject's results. The subjects take turns, so that a slow spell falls on all alike.
pub fn interleave<S, T, const N: usize>(
    rounds: usize,
    mut subjects: [S; N],
    mut measure: impl FnMut(&mut S) -> T,
) -> [Vec<T>; N] {
    let mut results = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (subject, results) in subjects.iter_mut().zip(&mut results) {
            results.push(measure(subject));
        }
    }
    results
}

/// For work that takes a server many seconds. It asks seldom, so as not to slow it.
pub fn wait_until(what: &str, mut has_happened: impl FnMut() -> bool) {
    let started = Instant::now();
    while !has_happened() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

pub fn describe(settings: &Settings) -> String {
    let lines = programs(settings).map(|program| {
        let version = Command::new(&program).arg("--version").output().unwrap().stdout;
        format!("- `{}`: {}", program.display(), String::from_utf8_lossy(&version).trim())
    });
    lines.join("\n")
}

fn programs(settings: &Settings) -> [PathBuf; 3] {
    [
        settings.ruddle.clone(),
        peer_program("redis", "redis-server"),
        peer_program("valkey", "valkey-server"),
    ]
}

fn start_one(cores: Cores, program: PathBuf, flags: &str) -> Process {
    let flags = Vec::from_iter(["--save", ""].into_iter().chain(flags.split_whitespace()));
    cores.enter();
    let server = Process::start_with(&mut Command::new(program), &flags);
    Cores::Load.enter();
    server
}
