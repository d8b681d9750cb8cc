//! A real application: a queue of jobs, which is mostly Lua scripts. `bullmq.js` is the client.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::report::{COMPARISON, Table, Unit, medians};
use crate::servers;
use crate::settings::Settings;
use crate::support::process::Process;
use crate::system::cpu_time;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers/bullmq.js");
const PACKAGES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/clients/node_modules");
const CAPTION: &str = "One Node.js process on the other core adds 10,000 jobs and completes them, \
                       50 at a time. It limits the rate more than any server does.";
const RATE: &str = "Jobs a second";
const COST: &str = "Server CPU a job";

struct Run {
    jobs_a_second: f64,
    cpu_seconds_a_job: f64,
}

pub fn run(settings: &Settings) {
    let mut table = Table::new(settings, "BullMQ", CAPTION, COMPARISON);
    if !table.wants(RATE) && !table.wants(COST) {
        return;
    }
    let has_node = Command::new("node").arg("--version").output().is_ok();
    if !has_node || !Path::new(PACKAGES).join("bullmq").exists() {
        println!(
            "\n**BullMQ was not measured.** It needs `node`, and the packages that `.ci/clients` \
             installs."
        );
        return;
    }
    let runs = servers::interleave(settings.rounds, servers::start(settings, ""), |server| {
        work_off(server, settings.scaled(10_000))
    });
    table.compare(RATE, Unit::PerSecond, medians(&runs, |run| run.jobs_a_second));
    table.compare(COST, Unit::Seconds, medians(&runs, |run| run.cpu_seconds_a_job));
}

fn work_off(server: &Process, jobs: usize) -> Run {
    let cpu_before = cpu_time(server);
    let output = Command::new("node")
        .args([SCRIPT, &server.address.port().to_string(), &jobs.to_string()])
        .env("NODE_PATH", PACKAGES)
        .stderr(Stdio::inherit())
        .output()
        .unwrap();
    assert!(output.status.success(), "BullMQ failed on {:?}", server.command.get_program());
    let seconds: f64 = String::from_utf8_lossy(&output.stdout).trim().parse().unwrap();
    Run {
        jobs_a_second: jobs as f64 / seconds,
        cpu_seconds_a_job: (cpu_time(server) - cpu_before).as_secs_f64() / jobs as f64,
    }
}
