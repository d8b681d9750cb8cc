//! Ruddle beside Redis and Valkey, in one run. `docs/performance.md` gives the method.
//!
//! `cargo bench --bench peers` runs every row, and `cargo bench --bench peers -- GET memory` those
//! whose name begins with one of the words. It needs Linux, two cores, and `.ci/install-peers`.

#[path = "../../tests/support/mod.rs"]
mod support;

mod load;
mod workloads;

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use support::process::{Process, RUDDLE, peer_program};
use workloads::{DataSet, Speed};

const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(1);

fn main() {
    let words = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with("--")));
    let is_chosen = |name: &str| {
        words.is_empty()
            || words.iter().any(|word| name.to_lowercase().starts_with(&word.to_lowercase()))
    };

    println!(
        "| Workload | Depth | Ruddle, per second | Redis | Valkey | Ratio | CPU a command: Ruddle, best peer |"
    );
    println!("|---|---|---|---|---|---|---|");
    workloads::speeds().iter().filter(|row| is_chosen(row.name)).for_each(compare_speed);

    println!("\n| Data | Ruddle, bytes | Redis | Valkey | Ratio |");
    println!("|---|---|---|---|---|");
    workloads::data_sets()
        .iter()
        .filter(|row| is_chosen(&format!("memory: {}", row.name)))
        .for_each(compare_memory);
}

fn compare_speed(workload: &Speed) {
    let servers = start_servers();
    servers.iter().for_each(|server| load::fill(server, &workload.data));
    for &depth in workload.depths {
        let batches = load::batches(workload, depth);
        let mut rounds = [const { Vec::new() }; 3];
        for _ in 0..ROUNDS {
            for (server, results) in servers.iter().zip(&mut rounds) {
                let cpu_before = cpu_seconds(server);
                let (commands, elapsed) = load::drive(server.address, &batches, depth, ROUND);
                results.push((
                    commands / elapsed.as_secs_f64(),
                    (cpu_seconds(server) - cpu_before) / commands * 1e9,
                ));
            }
        }
        let [ours, redis, valkey] =
            rounds.each_ref().map(|results| median(results.iter().map(|result| result.0)) / 1000.0);
        let [our_cpu, redis_cpu, valkey_cpu] =
            rounds.each_ref().map(|results| median(results.iter().map(|result| result.1)));
        let (ratio, peer_cpu) = (ours / redis.max(valkey), redis_cpu.min(valkey_cpu));
        println!(
            "| {} | {depth} | {ours:.0}k | {redis:.0}k | {valkey:.0}k | {ratio:.2}x | {our_cpu:.0} ns, {peer_cpu:.0} ns |",
            workload.name
        );
    }
}

fn compare_memory(data: &DataSet) {
    let [ours, redis, valkey] = start_servers().map(|server| {
        let before = resident_bytes(&server);
        load::fill(&server, data);
        if data.items == 0 {
            before
        } else {
            (resident_bytes(&server) - before) / data.items as f64
        }
    });
    println!(
        "| {} | {ours:.1} | {redis:.1} | {valkey:.1} | {:.2}x |",
        data.name,
        ours / redis.min(valkey)
    );
}

/// Ruddle, Redis and Valkey on the first core. This thread moves to the second.
fn start_servers() -> [Process; 3] {
    static CORES: std::sync::LazyLock<Vec<usize>> = std::sync::LazyLock::new(|| {
        let allowed = sched_getaffinity(None).unwrap();
        (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).collect()
    });
    let pin_to = |core: usize| {
        let mut only = CpuSet::new();
        only.set(*CORES.get(core).expect("the benchmark needs two cores"));
        sched_setaffinity(None, &only).unwrap();
    };
    pin_to(0);
    let programs = [
        PathBuf::from(RUDDLE),
        peer_program("redis", "redis-server"),
        peer_program("valkey", "valkey-server"),
    ];
    let servers = programs.map(|program| Process::start(&mut Command::new(program)));
    pin_to(1);
    servers
}

fn cpu_seconds(server: &Process) -> f64 {
    let mut client = server.client();
    ["used_cpu_user", "used_cpu_sys"]
        .iter()
        .map(|field| client.info(field).parse::<f64>().unwrap())
        .sum()
}

/// As the system counts it, after a pause in which a server may finish resizing its tables.
fn resident_bytes(server: &Process) -> f64 {
    std::thread::sleep(Duration::from_secs(3));
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.child.id())).unwrap();
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB"));
    kilobytes.unwrap().parse::<f64>().unwrap() * 1024.0
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
