//! What a server costs while nobody asks anything of it.

use std::time::Instant;

use super::SECTION;
use crate::data::{self, DataSet, MILLION};
use crate::report::{COMPARISON, Table, Unit};
use crate::servers;
use crate::settings::Settings;
use crate::system::{allow_most_open_files, cpu_time, resident_bytes};

const CAPTION: &str = "At rest: the resident set, or the share of one core.";
/// Well within the backlog of a listening socket.
const CONNECTING_AT_ONCE: usize = 100;

pub fn run(settings: &Settings) {
    let mut table = Table::new(settings, SECTION, CAPTION, COMPARISON);
    table.measure("Idle server, in all", Unit::Bytes, |settings| {
        let servers = servers::start(settings, "");
        settings.let_settle();
        servers.each_ref().map(resident_bytes)
    });
    table.measure("Idle connections, each of 10,000", Unit::Bytes, bytes_a_connection);
    for (name, keys) in [("Idle CPU, empty", 0), ("Idle CPU, 1M keys with a TTL", MILLION)] {
        table.measure(name, Unit::Fraction, |settings| {
            share_of_a_core(settings, DataSet::scaled(settings, keys, data::expiring_string))
        });
    }
}

/// Each has been used once, as one in a pool has.
fn bytes_a_connection(settings: &Settings) -> [f64; 3] {
    allow_most_open_files();
    let count = settings.scaled(10_000);
    servers::each_alone(settings, &format!("--maxclients {}", count + 10), |server| {
        settings.let_settle();
        let before = resident_bytes(server);
        let mut open = Vec::new();
        for first in (0..count).step_by(CONNECTING_AT_ONCE) {
            open.resize_with(count.min(first + CONNECTING_AT_ONCE), || server.client());
            open[first..].iter_mut().for_each(|client| client.send("PING"));
            open[first..].iter_mut().for_each(|client| assert_eq!(client.receive().text(), "PONG"));
        }
        settings.let_settle();
        (resident_bytes(server) - before) / count as f64
    })
}

fn share_of_a_core(settings: &Settings, data: DataSet) -> [f64; 3] {
    let servers = servers::start(settings, "");
    servers.iter().for_each(|server| data.fill(server));
    settings.let_settle();
    let (before, started) = (servers.each_ref().map(cpu_time), Instant::now());
    settings.let_settle();
    std::array::from_fn(|index| {
        (cpu_time(&servers[index]) - before[index]).div_duration_f64(started.elapsed())
    })
}
