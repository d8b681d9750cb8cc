//! What data costs, whether memory comes back, and what doing nothing costs.

mod chart;
mod grid;
mod idle;
mod release;
mod shapes;

use crate::data::{self, DataSet, MILLION};
use crate::report::{COMPARISON, Table, Unit};
use crate::servers;
use crate::settings::Settings;
use crate::support::process::Process;
use crate::system::resident_bytes;

const SECTION: &str = "Memory";
const CAPTION: &str = "Growth of the resident set, divided by the items.";

pub fn run(settings: &Settings) {
    let mut table = Table::new(settings, SECTION, CAPTION, COMPARISON);
    let millions = |count, insert| DataSet::scaled(settings, count * MILLION, insert);
    let rows = [
        ("2M strings", millions(2, data::string)),
        ("2M strings with a TTL", millions(2, data::expiring_string)),
        ("1M hashes of five fields", millions(1, data::hash::<5>)),
        ("One set of 2M members", millions(2, data::set_member)),
        ("One sorted set of 2M members", millions(2, data::scored_member)),
        ("One list of 5M items", millions(5, data::list_item)),
    ];
    for (name, data) in rows.into_iter().chain(shapes::all(settings)) {
        table.measure(name, Unit::Bytes, |settings| {
            bytes_an_item(settings, &servers::start(settings, ""), data)
        });
    }
    grid::run(settings);
    idle::run(settings);
    release::run(settings);
}

/// Fills servers that are empty.
pub fn bytes_an_item(settings: &Settings, servers: &[Process; 3], data: DataSet) -> [f64; 3] {
    let fill = || servers.iter().for_each(|server| data.fill(server));
    growth(settings, servers, fill).map(|bytes| bytes / data.items as f64)
}

/// Of each resident set, between the servers at rest before a change and at rest after it.
pub fn growth<const N: usize>(
    settings: &Settings,
    servers: &[Process; N],
    change: impl FnOnce(),
) -> [f64; N] {
    // What a server frees just after its start would otherwise be taken off the growth.
    settings.let_settle();
    let before = servers.each_ref().map(resident_bytes);
    change();
    settings.let_settle();
    std::array::from_fn(|index| resident_bytes(&servers[index]) - before[index])
}
