//! Search. The peers' packages have none, so it stands beside libraries that do one part of the job.

mod fields;
mod libraries;
mod text;
mod vectors;

use libraries::Libraries;

use crate::load::Load;
use crate::report::{Table, Unit, median, median_ratio};
use crate::servers;
use crate::settings::Settings;
use crate::support::process::Process;
use crate::system::Cores;
use crate::types::COLUMNS;

const CAPTION: &str = "CPU time on one core. Ruddle's is the server's, with 50 unpipelined \
                       connections. A library is timed in its own process, through its Python binding.";

pub fn run(settings: &Settings) {
    let table = &mut Table::new(settings, "Search", CAPTION, COLUMNS);
    if !vectors::ROWS.iter().chain(&text::ROWS).chain(&fields::ROWS).any(|row| table.wants(row)) {
        return;
    }
    if !Libraries::are_installed() {
        return println!("\n**Search was not measured.** It needs a `BENCH_PYTHON` with hnswlib.");
    }
    vectors::run(table);
    text::run(table);
    fields::run(table);
}

fn start_with_index(settings: &Settings, schema: &str) -> Process {
    let server = servers::start_ruddle_on(Cores::Server, settings, "");
    server.client().expect(&format!("FT.CREATE index SCHEMA {schema}"), "OK");
    server
}

/// A row of the CPU time of a query, beside the seconds that `theirs` gives for one.
fn compare_queries(
    table: &mut Table,
    name: &str,
    (server, load): (&Process, &Load),
    (beside, theirs): (&str, &mut dyn FnMut() -> f64),
) {
    let Settings { rounds, round, .. } = *table.settings;
    let ours = &mut || load.run_for(server, round).flawless().cpu_a_command;
    let seconds =
        servers::interleave::<&mut dyn FnMut() -> f64, _, 2>(rounds, [ours, theirs], |it| it());
    let speed = median_ratio(&seconds[1], &seconds[0], |&it| it);
    let [ours, theirs] = seconds.map(|rounds| Unit::Seconds.show(median(&rounds, |&it| it)));
    table.row(name, [ours, beside.into(), theirs, format!("{speed:.2}x as fast")]);
}
