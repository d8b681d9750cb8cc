//! Commands a second, with their latency and what they cost the server.

mod applications;
mod chart;
mod loading;
mod workloads;

use crate::load::{Load, Round};
use crate::replies::Failures;
use crate::report::{Table, Unit, median_ratio, medians};
use crate::servers;
use crate::settings::Settings;
use crate::support::process::Process;
use chart::Bar;
use workloads::Workload;

const SECTION: &str = "Speed";
const CAPTION: &str = "One core for the server, one for 50 connections. Three figures in a cell \
                       are Ruddle's, Redis's and Valkey's. The ratio is the median of each \
                       round's, to the faster peer. Latency runs from sending a batch to its last \
                       reply.";
const COLUMNS: &[&str] = &[
    "Workload",
    "Depth",
    "Ruddle",
    "Redis",
    "Valkey",
    "Ratio",
    "Server CPU a command",
    "p50",
    "p99",
    "Errors",
    "Misses",
];

pub fn run(settings: &Settings) {
    let mut table = Table::new(settings, SECTION, CAPTION, COLUMNS);
    // `None` for a row that was left out or had failures.
    let mut bars = Vec::new();
    for group in workloads::groups(settings) {
        let mut started = None;
        for workload in &group.rows {
            for &depth in workload.depths {
                let is_wanted = table.wants(workload.name)
                    && settings.only_depth.is_none_or(|only| only == depth);
                if !is_wanted {
                    bars.push(None);
                    continue;
                }
                let servers = started.get_or_insert_with(|| start_filled(settings, &group));
                bars.push(compare(&mut table, servers, workload, group.data[0].items, depth));
            }
        }
    }
    bars.extend(loading::run(settings));

    let is_full_size = settings.scale == 1.0 && settings.rounds >= 3;
    if let Some(bars) = bars.into_iter().collect::<Option<Vec<_>>>().filter(|_| is_full_size) {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/performance.svg");
        std::fs::write(path, chart::draw(&bars)).unwrap();
        println!("\nThe chart is in docs/performance.svg.");
    }
}

fn start_filled(settings: &Settings, group: &workloads::Group) -> [Process; 3] {
    let servers = servers::start(settings, group.flags);
    for server in &servers {
        group.data.iter().for_each(|data| data.fill(server));
    }
    servers
}

fn compare(
    table: &mut Table,
    servers: &[Process; 3],
    workload: &Workload,
    items: usize,
    depth: usize,
) -> Option<Bar> {
    let Workload { name, request, is_zero_a_miss, subscribers, .. } = *workload;
    let Settings { rounds, round, .. } = *table.settings;
    let load = Load { is_zero_a_miss, subscribers, ..Load::prepare(request, items, depth) };
    // A round goes on from the last, or it would find the keys that that one had made.
    let subjects = servers.each_ref().map(|server| (server, load.clone()));
    let results = servers::interleave(rounds, subjects, |(server, load)| {
        let result = load.run_for(server, round);
        load.first_batch += result.sent_batches;
        result
    });

    let rates = medians(&results, |round| round.per_second);
    let [ours, peers @ ..] = &results;
    let [to_redis, to_valkey] =
        peers.each_ref().map(|theirs| median_ratio(ours, theirs, |round| round.per_second));
    let ratio = to_redis.min(to_valkey);
    let times = |figure: fn(&Round) -> f64| {
        medians(&results, figure).map(|seconds| Unit::Seconds.show(seconds)).join(", ")
    };
    let counts = |count: fn(Failures) -> usize| {
        let total = |rounds: &Vec<Round>| rounds.iter().map(|round| count(round.failures)).sum();
        results.each_ref().map(total).map(|total: usize| total.to_string()).join(", ")
    };
    let details = [
        Unit::Factor.show(ratio),
        times(|round| round.cpu_a_command),
        times(|round| round.p50),
        times(|round| round.p99),
        counts(|failures| failures.errors),
        counts(|failures| failures.misses),
    ];
    let rates = rates.map(|rate| Unit::PerSecond.show(rate));
    table.row(name, [depth.to_string()].into_iter().chain(rates).chain(details));

    let is_flawless = results.iter().flatten().all(|round| round.failures == Failures::default());
    is_flawless.then(|| Bar { label: format!("{name}, depth {depth}"), ratio })
}
