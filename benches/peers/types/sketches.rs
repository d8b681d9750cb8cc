//! Adding to a sketch, beside adding to a set. Each round begins with an empty one.

use super::{compare_rates, race_with_nulls};
use crate::data::{self, MILLION, member};
use crate::load::{Load, Request};
use crate::report::Table;
use crate::servers;

/// Each row's name, the command that makes its sketch, and its request.
const ROWS: [(&str, &str, Request); 4] = [
    ("CF.ADD, depth 64", "CF.RESERVE k 4000000", |at, _| format!("CF.ADD k {}", member(at))),
    ("CMS.INCRBY, depth 64", "CMS.INITBYPROB k 0.001 0.01", |at, _| {
        format!("CMS.INCRBY k {} 1", member(at))
    }),
    ("TOPK.ADD, depth 64", "TOPK.RESERVE k 50 2000 7 0.925", |at, _| {
        format!("TOPK.ADD k {}", member(at))
    }),
    ("TDIGEST.ADD, depth 64", "TDIGEST.CREATE k", |_, draw| {
        format!("TDIGEST.ADD k {:.3}", 1000.0 * draw.rng.f64())
    }),
];

pub fn run(table: &mut Table) {
    let rows = Vec::from_iter(ROWS.into_iter().filter(|row| table.wants(row.0)));
    if rows.is_empty() {
        return;
    }
    let settings = table.settings;
    let [ruddle, redis, valkey] = &servers::start(settings, "");
    let load = |request| Load::prepare(request, settings.scaled(MILLION), 64);
    let (sadd, empty) = (&load(|at, _| data::set_member(at)), &["FLUSHALL"][..]);
    for (name, create, request) in rows {
        let (ours, renew) = (&load(request), ["FLUSHALL", create]);
        // TOPK.ADD answers with a null unless it has displaced an item.
        let results = race_with_nulls(
            settings,
            [(ruddle, ours, &renew), (redis, sadd, empty), (valkey, sadd, empty)],
        );
        compare_rates(table, name, "SADD", &results);
    }
}
