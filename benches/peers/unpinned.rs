//! Speed with default settings while client and server share the cores, as in a dev stack.

use crate::data::{self, DataSet, MILLION, VALUE};
use crate::load::{CHANNEL, Load, Request, Round};
use crate::report::{Table, Unit, median_ratio, medians};
use crate::settings::Settings;
use crate::support::process::Process;
use crate::system::Cores;
use crate::{scripts, servers};

const SECTION: &str = "With nothing pinned";
const CAPTION: &str = "The server and 50 connections share all the cores. A ratio is the median of \
                       each round's. The figures in a cell are in the order of the columns.";
const COLUMNS: &[&str] = &[
    "Workload",
    "Depth",
    "Ruddle",
    "Ruddle with one worker",
    "Redis",
    "Valkey",
    "Ratio to one worker",
    "Ratio to the faster peer",
    "Context switches a command",
];
/// Ruddle tries out more workers ten times a second, and a round must be long enough to show what
/// that costs.
const ROUND_FACTOR: u32 = 2;

/// Each with its depths.
const WORKLOADS: [(&str, &[usize], Request); 5] = [
    ("GET", &[1], |_, draw| data::get(draw.item())),
    ("INCR of one hot key", &[1, 16], |_, _| "INCR hot".into()),
    ("SCAN", &[1], |_, _| "SCAN 0".into()),
    ("PUBLISH to nobody", &[16], |_, _| format!("PUBLISH {CHANNEL} {VALUE}")),
    // Last, since it gives the keys lifetimes.
    ("EVALSHA of INCR and EXPIRE", &[1, 16], |_, draw| scripts::evalsha(scripts::COUNTING, draw)),
];

pub fn run(settings: &Settings) {
    let mut table = Table::new(settings, SECTION, CAPTION, COLUMNS);
    let (data, mut started) = (DataSet::scaled(settings, MILLION, data::counter), None);
    for (name, depths, request) in WORKLOADS {
        for &depth in depths {
            if table.wants(name) && settings.only_depth.is_none_or(|only| only == depth) {
                let servers = started.get_or_insert_with(|| start_filled(settings, data));
                let load = Load { shares_cores: true, ..Load::prepare(request, data.items, depth) };
                compare(&mut table, name, servers, &load);
            }
        }
    }
}

/// In the order of the columns.
fn start_filled(settings: &Settings, data: DataSet) -> [Process; 4] {
    let [ruddle, redis, valkey] = servers::start_on(Cores::Any, settings, "");
    let one_worker = servers::start_ruddle_on(Cores::Any, settings, "--worker-threads 1");
    Cores::Any.enter();
    let servers = [ruddle, one_worker, redis, valkey];
    for server in &servers {
        data.fill(server);
        scripts::ALL.fill(server);
    }
    servers
}

fn compare(table: &mut Table, name: &str, servers: &[Process; 4], load: &Load) {
    let Settings { rounds, round, .. } = *table.settings;
    let results = servers::interleave(rounds, servers.each_ref(), |server| {
        load.run_for(server, round * ROUND_FACTOR).flawless()
    });
    let rate = |round: &Round| round.per_second;
    let [ours, others @ ..] = &results;
    let [to_one_worker, to_redis, to_valkey] =
        others.each_ref().map(|theirs| median_ratio(ours, theirs, rate));
    let rates = medians(&results, rate).map(|rate| Unit::PerSecond.show(rate));
    let ratios = [to_one_worker, to_redis.min(to_valkey)].map(|ratio| Unit::Factor.show(ratio));
    let switches = medians(&results, |round| round.switches_a_command);
    let switches = switches.map(|switches| format!("{switches:.4}")).join(", ");
    table.row(
        name,
        [load.depth.to_string()].into_iter().chain(rates).chain(ratios).chain([switches]),
    );
}
