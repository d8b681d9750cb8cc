//! Whatever many clients see at once, one thread could have shown them.
//!
//! A seed makes a [`plan`] for each client. They carry those out together, and the [`history`]
//! notes each reply and which operations overlapped. The checker of `todc-utils` (Wing and Gong's
//! search, as improved by Lowe) then looks for an order in which the [`model`] gives those replies,
//! and in which no operation comes before one that had ended when it began.
//!
//! A seed fixes the requests but not how they interleave, so a failure prints its history.
//! `LINEARIZABILITY_HISTORIES=5000 cargo test --test server linearizability` searches for longer.

mod broken_locks;
mod database;
mod history;
mod mixes;
mod model;
mod plan;

use ruddle::internals::Server;

use crate::support::{self, wire::Client};
use history::History;
use plan::Mix;

const HISTORIES: u64 = 40;

#[test]
fn commands_on_one_key_and_on_several() {
    check(&start(), &mixes::COMMANDS);
}

#[test]
fn transactions_with_and_without_watch() {
    let histories = check(&start(), &mixes::TRANSACTIONS);
    assert!(histories.iter().any(|history| history.has_reply("nil-array")), "no EXEC failed");
}

#[test]
fn scripts_in_parallel_and_under_the_token() {
    let server = start();
    let histories = check(&server, &mixes::SCRIPTS);
    let in_parallel: usize = Client::of(&server).info("parallel_script_runs").parse().unwrap();
    let confined: usize = histories.iter().map(History::confined_scripts).sum();
    assert!((1..=confined).contains(&in_parallel), "{in_parallel} of {confined} ran in parallel");
}

#[test]
fn blocking_pops() {
    check(&start(), &mixes::BLOCKING);
}

#[test]
fn expiry() {
    let server = start();
    check(&server, &mixes::EXPIRY);
    assert_ne!(Client::of(&server).info("expired_keys").parse::<u64>().unwrap(), 0);
}

fn start() -> Server {
    support::start("worker-threads 4\nenable-clock-command yes")
}

fn check(server: &Server, mix: &Mix) -> Vec<History> {
    let histories = std::env::var("LINEARIZABILITY_HISTORIES")
        .map_or(HISTORIES, |count| count.parse().expect("a number of histories"));
    let check_seed = |seed| {
        let history = History::record(server, mix.plans(seed), |client, line| client.ask(line));
        assert!(model::explains(&history), "no order explains seed {seed}:\n{history}");
        history
    };
    (0..histories).map(check_seed).collect()
}
