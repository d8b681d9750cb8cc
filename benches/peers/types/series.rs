//! Time series, beside streams.

use super::{compare, compare_rates, race};
use crate::data::{DataSet, MILLION, key};
use crate::load::{Load, Request};
use crate::memory::growth;
use crate::report::{Table, Unit};
use crate::servers;
use crate::system::Cores;

const ADDING: &str = "TS.ADD to 10,000 series, depth 64";
const MEMORY: &str = "TS.ADD: memory of a sample of a slow gauge";
const GAUGES: usize = 100;

pub fn run(table: &mut Table) {
    let settings = table.settings;
    if table.wants(ADDING) {
        let [ruddle, redis, valkey] = &servers::start(settings, "");
        // Now and then a series gets two samples in one millisecond.
        let create = |item| format!("TS.CREATE {} DUPLICATE_POLICY last", key(item));
        let series = DataSet::scaled(settings, 10_000, create);
        series.fill(ruddle);
        let requests: [Request; 2] = [
            |at, draw| format!("TS.ADD {} * {}", key(draw.item()), reading(at)),
            |at, draw| format!("XADD {} * value {}", key(draw.item()), reading(at)),
        ];
        let [ours, theirs] = &requests.map(|request| Load::prepare(request, series.items, 64));
        let results =
            race(settings, [(ruddle, ours, &[]), (redis, theirs, &[]), (valkey, theirs, &[])]);
        compare_rates(table, ADDING, "XADD", &results);
    }
    if table.wants(MEMORY) {
        let ruddle = [servers::start_ruddle_on(Cores::Server, settings, "")];
        let samples = DataSet::scaled(settings, 5 * MILLION, |item| {
            let (gauge, second) = (item % GAUGES, item / GAUGES);
            let millis = 1_700_000_000_000 + 1000 * second;
            format!("TS.ADD {} {millis} {}", key(gauge), reading(second + 37 * gauge))
        });
        let [bytes] = growth(settings, &ruddle, || samples.fill(&ruddle[0]));
        compare(
            table,
            MEMORY,
            "A time and a double",
            Unit::Bytes,
            [bytes / samples.items as f64, 16.0],
        );
    }
}

/// A temperature, which moves by a tenth every ten seconds or so.
fn reading(second: usize) -> String {
    format!("{:.1}", 20.0 + 5.0 * (second as f64 / 300.0).sin())
}
