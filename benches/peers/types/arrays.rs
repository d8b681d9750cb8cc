//! Arrays, beside Redis's.

use fastrand::Rng;

use super::{compare, compare_rates, race, start_with_redis};
use crate::data::{DataSet, Insert, MILLION, VALUE, key};
use crate::load::{Load, Request};
use crate::memory::growth;
use crate::report::{Table, Unit};

const SMALL: usize = 10;

pub fn run(table: &mut Table) {
    shape(
        table,
        "one array of 1M integers",
        |item| format!("ARSET array {item} {item}"),
        &[
            ("ARGET", |_, draw| format!("ARGET array {}", draw.item())),
            ("ARSET", |_, draw| format!("ARSET array {} {}", draw.item(), draw.item())),
        ],
    );
    shape(
        table,
        "100,000 arrays of ten strings",
        set_in_small,
        &[
            ("ARGET", |_, draw| {
                format!("ARGET {} {}", key(draw.item() / SMALL), draw.same_item() % SMALL)
            }),
            ("ARSET", |_, draw| set_in_small(draw.item())),
        ],
    );
    shape(
        table,
        "1M floats at scattered indexes",
        |item| {
            let mut rng = Rng::with_seed(item as u64);
            format!("ARSET array {} {:.2}", rng.u32(..), 1000.0 * rng.f64())
        },
        &[],
    );
}

fn set_in_small(item: usize) -> String {
    format!("ARSET {} {} {VALUE}", key(item / SMALL), item % SMALL)
}

/// The memory of a million elements, and the rates of some commands on them.
fn shape(table: &mut Table, name: &str, insert: Insert, commands: &[(&str, Request)]) {
    let memory = format!("Arrays: memory of an element, {name}");
    let rows = commands
        .iter()
        .map(|(command, request)| (format!("{command}, {name}, depth 64"), *request));
    let rows = Vec::from_iter(rows.filter(|(row, _)| table.wants(row)));
    if rows.is_empty() && !table.wants(&memory) {
        return;
    }
    let settings = table.settings;
    let (servers, data) = (start_with_redis(settings), DataSet::scaled(settings, MILLION, insert));
    let bytes = growth(settings, &servers, || servers.iter().for_each(|server| data.fill(server)));
    if table.wants(&memory) {
        compare(table, &memory, "Redis", Unit::Bytes, bytes.map(|bytes| bytes / data.items as f64));
    }
    for (row, request) in rows {
        let load = &Load::prepare(request, data.items, 64);
        let results = race(settings, servers.each_ref().map(|server| (server, load, &[][..])));
        compare_rates(table, &row, "Redis", &results);
    }
}
