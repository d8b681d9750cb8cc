//! Redis 8's types. The peers' packages have no JSON, time series or sketches, so those stand beside
//! the faster peer's nearest plain command. Arrays and vector sets stand beside Redis's own.

mod arrays;
mod documents;
mod series;
mod sketches;
mod vectors;

use crate::load::{Load, Round};
use crate::report::{Table, Unit, median, median_ratio};
use crate::servers;
use crate::settings::Settings;
use crate::support::process::Process;

const SECTION: &str = "Types";
const CAPTION: &str = "One core for the server, one for 50 connections. A ratio of rates is the median \
                       of each round's. Memory is the growth of the resident set, divided by the items.";
pub const COLUMNS: &[&str] = &["What", "Ruddle", "Beside", "Which has", "Ratio"];

pub fn run(settings: &Settings) {
    let table = &mut Table::new(settings, SECTION, CAPTION, COLUMNS);
    documents::run(table);
    series::run(table);
    sketches::run(table);
    arrays::run(table);
    vectors::run(table);
}

/// A server, the load to put on it, and the commands that come before each round.
type Runner<'a> = (&'a Process, &'a Load, &'a [&'a str]);

/// Every request must succeed, and find what it asks for.
pub fn race<const N: usize>(settings: &Settings, runners: [Runner; N]) -> [Vec<Round>; N] {
    race_with_nulls(settings, runners)
        .map(|rounds| rounds.into_iter().map(Round::flawless).collect())
}

/// Rounds are half the usual length, since there are many rows.
fn race_with_nulls<const N: usize>(settings: &Settings, runners: [Runner; N]) -> [Vec<Round>; N] {
    servers::interleave(settings.rounds, runners, |&mut (server, load, preparation)| {
        for line in preparation {
            server.client().expect(line, "OK");
        }
        let round = load.run_for(server, settings.round / 2);
        assert_eq!(round.failures.errors, 0);
        round
    })
}

/// A row of Ruddle's rate beside that of the faster of some others.
pub fn compare_rates(table: &mut Table, name: &str, beside: &str, results: &[Vec<Round>]) {
    let rate = |rounds: &[Round]| median(rounds, |round| round.per_second);
    let [ours, others @ ..] = results else { unreachable!() };
    let theirs = others.iter().max_by(|a, b| rate(a).total_cmp(&rate(b))).unwrap();
    let ratio = median_ratio(ours, theirs, |round| round.per_second);
    let [ours, theirs] = [ours, theirs].map(|rounds| Unit::PerSecond.show(rate(rounds)));
    table.row(name, [ours, beside.into(), theirs, Unit::Factor.show(ratio)]);
}

pub fn compare(table: &mut Table, name: &str, beside: &str, unit: Unit, [ours, theirs]: [f64; 2]) {
    let ratio = Unit::Factor.show(ours / theirs);
    table.row(name, [unit.show(ours), beside.into(), unit.show(theirs), ratio]);
}

/// Valkey has neither arrays nor vector sets.
fn start_with_redis(settings: &Settings) -> [Process; 2] {
    let [ruddle, redis, _] = servers::start(settings, "");
    [ruddle, redis]
}
