//! 10M keys against 1M, on each server.

use super::{COMMANDS, DEPTH, SECTION};
use crate::data::{self, DataSet, MILLION};
use crate::load::Load;
use crate::report::{Table, Unit, medians};
use crate::settings::Settings;
use crate::{memory, servers};

const NAME: &str = "Ten times the keys";
const CAPTION: &str = "With 1M keys, with 10M, and the factor between them. The depth is 64.";
const COLUMNS: &[&str] = &["What", "Ruddle", "Redis", "Valkey"];

pub fn run(settings: &Settings) {
    let mut table = Table::new(settings, SECTION, CAPTION, COLUMNS);
    if !table.wants(NAME) {
        return;
    }
    let sizes = [MILLION, 10 * MILLION].map(|keys| DataSet::scaled(settings, keys, data::string));
    let servers = sizes.map(|_| servers::start(settings, ""));
    let bytes = [0, 1].map(|size| memory::bytes_an_item(settings, &servers[size], sizes[size]));
    table.row(&format!("{NAME}: memory a key"), cells(Unit::Bytes, bytes));

    for (command, request) in COMMANDS {
        let loads = sizes.map(|data| Load::prepare(request, data.items, DEPTH));
        let rounds = servers::interleave(settings.rounds, [0, 1, 2], |&mut server| {
            [0, 1]
                .map(|size| loads[size].run_for(&servers[size][server], settings.round).flawless())
        });
        let seconds = [0, 1].map(|size| medians(&rounds, |pair| pair[size].cpu_a_command));
        table.row(&format!("{NAME}: server CPU a {command}"), cells(Unit::Seconds, seconds));
    }
}

fn cells(unit: Unit, [few, many]: [[f64; 3]; 2]) -> impl Iterator<Item = String> {
    few.into_iter().zip(many).map(move |(few, many)| {
        format!("{}, {}: {}", unit.show(few), unit.show(many), Unit::Factor.show(many / few))
    })
}
