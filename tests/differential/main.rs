//! Sends the same seeded, random commands to Ruddle and to a real Redis, and compares the replies,
//! the final contents, what DUMP and Ruddle's journal rebuild in Redis, and what Ruddle reloads.
//!
//! The commands are drawn from the grammar in Redis's own COMMAND DOCS, so an option that Ruddle
//! lacks shows up by itself. `SEQUENCES=5000 cargo test --test differential` searches for longer.

#[path = "../support/mod.rs"]
mod support;

mod acl;
mod cluster;
mod contents;
mod debug;
mod families;
mod generator;
mod info;
mod mixed_clusters;
mod operations;
mod portability;
mod reloads;
mod replication;
mod rig;
mod scripts;
mod syscalls;
mod table;
mod tools;

use std::process::Command;

use generator::{Generator, Step};
use rig::Rig;
use support::process::{Process, peer_program};

/// The commands of one group, and what is special about them.
pub struct Family {
    /// As COMMAND DOCS names it.
    group: &'static str,
    /// Commands that are left out, besides those that Ruddle does not have.
    skipped: &'static [&'static str],
    /// Chooses the word for an argument, given the names of the command and of the argument.
    /// `None` leaves it to [`generator`].
    word: fn(&str, &str, &mut fastrand::Rng) -> Option<String>,
    /// Whether a request is worth comparing: not if its outcome is random, or a listed departure.
    admits: fn(&[String]) -> bool,
}

impl Family {
    const fn of(group: &'static str) -> Self {
        Self { group, skipped: &[], word: |_, _, _| None, admits: |_| true }
    }

    fn compare(&self) {
        compare(|rig| {
            let generator = Generator::new(self, rig);
            rig.compares_hits = true;
            move |seed| generator.sequence(seed)
        });
    }
}

/// Compares one sequence of steps for each seed. `prepare` returns the function that draws them.
fn compare<Draw: Fn(u64) -> Vec<Step>>(prepare: impl FnOnce(&mut Rig) -> Draw) {
    let mut rig = Rig::new();
    let draw = prepare(&mut rig);
    let sequences = std::env::var("SEQUENCES").map_or(150, |count| count.parse().unwrap());
    for seed in 0..sequences {
        rig.compares_hits &= seed < 10;
        let steps = draw(seed);
        if let Some(first) = rig.difference(&steps) {
            let steps = shortened(&mut rig, steps);
            let lines =
                Vec::from_iter(steps.iter().flatten().map(|request| generator::as_line(request)));
            panic!(
                "seed {seed}:\n{}\n{}\n",
                lines.join("\n"),
                rig.difference(&steps).unwrap_or(format!("Only at times: {first}"))
            );
        }
    }
}

/// Drops every step that the difference does not need.
fn shortened(rig: &mut Rig, mut steps: Vec<Step>) -> Vec<Step> {
    for index in (0..steps.len()).rev() {
        let step = steps.remove(index);
        if rig.difference(&steps).is_none() {
            steps.insert(index, step);
        }
    }
    steps
}

fn start_redis() -> Process {
    let redis = Process::start(
        Command::new(peer_program("redis", "redis-server")).args(["--enable-debug-command", "yes"]),
    );
    assert!(redis.client().info("redis_version").starts_with("8.8."));
    redis
}
